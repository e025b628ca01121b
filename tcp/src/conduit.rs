//! Sending with no copy, by lending the kernel the pages through a pipe. That makes a long message half as
//! quick again. The kernel reads them later, so they must stay unchanged until the peer has them.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem, ptr, slice};

use rustix::pipe::{self, IoSliceRaw, PipeFlags, SpliceFlags};
use weft_fabric::Span;

use crate::socket::attempt;

/// From here up, the copy saved is worth more than making a pipe.
pub const SHORTEST_LOAN: usize = 256 << 10;
/// All the pipes of one user share 64 MiB, so a process has few, and small ones.
const CAPACITY: usize = 256 << 10;
const MOST_OPEN: u32 = 2;

static OPEN: AtomicU32 = AtomicU32::new(0);

pub struct Conduit {
    outlet: OwnedFd,
    inlet: OwnedFd,
    /// How many bytes are in the pipe. They are the start of what is sent next.
    held: usize,
}

impl Conduit {
    pub fn open() -> Option<Self> {
        if OPEN.load(Relaxed) >= MOST_OPEN {
            return None;
        }
        let (outlet, inlet) = pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
        pipe::fcntl_setpipe_size(&inlet, CAPACITY).ok()?;
        OPEN.fetch_add(1, Relaxed);
        Some(Self { outlet, inlet, held: 0 })
    }

    /// Sends as much of `bytes` as there is room for, and says how much. `None` if they have to be copied instead.
    pub fn send(&mut self, bytes: Span, socket: impl AsFd) -> io::Result<Option<usize>> {
        let (_muffled, mut sent) = (MuffledPipeSignal::new(), 0);
        while sent < bytes.len {
            let Ok(held) = self.fill(bytes.part(sent, bytes.len - sent)) else {
                // Not all memory can be lent. The next call finds that out at once.
                return Ok(Some(sent).filter(|&sent| sent > 0));
            };
            let flags = SpliceFlags::NONBLOCK
                | if sent + held < bytes.len { SpliceFlags::MORE } else { SpliceFlags::empty() };
            let taken = match attempt(|| pipe::splice(&self.outlet, None, &socket, None, held, flags)) {
                // A sandbox may forbid the call. If the connection has failed instead, copying fails too.
                Err(_) if sent == 0 => return Ok(None),
                taken => taken?.unwrap_or(0),
            };
            (self.held, sent) = (held - taken, sent + taken);
            if self.held > 0 {
                break;
            }
        }
        Ok(Some(sent))
    }

    /// Puts the start of `bytes` in the pipe unless it is there, and says how long that is.
    fn fill(&mut self, bytes: Span) -> rustix::io::Result<usize> {
        if self.held == 0 {
            // SAFETY: exposed bytes are readable, and the kernel only reads through an inlet.
            self.held = unsafe {
                let bytes = IoSliceRaw::from_slice(slice::from_raw_parts(bytes.pointer(), bytes.len));
                pipe::vmsplice(&self.inlet, &[bytes], SpliceFlags::NONBLOCK)?
            };
        }
        Ok(self.held)
    }
}

impl Drop for Conduit {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}

/// While it lives, this thread's writes to a closed socket raise no signal. `splice` has no flag for that.
struct MuffledPipeSignal {
    signal: libc::sigset_t,
    mask: libc::sigset_t,
}

impl MuffledPipeSignal {
    fn new() -> Self {
        // SAFETY: zeroes are a signal set, and the calls write only to these.
        unsafe {
            let mut muffled: Self = mem::zeroed();
            libc::sigaddset(&mut muffled.signal, libc::SIGPIPE);
            libc::pthread_sigmask(libc::SIG_BLOCK, &muffled.signal, &mut muffled.mask);
            muffled
        }
    }
}

impl Drop for MuffledPipeSignal {
    fn drop(&mut self) {
        // SAFETY: the calls only read these.
        unsafe {
            libc::sigtimedwait(&self.signal, ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
        }
    }
}
