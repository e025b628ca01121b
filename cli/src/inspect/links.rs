//! Compares the two ends of each link.

use std::collections::{BTreeSet, HashMap};

use weft_transport::inspect::{Id, Link, LinkState, Snapshot, Who};

use super::diagnosis::{Finding, Kind};
use super::survey::{Reason, Survey};
use super::words::Words;

/// An end is found by its process, its peer and its bridge.
type Ends<'a> = HashMap<(Who, Who, Option<Id>), &'a Link>;

#[derive(Default)]
pub struct Links {
    /// Those with something on its way in or out.
    pub unsettled: BTreeSet<Who>,
    pub findings: Vec<Finding>,
}

fn ends<'a>(looks: impl Iterator<Item = &'a Snapshot>) -> Ends<'a> {
    looks.flat_map(|look| look.links.iter().map(|link| ((look.who, link.peer, link.bridge), link))).collect()
}

fn is_closed(link: &Link) -> bool {
    matches!(link.state, LinkState::Finished | LinkState::Lost(_))
}

/// Whether everything that left one end has arrived at the other, and waits only for the application there.
fn is_settled(near: &Link, far: Option<&Link>) -> bool {
    let (received, withheld) = far.map_or((0, 0), |far| (far.counters.messages_received, far.withheld));
    let is_up = !matches!(near.state, LinkState::Dialling(_));
    is_up && !near.in_transit && (near.counters.messages_sent, near.unanswered) == (received, withheld)
}

impl Links {
    pub fn of(survey: &Survey, words: Words) -> Self {
        let before = ends(survey.seen.values().map(|seen| &seen.before));
        let now = ends(survey.seen.values().map(|seen| &seen.now));
        let mut links = Self::default();
        for (&me, seen) in &survey.seen {
            for near in &seen.now.links {
                let (key, far_key) = ((me, near.peer, near.bridge), (near.peer, me, near.bridge));
                let (earlier, far) = (before.get(&key).copied(), now.get(&far_key).copied());
                let far_earlier = before.get(&far_key).copied();
                let was_settled = earlier.is_none_or(|earlier| is_settled(earlier, far_earlier));
                let is_open = !is_closed(near) && !far.is_some_and(is_closed);
                if is_open && survey.seen.contains_key(&near.peer) && !(was_settled && is_settled(near, far))
                {
                    links.unsettled.extend([me, near.peer]);
                }
                let pair = Pair { survey, words, me, near, far, far_earlier };
                links.findings.extend(earlier.and_then(|earlier| {
                    pair.connection(earlier).or_else(|| pair.delivery(earlier).filter(|_| is_open))
                }));
            }
        }
        links
    }
}

struct Pair<'a> {
    survey: &'a Survey,
    words: Words<'a>,
    me: Who,
    near: &'a Link,
    far: Option<&'a Link>,
    far_earlier: Option<&'a Link>,
}

impl Pair<'_> {
    fn absence(&self) -> Option<&Reason> {
        self.survey.absent.get(&self.near.peer).map(|absent| &absent.reason)
    }

    fn is_peer_stopped(&self) -> bool {
        matches!(self.absence(), Some(Reason::Stopped | Reason::Debugged))
    }

    fn connection(&self, earlier: &Link) -> Option<Finding> {
        let (me, peer) = (self.words.rank(self.me), self.words.rank(self.near.peer));
        let text = match (&earlier.state, &self.near.state) {
            (_, LinkState::Lost(cause)) => format!("No link: {me} has lost {peer}: {cause}."),
            (LinkState::Dialling(_), LinkState::Dialling(so_far)) if !self.is_peer_stopped() => {
                format!("No link: {me} is dialling {peer}: {so_far}.")
            }
            _ => return None,
        };
        Some(Finding::new(Kind::NoLink, vec![self.me, self.near.peer], text))
    }

    fn delivery(&self, earlier: &Link) -> Option<Finding> {
        let (me, peer) = (self.words.rank(self.me), self.words.rank(self.near.peer));
        let fabric = self.near.fabric.as_deref()?;
        let is_readable = |who| self.survey.seen.get(&who).is_some_and(|seen| seen.now.unread_lanes == 0);
        let text = match self.far.zip(self.far_earlier) {
            Some((far, far_earlier)) if is_readable(self.near.peer) => {
                let progress = |end: &Link| (end.counters.messages_received, end.bytes_moved);
                let count = earlier.counters.messages_sent.saturating_sub(far.counters.messages_received);
                let is_under_way = [earlier, self.near, far_earlier, far].iter().all(|end| end.in_transit);
                let what = match count {
                    _ if progress(far) != progress(far_earlier) => return None,
                    // A read by the adapter shows no progress until it ends, but then nothing is unacknowledged.
                    0 if is_under_way && self.has_stood_unacknowledged(earlier) => "part of a message".into(),
                    0 => return None,
                    1 => "a message".into(),
                    count => format!("{count} messages"),
                };
                format!(
                    "Not delivered: {me} sent {what} to {peer} over {fabric} that {peer} has neither seen nor acknowledged. Suspect the network between them."
                )
            }
            None if self.absence().is_some_and(|reason| matches!(reason, Reason::Silent(_)))
                && self.has_stood_unacknowledged(earlier) =>
            {
                format!("Not delivered: {peer} has not acknowledged what {me} sent it over {fabric}.")
            }
            _ => return None,
        };
        Some(Finding::new(Kind::NotDelivered, vec![self.me, self.near.peer], text))
    }

    /// The first look asked for an acknowledgement, and nothing has been sent since.
    fn has_stood_unacknowledged(&self, earlier: &Link) -> bool {
        earlier.unacknowledged && earlier == self.near
    }
}
