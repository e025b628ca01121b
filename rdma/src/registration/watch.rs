//! Has the kernel report, through userfaultfd, when pages leave an address.
//!
//! Mappings are registered for write-protection, which is never switched on, so no fault ever comes to us:
//! only unmap, remove and remap events, however the program caused them. Only private anonymous memory is
//! watched, since another process can take the pages out of a file or a shared mapping with no event.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, OnceLock};
use std::thread;

use linux_raw_sys::general::{
    UFFD_EVENT_REMAP, UFFD_FEATURE_EVENT_REMAP, UFFD_FEATURE_EVENT_REMOVE, UFFD_FEATURE_EVENT_UNMAP,
    UFFD_FEATURE_EXACT_ADDRESS, UFFD_USER_MODE_ONLY, uffd_msg, uffdio_api, uffdio_range, uffdio_register,
    uffdio_zeropage,
};
use linux_raw_sys::ioctl::{UFFDIO_API, UFFDIO_REGISTER, UFFDIO_ZEROPAGE};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::mm::{UserfaultfdFlags, userfaultfd};
use weft_fabric::Span;

use crate::thread::without_signals;

const API_VERSION: u64 = 0xAA;
const WRITE_PROTECT_MODE: u64 = 2;

/// The process's one userfaultfd, with the thread that moves its events to [`super::changes`].
pub(super) struct Watch {
    events: OwnedFd,
    /// Raised from before an event is read, which releases the thread that caused it, until it is published.
    publishing: AtomicBool,
}

