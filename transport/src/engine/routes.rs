//! All of a lane's fabrics as one endpoint.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Endpoint, Header, Link, LinkId, LinkTable, Outgoing, RemoteMemory, Sink};
use weft_protocol::Replay;
use weft_shm::{Lookout, ShmEndpoint};

/// An endpoint on its way to a lane.
pub enum Opened {
    Shm(Box<ShmEndpoint>),
    Other(Replay),
}

/// Which of a lane's endpoints a link belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Shm,
    /// Numbered in the order that they were added.
    Other(usize),
}

/// Shared memory is called directly. The others make system calls or touch a device, which dwarfs the dispatch.
pub struct Routes {
    shm: Option<ShmEndpoint>,
    others: heap::Vec<Replay>,
    other_of: LinkTable<usize>,
    /// The link that the poller cares about. If shared memory has it, the others can wait.
    pub focus: LinkId,
    /// Frames may be held back in the others.
    unflushed: bool,
    /// The others have sent since they were last polled.
    mid_burst: bool,
}

pub const EVERYWHERE: LinkId = LinkId(u32::MAX);

impl Default for Routes {
    fn default() -> Self {
        let (others, other_of) = (heap::Vec::new_in(Heap), LinkTable::default());
        Self { shm: None, others, other_of, focus: EVERYWHERE, unflushed: false, mid_burst: false }
    }
}

impl Routes {
    pub fn add(&mut self, endpoint: Opened) {
        match endpoint {
            Opened::Shm(endpoint) => self.shm = Some(*endpoint),
            Opened::Other(endpoint) => self.others.push(endpoint),
        }
    }

    /// Says where `link` is about to be attached.
    pub fn assign(&mut self, link: LinkId, route: Route) {
        if let Route::Other(index) = route {
            self.other_of.insert(link, index);
        }
    }

    /// Drops all trace of a detached link.
    pub fn forget(&mut self, link: LinkId) {
        self.other_of.remove(link).into_iter().for_each(|index| self.others[index].forget(link));
    }

    #[inline(always)]
    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// Has `lookout` watch for the next frame, if it can watch for everything that a poll would find.
    #[inline(always)]
    pub fn post(&self, lookout: &Lookout) {
        if let Some(shm) = self.shm.as_ref().filter(|_| !self.has_others()) {
            shm.post(lookout);
        }
    }

    /// Whether a frame just sent may wait for more: it is not the first since the last poll.
    #[inline(always)]
    pub fn can_hold(&self) -> bool {
        self.unflushed && self.mid_burst
    }

    pub fn unacknowledged(&self) -> impl Iterator<Item = LinkId> {
        self.others.iter().flat_map(Replay::unacknowledged)
    }

    pub fn ask_for_acknowledgement(&mut self, link: LinkId) {
        self.other(link).into_iter().for_each(|endpoint| endpoint.ask(link));
    }

    fn other(&mut self, link: LinkId) -> Option<&mut Replay> {
        self.others.get_mut(*self.other_of.get(link)?)
    }

    fn endpoint(&mut self, link: LinkId) -> Option<&mut dyn Endpoint> {
        match self.other_of.get(link) {
            Some(&index) => Some(&mut self.others[index]),
            None => Some(self.shm.as_mut()?),
        }
    }

    #[inline(never)]
    fn send_other(&mut self, link: LinkId, (header, payload): (Header, Outgoing<'_>)) -> Option<usize> {
        let taken = self.other(link)?.send(link, header, payload)?;
        self.unflushed = true;
        Some(taken)
    }

    #[inline(never)]
    fn poll_others(&mut self, sink: &mut dyn Sink) -> bool {
        if self.shm.as_ref().is_some_and(|shm| shm.has_link(self.focus)) {
            return false;
        }
        (self.unflushed, self.mid_burst) = (false, false);
        self.others.iter_mut().fold(false, |moved, endpoint| moved | endpoint.poll(sink))
    }
}

impl Endpoint for Routes {
    fn attach(&mut self, link: LinkId, made: Link) {
        self.endpoint(link).expect("a link came before its endpoint").attach(link, made);
    }

    fn detach(&mut self, link: LinkId, sink: &mut dyn Sink) {
        self.endpoint(link).into_iter().for_each(|endpoint| endpoint.detach(link, sink));
    }

    #[inline(always)]
    fn send(&mut self, link: LinkId, header: Header, payload: Outgoing<'_>) -> Option<usize> {
        match &mut self.shm {
            Some(shm) if shm.has_link(link) => shm.send(link, header, payload),
            _ => self.send_other(link, (header, payload)),
        }
    }

    fn flush(&mut self) {
        if std::mem::take(&mut self.unflushed) {
            self.others.iter_mut().for_each(Replay::flush);
            self.mid_burst = true;
        }
    }

    fn is_settled(&mut self, link: LinkId) -> bool {
        self.endpoint(link).is_none_or(|endpoint| endpoint.is_settled(link))
    }

    fn has_output(&self) -> bool {
        self.others.iter().any(Replay::has_output)
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let moved = match &mut self.shm {
            Some(shm) => shm.poll(sink),
            None => false,
        };
        moved | (self.has_others() && self.poll_others(sink))
    }

    fn arm(&mut self) {
        self.shm.iter_mut().for_each(ShmEndpoint::arm);
        self.others.iter_mut().for_each(Replay::arm);
    }

    fn memory(&mut self, link: LinkId) -> Option<&mut dyn RemoteMemory> {
        self.endpoint(link)?.memory(link)
    }
}
