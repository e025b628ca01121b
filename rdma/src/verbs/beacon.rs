//! A port's datagram queue pair, through which routes are tried before a connection is staked on one.
//!
//! A datagram can go to any address at any size, and losing it breaks nothing. One beacon serves every link
//! that is being made, so that a crowd of them pins no memory.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::ibv::{AddressHandle, Buffers, CompletionQueue, Device, QueuePair, check_completion, sys};

/// The adapter puts a route header, or a gap as long, before each datagram.
const GAP: usize = 40;
const SLOT: usize = 128;
/// The part of a datagram that is read: its addressee and its text. The rest is padding.
const HEAD: usize = SLOT - GAP;
pub(super) type Text = [u8; HEAD - size_of::<u64>()];

/// The slots, two pages in all: receives, one send, the scratch, and padding that every datagram shares.
const RECEIVES: usize = 30;
const SENDING: usize = RECEIVES;
const SCRATCH: usize = SENDING + 1;
const PADDING: usize = SCRATCH + 1;
const LONGEST: usize = 4096;

/// A send normally completes in microseconds, but a paused link can hold it.
const SEND_PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Beacon {
    pub number: u32,
    /// Registered bytes that anyone may have overwritten and that no one reads.
    pub scratch: sys::ibv_sge,
    queues: Mutex<Queues>,
}

struct Queues {
    pair: QueuePair,
    completions: Arc<CompletionQueue>,
    buffers: Buffers,
    port: u8,
    partition_index: u16,
    /// Where the unfinished send is going.
    sending: Option<Arc<AddressHandle>>,
    mailboxes: HashMap<u64, VecDeque<Text>>,
}

impl Beacon {
    pub fn new(device: &Arc<Device>, port: u8, partition_index: u16) -> io::Result<Self> {
        let buffers = Buffers::new(device, PADDING + LONGEST / SLOT, SLOT)?;
        let completions = CompletionQueue::new(device, RECEIVES + 1, None)?;
        let max_recv_wr = RECEIVES as u32;
        let cap = sys::ibv_qp_cap {
            max_send_wr: 1,
            max_recv_wr,
            max_send_sge: 2,
            max_recv_sge: 2,
            max_inline_data: 0,
        };
        let pair = QueuePair::new([&completions; 2], None, cap)?;
        let (number, scratch) = (pair.number, buffers.slot(SCRATCH));
        let mut queues = Queues {
            pair,
            completions,
            buffers,
            port,
            partition_index,
            sending: None,
            mailboxes: HashMap::new(),
        };
        queues.restart()?;
        Ok(Self { number, scratch, queues: Mutex::new(queues) })
    }

    /// The queues, with what has arrived sorted into mailboxes.
    fn queues(&self) -> MutexGuard<'_, Queues> {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        queues.collect();
        queues
    }

    /// Keeps the datagrams for `addressee`, until [`Self::ignore`].
    pub fn listen(&self, addressee: u64) {
        self.queues().mailboxes.insert(addressee, VecDeque::new());
    }

    pub fn ignore(&self, addressee: u64) {
        self.queues().mailboxes.remove(&addressee);
    }

    pub fn take(&self, addressee: u64) -> Option<Text> {
        self.queues().mailboxes.get_mut(&addressee)?.pop_front()
    }

    /// Sends `text`, padded to `len` bytes. It may be lost.
    pub fn send(&self, to: &Arc<AddressHandle>, addressee: u64, text: &Text, len: u32) {
        let (mut queues, start) = (self.queues(), Instant::now());
        while queues.sending.is_some() {
            if start.elapsed() > SEND_PATIENCE {
                return;
            }
            std::thread::yield_now();
            queues.collect();
        }
        let head = sys::ibv_sge { length: HEAD as u32, ..queues.buffers.slot(SENDING) };
        let mut pieces = [head, queues.padding(len - head.length)];
        let mut request = sys::ibv_send_wr { wr_id: SENDING as u64, ..to.datagram(&mut pieces) };
        // SAFETY: no send is using the slot, and the handle is kept until this one completes.
        let posted = unsafe {
            head.span().pointer().cast::<u64>().write_unaligned(addressee.to_le());
            head.span().pointer().add(size_of::<u64>()).cast::<Text>().write(*text);
            queues.pair.post(&raw mut request)
        };
        queues.sending = posted.ok().map(|()| to.clone());
    }
}

impl Queues {
    fn padding(&self, length: u32) -> sys::ibv_sge {
        assert!(length as usize <= LONGEST);
        sys::ibv_sge { length, ..self.buffers.slot(PADDING) }
    }

    fn restart(&mut self) -> io::Result<()> {
        self.pair.restart(self.port, self.partition_index)?;
        self.sending = None;
        while !self.completions.poll(&mut [MaybeUninit::uninit()]).is_empty() {}
        (0..RECEIVES).try_for_each(|slot| self.post(slot))
    }

    fn post(&self, slot: usize) -> io::Result<()> {
        // SAFETY: the slot is not read before its completion, and the padding never is.
        unsafe {
            self.pair.receive(slot as u64, &mut [self.buffers.slot(slot), self.padding(LONGEST as u32)])
        }
    }

    fn collect(&mut self) {
        let mut room = [const { MaybeUninit::uninit() }; RECEIVES + 1];
        for completion in self.completions.poll(&mut room) {
            let slot = completion.wr_id as usize;
            if check_completion(completion).is_err() {
                // A send with no route stops the queue pair. If this fails too, the port is never heard.
                return drop(self.restart());
            } else if slot == SENDING {
                self.sending = None;
                continue;
            }
            // SAFETY: the adapter has finished with the slot.
            let (addressee, text) = unsafe {
                let head = self.buffers.slot(slot).span().pointer().add(GAP);
                (
                    u64::from_le(head.cast::<u64>().read_unaligned()),
                    head.add(size_of::<u64>()).cast::<Text>().read(),
                )
            };
            if let Some(mailbox) = self.mailboxes.get_mut(&addressee)
                && completion.byte_len as usize >= SLOT
            {
                mailbox.push_back(text);
            }
            let _ = self.post(slot);
        }
    }
}
