//! Passing an open file from one member of a group to others on its host.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use weft_protocol::ContextId;

use crate::service::Errand;
use crate::{Group, Rank};

impl Group {
    /// Gives `file` to these members, or word that there is none. Those on other hosts get only the word.
    pub(crate) fn hand_out(
        &self,
        token: ContextId,
        file: Option<&OwnedFd>,
        ranks: impl Iterator<Item = Rank>,
    ) {
        for rank in ranks {
            let (link, file) = (self.members[rank.index()].link, file.and_then(|file| file.try_clone().ok()));
            self.lane.engine().mailbox.post(Errand::Share { link, token, file });
        }
    }

    /// Waits at most `limit` for what a member hands out under `token`.
    pub(crate) fn take_handout(&self, token: ContextId, limit: Duration) -> Option<OwnedFd> {
        let (engine, start) = (self.lane.engine(), Instant::now());
        loop {
            match engine.mailbox.take_shared(token) {
                Some(file) => return file,
                None if start.elapsed() > limit => return None,
                None if engine.sweep() => {}
                None => std::thread::sleep(start.elapsed() / 8),
            }
        }
    }
}
