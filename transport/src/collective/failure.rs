//! Why a collective has failed, in forms that can be passed on to the other members.

use serde::{Deserialize, Serialize};
use weft_fabric::LinkId;
use weft_protocol::{Envelope, Outcome, Report};
use weft_shm::Stage;

use super::flight::Channel;
use crate::raw::describe;
use crate::{Error, Rank, Tag};

/// The most bytes in the story of a loss.
pub(super) const LONGEST_STORY: usize = Stage::LONGEST_NOTE;

/// Tags from this on are those of data, in calls whose signature is not 0.
const SIGNED: u32 = 1 << 30;

/// The tag of a call's data, so that members with different algorithms never take each other's messages for good.
#[inline(always)]
pub(super) fn data_tag(signature: u64) -> Tag {
    Tag(if signature == 0 { 0 } else { SIGNED | ((signature ^ signature >> 30) as u32 % SIGNED) })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    SizesDiffer,
    /// It has died, finished or cannot be reached.
    Gone(Rank),
    /// It ran out of memory, or its reduction panicked.
    Faltered(Rank),
}

/// What a member knows of a process that is gone.
#[derive(Serialize, Deserialize)]
struct Story {
    rank: u32,
    host: Option<String>,
    finished: bool,
    cause: Option<String>,
}

impl Failure {
    /// The tag of a message that is sent in place of data. It is no [`data_tag`].
    pub fn tag(self) -> Tag {
        Tag(match self {
            Self::SizesDiffer => 1,
            Self::Gone(rank) => 2 + 2 * rank.0,
            Self::Faltered(rank) => 3 + 2 * rank.0,
        })
    }

    pub fn from_tag(Tag(tag): Tag) -> Self {
        match tag {
            0 | 1 | SIGNED.. => Self::SizesDiffer,
            _ if tag.is_multiple_of(2) => Self::Gone(Rank(tag / 2 - 1)),
            _ => Self::Faltered(Rank(tag / 2 - 1)),
        }
    }

    #[cold]
    pub(super) fn report(self, channel: Channel) -> Report {
        let (outcome, link) = match self {
            Self::SizesDiffer => (Outcome::Spoiled, None),
            Self::Faltered(rank) => (Outcome::Spoiled, channel.link(rank)),
            Self::Gone(rank) => (Outcome::PeerLost, channel.link(rank)),
        };
        Report {
            outcome,
            envelope: Envelope::pattern(channel.context, None, None),
            link,
            length: 0,
            stored: 0,
        }
    }

    #[cold]
    pub(super) fn into_error(self, channel: Channel) -> Error {
        describe((channel.lane, self.report(channel)))
    }

    /// The host of the member that is gone, and why it is. Empty for other failures.
    #[cold]
    pub(super) fn story(self, channel: Channel) -> Vec<u8> {
        let Some((rank, link)) = self.subject(channel) else { return Vec::new() };
        let peers = &channel.lane.engine().peers;
        let note = peers.note(link);
        let mut cause = note.loss.map(|cause| format!("{} reports: {cause}", peers.me)).or(note.hearsay);
        // The rest is a host name and a few numbers.
        while cause.as_ref().is_some_and(|cause| cause.len() > LONGEST_STORY - 300) {
            cause.as_mut().map(String::pop);
        }
        let story = Story { rank: rank.0, host: note.process.host, finished: note.finished, cause };
        postcard::to_vec(&story).expect("plain data always serialises")
    }

    /// Notes what another member says, for our own error and for those whom we tell.
    #[cold]
    pub(super) fn hear(self, channel: Channel, story: &[u8]) {
        let Some(((rank, link), story)) =
            self.subject(channel).zip(postcard::from_bytes::<Story>(story).ok())
        else {
            return;
        };
        if story.rank == rank.0 {
            channel.lane.engine().peers.update(link, |note| {
                note.process.host = note.process.host.take().or(story.host);
                note.hearsay = note.hearsay.take().or(story.cause);
                note.finished |= story.finished;
            });
        }
    }

    fn subject(self, channel: Channel) -> Option<(Rank, LinkId)> {
        let Self::Gone(rank) = self else { return None };
        Some((rank, channel.link(rank)?))
    }
}
