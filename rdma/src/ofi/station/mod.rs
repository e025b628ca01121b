//! One libfabric endpoint and the links that share it.
//!
//! A short frame costs a copy into a packet and one injection, with no allocation of ours and no completion.
//! Frames sent between two flushes share a packet.

mod closing;
mod completions;
mod remote;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use weft_fabric::{Alarm, Header, LinkId, LinkTable, Outgoing, Sink, Token};

use self::completions::Parked;
use super::addresses::Addresses;
use super::connector::Profile;
use super::fi::{Channel, Info, Region};
use super::link::OfiLink;
use super::packet::Recipient;
use super::slots::{Pool, Slot, pins};
use crate::registration::Cache;

/// The order of the fields matters: the channel must close before the memory that its operations use goes.
pub(super) struct Station {
    pub channel: Channel,
    links: LinkTable<OfiLink>,
    cache: Cache<Region>,
    pool: Pool,
    addresses: Addresses,
    /// Receive slots that the provider does not have just now.
    unposted: Vec<Slot>,
    /// Links with a packet or a piece that has not been accepted.
    enlisted: Vec<LinkId>,
    /// How many sends and pieces of attached links have not ended.
    lent: usize,
    parked: Parked,
    /// Accesses that ended before they reached the provider.
    ended: Vec<(LinkId, Token, bool)>,
    /// Links that have failed, for the endpoint to close.
    pub faults: Vec<(LinkId, io::Error)>,
}

impl Station {
    pub fn open(info: &Arc<Info>) -> io::Result<Self> {
        let pool = Pool::new(info)?;
        let receives = pool.block.min(info.depths().1);
        let mut station = Self {
            channel: Channel::open(info, receives)?,
            links: LinkTable::default(),
            // Watching needs Linux 5.18, which copies pinned pages at a fork, so no library hides them.
            cache: Cache::new(pins(info)),
            pool,
            addresses: Addresses::default(),
            unposted: Vec::new(),
            enlisted: Vec::new(),
            lent: 0,
            parked: Parked::default(),
            ended: Vec::new(),
            faults: Vec::new(),
        };
        let Self { channel, pool, unposted, .. } = &mut station;
        // The second block is the first for sending, so that a lack of memory shows now.
        (0..2).try_for_each(|_| pool.grow(channel))?;
        unposted.extend((0..receives).map_while(|_| pool.take(channel, 0)));
        station.post_receives()?;
        Ok(station)
    }

    /// The size of its packets.
    pub fn packet(&self) -> usize {
        self.pool.packet
    }

    pub fn attach(&mut self, us: Recipient, them: Recipient, profile: Profile) {
        match self.addresses.acquire(&self.channel, &profile.name) {
            Ok(address) => self.links.insert(us.link(), OfiLink::new(us, them, address, profile)),
            Err(cause) => {
                let problem = format!("libfabric's {} refuses the address: {cause}", profile.interface);
                self.faults.push((us.link(), io::Error::new(io::ErrorKind::InvalidData, problem)));
            }
        }
        self.parked.stir();
    }

    /// Runs `work` on a link, and keeps the station's lists and counts true to what it did.
    #[inline(always)]
    fn with_link<T: Default>(
        &mut self,
        id: LinkId,
        work: impl FnOnce(&mut OfiLink, &Channel, &mut Pool, &mut Cache<Region>) -> io::Result<T>,
    ) -> T {
        let Some(link) = self.links.get_mut(id) else { return T::default() };
        self.lent -= link.lent;
        let outcome = work(link, &self.channel, &mut self.pool, &mut self.cache);
        self.lent += link.lent;
        if !link.enlisted && (link.has_output() || link.accesses.has_unstarted()) {
            link.enlisted = true;
            self.enlisted.push(id);
        }
        outcome.unwrap_or_else(|cause| {
            self.faults.push((id, link.blame(cause)));
            T::default()
        })
    }

    #[inline]
    pub fn send(&mut self, id: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        self.with_link(id, |link, channel, pool, _| link.append(channel, pool, header, payload))
    }

    /// Offers the provider all that waits for it, and says whether it took any.
    #[inline]
    pub fn flush(&mut self) -> bool {
        let mut moved = false;
        // A link that is refused joins the end of the list again.
        for index in (0..self.enlisted.len()).rev() {
            let id = self.enlisted.swap_remove(index);
            moved |= self.start_pieces(id);
            moved |= self.with_link(id, |link, channel, pool, _| {
                link.enlisted = false;
                Ok(link.has_output() && link.transmit(channel, pool)?)
            });
        }
        moved
    }

    /// Progress is manual, so even what the provider has accepted may need further calls.
    #[inline]
    pub fn has_output(&self) -> bool {
        !self.enlisted.is_empty() || self.lent > 0
    }

    #[inline]
    pub fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = !self.enlisted.is_empty() && self.flush();
        while let Some((id, token, succeeded)) = self.ended.pop() {
            sink.access_ended(id, token, succeeded);
            moved = true;
        }
        moved | self.take_completions(sink)
    }

    /// Does what only the passing of time calls for. Says whether there will be more of it.
    #[cold]
    pub fn review(&mut self, now: Instant) -> bool {
        self.cache.sweep();
        self.parked.expire(now);
        let mut unsettled = false;
        for id in self.links.ids() {
            unsettled |= self.with_link(id, |link, _, _, _| link.review(now).map(|()| link.is_unsettled()));
        }
        unsettled
    }

    /// Arms the channel, and says whether that will announce everything that can happen.
    pub fn arm(&mut self, alarm: &Alarm) -> bool {
        // Nothing tells of a connection being made, or of room in the provider's queues.
        self.channel.arm(alarm) && self.enlisted.is_empty() && self.unposted.is_empty()
    }
}
