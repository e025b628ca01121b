//! What can go wrong.

use std::{fmt, io};

use crate::{Process, Rank, Tag};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its message names the cause; [`Error::kind`] has the same facts as values.
pub struct Error(Box<ErrorKind>);

/// The kinds of failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ErrorKind {
    #[error("there is no rank {rank} in a group of {size}")]
    Rank { rank: Rank, size: u32 },
    #[error("tag {tag} is above the largest, {}", Tag::MAX)]
    Tag { tag: Tag },
    #[error(
        "the message from rank {sender} with tag {tag} has {sent} bytes, but the buffer holds only {capacity}"
    )]
    Truncated { sender: Rank, tag: Tag, sent: usize, capacity: usize },
    /// A buffer does not suit the call, or the members of a collective disagree about its size.
    #[error("{0}")]
    Buffer(String),
    #[error(
        "{len} bytes at offset {offset} do not fit in rank {rank}'s part of the window, which has {size}"
    )]
    OutOfRange { rank: Rank, offset: usize, len: usize, size: usize },
    #[error(
        "an atomic on rank {rank}'s part of the window is at offset {offset}, which is not a multiple of 8"
    )]
    Misaligned { rank: Rank, offset: usize },
    #[error("an access fell outside the memory that rank {rank} has attached to the window")]
    NotAttached { rank: Rank },
    #[error("rank {lost} was lost in the middle of an accumulate on rank {rank}'s part of the window")]
    HalfChanged { rank: Rank, lost: Rank },
    /// A window's members cannot all map its memory.
    #[error("{0}")]
    NotShared(String),
    #[error("rank {rank} has closed its part of the window")]
    WindowClosed { rank: Rank },
    /// The window can still be used.
    #[error("the link to rank {rank} failed during an atomic, which may or may not have taken effect")]
    OutcomeUnknown { rank: Rank },
    /// A process that the operation needs has died or cannot be reached.
    #[error("{me} has lost {peer}: {cause}")]
    PeerLost { me: Process, peer: Process, cause: String },
    #[error("{me} waits for {peer}, which has finished")]
    PeerFinished { me: Process, peer: Process },
    #[error("{me} waits for a message from any rank, but no other is left; the last was {last}")]
    NoSenderLeft { me: Process, last: Process },
    #[error("{peer} could not do its part in a collective: it ran out of memory, or its reduction panicked")]
    Faltered { peer: Process },
    #[error("this process has already finished its part in the job")]
    Finished,
    #[error("{name}={value:?} is not valid: {problem}")]
    Setting { name: &'static str, value: String, problem: String },
    /// A port's name is not valid, the port is closed or out of reach, or no one came in time.
    #[error("{0}")]
    Port(String),
    /// No running process has published the service.
    #[error("{0}")]
    Name(String),
    /// A service could not be published.
    #[error("{0}")]
    Service(String),
    /// Children could not be started, or ended before they connected.
    #[error("{0}")]
    Spawn(String),
    /// A bridge could not be made, or a group has the wrong number of sides for the call.
    #[error("{0}")]
    Bridge(String),
    /// None of the fabrics asked for can work here.
    #[error("{0}")]
    Fabric(String),
    #[error(transparent)]
    Launcher(#[from] weft_launch::Error),
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: io::Error },
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    /// For `map_err` on a system call.
    pub(crate) fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| ErrorKind::System { action, cause }.into()
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    #[inline(never)]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(kind))
    }
}

impl From<weft_launch::Error> for Error {
    fn from(error: weft_launch::Error) -> Self {
        ErrorKind::from(error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The message, since that is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
