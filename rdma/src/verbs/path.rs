//! A link's queue pairs on one port.
//!
//! There are two, crossed: our outbound one is joined to the peer's inbound one. A memory window works only
//! on the queue pair that bound it, and requests run in order. The inbound one sends nothing else, so memory
//! is exposed and withdrawn at once, however long our own frames are held up by a peer that is not receiving.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::ibv::{Connection, QueuePair, check_completion, sys};
use super::sender::{LONGEST_INLINE, Sender};
use super::station::{Seat, Station};

/// An adapter that takes longer over a request that needs no network has hung.
const LOCAL_PATIENCE: Duration = Duration::from_secs(5);
/// It normally takes a few microseconds.
const LOCAL_SPIN: Duration = Duration::from_micros(20);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct PairNumbers {
    inbound: u32,
    outbound: u32,
}

pub(super) struct Path {
    pub inbound: QueuePair,
    pub outbound: Sender,
    pub seat: Seat,
    pub station: Arc<Station>,
    /// Which of the endpoint's rails it is on, once it is attached.
    pub rail: usize,
    /// For error messages, once it is connected.
    pub description: String,
}

impl Path {
    pub fn new(station: Arc<Station>) -> io::Result<Self> {
        let seat = station.seat()?;
        let pair = |completions, depth: usize, inline: usize| {
            let (max_send_wr, max_inline_data) = (depth as u32, inline as u32);
            let cap = sys::ibv_qp_cap { max_send_wr, max_send_sge: 1, max_inline_data, ..Default::default() };
            QueuePair::new([completions, &station.arrivals], Some(&station.receives), cap)
        };
        // No attribute gives the limit on inline data: a request for too much is refused.
        let outbound = pair(&seat.queue, station.depth, LONGEST_INLINE)
            .or_else(|_| pair(&seat.queue, station.depth, 60))
            .or_else(|_| pair(&seat.queue, station.depth, 0))?;
        let (inbound, outbound) = (pair(&station.bindings, 2, 0)?, Sender::new(outbound, station.depth));
        Ok(Self { inbound, outbound, seat, station, rail: 0, description: String::new() })
    }

    pub fn numbers(&self) -> PairNumbers {
        PairNumbers { inbound: self.inbound.number, outbound: self.outbound.pair.number }
    }

    pub fn connect(&self, to: &Connection, peer: PairNumbers) -> io::Result<()> {
        let port = &self.station.port;
        self.inbound.connect(to, peer.outbound, port.partition_index, port.device.remote_access())?;
        self.outbound.pair.connect(to, peer.inbound, port.partition_index, 0)
    }

    /// Binds or invalidates a window, and waits for the adapter to have done so.
    ///
    /// # Safety
    /// What `request` names stays alive until this has succeeded or the path has halted.
    pub unsafe fn perform(&self, mut request: sys::ibv_send_wr) -> io::Result<()> {
        request.send_flags = sys::IBV_SEND_SIGNALED;
        // SAFETY: the caller's promise.
        unsafe { self.inbound.post(&raw mut request) }?;
        let start = Instant::now();
        loop {
            match self.station.bindings.poll(&mut [MaybeUninit::uninit()]) {
                [completion] if completion.qp_num == self.inbound.number => {
                    return check_completion(completion);
                }
                _ if start.elapsed() < LOCAL_SPIN => std::hint::spin_loop(),
                _ if start.elapsed() < LOCAL_PATIENCE => std::thread::yield_now(),
                _ => return Err(io::ErrorKind::TimedOut.into()),
            }
        }
    }

    pub fn halt(&self) {
        self.inbound.halt();
        self.outbound.pair.halt();
    }
}
