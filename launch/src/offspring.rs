//! A job that a running process starts, through a launcher of its own.
//!
//! The launcher's stdin is a socket to the parent. The order goes over it, because the invitation in it is
//! a secret and a command line is public. The reason that the job ended comes back.
//!
//! The job may outlive its parent, so its launcher also gets a copy of the parent's socket to `weft run`.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use rustix::stdio::{stderr, stdin};
use serde::{Deserialize, Serialize};
use weft_fabric::ProcessId;

use crate::mask::with_signals_blocked;
use crate::wire::{self, Inbox};
use crate::{Error, Launcher, Outcome, Program};

/// The key under which a spawned job's store holds its invitation.
pub(crate) const INVITATION_KEY: &str = "weft-invitation";

/// What Weft's own launcher is told about spawned jobs. It does not reply.
#[derive(Serialize, Deserialize)]
pub(crate) enum Tidings {
    /// This rank spawns, so its socket stays open until the last of its offspring has ended.
    Expecting,
    /// This job has met its parents, who know it by this id.
    Adopted(ProcessId),
    /// From the launcher of a job that this rank spawned.
    Failed(ProcessId, Outcome),
    Handled(ProcessId),
}

impl Tidings {
    pub(crate) const COMMAND: &str = "weft_tidings";

    pub(crate) fn send(&self, socket: impl AsFd) {
        let line = format!("cmd={} value={}", Self::COMMAND, wire::pack(self, &[]));
        // It fails only if the launcher has gone, and then no one wants to know.
        let _ = wire::send(socket, &line, SendFlags::empty());
    }
}

/// What a parent asks a launcher to start.
#[derive(Serialize, Deserialize)]
pub struct Order {
    /// The job's programs, in the order of their ranks.
    pub programs: Vec<Program>,
    /// What the ranks get from [`Launcher::invitation`](crate::Launcher::invitation).
    pub invitation: String,
}

impl Order {
    /// The subcommand of `weft` that carries out an order.
    pub const SUBCOMMAND: &str = "offspring";

    /// In the launcher: takes the order from the parent, and the socket to the parent's launcher if it sent one.
    pub(crate) fn receive() -> Result<(Self, Option<OwnedFd>), Error> {
        let failed = Error::during("read what to spawn");
        let elder = receive_socket().map_err(&failed)?;
        let line = Inbox::default().receive(stdin(), RecvFlags::empty()).map_err(&failed)?;
        let order = wire::unpack(line.0.as_bytes()).map(|(order, _)| (order, elder));
        order.ok_or_else(|| failed(io::Error::other("the parent runs another version of Weft")))
    }

    /// In the launcher: exits, which kills the job, once nothing reads its standard error.
    ///
    /// That is how it hears that the parent's launcher has gone, whose signals miss it if the parent has the terminal.
    pub fn exit_when_orphaned() -> io::Result<()> {
        let watch = || {
            // Errors and hang-ups are reported unasked.
            while poll(&mut [PollFd::new(&stderr(), PollFlags::empty())], None).is_err() {}
            process::exit(1)
        };
        with_signals_blocked(|| thread::Builder::new().spawn(watch)).map(drop::<thread::JoinHandle<()>>)
    }

    /// In the launcher: tells the parent, if it is still there, why the job failed.
    pub fn report(cause: &str) {
        let _ = wire::send(stdin(), cause, SendFlags::DONTWAIT);
    }
}

/// Sends one byte, with `socket` attached if there is one.
fn send_socket(to: &UnixStream, socket: Option<BorrowedFd<'_>>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachment = SendAncillaryBuffer::new(&mut space);
    attachment.push(SendAncillaryMessage::ScmRights(socket.as_slice()));
    Ok(sendmsg(to, &[IoSlice::new(&[0])], &mut attachment, SendFlags::NOSIGNAL).map(drop)?)
}

fn receive_socket() -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachment = RecvAncillaryBuffer::new(&mut space);
    recvmsg(stdin(), &mut [IoSliceMut::new(&mut [0])], &mut attachment, RecvFlags::CMSG_CLOEXEC)?;
    let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = attachment.drain().next() else {
        return Ok(None);
    };
    Ok(sockets.next())
}

/// The parent's hold on the launcher of a job that it has started.
pub struct Offspring {
    launcher: Mutex<Child>,
    socket: UnixStream,
}

impl Offspring {
    /// Has the command at `weft` carry out `order` for a rank of `parent`. Someone must then [`wait`](Self::wait).
    pub fn start(weft: &Path, order: &Order, parent: Option<&Launcher>) -> Result<Self, Error> {
        let elder = parent.and_then(|parent| parent.tell(&Tidings::Expecting));
        let (socket, theirs) = UnixStream::pair().map_err(Error::during("make a socket for a launcher"))?;
        let launcher = Command::new(weft).arg(Order::SUBCOMMAND).stdin(OwnedFd::from(theirs)).spawn();
        let launcher = launcher.map_err(|source| Error::Start { program: weft.into(), source })?;
        let order = wire::pack(order, &[]);
        // This fails only if the launcher has ended, which `wait` reports.
        let _ = send_socket(&socket, elder).and_then(|()| wire::send(&socket, &order, SendFlags::empty()));
        Ok(Self { launcher: Mutex::new(launcher), socket })
    }

    /// Sleeps until the job has ended, and reaps its launcher. Gives the cause if it failed.
    pub fn wait(&self) -> Option<String> {
        let mut report = Vec::new();
        // A reset is an end like any other, and what came before it is kept.
        let _ = (&self.socket).read_to_end(&mut report);
        // The program may have reaped it already, or ignore SIGCHLD.
        let failure = self.launcher().wait().ok().filter(|status| !status.success());
        match String::from_utf8_lossy(&report).trim() {
            "" => failure.map(|status| format!("the launcher failed ({status})")),
            cause => Some(cause.to_owned()),
        }
    }

    /// Kills the job, unless it has ended.
    pub fn kill(&self) {
        let _ = self.launcher().kill();
    }

    fn launcher(&self) -> MutexGuard<'_, Child> {
        self.launcher.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
