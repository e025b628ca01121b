//! What differs between makes of processor and cannot be found by timing one copy.

use std::sync::LazyLock;

/// Whether a line that one core reads from another's cache stays shared between them, as on Intel's processors.
/// AMD's hand it over. Timing cannot tell, since it is the next write that pays.
pub fn reads_leave_lines_shared() -> bool {
    static IS_INTEL: LazyLock<bool> = LazyLock::new(is_intel);
    *IS_INTEL
}

#[cfg(target_arch = "x86_64")]
fn is_intel() -> bool {
    let vendor = std::arch::x86_64::__cpuid(0);
    [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel"
}

#[cfg(not(target_arch = "x86_64"))]
fn is_intel() -> bool {
    false
}
