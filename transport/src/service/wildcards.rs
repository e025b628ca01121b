//! Looks after receives from any source, which name no peer to keep an eye on.

use std::collections::HashMap;
use std::sync::Arc;

use weft_protocol::{ContextId, Ending};

use super::{EXPECTATION, Service, Timer};
use crate::engine::Command;
use crate::members::Members;

/// How many possible senders are dialled at each survey, so that a large group does not connect all to all.
const DIALS_PER_SURVEY: usize = 4;

#[derive(Default)]
pub struct Wildcards {
    groups: HashMap<ContextId, Watched>,
    surveys: u64,
    surveying: bool,
}

struct Watched {
    members: Arc<Members>,
    /// The last survey that found a wildcard waiting.
    waiting_at: Option<u64>,
    /// How many members have been dialled.
    dialled: usize,
    /// The group has been dropped, but a receive in it may still wait.
    withdrawn: bool,
}

impl Wildcards {
    pub fn withdraw(&mut self, context: ContextId, unused: bool) {
        if unused {
            self.groups.remove(&context);
        }
        let surveys = self.surveys;
        self.groups
            .entry(context)
            .and_modify(|group| (group.withdrawn, group.waiting_at) = (true, Some(surveys)));
    }
}

impl Service {
    pub(super) fn enrol(&mut self, context: ContextId, members: Arc<Members>) {
        self.wildcards
            .groups
            .insert(context, Watched { members, waiting_at: None, dialled: 0, withdrawn: false });
        if !std::mem::replace(&mut self.wildcards.surveying, true) {
            self.set_timer(EXPECTATION, Timer::Survey);
        }
    }

    pub(super) fn survey(&mut self) {
        let Wildcards { groups, surveys, surveying } = &mut self.wildcards;
        groups.retain(|_, group| !group.withdrawn || group.waiting_at == Some(*surveys));
        *surveys += 1;
        *surveying = !groups.is_empty() && !self.finished;
        if *surveying {
            self.engine.lanes.iter().for_each(|lane| lane.submit(Command::Survey));
            self.set_timer(EXPECTATION, Timer::Survey);
        }
    }

    pub(super) fn wildcard_waits(&mut self, context: ContextId) {
        let surveys = self.wildcards.surveys;
        let Some(group) = self.wildcards.groups.get_mut(&context) else { return };
        if group.waiting_at.replace(surveys) != Some(surveys - 1) {
            return;
        }
        let (members, first) = (group.members.clone(), group.dialled);
        group.dialled = (first + DIALS_PER_SURVEY).min(members.len());
        members[first..group.dialled].iter().for_each(|member| self.reach(member.link));

        let others = || members.iter().map(|member| member.link).filter(|link| link.0 != self.me.rank);
        let ending = |link| self.peers.get(&link).and_then(|peer| peer.ending);
        if !others().all(|link| ending(link).is_some()) {
            return;
        }
        let lost = others().find(|&link| ending(link) == Some(Ending::Lost));
        // Peers that have finished are no error while another thread could still send to its own process.
        let could_send_to_self =
            || others().count() < members.len() && self.engine.threaded && has_other_threads();
        let Some(last) = lost.or_else(|| others().next_back().filter(|_| !could_send_to_self())) else {
            return;
        };
        self.engine.peers.set_last_gone(last);
        self.engine.lane_of(context).submit(Command::CloseContext(
            context,
            if lost.is_some() { Ending::Lost } else { Ending::Finished },
        ));
    }
}

/// Whether there are threads besides one of the application's and this one.
fn has_other_threads() -> bool {
    std::fs::read_dir("/proc/self/task").map_or(true, |threads| threads.count() > 2)
}
