//! The flight recorder in words.

use super::{Recent, Snapshot, Who, snapshot};
use crate::{EventKind, Job, log};

/// So many of each lane's last entries go with a fatal error.
const LAST_WORDS: usize = 6;

impl Snapshot {
    /// A line for each of the last `most` entries of each lane's record, oldest first.
    pub fn recent_lines(&self, most: usize, name: impl Fn(Who) -> String) -> Vec<String> {
        let line = |event: &Recent| {
            let (verb, direction) =
                if event.kind == EventKind::Sent { ("sent", "to") } else { ("got", "from") };
            let times = if event.count > 1 { format!("{} x ", event.count) } else { String::new() };
            let tag =
                if event.collective { "in a collective".into() } else { format!("with tag {}", event.tag) };
            let unit = if event.bytes == 1 { "byte" } else { "bytes" };
            let (peer, group) = (name(event.peer), self.group_name(event.group));
            format!("{verb} {times}{} {unit} {direction} {peer} {tag} on {group}", event.bytes)
        };
        let lanes = self.recent.chunk_by(|one, next| one.lane == next.lane);
        lanes.flat_map(|events| &events[events.len().saturating_sub(most)..]).map(line).collect()
    }
}

impl Job {
    /// Prints this process's last few messages on standard error, if it has had any, to go with a fatal error.
    pub fn print_flight_record(&self) {
        let engine = self.world().lane.engine();
        // The child of a `fork` has no service thread to ask.
        let is_running = !engine.is_finished() && engine.identity().card.pid == std::process::id();
        let Some((snapshot, _)) = is_running.then(|| snapshot(engine)).flatten() else { return };
        let lines = snapshot.recent_lines(LAST_WORDS, |Who { job, rank }| {
            format!("rank {rank}{}", if job == snapshot.who.job { "" } else { " of another job" })
        });
        if !lines.is_empty() {
            log::say(
                &engine.peers.me,
                format!("its last messages, oldest first:\n    {}", lines.join("\n    ")),
            );
        }
    }
}
