//! Which of a window's members are gone. Those that map each other's parts may have no link that would tell.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weft_fabric::LinkId;
use weft_protocol::{ContextId, Ending, Envelope, Outcome, Report};

use crate::engine::Lane;
use crate::raw::describe;
use crate::service::Errand;
use crate::{Error, Group, Rank};

pub(super) struct Roll {
    pub me: Rank,
    lane: &'static Lane,
    /// Each member's link, and whether the service thread has been asked to keep in touch with it.
    members: Box<[(LinkId, AtomicBool)]>,
}

impl Roll {
    pub fn of(group: &Group) -> Self {
        let members = group.members.iter().map(|member| (member.link, false.into())).collect();
        Self { me: group.rank(), lane: group.lane, members }
    }

    /// How a member is known to have gone. Asking once sees to it that this will be known. It never waits.
    pub fn ending(&self, member: Rank) -> Option<Ending> {
        let (engine, (link, watched)) = (self.lane.engine(), self.members.get(member.index())?);
        if !watched.swap(true, Relaxed) {
            engine.mailbox.post(Errand::Expect(*link));
        }
        engine.peers.ending(*link)
    }

    /// The error for a wait on a member that is gone.
    #[cold]
    pub fn blame(&self, member: Rank) -> Error {
        let (envelope, link) =
            (Envelope::pattern(ContextId(0), None, None), Some(self.members[member.index()].0));
        describe((self.lane, Report { outcome: Outcome::PeerLost, envelope, link, length: 0, stored: 0 }))
    }
}
