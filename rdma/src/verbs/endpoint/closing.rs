//! Noticing that a link has failed, and taking links apart.

use std::io;
use std::time::{Duration, Instant};

use weft_fabric::{Endpoint, LinkId, Sink, Token};

use super::VerbsEndpoint;
use super::completions::POLL_BATCH;
use crate::verbs::link::VerbsLink;

/// How long a halted queue pair has to return a receive slot that it was filling. Soft-RoCE never says.
const DRAIN_PATIENCE: Duration = Duration::from_millis(2);

impl VerbsEndpoint {
    /// Finds the links that the asynchronous events of a rail's port were about.
    #[cold]
    pub(super) fn inspect(&mut self, index: usize) {
        let rail = &mut self.rails[index];
        let port = &rail.station.port;
        rail.troubles = port.troubles();
        let is_down = !port.is_active();
        for (id, link) in self.links.iter() {
            let Some(position) = link.paths.iter().position(|path| path.rail == index) else { continue };
            let path = &link.paths[position];
            let cause = if port.has_failed() {
                "the adapter stopped working"
            } else if path.inbound.has_failed() || path.outbound.pair.has_failed() {
                "the adapter refused a request and closed the connection"
            // An idle path may as well wait for the port to come back.
            } else if is_down && path.outbound.awaited > 0 {
                "the port went down"
            } else {
                continue;
            };
            self.faults.push((id, link.blame(position, io::Error::other(cause))));
        }
    }

    /// Closes each link that has failed, and reports its first fault, of which the others are echoes.
    #[cold]
    pub(super) fn report_faults(&mut self, sink: &mut dyn Sink) -> bool {
        while !self.faults.is_empty() {
            let (id, cause) = self.faults.remove(0);
            self.close(id, sink).into_iter().for_each(|token| sink.access_ended(id, token, false));
            sink.broken(id, cause);
        }
        true
    }

    /// Delivers what has arrived and destroys the link. Gives the accesses that had not ended.
    pub(super) fn close(&mut self, id: LinkId, sink: &mut dyn Sink) -> Vec<Token> {
        self.flush();
        let Some(link) = self.links.get(id) else { return Vec::new() };
        link.paths.iter().for_each(|path| path.halt());
        let (first, start) = (&link.paths[0], Instant::now());
        while !first.inbound.is_drained() && start.elapsed() < DRAIN_PATIENCE {
            std::thread::yield_now();
            if first.station.port.read_events() {
                self.alarm.bell().ring();
            }
        }
        // Destroying a queue pair discards its completions on mlx5, and their slots would never come back.
        let (rail, batches) = (first.rail, first.station.inbox.count().div_ceil(POLL_BATCH));
        (0..=batches).find(|_| self.take_arrivals(rail, sink) == 0);

        let VerbsLink { exposures, paths, accesses, .. } = self.links.remove(id).expect("it was just there");
        drop(exposures);
        for path in paths {
            let rail = &mut self.rails[path.rail];
            rail.awaited -= path.outbound.awaited;
            path.outbound.into_slots().for_each(|slot| rail.outbox.give_back(slot));
            // Its seat is for another path now, so the flushed requests must leave the queue.
            while self.take_departures(path.rail, None, sink) {}
        }
        self.faults.retain(|&(link, _)| link != id);
        accesses.into_unfinished().collect()
    }
}
