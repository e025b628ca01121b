//! Everything that a station keeps for one peer: the packet being filled, and the counts of those that went.
//!
//! A provider whose connection fails drops what was on it, often says nothing, and connects again. So a side
//! whose packets go unreported asks about them, and a side that finds one missing breaks the link.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use weft_fabric::{Header, Outgoing};
use zerocopy::IntoBytes;

use super::access::Accesses;
use super::connector::Profile;
use super::fi::{Address, Channel, Region};
use super::packet::{self, FRAME_START, LABEL, Label, Recipient};
use super::slots::{Pool, Purpose, Slot};
use crate::registration::Pinned;

/// A sender stops with so many packets unreported, since some providers would buffer any number.
pub(super) const WINDOW: u16 = 128;
const REPORT_AFTER: u16 = WINDOW / 4;
/// The most slots that one link's operations hold.
pub(super) const MOST_SLOTS: usize = 32;
/// How long a packet may be missing, or unreported before we ask. Each further question waits twice as long.
const PATIENCE: Duration = Duration::from_millis(500);
const MOST_DOUBLINGS: u32 = 4;
/// The peer was running when the link was made, so this much silence from the start is the network's doing.
const FIRST_CONTACT: Duration = Duration::from_secs(10);

/// A registration that a peer can use.
pub(super) enum Exposure {
    Pinned(Pinned<Region>),
    Unpinned(Region),
}

pub(super) struct OfiLink {
    pub us: Recipient,
    pub them: Recipient,
    pub address: Address,
    pub profile: Profile,
    /// The packet being filled, and how long it is so far.
    filling: Option<(Slot, usize)>,
    /// How many slots the provider has.
    pub lent: usize,
    /// Packets with frames: that we sent, that the peer has reported, that we took, and that we have reported.
    sent: u16,
    confirmed: u16,
    received: u16,
    reported: u16,
    report_due: bool,
    asking: bool,
    /// The highest count of sent packets that the peer has shown.
    announced: u16,
    /// Whether the station has it in its list of links with output.
    pub enlisted: bool,
    pub accesses: Accesses,
    /// By key.
    pub exposures: HashMap<u64, Exposure>,
    health: Health,
}

/// What reviews have seen. The paths that move packets read no clock.
#[derive(Default)]
struct Health {
    heard: bool,
    first_tried: Option<Instant>,
    /// The value of `received` that a gap follows, and since when.
    gap: Option<(u16, Instant)>,
    /// The value of `confirmed` that is behind, when we last asked or first saw that, and how often we asked.
    doubt: Option<(u16, Instant, u32)>,
}

/// Where a packet falls among those that the link has had.
pub(super) enum Turn {
    Now,
    Later,
    Impossible,
}

impl OfiLink {
    pub fn new(us: Recipient, them: Recipient, address: Address, profile: Profile) -> Self {
        Self {
            us,
            them,
            address,
            profile,
            filling: None,
            lent: 0,
            sent: 0,
            confirmed: 0,
            received: 0,
            reported: 0,
            report_due: false,
            asking: false,
            announced: 0,
            enlisted: false,
            accesses: Accesses::default(),
            exposures: HashMap::new(),
            health: Health::default(),
        }
    }

    /// Adds a frame to the packet being filled, first sending that if it is full.
    #[inline]
    pub fn append(
        &mut self,
        channel: &Channel,
        pool: &mut Pool,
        header: Header,
        payload: Outgoing<'_>,
    ) -> io::Result<Option<usize>> {
        let taken = payload.len().min(packet::longest_payload(self.profile.packet));
        let needed = FRAME_START + taken;
        if self.filling.as_ref().is_some_and(|(_, len)| len + needed > self.profile.packet)
            && !self.transmit(channel, pool)?
        {
            return Ok(None);
        }
        if self.filling.is_none() && self.sent.wrapping_sub(self.confirmed) < WINDOW && self.lent < MOST_SLOTS
        {
            self.filling = pool.take(channel, self.lent).map(|slot| (slot, LABEL));
        }
        let Some((slot, len)) = &mut self.filling else { return Ok(None) };
        packet::write_frame(&mut slot.bytes()[*len..*len + needed], header, payload);
        *len += needed;
        Ok(Some(taken))
    }