impl Watch {
    /// The watch, if the kernel has all that it takes and allows it.
    pub fn get() -> Option<&'static Self> {
        static WATCH: OnceLock<Option<&'static Watch>> = OnceLock::new();
        *WATCH.get_or_init(|| Self::start().ok())
    }

    fn start() -> io::Result<&'static Self> {
        let flags = UserfaultfdFlags::CLOEXEC
            | UserfaultfdFlags::NONBLOCK
            | UserfaultfdFlags::from_bits_retain(UFFD_USER_MODE_ONLY);
        // SAFETY: no fault is ever handled, so no memory behaves differently.
        let watch = Self { events: unsafe { userfaultfd(flags) }?, publishing: AtomicBool::new(false) };
        // Exact addresses stand for Linux 5.18. Older kernels lose count of changes that overlap in time.
        let features = UFFD_FEATURE_EVENT_UNMAP
            | UFFD_FEATURE_EVENT_REMOVE
            | UFFD_FEATURE_EVENT_REMAP
            | UFFD_FEATURE_EXACT_ADDRESS;
        // SAFETY: the request takes this type.
        unsafe {
            watch.ask(UFFDIO_API, uffdio_api { api: API_VERSION, features: features.into(), ioctls: 0 })
        }?;

        // A thread allocates as it starts, so it must have started before anything is watched.
        static STARTED: Barrier = Barrier::new(2);
        let watch: &Self = Box::leak(Box::new(watch));
        without_signals(|| {
            thread::Builder::new().name("weft-unmaps".into()).spawn(|| {
                STARTED.wait();
                watch.publish_events();
            })
        })?;
        STARTED.wait();
        Ok(watch)
    }

    /// # Safety
    /// `request` takes a pointer to a `T`.
    unsafe fn ask<T>(&self, request: u32, mut argument: T) -> io::Result<()> {
        // SAFETY: the caller's promise.
        match unsafe { libc::ioctl(self.events.as_raw_fd(), request as _, &raw mut argument) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Whoever unmaps watched memory waits for this loop, so it must never allocate or free.
    fn publish_events(&self) {
        loop {
            let _ = poll(&mut [PollFd::new(&self.events, PollFlags::IN)], None);
            self.publishing.store(true, SeqCst);
            let mut bytes = [0; size_of::<uffd_msg>()];
            match rustix::io::read(&self.events, &mut bytes) {
                // SAFETY: any bytes are a valid message, and the kernel sends only the events asked for.
                Ok(_) => super::changes::publish(unsafe {
                    let message: uffd_msg = std::mem::transmute(bytes);
                    match u32::from(message.event) {
                        UFFD_EVENT_REMAP => {
                            let from = message.arg.remap.from as usize;
                            from..from + message.arg.remap.len as usize
                        }
                        _ => message.arg.remove.start as usize..message.arg.remove.end as usize,
                    }
                }),
                Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => {}
                // The program closed our descriptor. With the flag left up, nothing is trusted again.
                Err(_) => return,
            }
            self.publishing.store(false, SeqCst);
        }
    }

    /// Starts watching `pages`, if they are writable private anonymous memory.
    pub fn add(&self, pages: Span) -> bool {
        let maps = File::open("/proc/self/maps").map(BufReader::new);
        // Whole mappings, because watching a part splits one, and mremap refuses a range that is split.
        maps.ok().and_then(|maps| anonymous_mappings(maps, pages)).is_some_and(|whole| {
            let range = uffdio_range { start: whole.start as u64, len: whole.len() as u64 };
            // SAFETY: the request takes this type.
            unsafe {
                self.ask(UFFDIO_REGISTER, uffdio_register { range, mode: WRITE_PROTECT_MODE, ioctls: 0 })
            }
            .is_ok()
        })
    }

    /// Whether `pages`, which were added, are still watched and every change so far has been published.
    ///
    /// The kernel frees an address before it reports that, so another thread can already be using it anew.
    /// Asking to fill the pages fails with `EAGAIN` during that time, with `ENOENT` if they are not all in one
    /// watched mapping, as after `shmat`, which is not reported, and with `EEXIST` if all is well.
    pub fn is_current(&self, pages: Span) -> bool {
        let range = uffdio_range { start: pages.address as u64, len: pages.len as u64 };
        // SAFETY: the request takes this type. A page that it does fill would have read as zeros anyway.
        let filled = unsafe { self.ask(UFFDIO_ZEROPAGE, uffdio_zeropage { range, mode: 0, zeropage: 0 }) };
        filled.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
            && !self.publishing.load(SeqCst)
    }
}

/// The mappings that hold `pages`, if all of them are writable, private and backed by no file.
fn anonymous_mappings(maps: impl BufRead, pages: Span) -> Option<Range<usize>> {
    let mut whole = pages.address..pages.address;
    for line in maps.split(b'\n') {
        let line = line.ok()?;
        let line = String::from_utf8_lossy(&line);
        let mut fields = line.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let (start, end) = (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?);
        if end <= whole.end {
            continue;
        }
        if start > whole.end || !matches!((fields.next()?, fields.nth(2)?), ("rw-p" | "rwxp", "0")) {
            return None;
        }
        whole = whole.start.min(start)..end;
        if end >= pages.address + pages.len {
            return Some(whole);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unbroken_private_anonymous_memory_is_watched() {
        let maps = "1000-3000 rw-p 00000000 00:00 0     [heap]\n3000-5000 rw-p 00000000 00:00 0 \n\
                    6000-7000 rw-p 00000000 00:00 0 \n7000-8000 rw-p 00000000 00:19 77   /dev/shm/a b\n\
                    8000-9000 rw-s 00000000 00:01 5    /dev/zero (deleted)\n9000-a000 r--p 00000000 00:00 0 \n";
        let find = |address, len| anonymous_mappings(maps.as_bytes(), Span { address, len });
        assert_eq!(find(0x2000, 0x1000), Some(0x1000..0x3000));
        assert_eq!(find(0x2000, 0x2000), Some(0x1000..0x5000));
        for (address, len) in [(0x4000, 0x3000), (0x6000, 0x2000), (0x8000, 0x1000), (0x9000, 0x1000)] {
            assert_eq!(find(address, len), None, "{address:x}");
        }
    }
}
