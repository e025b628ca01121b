//! Ends collectives whose members have chosen different algorithms, because they gave different sizes.
//!
//! While a collective waits for a message, the lanes are audited now and then. A peer that one call awaits at two
//! audits in a row is sent our stance in that call. If its own conflicts, what we have under way with it fails.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use weft_fabric::LinkId;
use weft_fabric::heap::{self, Heap};
use weft_protocol::{ContextId, Operation, Outcome, Standing};

use super::message::Control;
use super::{Service, Timer};
use crate::collective::{Ledger, Stance};
use crate::engine::{Command, LaneState};
use crate::group::is_collective;

const BETWEEN_AUDITS: Duration = Duration::from_millis(400);
/// Each takes a search of the ledgers, so an audit picks only so many of the waits, at random.
const MOST_DOUBTS: usize = 256;
/// We may have dropped a group while another member is stuck in its last call.
const DROPPED_GROUPS_KEPT: usize = 256;

#[derive(Default)]
pub struct Audits {
    /// Oldest first.
    ledgers: Vec<Arc<Ledger>>,
    /// What the last audit found.
    waits: HashSet<(ContextId, LinkId)>,
}

impl Audits {
    pub fn add(&mut self, ledger: Arc<Ledger>) {
        if self.ledgers.len() == self.ledgers.capacity() {
            let is_dropped = |ledger: &Arc<Ledger>| Arc::strong_count(ledger) == 1;
            let mut dropped = self.ledgers.iter().filter(|ledger| is_dropped(ledger)).count();
            self.ledgers.retain(|ledger| {
                let kept = dropped <= DROPPED_GROUPS_KEPT || !is_dropped(ledger);
                dropped -= usize::from(!kept);
                kept
            });
            // As many again must be added before the next pass, which keeps the cost of each constant.
            self.ledgers.reserve(self.ledgers.len());
        }
        self.ledgers.push(ledger);
    }

    fn stance(&self, context: ContextId) -> Option<Stance> {
        self.ledgers.iter().rev().find_map(|ledger| ledger.stance(context))
    }
}

/// The sends and receives of collectives that wait for their peers.
fn waits(state: &LaneState) -> heap::Vec<(ContextId, LinkId, &'static Operation)> {
    let mut waits = heap::Vec::new_in(Heap);
    waits.extend(state.messenger.unfinished().filter_map(|item| {
        let context = item.envelope.context;
        let waits = matches!(item.standing, Standing::Posted | Standing::Leaving | Standing::Unanswered)
            && is_collective(context);
        waits.then_some((context, item.link?, item.operation?))
    }));
    waits
}

impl Service {
    pub(super) fn audit_later(&mut self) {
        self.set_timer(BETWEEN_AUDITS, Timer::Audit);
    }

    pub(super) fn audit(&mut self) {
        // From here on, a new wait asks for the next audit itself.
        self.engine.mailbox.audit_due.store(false, SeqCst);
        let lanes: Vec<_> =
            self.engine.lanes.iter().map(|lane| lane.try_with(|state| waits(state))).collect();
        let found: HashSet<_> =
            lanes.iter().flatten().flatten().map(|&(context, link, _)| (context, link)).collect();
        let mut doubts = HashMap::<_, Vec<_>>::new();
        for &(context, link) in found.intersection(&self.audits.waits).take(MOST_DOUBTS) {
            if let Some(stance) = self.audits.stance(context) {
                doubts.entry(link).or_default().push((context.0, stance));
            }
        }
        for (link, stances) in doubts {
            let session = self.peers.get_mut(&link).and_then(|peer| peer.session.as_mut());
            // A stopped peer must not be sent more and more.
            if session.is_some_and(|session| !std::mem::replace(&mut session.doubt_unanswered, true)) {
                self.tell(link, &Control::Doubt(stances), Vec::new());
            }
        }
        let missed_a_lane = lanes.iter().any(Option::is_none);
        if !self.finished && (missed_a_lane || !found.is_empty()) {
            self.engine.mailbox.ask_for_audit();
        }
        if missed_a_lane { self.audits.waits.extend(found) } else { self.audits.waits = found }
    }

    pub(super) fn answer_doubt(&mut self, link: LinkId, stances: Vec<(u64, Stance)>) {
        let conflicts = stances.into_iter().filter(|&(context, theirs)| {
            self.audits.stance(ContextId(context)).is_some_and(|ours| ours.conflicts_with(theirs))
        });
        let answer = Control::Conflicts(conflicts.map(|(context, _)| context).collect());
        self.tell(link, &answer, Vec::new());
    }

    /// If a lane cannot be had just now, the next audit leads here again.
    pub(super) fn settle_doubt(&mut self, peer: LinkId, conflicts: Vec<u64>) {
        self.peer(peer).session.iter_mut().for_each(|session| session.doubt_unanswered = false);
        for spoiled in conflicts.into_iter().map(ContextId) {
            let lane = self.engine.lane_of(spoiled);
            lane.try_with(|state| {
                for (.., operation) in
                    waits(state).into_iter().filter(|wait| (wait.0, wait.1) == (spoiled, peer))
                {
                    // SAFETY: the messenger has just listed it.
                    unsafe { state.messenger.cancel(&mut state.routes, operation, Outcome::Spoiled) };
                }
            });
            // A send is taken back only once the peer has answered.
            lane.submit(Command::Nudge);
        }
    }
}
