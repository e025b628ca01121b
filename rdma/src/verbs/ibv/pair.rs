//! Queue pairs, and the state changes that make them usable.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{io, ptr};

use super::{CompletionQueue, Device, Handle, SharedReceiveQueue, check, library, sys};

/// Any number with the top bit clear, which would make it privileged.
const DATAGRAM_KEY: u32 = 0x5745_4654;
/// 0.54 s for each try, so a silent path is given up after about 4 s. Congestion can last far over 0.1 s.
const ACKNOWLEDGEMENT_TIMEOUT: u8 = 17;
/// Soft-RoCE takes 7, the most, to mean for ever.
const RETRIES: u8 = 6;
/// For ever: a receiver that has no buffer is computing or stopped, not dead.
const NOT_READY_RETRIES: u8 = 7;
/// 0.64 ms.
const NOT_READY_DELAY: u8 = 12;

/// What asynchronous events have said about a queue pair.
#[derive(Default)]
struct News {
    failed: AtomicBool,
    drained: AtomicBool,
}

/// # Safety
/// The event has not been acknowledged.
pub(super) unsafe fn note_event(event: &sys::ibv_async_event) {
    // SAFETY: called only for events that name a queue pair, whose context is its news.
    let news = || unsafe { &*(*event.element.qp).qp_context.cast::<News>() };
    match event.event_type {
        sys::IBV_EVENT_QP_FATAL | sys::IBV_EVENT_QP_REQ_ERR | sys::IBV_EVENT_QP_ACCESS_ERR => {
            news().failed.store(true, Relaxed);
        }
        sys::IBV_EVENT_QP_LAST_WQE_REACHED => news().drained.store(true, Release),
        _ => {}
    }
}

/// How to reach the other end of a reliable connection.
#[derive(Clone, Copy)]
pub struct Connection {
    pub address: sys::ibv_ah_attr,
    pub mtu: sys::ibv_mtu,
    pub first_packet: u32,
    /// How many reads and atomics may be outstanding, either way.
    pub reads: u8,
}

pub struct QueuePair {
    handle: Handle<sys::ibv_qp>,
    news: Arc<News>,
    pub number: u32,
    /// The most bytes that a request can carry within itself.
    pub inline: usize,
    completions: [Arc<CompletionQueue>; 2],
    _shared: Option<Arc<SharedReceiveQueue>>,
}

impl QueuePair {
    /// `completions` are for sends and for receives. With `shared` it is reliable, and else for datagrams.
    pub fn new(
        completions: [&Arc<CompletionQueue>; 2],
        shared: Option<&Arc<SharedReceiveQueue>>,
        cap: sys::ibv_qp_cap,
    ) -> io::Result<Self> {
        let news = Arc::new(News::default());
        let mut wanted = sys::ibv_qp_init_attr {
            qp_context: Arc::as_ptr(&news).cast_mut().cast(),
            send_cq: completions[0].handle.raw(),
            recv_cq: completions[1].handle.raw(),
            srq: shared.map_or(ptr::null_mut(), |shared| shared.handle.raw()),
            cap,
            qp_type: if shared.is_some() { sys::IBV_QPT_RC } else { sys::IBV_QPT_UD },
            sq_sig_all: 0,
        };
        // SAFETY: everything named is kept alive by the result.
        let made = unsafe { (library().ibv_create_qp)(completions[0].device.domain.raw(), &raw mut wanted) };
        Ok(Self {
            handle: Handle::new(made, library().ibv_destroy_qp)?,
            news,
            // SAFETY: it was just made.
            number: unsafe { (*made).qp_num },
            inline: wanted.cap.max_inline_data as usize,
            completions: completions.map(Arc::clone),
            _shared: shared.cloned(),
        })
    }

    /// `mask` must be exactly what the change of state needs: adapters refuse more as well as less.
    fn enter(&self, qp_state: sys::ibv_qp_state, mask: u32, attributes: sys::ibv_qp_attr) -> io::Result<()> {
        let (mut attributes, mask) = (sys::ibv_qp_attr { qp_state, ..attributes }, mask | sys::IBV_QP_STATE);
        // SAFETY: the queue pair is alive.
        check(unsafe { (library().ibv_modify_qp)(self.handle.raw(), &raw mut attributes, mask as _) })
    }

    /// Readies a datagram queue pair, whatever its state, with nothing posted.
    pub fn restart(&self, port_num: u8, pkey_index: u16) -> io::Result<()> {
        let attributes = sys::ibv_qp_attr { port_num, pkey_index, qkey: DATAGRAM_KEY, ..Default::default() };
        self.enter(sys::IBV_QPS_RESET, 0, attributes)?;
        self.enter(
            sys::IBV_QPS_INIT,
            sys::IBV_QP_PORT | sys::IBV_QP_PKEY_INDEX | sys::IBV_QP_QKEY,
            attributes,
        )?;
        self.enter(sys::IBV_QPS_RTR, 0, attributes)?;
        self.enter(sys::IBV_QPS_RTS, sys::IBV_QP_SQ_PSN, attributes)
    }

