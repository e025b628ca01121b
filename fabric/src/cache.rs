//! Steering the caches. Between cores that share none, moving a line costs more than anything else.

/// How many bytes ahead a loop over memory asks for the lines that are to be written.
pub const AHEAD: usize = 1024;

/// Starts taking a line from its readers, so that writing it later does not hold up every store behind.
#[inline(always)]
pub fn prepare_to_write(address: usize) {
    // SAFETY: a prefetch has no effect but on timing, whatever the address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
    }
}

/// [`prepare_to_write`] for each line of `len` bytes that begin one.
#[inline(always)]
pub fn prepare_to_write_all(address: usize, len: usize) {
    (0..len).step_by(64).for_each(|offset| prepare_to_write(address + offset));
}

/// Starts fetching a line.
#[inline(always)]
pub fn prepare_to_read(address: usize) {
    // SAFETY: as above.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
    }
}
