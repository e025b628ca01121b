//! Steering the caches. Between cores that share none, moving a line costs more than anything else.

use weft_fabric::Span;

/// Whether [`copy_past_cache`] differs from a plain copy on this machine.
pub const CAN_BYPASS_CACHE: bool = cfg!(target_arch = "x86_64");

/// Copies `from` to `to`, which starts on a cache line, by way of memory. A distant core fetches a line
/// several times faster from there than from our cache.
///
/// # Safety
/// Both are valid, equally long and apart.
pub unsafe fn copy_past_cache(from: Span, to: Span) {
    let streamed = if CAN_BYPASS_CACHE { to.len & !63 } else { 0 };
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every vector lies within both spans, and those stored are aligned.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let (source, target) = (from.pointer().cast::<__m128i>(), to.pointer().cast::<__m128i>());
        (0..streamed / 16).for_each(|at| _mm_stream_si128(target.add(at), _mm_loadu_si128(source.add(at))));
        // These stores are not ordered by the release that publishes them.
        _mm_sfence();
    }
    // SAFETY: the rest lies within both spans.
    unsafe {
        to.pointer().add(streamed).copy_from_nonoverlapping(from.pointer().add(streamed), to.len - streamed)
    }
}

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
