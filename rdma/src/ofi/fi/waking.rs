//! Having a channel set off the alarm, where its provider can.

use std::ffi::c_int;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{io, ptr};

use weft_fabric::Alarm;

use super::{Channel, Info, Object, sys};

/// Providers in which any queue's descriptor announces the traffic of its whole domain.
const SHARING_PROGRESS: [&str; 2] = ["tcp", "net"];
/// Providers that notice an arrival only when they are polled, so that a descriptor would never announce it.
const ONLY_POLLED: [&str; 3] = ["psm", "psm2", "psm3"];
/// After so many busy polls with no sleep, a spare queue has cost as much as opening another does.
const SPARE_LIFE: u32 = 128;

pub(super) enum Waker {
    /// The provider has no descriptor.
    None,
    /// The completion queue has one, which the alarm is not yet watching.
    Unwatched,
    Watched,
    /// A descriptor adds two nested epolls to the path of each packet, and 4% to its latency. So the completion
    /// queue has none, and an empty queue that does is open only while the process keeps sleeping.
    Spare(Option<(Arc<Object>, u32)>),
}

fn open_queue(domain: &Arc<Object>, size: usize, wait_obj: sys::fi_wait_obj) -> io::Result<Arc<Object>> {
    let mut wanted = sys::fi_cq_attr { size, format: sys::FI_CQ_FORMAT_MSG, wait_obj, ..Default::default() };
    // SAFETY: the domain is open.
    Object::open(&[domain], |made| unsafe {
        call!(domain.raw::<sys::fid_domain>(), ops.cq_open(&raw mut wanted, made, ptr::null_mut()))
    })
}

/// Has `alarm` watch a queue's descriptor until the queue is closed.
fn watch(queue: &Object, alarm: &Alarm) -> io::Result<()> {
    let mut descriptor: c_int = -1;
    // SAFETY: this kind of wait object is one descriptor.
    unsafe { queue.control(sys::FI_GETWAIT, (&raw mut descriptor).cast()) }?;
    // SAFETY: the queue keeps it open.
    alarm.watch(
        (descriptor >= 0)
            .then(|| unsafe { BorrowedFd::borrow_raw(descriptor) })
            .ok_or(io::ErrorKind::Unsupported)?,
    )
}

impl Waker {
    /// Opens a completion queue, with the best way to sleep on it.
    pub fn open_queue(domain: &Arc<Object>, info: &Info, size: usize) -> io::Result<(Arc<Object>, Self)> {
        let plain = |waker| Ok((open_queue(domain, size, sys::FI_WAIT_NONE)?, waker));
        if SHARING_PROGRESS.contains(&&*info.provider()) {
            return plain(Self::Spare(None));
        }
        if ONLY_POLLED.contains(&&*info.provider()) {
            return plain(Self::None);
        }
        open_queue(domain, size, sys::FI_WAIT_FD)
            .map_or_else(|_| plain(Self::None), |queue| Ok((queue, Self::Unwatched)))
    }
}

impl Channel {
    /// Asks for `alarm` to go off when there is work, and says whether it will.
    pub fn arm(&mut self, alarm: &Alarm) -> bool {
        if matches!(self.waker, Waker::Unwatched) {
            self.waker = if watch(&self.queue, alarm).is_ok() { Waker::Watched } else { Waker::None };
        }
        let mut queue = match &mut self.waker {
            Waker::None | Waker::Unwatched => return false,
            Waker::Watched => self.queue.fid,
            Waker::Spare(spare) => {
                let open = || {
                    open_queue(&self.domain, 1, sys::FI_WAIT_FD)
                        .ok()
                        .filter(|queue| watch(queue, alarm).is_ok())
                };
                let Some(queue) = spare.take().map(|(queue, _)| queue).or_else(open) else { return false };
                spare.insert((queue, SPARE_LIFE)).0.fid
            }
        };
        // SAFETY: the queue belongs to the fabric, and has a wait object.
        unsafe { call!(self.fabric.raw::<sys::fid_fabric>(), ops.trywait(&raw mut queue, 1)) == 0 }
    }

    /// A poll has found work.
    #[inline]
    pub fn note_work(&mut self, alarm: &Alarm) {
        let Waker::Spare(Some((_, life))) = &mut self.waker else { return };
        *life -= 1;
        if *life == 0 {
            self.waker = Waker::Spare(None);
            // Another thread may be asleep on it, and must arm again.
            alarm.bell().ring();
        }
    }
}
