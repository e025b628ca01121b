//! A job that a running process starts, through a launcher of its own.
//!
//! The launcher's stdin is a socket to the parent. The order goes over it, because the invitation in it is
//! a secret and a command line is public. The reason that the job ended comes back.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{self, Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nix::sys::signal::{SigSet, SigmaskHow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{RecvFlags, SendFlags};
use rustix::stdio::{stderr, stdin};
use serde::{Deserialize, Serialize};

use crate::wire::{self, Inbox};
use crate::{Error, Program};

/// The key under which a spawned job's store holds its invitation.
pub(crate) const INVITATION_KEY: &str = "weft-invitation";
/// A rank that spawns puts a key that starts with this.
pub(crate) const PARENT_KEY: &str = "weft-parent";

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

    /// In the launcher: takes the order from the parent.
    pub fn receive() -> Result<Self, Error> {
        let failed = Error::during("read what to spawn");
        let line = Inbox::default().receive(stdin(), RecvFlags::empty()).map_err(&failed)?;
        let order = STANDARD.decode(line.0).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        order.ok_or_else(|| failed(io::Error::other("the parent runs another version of Weft")))
    }

    /// In the launcher: exits, which kills the job, once nothing reads its standard error.
    ///
    /// That is how it hears that the parent's launcher has gone, whose signals miss it if the parent has the terminal.
    pub fn exit_when_orphaned() -> io::Result<()> {
        let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let watcher = thread::Builder::new().spawn(|| {
            // Errors and hang-ups are reported unasked.
            while poll(&mut [PollFd::new(&stderr(), PollFlags::empty())], None).is_err() {}
            process::exit(1)
        });
        before.thread_set_mask()?;
        watcher.map(drop::<thread::JoinHandle<()>>)
    }

    /// In the launcher: tells the parent, if it is still there, why the job failed.
    pub fn report(cause: &str) {
        let _ = wire::send(stdin(), cause, SendFlags::DONTWAIT);
    }
}

/// The parent's hold on the launcher of a job that it has started.
pub struct Offspring {
    launcher: Mutex<Child>,
    socket: UnixStream,
}

impl Offspring {
    /// Has the command at `weft` carry out `order`. Someone must then [`wait`](Self::wait).
    pub fn start(weft: &Path, order: &Order) -> Result<Self, Error> {
        let (socket, theirs) = UnixStream::pair().map_err(Error::during("make a socket for a launcher"))?;
        let launcher = Command::new(weft).arg(Order::SUBCOMMAND).stdin(OwnedFd::from(theirs)).spawn();
        let launcher = launcher.map_err(|source| Error::Start { program: weft.into(), source })?;
        let order = STANDARD.encode(postcard::to_stdvec(order).expect("plain data always serialises"));
        // This fails only if the launcher has ended, which `wait` reports.
        let _ = wire::send(&socket, &order, SendFlags::empty());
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
