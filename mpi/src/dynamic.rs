//! Making intercommunicators: by a port, by spawning, or through a third communicator.

use std::cell::Cell;
use std::ffi::{OsStr, OsString, c_int};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, iter};

use weft_transport::{Group, Program, Rank};

use crate::communicator::{Communicator, Destination};
use crate::error::{Result, bail};
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::runtime;

/// Runs a collective with arguments that only the root reads.
///
/// If they are bad the root goes ahead with empty ones, so that the others fail too rather than wait.
fn led<A: Default>(
    comm: Communicator,
    root: c_int,
    arguments: impl FnOnce() -> Result<A>,
    collective: impl FnOnce(Rank, A) -> Result<Group>,
) -> Result<CommHandle> {
    let root = comm.require_intra()?.root(root)?;
    let arguments = if comm.group.rank() == root { arguments() } else { Ok(A::default()) };
    match arguments {
        Ok(arguments) => comm.adopt(collective(root, arguments)?),
        Err(error) => {
            let _ = collective(root, A::default());
            Err(error)
        }
    }
}

/// `side` is [`Group::accept`] or [`Group::connect`].
pub fn meet(
    comm: Communicator,
    side: impl FnOnce(&Group, &str, Rank, Option<Duration>) -> weft_transport::Result<Group>,
    port: impl FnOnce() -> Result<&'static [u8]>,
    info: InfoHandle,
    root: c_int,
) -> Result<CommHandle> {
    let arguments = || Ok((String::from_utf8_lossy(port()?), Info::hints(info)?.timeout()?));
    led(comm, root, arguments, |root, (port, timeout)| Ok(side(comm.group, &port, root, timeout)?))
}

pub fn bridge(
    local: Communicator,
    leader: c_int,
    peer: CommHandle,
    other: c_int,
    tag: c_int,
) -> Result<CommHandle> {
    let via = || {
        let peer = Communicator::resolve(peer)?;
        let Some(Destination { rank, tag }) = peer.destination(other, tag)? else {
            bail!(Rank, "remote_leader is MPI_PROC_NULL");
        };
        Ok(Some((peer.group, rank, tag)))
    };
    led(local, leader, via, |leader, via| Ok(local.group.bridge(leader, via)?))
}

/// One program, as `MPI_Comm_spawn` is told it.
pub struct Command {
    pub name: &'static [u8],
    pub args: Vec<&'static [u8]>,
    pub ranks: c_int,
    pub info: InfoHandle,
}

/// Also sets `children` to how many there are or were to be, where that is known.
pub fn spawn(
    comm: Communicator,
    commands: impl FnOnce() -> Result<Vec<Command>>,
    root: c_int,
    children: &Cell<usize>,
) -> Result<CommHandle> {
    let arguments = || {
        let (mut programs, mut timeout) = (Vec::new(), None);
        for command in commands()? {
            programs.push(command.program()?);
            timeout = timeout.or(Info::hints(command.info)?.timeout()?);
            children.update(|children| children + command.ranks as usize);
        }
        Ok((programs, timeout))
    };
    led(comm, root, arguments, |root, (programs, timeout)| {
        let bridge = runtime::get()?.job.spawn(comm.group, &programs, root, timeout)?;
        children.set(bridge.peers() as usize);
        Ok(bridge)
    })
}

impl Command {
    fn program(&self) -> Result<Program> {
        let (ranks, info) = (self.ranks, Info::hints(self.info)?);
        if ranks < 1 {
            bail!(Arg, "maxprocs is {ranks}, but a program needs at least one process");
        }
        let here = rustix::system::uname();
        if let Some(host) =
            info.get(b"host")?.filter(|host| ![b"localhost", here.nodename().to_bytes()].contains(&&host[..]))
        {
            bail!(Spawn, "host is \"{}\", but children start only on the root's host", host.escape_ascii());
        }
        let (folder, path) =
            (info.get(b"wdir")?.map(OsString::from_vec), info.get(b"path")?.map(OsString::from_vec));
        let file = locate(OsStr::from_bytes(self.name), path, folder.as_deref());
        let program =
            Program::new(ranks as u32, file).args(self.args.iter().map(|arg| OsStr::from_bytes(arg)));
        Ok(folder.into_iter().fold(program, Program::folder))
    }
}

/// Looks along `path` and `PATH`, then here and in the children's folder, as programs written for other
/// libraries expect. A name that is nowhere is left for the launcher to report.
fn locate(name: &OsStr, path: Option<OsString>, folder: Option<&OsStr>) -> PathBuf {
    let lists = path.into_iter().chain(env::var_os("PATH")).filter(|_| !name.as_bytes().contains(&b'/'));
    let listed = lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
    let folders = listed.chain(iter::once(".".into())).chain(folder.map(PathBuf::from));
    folders
        .map(|folder| Path::new(".").join(folder).join(name))
        .find(|file| file.is_file())
        .unwrap_or(name.into())
}
