//! Copies to and from the pool. The C library's suit memory that one core keeps to itself.
//!
//! Each takes two spans that are valid, equally long and apart.

use weft_fabric::Span;

/// Whether the [`Way`]s differ from a plain copy on this machine.
pub const HAS_WAYS: bool = cfg!(target_arch = "x86_64");
/// Two cache lines.
const BLOCK: usize = 128;

/// A way to write what another core is about to read. Each is the quickest on some processor, or between some cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Vectors,
    /// Some processors then take a line without fetching it: 64 KiB arrives in 1.7 µs instead of 2.8.
    String,
    PastCache,
}

pub const WAYS: usize = 3;

impl Way {
    /// The way with this number, which may come from a peer.
    #[inline(always)]
    pub fn numbered(number: u64) -> Self {
        *[Self::Vectors, Self::String, Self::PastCache].get(number as usize).unwrap_or(&Self::Vectors)
    }

    #[inline(always)]
    pub unsafe fn copy(self, from: Span, to: Span) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Vectors => forwards(from, to),
                Self::String => string(from, to),
                Self::PastCache => past_cache(from, to),
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Forwards,
    Backwards,
    Taking,
    PastCache,
}

/// 7% quicker than the C library on a long payload, and a fifth if `to` is not in the cache.
pub unsafe fn forwards(from: Span, to: Span) {
    // SAFETY: the caller's promise.
    unsafe { copy(Manner::Forwards, from, to) }
}

/// Reading forwards has the processor fetch on past the end, where the producer is about to write the next
/// payload. This way, 4 KiB takes a fifth less time from one program to the other.
pub unsafe fn backwards(from: Span, to: Span) {
    // SAFETY: the caller's promise.
    unsafe { copy(Manner::Backwards, from, to) }
}

/// Takes the lines of `from` away from their writer, for a reader that will write them next. The caller asks for
/// the first `cache::AHEAD` bytes. On Intel's processors, this saves an eighth of an exchange.
pub unsafe fn taking(from: Span, to: Span) {
    // SAFETY: the caller's promise.
    unsafe { copy(Manner::Taking, from, to) }
}

/// The processor's own instruction for copying, where it has one.
pub unsafe fn string(from: Span, to: Span) {
    // SAFETY: the caller's promise. Later stores are ordered after all of these.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rep movsb",
            inout("rsi") from.pointer() => _,
            inout("rdi") to.pointer() => _,
            inout("rcx") to.len => _,
            options(nostack, preserves_flags),
        );
        #[cfg(not(target_arch = "x86_64"))]
        forwards(from, to);
    }
}

/// Stores to memory. A distant core fetches a line several times faster from there than from our cache.
pub unsafe fn past_cache(from: Span, to: Span) {
    // SAFETY: the caller's promise.
    unsafe { copy(Manner::PastCache, from, to) }
}

#[inline(always)]
unsafe fn copy(manner: Manner, from: Span, to: Span) {
    let head = if manner == Manner::Backwards { 0 } else { to.pointer().align_offset(64).min(to.len) };
    let blocks = to.part(head, (to.len - head) / BLOCK * BLOCK);
    // SAFETY: every part lies within both spans.
    unsafe {
        let tail =
            if copy_blocks(manner, from.part(head, blocks.len), blocks) { head + blocks.len } else { head };
        for (start, end) in [(0, head), (tail, to.len)] {
            if start < end {
                to.pointer().add(start).copy_from_nonoverlapping(from.pointer().add(start), end - start);
            }
        }
    }
}

/// Copies whole blocks, if this processor has the means, and says whether it has.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn copy_blocks(_: Manner, _: Span, _: Span) -> bool {
    false
}

/// Copies whole blocks, if this processor has the means, and says whether it has.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn copy_blocks(manner: Manner, from: Span, to: Span) -> bool {
    let able = is_x86_feature_detected!("avx2");
    if able {
        // SAFETY: the caller's promise, and the processor has AVX2.
        unsafe { copy_vectors(manner, from, to) };
    }
    able
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn copy_vectors(manner: Manner, from: Span, to: Span) {
    use std::arch::x86_64::{
        __m256i, _mm_sfence, _mm256_loadu_si256, _mm256_storeu_si256, _mm256_stream_si256,
    };

    use weft_fabric::cache::{AHEAD, prepare_to_write_all};
    let ([source, target], blocks) =
        ([from, to].map(|span| span.pointer().cast::<__m256i>()), to.len / BLOCK);
    // SAFETY: every vector lies within both spans, and `copy` has aligned those that are streamed.
    unsafe {
        let copy_block = |block: usize, order: [usize; 4], store: unsafe fn(*mut __m256i, __m256i)| {
            let vectors = order.map(|at| (4 * block + at, _mm256_loadu_si256(source.add(4 * block + at))));
            vectors.into_iter().for_each(|(at, vector)| store(target.add(at), vector));
            // Or the compiler would see a copy, and call the C library.
            std::arch::asm!("", options(nostack, preserves_flags));
        };
        match manner {
            Manner::Forwards | Manner::Taking => {
                let wanted = AHEAD + if manner == Manner::Taking { from.address } else { to.address };
                let far_from_end = blocks.saturating_sub(AHEAD / BLOCK);
                for block in 0..far_from_end {
                    prepare_to_write_all(wanted + block * BLOCK, BLOCK);
                    copy_block(block, [0, 1, 2, 3], _mm256_storeu_si256);
                }
                (far_from_end..blocks).for_each(|block| copy_block(block, [0, 1, 2, 3], _mm256_storeu_si256))
            }
            Manner::Backwards => {
                (0..blocks).rev().for_each(|block| copy_block(block, [3, 2, 1, 0], _mm256_storeu_si256))
            }
            Manner::PastCache => {
                (0..blocks).for_each(|block| copy_block(block, [0, 1, 2, 3], _mm256_stream_si256));
                // These stores are not ordered by the release that publishes them.
                _mm_sfence();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_manner_copies_exactly_its_bytes_at_any_alignment() {
        let source: Vec<u8> = (0..1700).map(|at| (at % 251 + 1) as u8).collect();
        for copy in [forwards, backwards, taking, string, past_cache] {
            for (start, len) in
                (0..70).flat_map(|start| [0, 1, 63, 127, 128, 200, 513, 1500].map(|len| (start, len)))
            {
                let mut target = vec![0; 1700];
                // SAFETY: both spans lie within their vectors.
                unsafe {
                    copy(Span::new(source[3..].as_ptr(), len), Span::new(target[start..].as_mut_ptr(), len))
                };
                assert_eq!(target[start..][..len], source[3..][..len]);
                assert_eq!(target.iter().filter(|&&byte| byte != 0).count(), len);
            }
        }
    }
}
