//! What the provider reports: packets that have arrived, and operations that have ended.

use std::ffi::c_void;
use std::io;
use std::mem::{self, MaybeUninit};
use std::time::{Duration, Instant};

use weft_fabric::Sink;
use zerocopy::FromBytes;

use super::Station;
use crate::ofi::link::{Turn, WINDOW};
use crate::ofi::packet::{self, Label};
use crate::ofi::slots::{Purpose, Slot};

/// A poll takes at most so many completions.
const POLL_BATCH: usize = 16;
/// Dropping a packet only costs time: its link finds that it is missing, and is made again.
const MOST_PARKED: usize = 16 * WINDOW as usize;
const LONGEST_PARKING: Duration = Duration::from_secs(10);

/// Packets that came before their link was attached, or before an earlier packet.
#[derive(Default)]
pub(super) struct Parked {
    packets: Vec<(Instant, Vec<u8>)>,
    /// Whether something has happened that may let one through.
    stirred: bool,
}

impl Parked {
    #[inline]
    pub fn stir(&mut self) {
        self.stirred = !self.packets.is_empty();
    }

    #[cold]
    fn add(&mut self, packet: &[u8]) {
        if self.packets.len() < MOST_PARKED {
            self.packets.push((Instant::now(), packet.into()));
        }
    }

    pub fn expire(&mut self, now: Instant) {
        self.packets.retain(|&(since, _)| now - since < LONGEST_PARKING);
    }
}

impl Station {
    /// Gives the provider as many receive slots as it will take.
    #[inline]
    pub(super) fn post_receives(&mut self) -> io::Result<()> {
        while let Some(slot) = self.unposted.last_mut() {
            // SAFETY: the handle is let go below, and the pool outlives the channel.
            if !unsafe { self.channel.receive(slot.lend(Purpose::Receive, self.pool.packet)) }? {
                break;
            }
            self.unposted.pop();
        }
        Ok(())
    }

    /// Takes a batch of completions, and says whether there were any.
    #[inline]
    pub(super) fn take_completions(&mut self, sink: &mut dyn Sink) -> bool {
        // Slots go back at the next poll, so that this is not between a message and its reply.
        if let Err(cause) = self.post_receives() {
            self.fail_all(&cause);
        }
        let mut room = [const { MaybeUninit::uninit() }; POLL_BATCH];
        let moved = match self.channel.poll(&mut room) {
            Ok(completions) => {
                completions.iter().for_each(|done| self.end_operation(done.op_context, Ok(done.len), sink));
                !completions.is_empty()
            }
            // A failure with no operation of ours shows, if it matters, as a packet that goes missing.
            Err(failure) if !self.pool.owns(failure.context) => false,
            Err(failure) => {
                self.end_operation(failure.context, Err(failure.cause), sink);
                true
            }
        };
        moved | (self.parked.stirred && self.unpark(sink))
    }

    #[inline]
    fn end_operation(&mut self, context: *mut c_void, outcome: io::Result<usize>, sink: &mut dyn Sink) {
        // SAFETY: the provider has just reported it.
        let Some((mut slot, purpose)) = (unsafe { Slot::ended(context) }) else { return };
        let owner = match purpose {
            Purpose::Send(of) | Purpose::Piece { of, .. } => of,
            Purpose::Receive => {
                let packet = outcome.ok().and_then(|len| slot.bytes().get(..len)).unwrap_or_default();
                if !self.deliver(packet, sink) {
                    self.parked.add(packet);
                }
                return self.unposted.push(slot);
            }
        };
        self.with_link(owner.link(), |link, _, _, _| {
            if link.us != owner {
                return Ok(());
            }
            link.lent -= 1;
            let Purpose::Piece { number, len, .. } = purpose else { return outcome.map(drop) };
            if let Some((token, succeeded)) = link.accesses.end(number, len, outcome.ok().map(|_| &mut slot))
            {
                sink.access_ended(owner.link(), token, succeeded);
            }
            Ok(())
        });
        self.pool.give_back(slot);
    }

    /// Passes on a packet's frames. Says whether it is done with, rather than early.
    #[inline]
    fn deliver(&mut self, packet: &[u8], sink: &mut dyn Sink) -> bool {
        let Ok((label, mut frames)) = Label::read_from_prefix(packet) else { return true };
        let (id, mut done) = (label.to.link(), false);
        self.with_link(id, |link, _, _, _| {
            if link.us != label.to {
                return Ok(());
            }
            let turn = link.admit(&label, !frames.is_empty());
            done = !matches!(turn, Turn::Later);
            while let Turn::Now = turn
                && let Some((header, payload)) = packet::read_frame(&mut frames)
            {
                // A packet cannot be put back, so the hint to stop is of no use.
                let _ = sink.frame(id, header, payload.into());
            }
            let malformed = || io::Error::new(io::ErrorKind::InvalidData, "a malformed packet arrived");
            if done && !frames.is_empty() { Err(malformed()) } else { Ok(()) }
        });
        if done {
            self.parked.stir();
        }
        done
    }

    /// Delivers the parked packets whose turn has come, and says whether there were any.
    #[cold]
    fn unpark(&mut self, sink: &mut dyn Sink) -> bool {
        let mut packets = mem::take(&mut self.parked.packets);
        let before = packets.len();
        packets.retain(|(_, packet)| !self.deliver(packet, sink));
        let moved = packets.len() < before;
        self.parked = Parked { stirred: moved && !packets.is_empty(), packets };
        moved
    }

    #[cold]
    fn fail_all(&mut self, cause: &io::Error) {
        for id in self.links.ids() {
            let problem = format!("cannot post a receive: {cause}");
            self.with_link::<()>(id, |_, _, _, _| Err(io::Error::new(io::ErrorKind::InvalidData, problem)));
        }
    }
}
