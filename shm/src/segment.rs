//! Nameless shared memory.

use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::fs::{self, FallocateFlags, MemfdFlags, SealFlags};
use weft_fabric::Span;

/// A new file of `len` zeroes whose length no one can change, so no access to it can fault.
pub fn create(len: usize) -> io::Result<OwnedFd> {
    let file = fs::memfd_create(c"weft", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, len as u64)?;
    fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

/// Takes the memory for part of a file now, so that a shortage is an error here and not a SIGBUS later.
pub fn commit(file: impl AsFd, offset: usize, len: usize) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| {
        fs::fallocate(&file, FallocateFlags::empty(), offset as u64, len as u64)
    })?)
}

/// A type that may live in memory that another process writes.
///
/// # Safety
/// It consists only of atomic integers, so every bit pattern is valid and a shared reference is sound.
pub unsafe trait AllAtomic {}

/// A mapping of a file that begins with a `T`.
pub struct Segment<T> {
    map: MmapRaw,
    header: PhantomData<T>,
}

impl<T: AllAtomic> Segment<T> {
    /// Maps the first `len` bytes of a file that may have come from a peer.
    pub fn map(file: impl AsFd, len: usize) -> io::Result<Self> {
        assert!(len >= size_of::<T>());
        let sealed = fs::fcntl_get_seals(&file)?.contains(SealFlags::SHRINK);
        if !sealed || (fs::fstat(&file)?.st_size as u64) < len as u64 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "shared memory is too short or not sealed",
            ));
        }
        let map = MmapOptions::new().len(len).map_raw(file.as_fd().as_raw_fd())?;
        // A core dump would fill in every untouched page.
        map.advise(Advice::DontDump)?;
        Ok(Self { map, header: PhantomData })
    }

    /// The bytes at `offset`, if they are all within the mapping.
    #[inline]
    pub fn span(&self, offset: usize, len: usize) -> Option<Span> {
        let whole = Span::new(self.map.as_ptr(), self.map.len());
        (offset.checked_add(len)? <= whole.len).then(|| whole.part(offset, len))
    }
}

impl<T: AllAtomic> Deref for Segment<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the mapping is page-aligned and long enough, and `T` tolerates any concurrent write.
        unsafe { &*self.map.as_ptr().cast() }
    }
}
