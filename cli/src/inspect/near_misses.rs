//! Pairs a receive that nothing has matched with a message that differs from it in one way.

use std::collections::{BTreeSet, HashMap};

use weft_transport::inspect::{Id, Pending, Snapshot, Standing, Who};

use super::diagnosis::{Finding, Kind};
use super::survey::Survey;
use super::waits::awaited;
use super::words::{self, Words};

fn unmatched(snapshot: &Snapshot) -> impl Iterator<Item = &Pending> {
    let is_unmatched =
        |message: &&Pending| matches!(message.standing, Standing::Unmatched | Standing::Withheld);
    snapshot.pending.iter().filter(is_unmatched).filter(|message| !message.collective)
}

/// The first for each process. A message that is merely early looks like one with the wrong source or destination,
/// so those are reported only for the `stalled`.
pub fn find(survey: &Survey, words: Words, stalled: &BTreeSet<Who>) -> Vec<Finding> {
    let mut strays = HashMap::<(Option<Who>, Id, Option<u32>), Who>::new();
    for (&who, seen) in &survey.seen {
        strays.extend(unmatched(&seen.now).map(|message| ((message.peer, message.group, message.tag), who)));
    }
    let near_miss = |snapshot: &Snapshot, receive: &Pending| {
        let (me, is_stalled) = (snapshot.who, stalled.contains(&snapshot.who));
        let differences = |message: &Pending| {
            let source = receive.peer.is_some() && receive.peer != message.peer;
            [receive.tag.is_some() && receive.tag != message.tag, receive.group != message.group, source]
        };
        let differing = |how| unmatched(snapshot).find(|message| differences(message) == how);
        let (tag, source) = (words::tag(receive.tag), words.peer(receive.peer));
        let sender = |message: &Pending| match receive.peer {
            Some(_) => "which".into(),
            None => format!("and {}", words.peer(message.peer)),
        };
        let (kind, other, rest) = if let Some(message) = differing([true, false, false]) {
            (Kind::WrongTag, message.peer, format!(", {} sent {}", sender(message), words::tag(message.tag)))
        } else if let Some(message) = differing([false, true, false]) {
            let [wanted, used] = [receive, message].map(|one| snapshot.group_name(one.group));
            (
                Kind::WrongCommunicator,
                message.peer,
                format!(" on {wanted}, {} sent it on {used}", sender(message)),
            )
        } else if let Some(message) = differing([false, false, true]).filter(|_| is_stalled) {
            (Kind::WrongSource, message.peer, format!(", but it came from {}", words.peer(message.peer)))
        } else {
            let holder = strays.get(&(receive.peer, receive.group, receive.tag));
            let holder = *holder.filter(|&&holder| is_stalled && holder != me)?;
            (Kind::WrongDestination, receive.peer, format!(", which sent it to {}", words.rank(holder)))
        };
        let text = format!("Near miss: {} waits for {tag} from {source}{rest}.", words.rank(me));
        Some(Finding::new(kind, [me].into_iter().chain(other).collect(), text))
    };
    let is_receive =
        |one: &&Pending| matches!(one.standing, Standing::Posted | Standing::Probing) && !one.collective;
    let first = |seen| awaited(seen).filter(is_receive).find_map(|receive| near_miss(&seen.now, receive));
    survey.seen.values().filter_map(first).collect()
}