    #[inline]
    pub fn has_output(&self) -> bool {
        self.filling.is_some() || self.report_due
    }

    /// Sends the packet being filled, or else a bare label. Says whether the provider took it.
    #[inline]
    pub fn transmit(&mut self, channel: &Channel, pool: &mut Pool) -> io::Result<bool> {
        let bare = || Some((pool.take(channel, 0)?, LABEL));
        let Some((mut slot, len)) = self.filling.take().or_else(bare) else { return Ok(false) };
        let label =
            Label { to: self.them, sent: self.sent, received: self.received, asks: self.asking.into() };
        slot.bytes()[..LABEL].copy_from_slice(label.as_bytes());
        let injects = len <= channel.info.longest_injection();
        let outcome = if injects {
            channel.inject(&slot.bytes()[..len], self.address)
        } else {
            // SAFETY: the handle is let go below, and the pool outlives the channel.
            unsafe { channel.send(slot.lend(Purpose::Send(self.us), len), self.address) }
        };
        match outcome {
            Ok(true) if !injects => self.lent += 1,
            Ok(false) | Err(_) if len > LABEL => self.filling = Some((slot, len)),
            _ => pool.give_back(slot),
        }
        if matches!(outcome, Ok(true)) {
            self.sent = self.sent.wrapping_add((len > LABEL).into());
            (self.reported, self.report_due, self.asking) = (self.received, false, false);
        }
        outcome
    }

    /// Takes in a packet's label. If its turn is now and it has frames, they count as received.
    #[inline]
    pub fn admit(&mut self, label: &Label, has_frames: bool) -> Turn {
        self.health.heard = true;
        // Providers match messages in order, but may finish them in another, so a count can be out of date.
        if label.received.wrapping_sub(self.confirmed) <= self.sent.wrapping_sub(self.confirmed) {
            self.confirmed = label.received;
        }
        self.report_due |= label.asks != 0;
        let ahead = label.sent.wrapping_sub(self.received);
        if (1..=WINDOW).contains(&ahead) && ahead > self.announced.wrapping_sub(self.received) {
            self.announced = label.sent;
        }
        match ahead {
            _ if !has_frames => Turn::Now,
            0 => {
                let was_level = self.announced == self.received;
                self.received = self.received.wrapping_add(1);
                self.announced = if was_level { self.received } else { self.announced };
                self.report_due |= self.received.wrapping_sub(self.reported) >= REPORT_AFTER;
                Turn::Now
            }
            1..WINDOW => Turn::Later,
            _ => Turn::Impossible,
        }
    }

    /// Whether [`Self::review`] will have something to do.
    pub fn is_unsettled(&self) -> bool {
        self.confirmed != self.sent || self.announced != self.received
    }

    /// Asks about packets that have gone unreported, and fails if one is lost or the peer is out of reach.
    pub fn review(&mut self, now: Instant) -> io::Result<()> {
        let Health { heard, first_tried, gap, doubt } = &mut self.health;
        let has_tried = self.sent != 0 || self.filling.is_some();
        if !*heard && has_tried && now - *first_tried.get_or_insert(now) > FIRST_CONTACT {
            let problem = format!("nothing got through in {FIRST_CONTACT:?}. Is a firewall in the way?");
            return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
        }
        *gap = gap.filter(|&(after, _)| after == self.received);
        if self.announced != self.received && now - gap.get_or_insert((self.received, now)).1 > PATIENCE {
            return Err(io::Error::new(io::ErrorKind::ConnectionReset, "the provider lost a message"));
        }
        *doubt = doubt.filter(|&(at, ..)| at == self.confirmed);
        if self.confirmed != self.sent {
            let (_, since, asked) = doubt.get_or_insert((self.confirmed, now, 0));
            if now - *since > PATIENCE * (1 << MOST_DOUBLINGS.min(*asked)) {
                (*since, *asked, self.report_due, self.asking) = (now, *asked + 1, true, true);
            }
        }
        Ok(())
    }

    /// Gives up the packet being filled.
    pub fn abandon_output(&mut self, pool: &mut Pool) {
        self.filling.take().into_iter().for_each(|(slot, _)| pool.give_back(slot));
    }

    /// Says which route `cause` broke.
    #[cold]
    pub fn blame(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), format!("libfabric's {}: {cause}", self.profile.interface))
    }
}
