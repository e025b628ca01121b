//! Where a job's ranks are.

/// One rank, as its launcher knows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its rank in the job.
    pub rank: u32,
    /// Its host, as the plan named it.
    pub host: String,
    /// Whether that is the launcher's own.
    pub is_local: bool,
    /// The process that was started there, which may be a wrapper script. `None` until it has been.
    pub pid: Option<u32>,
    /// Whether that process has exited, or its host is lost.
    pub has_ended: bool,
}
