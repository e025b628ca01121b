//! The queues that many queue pairs share.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::{io, ptr, slice};

use super::{Device, Handle, check, library, sys};

/// Readable once a completion queue that was armed has a completion.
pub struct Channel {
    handle: Handle<sys::ibv_comp_channel>,
    _device: Arc<Device>,
}

impl Channel {
    pub fn new(device: &Arc<Device>) -> io::Result<Arc<Self>> {
        // SAFETY: the context is open.
        let made = unsafe { (library().ibv_create_comp_channel)(device.context.raw()) };
        let channel =
            Self { handle: Handle::new(made, library().ibv_destroy_comp_channel)?, _device: device.clone() };
        rustix::io::ioctl_fionbio(&channel, true)?;
        Ok(Arc::new(channel))
    }

    /// Discards the events so far.
    pub fn clear(&self) {
        let (mut queue, mut context) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: a queue cannot be destroyed until its event is acknowledged.
        unsafe {
            while (library().ibv_get_cq_event)(self.handle.raw(), &raw mut queue, &raw mut context) == 0 {
                (library().ibv_ack_cq_events)(queue, 1);
            }
        }
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the channel owns the descriptor.
        unsafe { BorrowedFd::borrow_raw((*self.handle.raw()).fd) }
    }
}

/// Overrunning one is fatal to every queue pair on it, so each is sized for the worst case.
pub struct CompletionQueue {
    pub(super) handle: Handle<sys::ibv_cq>,
    _channel: Option<Arc<Channel>>,
    pub(super) device: Arc<Device>,
}

impl CompletionQueue {
    pub fn new(
        device: &Arc<Device>,
        entries: usize,
        channel: Option<&Arc<Channel>>,
    ) -> io::Result<Arc<Self>> {
        let (context, events) =
            (device.context.raw(), channel.map_or(ptr::null_mut(), |channel| channel.handle.raw()));
        // SAFETY: the context is open, and the channel is one of its own.
        let made = unsafe {
            // Ranks that sleep should not all be woken by one processor's interrupts.
            let vector = rustix::thread::sched_getcpu() as i32 % (*context).num_comp_vectors.max(1);
            (library().ibv_create_cq)(context, entries as _, ptr::null_mut(), events, vector)
        };
        let handle = Handle::new(made, library().ibv_destroy_cq)?;
        Ok(Arc::new(Self { handle, _channel: channel.cloned(), device: device.clone() }))
    }

    /// Takes as many completions as there are and as fit. A queue that has failed raises an event instead.
    #[inline]
    pub fn poll<'a>(&self, room: &'a mut [MaybeUninit<sys::ibv_wc>]) -> &'a [sys::ibv_wc] {
        let poll = self.device.operations().poll_cq.expect("every provider polls");
        // SAFETY: the provider fills as many entries as it says, and no more than there is room for.
        unsafe {
            let count = poll(self.handle.raw(), room.len() as _, room.as_mut_ptr().cast());
            slice::from_raw_parts(room.as_ptr().cast(), count.max(0) as usize)
        }
    }

    /// Asks for one event, at the next completion. Those that are already here raise none.
    pub fn arm(&self) {
        let arm = self.device.operations().req_notify_cq.expect("every provider notifies");
        // SAFETY: the queue is alive.
        unsafe { arm(self.handle.raw(), 0) };
    }
}

/// If a completion is an error, only its id, status, queue pair and vendor code mean anything.
#[inline]
pub fn check_completion(completion: &sys::ibv_wc) -> io::Result<()> {
    #[cold]
    fn describe(&sys::ibv_wc { status, vendor_err, .. }: &sys::ibv_wc) -> io::Error {
        // SAFETY: it returns a static string for any status.
        let text = unsafe { CStr::from_ptr((library().ibv_wc_status_str)(status)) }.to_string_lossy();
        let kind = match status {
            sys::IBV_WC_WR_FLUSH_ERR => io::ErrorKind::ConnectionAborted,
            _ => io::ErrorKind::Other,
        };
        io::Error::new(kind, format!("{text} (vendor code {vendor_err:#x})"))
    }
    if completion.status == sys::IBV_WC_SUCCESS { Ok(()) } else { Err(describe(completion)) }
}

/// Receive buffers for any number of queue pairs.
pub struct SharedReceiveQueue {
    pub(super) handle: Handle<sys::ibv_srq>,
    device: Arc<Device>,
}

impl SharedReceiveQueue {
    /// How many buffers are posted with one call.
    pub const BATCH: usize = 16;

    pub fn new(device: &Arc<Device>, entries: usize) -> io::Result<Arc<Self>> {
        let attr = sys::ibv_srq_attr { max_wr: entries as u32, max_sge: 1, srq_limit: 0 };
        let mut wanted = sys::ibv_srq_init_attr { srq_context: ptr::null_mut(), attr };
        // SAFETY: the domain is alive.
        let made = unsafe { (library().ibv_create_srq)(device.domain.raw(), &raw mut wanted) };
        Ok(Arc::new(Self { handle: Handle::new(made, library().ibv_destroy_srq)?, device: device.clone() }))
    }

    /// Posts slots of `buffers`. Each one's index comes back as its completion's id.
    pub fn post(&self, buffers: &super::Buffers, indices: &[usize]) -> io::Result<()> {
        let post = self.device.operations().post_srq_recv.expect("the provider made this queue");
        indices.chunks(Self::BATCH).try_for_each(|indices| {
            let mut chain =
                [const { MaybeUninit::<(sys::ibv_recv_wr, sys::ibv_sge)>::uninit() }; Self::BATCH];
            let (mut next, mut refused) = (ptr::null_mut(), ptr::null_mut());
            for (entry, &index) in chain.iter_mut().zip(indices) {
                let request =
                    sys::ibv_recv_wr { wr_id: index as u64, next, sg_list: ptr::null_mut(), num_sge: 1 };
                let (request, slot) = entry.write((request, buffers.slot(index)));
                request.sg_list = slot;
                next = request;
            }
            // SAFETY: the chain outlives the call, and an adapter cannot reach buffers once they are dropped.
            check(unsafe { post(self.handle.raw(), next, &raw mut refused) })
        })
    }
}
