//! How a job ended: its exit code, and one line that says why.

use std::fmt;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::roster::Member;
use crate::Error;

/// Shells report death by signal n as this plus n.
const SIGNAL_BASE: i32 = 128;
/// What `timeout(1)` exits with.
const TIMED_OUT: i32 = 124;

/// How a job ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Outcome {
    /// The code for the launcher to exit with: 0 only on success, 128+n for signal n, 124 for a timeout.
    pub code: u8,
    /// Why the job failed, in one line. `None` on success.
    pub cause: Option<String>,
}

impl Outcome {
    /// Whether every rank ended well.
    pub fn success(&self) -> bool {
        self.code == 0
    }

    pub(super) fn rank_failed(Member { rank, host, .. }: &Member, failure: &Failure) -> Self {
        Self::failed(failure.code(), format!("rank {rank} ({host}) {failure}"))
    }

    pub(super) fn interrupted(signal: Signal) -> Self {
        Self::failed(SIGNAL_BASE + signal as i32, format!("the job was ended by {signal}"))
    }

    pub(super) fn timed_out(timeout: Duration) -> Self {
        Self::failed(TIMED_OUT, format!("the job timed out after {} s", timeout.as_secs_f64()))
    }

    pub(super) fn failed(code: i32, cause: String) -> Self {
        // An exit code keeps eight bits, and 256 must not read as success.
        Self { code: (code as u8).max(1), cause: Some(cause) }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::failed(error.exit_code().into(), error.to_string())
    }
}

/// What a rank did wrong.
#[derive(Serialize, Deserialize)]
pub(super) enum Failure {
    Killed(i32),
    Exited(i32),
    Aborted(i32),
    Unfinalized,
    /// It exited while others wait for it in a fence.
    Deserted,
    BadRequest(String),
}

impl Failure {
    /// Whether a signal killed the rank, or the program inside its shell wrapper.
    pub(super) fn is_signal(&self) -> bool {
        match self {
            Self::Killed(_) => true,
            Self::Exited(code) => (1..=libc::SIGRTMAX()).contains(&(code - SIGNAL_BASE)),
            _ => false,
        }
    }

    fn code(&self) -> i32 {
        match self {
            Self::Killed(signal) => SIGNAL_BASE + signal,
            Self::Exited(code) | Self::Aborted(code) => *code,
            Self::Unfinalized | Self::Deserted | Self::BadRequest(_) => 1,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Killed(number) => match Signal::try_from(*number) {
                Ok(name) => write!(f, "was killed by signal {number} ({name})"),
                Err(_) => write!(f, "was killed by signal {number}"),
            },
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Aborted(code) => write!(f, "aborted the job with code {code}"),
            Self::Unfinalized => write!(f, "exited without finalizing"),
            Self::Deserted => write!(f, "exited while other ranks were waiting for it to join the job"),
            Self::BadRequest(what) => write!(f, "sent the launcher a request that it cannot serve: {what}"),
        }
    }
}
