//! Taking a link apart.
//!
//! libfabric cannot call off the operations with one peer. If the provider may still touch the application's
//! memory, only closing the whole station stops it, and the engine then makes the other links again.

use std::io;
use std::time::{Duration, Instant};

use weft_fabric::{LinkId, Sink, Token};

use super::Station;
use crate::ofi::slots::pins;

/// An access ends within this if its peer is running, or dead on a host that is not.
const ACCESS_PATIENCE: Duration = Duration::from_millis(100);
/// Enough to take in what has arrived, and few enough that other peers cannot keep us here.
const MOST_DRAINING_POLLS: usize = 1024;
/// Some providers report nothing while they take a step, such as accepting a connection.
const IDLE_POLLS: usize = 8;

/// What is left of a link.
pub struct Remains {
    /// The accesses that had not ended.
    pub unfinished: Vec<Token>,
    /// Whether the station must be closed before any of the link's memory is used again.
    pub condemns_station: bool,
}

impl Station {
    /// Delivers what has arrived on a link, and removes it unless it condemns the station.
    pub fn close(&mut self, id: LinkId, sink: &mut dyn Sink) -> Remains {
        self.links.get_mut(id).into_iter().for_each(|link| link.accesses.halt());
        self.flush();
        let (start, mut idle) = (Instant::now(), 0);
        for _ in 0..MOST_DRAINING_POLLS {
            idle = if self.take_completions(sink) { 0 } else { idle + 1 };
            if idle == IDLE_POLLS {
                break;
            }
        }
        let lends_memory =
            |station: &Self| station.links.get(id).is_some_and(|link| link.accesses.lends_memory());
        while lends_memory(self) && start.elapsed() < ACCESS_PATIENCE {
            self.take_completions(sink);
        }

        self.faults.retain(|&(link, _)| link != id);
        self.enlisted.retain(|&link| link != id);
        let early = self.ended.extract_if(.., |&mut (link, ..)| link == id);
        let mut unfinished: Vec<Token> = early.map(|(_, token, _)| token).collect();
        let Some(link) = self.links.get(id) else { return Remains { unfinished, condemns_station: false } };
        unfinished.extend(link.accesses.unreported());
        // A provider that copies in software finishes a peer's access even if its region has gone.
        let may_be_accessed = !link.exposures.is_empty() && !pins(&self.channel.info);
        let condemns_station = lends_memory(self) || may_be_accessed;
        if !condemns_station && let Some(mut link) = self.links.remove(id) {
            link.abandon_output(&mut self.pool);
            self.lent -= link.lent;
            if link.lent == 0 {
                self.addresses.release(&link.profile.name);
            }
        }
        Remains { unfinished, condemns_station }
    }

    /// Closes the station, and reports as broken every link but the `culprit`.
    pub fn demolish(self, culprit: LinkId, sink: &mut dyn Sink) {
        let others = || self.links.iter().filter(|&(id, _)| id != culprit);
        let failed =
            others().flat_map(|(id, link)| link.accesses.unreported().map(move |token| (id, token, false)));
        let ended: Vec<_> = self.ended.iter().copied().chain(failed).collect();
        let cause = || io::Error::new(io::ErrorKind::ConnectionAborted, "closed to be rid of another peer");
        let broken: Vec<_> = others().map(|(id, link)| (id, link.blame(cause()))).collect();
        drop(self);
        ended.into_iter().for_each(|(id, token, succeeded)| sink.access_ended(id, token, succeeded));
        broken.into_iter().for_each(|(id, cause)| sink.broken(id, cause));
    }
}
