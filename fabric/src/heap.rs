//! Memory for code that must never wait for another thread.
//!
//! `malloc` takes locks, so a thread frozen inside it could block a send or a test. This allocator takes
//! none. Small blocks are reused but never returned to the kernel, so its size follows its peak use.

use std::alloc::Layout;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use allocator_api2::alloc::{AllocError, Allocator};
use portable_atomic::AtomicU128;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

/// A `Vec` on the [`Heap`].
pub type Vec<T> = allocator_api2::vec::Vec<T, Heap>;
/// A `Box` on the [`Heap`].
pub type Box<T> = allocator_api2::boxed::Box<T, Heap>;

/// Adds `bytes` with one copy. The [`Vec`]'s own `extend_from_slice` goes byte by byte.
#[inline]
pub fn append(to: &mut Vec<u8>, bytes: &[u8]) {
    to.reserve(bytes.len());
    to.spare_capacity_mut()[..bytes.len()].write_copy_of_slice(bytes);
    // SAFETY: these bytes were just written.
    unsafe { to.set_len(to.len() + bytes.len()) };
}

const SMALLEST_BLOCK: usize = 64;
const LARGEST_BLOCK: usize = 128 << 10;
/// The smallest page of any supported machine, and so the alignment of every mapping.
const LARGEST_ALIGNMENT: usize = 4096;
/// Blocks are carved this many bytes at a time, which is all that a size in light use ever touches.
/// It is at least a page, since the rest of one would be wasted, and Arm's can be 64 KiB.
const BATCH: usize = if cfg!(target_arch = "aarch64") { 64 << 10 } else { 16 << 10 };

const HUGE_PAGE: usize = 2 << 20;

const SIZES: usize = (LARGEST_BLOCK / SMALLEST_BLOCK).ilog2() as usize + 1;
static FREE_BLOCKS: [FreeList; SIZES] = [const { FreeList::new() }; SIZES];

/// The lock-free allocator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap;

fn block_size(layout: Layout) -> usize {
    layout.pad_to_align().size().max(SMALLEST_BLOCK).next_power_of_two()
}

fn free_blocks(block_size: usize) -> Option<&'static FreeList> {
    FREE_BLOCKS.get((block_size / SMALLEST_BLOCK).ilog2() as usize)
}

fn map(len: usize) -> Result<NonNull<u8>, AllocError> {
    // SAFETY: the kernel chooses the address, so nothing is replaced.
    let start = unsafe {
        mmap_anonymous(ptr::null_mut(), len, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)
    };
    let start = start.map_err(|_| AllocError)?;
    if len >= HUGE_PAGE {
        // SAFETY: this only asks for larger pages. A table this big is read at random, and misses the TLB.
        let _ = unsafe { madvise(start, len, Advice::LinuxHugepage) };
    }
    NonNull::new(start.cast()).ok_or(AllocError)
}

#[cold]
fn carve(list: &FreeList, block_size: usize) -> Result<NonNull<u8>, AllocError> {
    let batch = map(block_size.max(BATCH))?;
    for offset in (block_size..BATCH).step_by(block_size).rev() {
        // SAFETY: the block lies within the new mapping, which is never unmapped.
        unsafe { list.push(batch.add(offset).cast()) };
    }
    Ok(batch)
}

// SAFETY: a block is handed out once until it is given back, and is aligned to its size or to a page.
unsafe impl Allocator for Heap {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.align() > LARGEST_ALIGNMENT {
            return Err(AllocError);
        }
        let size = block_size(layout);
        let block = match free_blocks(size) {
            Some(list) => list.pop().map_or_else(|| carve(list, size), |block| Ok(block.cast()))?,
            None => map(layout.size())?,
        };
        Ok(NonNull::slice_from_raw_parts(block, layout.size()))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        match free_blocks(block_size(layout)) {
            // SAFETY: the caller gives up a block that came from this list.
            Some(list) => unsafe { list.push(block.cast()) },
            // SAFETY: the caller gives up a mapping of exactly this length.
            None => drop(unsafe { munmap(block.as_ptr().cast(), layout.size()) }),
        }
    }
}

/// A lock-free stack of unused blocks, linked through a word in each.
pub struct FreeList {
    /// The top block's address, and above it a count of changes, so that a stale pop cannot succeed.
    top: AtomicU128,
}

impl Default for FreeList {
    fn default() -> Self {
        Self::new()
    }
}

impl FreeList {
    /// An empty list.
    pub const fn new() -> Self {
        Self { top: AtomicU128::new(0) }
    }

    fn replacing(top: u128, address: usize) -> u128 {
        (top >> 64).wrapping_add(1) << 64 | address as u128
    }

    /// Adds the block that `link` is part of.
    ///
    /// # Safety
    /// Nothing else uses `link` until it is popped, and its memory is never unmapped.
    pub unsafe fn push(&self, link: NonNull<AtomicUsize>) {
        // Release: pairs with `pop`, whose caller takes the block over.
        let _ = self.top.fetch_update(Release, Relaxed, |top| {
            // SAFETY: the caller gave the link to us.
            unsafe { link.as_ref() }.store(top as usize, Relaxed);
            Some(Self::replacing(top, link.as_ptr().expose_provenance()))
        });
    }

    /// Takes the link of the block added last.
    pub fn pop(&self) -> Option<NonNull<AtomicUsize>> {
        let link = |top: u128| NonNull::new(ptr::with_exposed_provenance_mut::<AtomicUsize>(top as usize));
        let popped = self.top.fetch_update(Acquire, Acquire, |top| {
            // SAFETY: links stay mapped. If another thread took this one, the exchange fails.
            Some(Self::replacing(top, unsafe { link(top)?.as_ref() }.load(Relaxed)))
        });
        link(popped.ok()?)
    }
}