    /// Joins a new reliable queue pair to the peer's, which may then do what `access` says.
    pub fn connect(&self, to: &Connection, peer: u32, pkey_index: u16, access: u32) -> io::Result<()> {
        let attributes = sys::ibv_qp_attr {
            port_num: to.address.port_num,
            pkey_index,
            qp_access_flags: access,
            ah_attr: to.address,
            path_mtu: to.mtu,
            dest_qp_num: peer,
            rq_psn: to.first_packet,
            sq_psn: to.first_packet,
            max_dest_rd_atomic: to.reads,
            max_rd_atomic: to.reads,
            min_rnr_timer: NOT_READY_DELAY,
            timeout: ACKNOWLEDGEMENT_TIMEOUT,
            retry_cnt: RETRIES,
            rnr_retry: NOT_READY_RETRIES,
            ..Default::default()
        };
        let local = sys::IBV_QP_PORT | sys::IBV_QP_PKEY_INDEX | sys::IBV_QP_ACCESS_FLAGS;
        let path = sys::IBV_QP_AV | sys::IBV_QP_PATH_MTU | sys::IBV_QP_DEST_QPN;
        let receiving = sys::IBV_QP_RQ_PSN | sys::IBV_QP_MAX_DEST_RD_ATOMIC | sys::IBV_QP_MIN_RNR_TIMER;
        let retrying = sys::IBV_QP_TIMEOUT | sys::IBV_QP_RETRY_CNT | sys::IBV_QP_RNR_RETRY;
        self.enter(sys::IBV_QPS_INIT, local, attributes)?;
        self.enter(sys::IBV_QPS_RTR, path | receiving, attributes)?;
        self.enter(sys::IBV_QPS_RTS, retrying | sys::IBV_QP_SQ_PSN | sys::IBV_QP_MAX_QP_RD_ATOMIC, attributes)
    }

    /// Stops all traffic for good, and flushes what was posted.
    pub fn halt(&self) {
        let _ = self.enter(sys::IBV_QPS_ERR, 0, sys::ibv_qp_attr::default());
    }

    pub fn has_failed(&self) -> bool {
        self.news.failed.load(Relaxed)
    }

    /// Whether, having halted, it has given back every buffer that it took from the shared queue.
    pub fn is_drained(&self) -> bool {
        // Acquire: pairs with `note_event`, which another thread may have run, so the last completions are seen.
        self.news.drained.load(Acquire)
    }

    /// Posts a chain of requests with one doorbell.
    ///
    /// # Safety
    /// The chain is well formed, and what it names stays valid until it completes or this is dropped.
    #[inline]
    pub unsafe fn post(&self, first: *mut sys::ibv_send_wr) -> io::Result<()> {
        let post = self.completions[0].device.operations().post_send.expect("every provider sends");
        // SAFETY: the caller's promise.
        check(unsafe { post(self.handle.raw(), first, &mut ptr::null_mut()) })
    }

    /// Posts a receive for one datagram.
    ///
    /// # Safety
    /// The pieces are the adapter's to write until it completes or this is dropped.
    pub unsafe fn receive(&self, wr_id: u64, pieces: &mut [sys::ibv_sge]) -> io::Result<()> {
        let post = self.completions[0].device.operations().post_recv.expect("every provider receives");
        let (sg_list, num_sge) = (pieces.as_mut_ptr(), pieces.len() as _);
        let mut request = sys::ibv_recv_wr { wr_id, next: ptr::null_mut(), sg_list, num_sge };
        // SAFETY: the caller's promise.
        check(unsafe { post(self.handle.raw(), &raw mut request, &mut ptr::null_mut()) })
    }
}

/// Where datagrams go.
pub struct AddressHandle {
    handle: Handle<sys::ibv_ah>,
    queue_pair: u32,
    _device: Arc<Device>,
}

impl AddressHandle {
    /// On RoCE this looks up a route and a neighbour, which takes a second if the neighbour is silent.
    pub fn new(device: &Arc<Device>, mut address: sys::ibv_ah_attr, queue_pair: u32) -> io::Result<Self> {
        // SAFETY: the domain is alive.
        let made = unsafe { (library().ibv_create_ah)(device.domain.raw(), &raw mut address) };
        Ok(Self { handle: Handle::new(made, library().ibv_destroy_ah)?, queue_pair, _device: device.clone() })
    }

    /// A request for a datagram to here. The handle must outlive its completion.
    pub fn datagram(&self, pieces: &mut [sys::ibv_sge]) -> sys::ibv_send_wr {
        let mut request = sys::ibv_send_wr {
            sg_list: pieces.as_mut_ptr(),
            num_sge: pieces.len() as _,
            opcode: sys::IBV_WR_SEND,
            send_flags: sys::IBV_SEND_SIGNALED,
            ..Default::default()
        };
        request.wr.ud = sys::ibv_send_wr__bindgen_ty_2__bindgen_ty_3 {
            ah: self.handle.raw(),
            remote_qpn: self.queue_pair,
            remote_qkey: DATAGRAM_KEY,
        };
        request
    }
}
