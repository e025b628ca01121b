//! The links of one lane, spread over its stations.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use weft_fabric::{Alarm, Endpoint, Header, Link, LinkId, LinkTable, Outgoing, RemoteMemory, Sink, Token};

use super::connector::{Berth, Made};
use super::station::Station;
use super::timer::Timer;

/// How often links are checked for packets that have gone astray.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct OfiEndpoint {
    /// A closed one leaves a hole.
    stations: Vec<Option<(Station, Arc<Berth>)>>,
    station_of: LinkTable<usize>,
    /// Links that were made for a station that has since closed.
    stillborn: Vec<LinkId>,
    alarm: Arc<Alarm>,
    timer: Timer,
    /// In ticks of [`coarse_time`].
    next_review: Duration,
    /// Whether a review may find something to do.
    unsettled: bool,
}

/// A clock that takes a few nanoseconds to read. Polls cannot be counted instead: there may be one a second.
#[inline]
fn coarse_time() -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::MonotonicCoarse);
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

impl OfiEndpoint {
    pub fn new(alarm: Arc<Alarm>) -> io::Result<Self> {
        Ok(Self {
            stations: Vec::new(),
            station_of: LinkTable::default(),
            stillborn: Vec::new(),
            timer: Timer::new(&alarm)?,
            alarm,
            next_review: Duration::ZERO,
            unsettled: false,
        })
    }

    #[inline]
    fn station(&mut self, id: LinkId) -> Option<&mut Station> {
        self.stations[*self.station_of.get(id)?].as_mut().map(|(station, _)| station)
    }

    #[inline]
    fn stations(&mut self) -> impl Iterator<Item = &mut Station> {
        self.stations.iter_mut().flatten().map(|(station, _)| station)
    }

    /// The place of a berth's station, which is taken in if this is its first link.
    fn adopt(&mut self, berth: Arc<Berth>) -> Option<usize> {
        let is_ours =
            |place: &Option<(_, _)>| place.as_ref().is_some_and(|(_, ours)| Arc::ptr_eq(ours, &berth));
        if let Some(index) = self.stations.iter().position(is_ours) {
            return Some(index);
        }
        self.stations.push(Some((berth.take_station()?, berth)));
        Some(self.stations.len() - 1)
    }

    /// Takes a link apart, and gives its accesses that had not ended.
    fn close(&mut self, id: LinkId, sink: &mut dyn Sink) -> Vec<Token> {
        let Some(place) = self.station_of.remove(id).map(|index| &mut self.stations[index]) else {
            return Vec::new();
        };
        let Some(remains) = place.as_mut().map(|(station, _)| station.close(id, sink)) else {
            return Vec::new();
        };
        if let Some((station, berth)) = place.take_if(|_| remains.condemns_station) {
            berth.condemn();
            station.demolish(id, sink);
        }
        remains.unfinished
    }

    /// Closes each link that has failed, and reports its first fault, of which the others are echoes.
    #[cold]
    fn report_faults(&mut self, sink: &mut dyn Sink) {
        self.stillborn.drain(..).for_each(|id| sink.broken(id, io::ErrorKind::ConnectionAborted.into()));
        loop {
            let faulty = self.stations().find(|station| !station.faults.is_empty());
            let Some((id, cause)) = faulty.map(|station| station.faults.remove(0)) else { return };
            self.close(id, sink).into_iter().for_each(|token| sink.access_ended(id, token, false));
            sink.broken(id, cause);
        }
    }

    #[cold]
    fn review(&mut self) {
        let now = Instant::now();
        self.unsettled = self.stations().fold(false, |unsettled, station| unsettled | station.review(now));
        self.next_review = coarse_time() + REVIEW_INTERVAL;
    }
}

impl Endpoint for OfiEndpoint {
    fn attach(&mut self, id: LinkId, made: Link) {
        let Made { berth, us, them, profile } = *made.state.downcast().expect("a link of another fabric");
        match self.adopt(berth) {
            Some(index) => self.station_of.insert(id, index),
            None => self.stillborn.push(id),
        }
        if let Some(station) = self.station(id) {
            station.attach(us, them, profile);
        }
        // Whoever sleeps may not have armed this station, and packets may be waiting for the link.
        self.alarm.bell().ring();
    }

    fn detach(&mut self, id: LinkId, sink: &mut dyn Sink) {
        self.close(id, sink);
        self.stillborn.retain(|&link| link != id);
    }

    #[inline]
    fn send(&mut self, id: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        self.unsettled = true;
        self.station(id)?.send(id, header, payload)
    }

    #[inline]
    fn flush(&mut self) {
        if self.stations().fold(false, |moved, station| moved | station.flush()) {
            self.timer.note_work();
        }
    }

    fn has_output(&self) -> bool {
        self.stations.iter().flatten().any(|(station, _)| station.has_output())
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let (mut moved, mut faulty) = (false, !self.stillborn.is_empty());
        for (station, _) in self.stations.iter_mut().flatten() {
            if station.poll(sink) {
                station.channel.note_work(&self.alarm);
                moved = true;
            }
            faulty |= !station.faults.is_empty();
        }
        if faulty {
            self.report_faults(sink);
        }
        if moved {
            self.timer.note_work();
            self.unsettled = true;
        }
        if coarse_time() >= self.next_review {
            self.review();
        }
        moved | faulty
    }

    fn arm(&mut self) {
        let stations = self.stations.iter_mut().flatten();
        let announced = stations.fold(true, |announced, (station, _)| announced & station.arm(&self.alarm));
        let nap = (!announced).then(|| self.timer.nap(Instant::now()));
        self.timer.set(nap.or(self.unsettled.then_some(REVIEW_INTERVAL)));
    }

    fn memory(&mut self, id: LinkId) -> Option<&mut dyn RemoteMemory> {
        Some(self.station(id).filter(|station| station.has_remote_memory(id))?)
    }
}
