//! Nameless shared memory.

use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};

use rustix::fs::{self, FallocateFlags, MemfdFlags, SealFlags};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, mmap_anonymous, munmap};
use rustix::process::{Resource, getrlimit};
use weft_fabric::Span;
use weft_fabric::heap::FreeList;

const SURELY_FITS: usize = 64 << 20;

/// A new file of `len` zeroes whose length no one can change, so no access to it can fault.
pub fn create(len: usize) -> io::Result<OwnedFd> {
    // Going over this limit is a signal rather than an error.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < len as u64) {
        let problem = format!("shared memory needs a sparse file of {len} bytes; raise `ulimit -f`");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    let file = fs::memfd_create(c"weft", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, len as u64)?;
    fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

/// Takes the memory for part of a file now, so that a shortage is an error here and not a SIGBUS later.
pub fn commit(file: impl AsFd, offset: usize, len: usize) -> io::Result<()> {
    // The kernel would go on taking pages until its out-of-memory killer stepped in.
    if len > SURELY_FITS {
        let machine = rustix::system::sysinfo();
        if len as u64 / u64::from(machine.mem_unit) > machine.totalram + machine.totalswap {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
    }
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
    span: Span,
    /// Where its addresses go when it is dropped, if they must stay readable.
    afterlife: Option<&'static FreeList>,
    header: PhantomData<T>,
}

const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

impl<T: AllAtomic> Segment<T> {
    /// Maps the first `len` bytes of a file that may have come from a peer.
    pub fn map(file: impl AsFd, len: usize) -> io::Result<Self> {
        Self::map_at(file, len, None)
    }

    /// Like [`Self::map`], but the addresses stay readable for ever: once dropped, they hold zeroes until
    /// another segment from the same list takes them over. All segments of one list are equally long.
    pub fn map_lasting(file: impl AsFd, len: usize, vacated: &'static FreeList) -> io::Result<Self> {
        Self::map_at(file, len, Some(vacated))
    }

    fn map_at(file: impl AsFd, len: usize, afterlife: Option<&'static FreeList>) -> io::Result<Self> {
        assert!(len >= size_of::<T>());
        let sealed = fs::fcntl_get_seals(&file)?.contains(SealFlags::SHRINK);
        if !sealed || (fs::fstat(&file)?.st_size as u64) < len as u64 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "shared memory is too short or not sealed",
            ));
        }
        let vacant: *mut std::ffi::c_void =
            afterlife.and_then(FreeList::pop).map_or(ptr::null_mut(), |link| link.as_ptr().cast());
        let placement = if vacant.is_null() { MapFlags::empty() } else { MapFlags::FIXED };
        // SAFETY: either the kernel chooses the address, or it is one that a segment of this length vacated.
        let start = unsafe { mmap(vacant, len, ACCESS, MapFlags::SHARED | placement, file, 0) }?;
        let segment = Self { span: Span::new(start.cast(), len), afterlife, header: PhantomData };
        // SAFETY: this only keeps it out of core dumps, which would fill in every untouched page.
        unsafe { madvise(start, len, Advice::LinuxDontDump) }?;
        Ok(segment)
    }

    /// Like [`commit`], for a file that is no longer open. It needs Linux 5.14.
    pub fn populate(&self, offset: usize, len: usize) -> io::Result<()> {
        let start = offset - offset % rustix::param::page_size();
        let pages = self.span(start, offset + len - start).ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: this changes no byte.
        Ok(unsafe { madvise(pages.pointer().cast(), pages.len, Advice::LinuxPopulateWrite) }?)
    }

    /// The bytes at `offset`, if they are all within the mapping.
    #[inline]
    pub fn span(&self, offset: usize, len: usize) -> Option<Span> {
        (offset.checked_add(len)? <= self.span.len).then(|| self.span.part(offset, len))
    }
}

impl<T: AllAtomic> Deref for Segment<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the mapping is page-aligned and long enough, and `T` tolerates any concurrent write.
        unsafe { &*self.span.pointer().cast() }
    }
}

impl<T> Drop for Segment<T> {
    fn drop(&mut self) {
        let (start, flags) =
            (self.span.pointer().cast(), MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE);
        // SAFETY: the mapping is ours. Vacated addresses are never unmapped, as the list requires.
        unsafe {
            match self.afterlife {
                None => drop(munmap(start, self.span.len)),
                Some(vacated) if mmap_anonymous(start, self.span.len, ACCESS, flags).is_ok() => {
                    vacated.push(NonNull::new_unchecked(start.cast()));
                }
                Some(_) => {}
            }
        }
    }
}
