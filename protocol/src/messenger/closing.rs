//! What becomes of operations when their peer is gone.

use weft_fabric::heap::{self, Heap};
use weft_fabric::{Endpoint, LinkId};

use super::flow::{Flow, State};
use super::{Messenger, NO_LINK, Receive};
use crate::queue::Queue;
use crate::{ContextId, Operation, Outcome};

/// Why a peer is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It said goodbye, after everything that it sent.
    Finished,
    /// It died or cannot be reached.
    Lost,
}

impl Ending {
    pub(super) fn outcome(self) -> Outcome {
        match self {
            Self::Finished => Outcome::PeerFinished,
            Self::Lost => Outcome::PeerLost,
        }
    }
}

impl Messenger {
    /// Detaches a link and settles every operation that needs it, now or later.
    ///
    /// Messages that arrived whole can still be received.
    pub fn close(&mut self, endpoint: &mut impl Endpoint, link: LinkId, ending: Ending) {
        if self.flows.get_or_insert_with(link, Flow::default).ending().is_some() {
            return;
        }
        endpoint.detach(link, self);
        self.known_open = NO_LINK;
        let flow = self.flows.get_or_insert_with(link, Flow::default);
        let ending = if flow.state == State::Expelled { Ending::Lost } else { ending };
        flow.state = State::Closed(ending);
        flow.window.close(&mut self.growth_budget);
        (flow.replies, flow.backlog, flow.streams) = (Queue::default(), Queue::default(), Queue::default());

        for ticket in self.sends.select(|send| send.message.link == link) {
            self.send_outlived_peer(ticket, ending);
        }
        for ticket in self.transfers.select(|transfer| transfer.heading.link == link) {
            self.fail_transfer(ticket, ending.outcome());
        }
        self.give_up_receives(|receive| receive.link == Some(link), ending);
        self.close_windows_to(link, ending.outcome());
    }

    /// Detaches a link that has broken but will be replaced. Reads under way start again as streams.
    pub fn suspend(&mut self, endpoint: &mut impl Endpoint, link: LinkId) {
        endpoint.detach(link, self);
        for ticket in self.transfers.select(|transfer| transfer.heading.link == link && transfer.is_reading())
        {
            self.read_finished(ticket, false);
        }
        self.suspend_windows(link);
    }

    /// Settles the receives from any source in a context whose other members are all gone.
    pub fn close_context(&mut self, context: ContextId, ending: Ending) {
        self.give_up_receives(|receive| receive.link.is_none() && receive.pattern.context == context, ending);
    }

    fn posted_where(&self, test: impl Fn(&Receive) -> bool) -> heap::Vec<&'static Operation> {
        let mut operations = heap::Vec::new_in(Heap);
        operations
            .extend(self.posted.iter().filter(|(receive, _)| test(receive)).map(|(_, operation)| operation));
        operations
    }

    fn give_up_receives(&mut self, test: impl Fn(&Receive) -> bool, ending: Ending) {
        // SAFETY: each is posted here.
        self.posted_where(test)
            .into_iter()
            .for_each(|operation| unsafe { self.receive_outlived_peer(operation, ending) });
    }

    /// # Safety
    /// `operation` is posted here.
    #[cold]
    pub(super) unsafe fn receive_outlived_peer(&mut self, operation: &Operation, ending: Ending) {
        match ending {
            Ending::Finished => self.notices.strand(operation),
            // SAFETY: the caller's promise.
            Ending::Lost => unsafe { self.unpost(operation, Outcome::PeerLost) },
        }
    }

    /// Whether any operation, or message set aside for one, still needs `link`.
    pub fn uses(&self, link: LinkId) -> bool {
        self.flows.get(link).is_some_and(|flow| {
            !flow.is_flushed()
                || flow.unfinished_sends > 0
                || self.transfers.iter().any(|(_, transfer)| transfer.heading.link == link)
                || self.posted.iter().any(|(receive, _)| receive.link == Some(link))
                || self.unexpected.hidden().any(|arrival| arrival.heading.link == link)
        })
    }

    /// Drops all trace of a closed link that nothing [`uses`](Self::uses), so that its id can be reused.
    pub fn forget(&mut self, link: LinkId) {
        if self.flows.remove(link).is_some() {
            self.unexpected
                .select(|arrival| arrival.heading.link == link)
                .into_iter()
                .for_each(|id| drop(self.unexpected.remove(id)));
        }
    }

    /// Detaches every link and ends every operation, so that no buffer is in use any more.
    pub fn shut_down(&mut self, endpoint: &mut impl Endpoint) {
        for link in self.flows.ids() {
            if self.flows.get(link).is_some() {
                self.close(endpoint, link, Ending::Finished);
            }
        }
        self.forget_windows();
        for ticket in self.sends.select(|_| true) {
            self.cancel_send(ticket, Outcome::Cancelled);
        }
        // SAFETY: each is posted here.
        self.posted_where(|_| true)
            .into_iter()
            .for_each(|operation| unsafe { self.unpost(operation, Outcome::Cancelled) });
    }
}
