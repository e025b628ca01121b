//! Finds the launcher from the variables that it set.

use std::env;
use std::os::fd::OwnedFd;

use super::{seat, socket};
use crate::Error;

/// A way to the launcher, and who we are to it.
pub(super) enum Contact {
    /// `PMI_FD`: the socket was made for this rank.
    Inherited { socket: OwnedFd, rank: u32, size: u32 },
    /// `PMI_PORT`: the launcher gives rank and size in exchange for `id`.
    Dialled { socket: OwnedFd, id: u32 },
    /// `PMIX_NAMESPACE`: libpmix finds the rest.
    Pmix,
}

pub(super) fn contact() -> Result<Option<Contact>, Error> {
    if is_set("PMI_FD") {
        let fd = read("PMI_FD", "a descriptor number", |text| text.parse().ok().filter(|&fd| fd >= 0))?;
        let size = read("PMI_SIZE", "a number of ranks", |text| text.parse().ok().filter(|&size| size > 0))?;
        let rank =
            read("PMI_RANK", "a rank below PMI_SIZE", |text| text.parse().ok().filter(|&rank| rank < size))?;
        let who = (env::var_os("PMI_JOBID"), fd, rank, size);
        if let Some(socket) = socket::adopt(fd) {
            seat::share(who);
            return Ok(Some(Contact::Inherited { socket, rank, size }));
        }
        // The child of a rank has no socket either, but then that rank has joined.
        if size > 1 && is_within_a_job() && !is_set("PMIX_NAMESPACE") && seat::is_empty(who) {
            return Err(Error::Closed { fd, rank, size });
        }
    } else if is_set("PMI_PORT") {
        let (host, port): (String, u16) = read("PMI_PORT", "host:port", |text| {
            let (host, port) = text.rsplit_once(':')?;
            Some((host.to_owned(), port.parse().ok()?))
        })?;
        let id = read("PMI_ID", "a number", |text| text.parse().ok())?;
        if !seat::take((&host, port, id)) {
            return Ok(None);
        }
        let socket = socket::dial(&host, port).map_err(Error::Connection)?;
        return Ok(Some(Contact::Dialled { socket, id }));
    }
    if let Some(namespace) = env::var_os("PMIX_NAMESPACE") {
        let rank: u32 = read("PMIX_RANK", "a number", |text| text.parse().ok())?;
        return Ok(seat::take((namespace, rank)).then_some(Contact::Pmix));
    }
    // What is typed in the shell of `srun --pty` runs once, however many tasks the step has.
    if step_tasks() > 1 && !is_set("PMI_FD") && !is_set("SLURM_PTY_PORT") {
        return Err(Error::NoServer { tasks: step_tasks() });
    }
    Ok(None)
}

/// Whether this process is a rank or a task, or descends from one. The shell of `srun --pty` does not count.
pub(crate) fn is_within_a_job() -> bool {
    let is_task = ["PMI_FD", "PMI_PORT", "PMIX_NAMESPACE"].into_iter().any(is_set) || step_tasks() > 0;
    is_set("MPI_LOCALRANKID") || is_task && !is_set("SLURM_PTY_PORT")
}

/// A batch script has the allocation's `SLURM_NTASKS` too, but only `srun` sets this.
fn step_tasks() -> u32 {
    env::var("SLURM_STEP_NUM_TASKS").ok().and_then(|tasks| tasks.parse().ok()).unwrap_or(0)
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some()
}

pub(crate) fn read<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, Error> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    parse(value.trim()).ok_or(Error::Variable { name, value, expected })
}
