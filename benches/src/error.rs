//! Why a run has no figures.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. The other ranks may still be waiting, so the caller should abort the job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("{benchmark}: {cause}")]
    During { benchmark: &'static str, cause: Box<Error> },
    #[error("message {number}, of {bytes} bytes, arrived with the wrong payload")]
    WrongPayload { number: u64, bytes: usize },
    #[error("a test said that a receive was {0}, when it was not")]
    WrongTest(&'static str),
    #[error("cannot read this process's memory use from /proc/self/smaps_rollup")]
    NoMemoryFigures,
    #[error(transparent)]
    Transport(#[from] weft_transport::Error),
}

impl<B> From<weft_transport::Failed<B>> for Error {
    fn from(failed: weft_transport::Failed<B>) -> Self {
        failed.error.into()
    }
}
