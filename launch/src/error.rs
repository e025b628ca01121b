//! What can go wrong on either side of start-up.

use std::io;
use std::path::PathBuf;

/// Every process has tables with an entry for each rank, which a mistaken size would fill its memory with.
const MOST_RANKS: u64 = 1 << 24;

/// A failure to start a job or to talk to its launcher.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A variable set by the launcher is missing or malformed.
    #[error("{name}={value:?} is not valid: expected {expected}")]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value; empty if it is unset.
        value: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// [`Launcher::from_env`](crate::Launcher::from_env) has already handed out the one connection.
    #[error("this process has already joined its job; it can do so only once")]
    AlreadyJoined,
    /// The key cannot be sent to a launcher.
    #[error("{0:?} is not a valid key: use 1 to {max} letters, digits, '-', '_' or '.'", max = crate::client::MAX_KEY)]
    Key(String),
    /// A stored value was not written by [`Launcher::put`](crate::Launcher::put), or lost a part.
    #[error("the launcher holds a damaged value for key {0:?}")]
    Value(String),
    /// The connection to the launcher could not be made, or broke.
    #[error("no connection to the launcher: {0}")]
    Connection(#[source] io::Error),
    /// `srun` started several tasks with no way for them to find each other.
    #[error(
        "srun started {tasks} tasks with no PMI server, so they cannot form one job: add --mpi=pmi2 or --mpi=pmix \
         to srun, or start each with `weft run -n 1` if they are meant to be separate"
    )]
    NoServer {
        /// How many.
        tasks: u32,
    },
    /// This process was started as a rank, but something on the way closed the launcher's socket.
    #[error(
        "PMI_FD={fd} is not the launcher's socket, so this process cannot be rank {rank} of {size}: have whatever \
         started it leave that descriptor open (in Python, close_fds=False), or unset PMI_FD to run it alone"
    )]
    Closed {
        /// The socket's number.
        fd: i32,
        /// The rank that it was to be.
        rank: u32,
        /// The job's size.
        size: u32,
    },
    /// The launcher serves PMIx, but its client library cannot be loaded.
    #[error("the launcher needs libpmix: {0}; add its folder to LD_LIBRARY_PATH, or use srun --mpi=pmi2")]
    PmixLibrary(String),
    /// The launcher refused a request, or answered with something else.
    #[error("the launcher answered {request:?} with {reply:?}")]
    Refused {
        /// The line sent.
        request: String,
        /// The line received.
        reply: String,
    },
    /// A job, or one of its programs, was planned with no ranks.
    #[error("a job needs at least one rank")]
    NoRanks,
    /// A job has this many ranks, which is over the limit.
    #[error("a job can have at most {MOST_RANKS} ranks, not {0}")]
    TooManyRanks(u64),
    /// A plan names other hosts, but has no [helper](crate::Plan::helper) to run there.
    #[error("starting ranks on {0} needs the path of the `weft` command")]
    NoHelper(String),
    /// The program could not be executed.
    #[error("cannot start {}: {source}", program.display())]
    Start {
        /// The program, as it was given.
        program: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// A program's working directory cannot be used.
    #[error("cannot work in {}: {source}", folder.display())]
    Folder {
        /// The directory, as it was given.
        folder: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// A system call failed while starting or watching a job. The ranks have been killed.
    #[error("cannot {action}: {source}")]
    System {
        /// What was being done.
        action: &'static str,
        /// Why it failed.
        source: io::Error,
    },
}

impl Error {
    /// What to exit with. As in a shell, 127 is a program that is missing and 126 one that cannot be executed.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Start { source, .. } if source.kind() == io::ErrorKind::NotFound => 127,
            Self::Start { .. } => 126,
            _ => 1,
        }
    }

    pub(crate) fn check_size(ranks: u64) -> Result<(), Self> {
        if ranks > MOST_RANKS { Err(Self::TooManyRanks(ranks)) } else { Ok(()) }
    }

    /// For `map_err`.
    pub(crate) fn during<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Self {
        move |source| Self::System { action, source: source.into() }
    }
}
