//! The PMI-1 server: a key-value store and a barrier for the ranks of one job.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::net::{RecvFlags, SendFlags};

use crate::client::values;
use crate::mapping;
use crate::offspring::{INVITATION_KEY, PARENT_KEY};
use crate::wire::{self, Inbox, Message};

/// Wrapper scripts redirect descriptors 0 to 9 as they please.
const LOWEST_RANK_FD: i32 = 10;

pub(super) struct Server {
    size: usize,
    clients: Vec<Client>,
    store: HashMap<String, String>,
    /// The ranks waiting in the fence.
    fence: Vec<usize>,
    has_parents: bool,
}

struct Client {
    socket: UnixStream,
    inbox: Inbox,
    /// Which of the job's programs it runs.
    program: usize,
    /// Between init and finalize.
    joined: bool,
}

/// A rank's last word. The server expects nothing further from it.
pub(super) enum Farewell {
    HungUp,
    Aborted(i32),
    BadRequest(String),
}

impl Server {
    pub(super) fn new(size: u32, invitation: Option<&str>) -> Self {
        let mut store = HashMap::from([(mapping::KEY.to_owned(), mapping::one_node(size))]);
        store.extend(invitation.map(|text| (INVITATION_KEY.to_owned(), values::encode(text.as_bytes()))));
        Self { size: size as usize, clients: Vec::new(), store, fence: Vec::new(), has_parents: false }
    }

    /// Makes the next rank's socket, and returns the rank's end.
    pub(super) fn connect(&mut self, program: usize) -> io::Result<OwnedFd> {
        let (socket, theirs) = UnixStream::pair()?;
        self.clients.push(Client { socket, inbox: Inbox::default(), program, joined: false });
        Ok(fcntl_dupfd_cloexec(theirs, LOWEST_RANK_FD)?)
    }

    pub(super) fn socket(&self, rank: usize) -> BorrowedFd<'_> {
        self.clients[rank].socket.as_fd()
    }

    pub(super) fn is_joined(&self, rank: usize) -> bool {
        self.clients[rank].joined
    }

    /// Whether some rank has spawned a job.
    pub(super) fn has_parents(&self) -> bool {
        self.has_parents
    }

    /// Whether others wait in a fence that `rank` has not entered.
    pub(super) fn awaits(&self, rank: usize) -> bool {
        !self.fence.is_empty() && !self.fence.contains(&rank)
    }

    /// Answers what `rank` has sent, without blocking.
    pub(super) fn serve(&mut self, rank: usize) -> Result<(), Farewell> {
        loop {
            let Client { socket, inbox, .. } = &mut self.clients[rank];
            match inbox.receive(socket, RecvFlags::DONTWAIT) {
                Ok(request) => self.answer(rank, &request)?,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(Farewell::HungUp),
                Err(error) => return Err(Farewell::BadRequest(error.to_string())),
            }
            // Reading on until the socket is empty would let one quick rank starve the others.
            if !self.clients[rank].inbox.has_message() {
                return Ok(());
            }
        }
    }

    fn answer(&mut self, rank: usize, request: &Message) -> Result<(), Farewell> {
        let bad = || Farewell::BadRequest(format!("{:?}", request.0.chars().take(60).collect::<String>()));
        let field = |name| request.field(name).ok_or_else(bad);
        let reply: &str = match field("cmd")? {
            "init" if field("pmi_version")? == "1" => {
                self.clients[rank].joined = true;
                "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0"
            }
            "init" => "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=-1",
            "get_maxes" => "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024",
            "get_appnum" => &format!("cmd=appnum rc=0 appnum={}", self.clients[rank].program),
            "get_universe_size" => &format!("cmd=universe_size rc=0 size={}", self.size),
            "get_my_kvsname" => &format!("cmd=my_kvsname rc=0 kvsname=weft_{}", std::process::id()),
            "put" => {
                self.has_parents |= field("key")?.starts_with(PARENT_KEY);
                self.store.insert(field("key")?.to_owned(), field("value")?.to_owned());
                "cmd=put_result rc=0"
            }
            "get" => match self.store.get(field("key")?) {
                Some(value) => &format!("cmd=get_result rc=0 value={value}"),
                None => "cmd=get_result rc=-1 msg=key_not_found",
            },
            "barrier_in" if !self.fence.contains(&rank) => {
                self.enter_fence(rank);
                return Ok(());
            }
            "finalize" => {
                self.clients[rank].joined = false;
                "cmd=finalize_ack rc=0"
            }
            "abort" => return Err(Farewell::Aborted(field("exitcode")?.parse().map_err(|_| bad())?)),
            _ => return Err(bad()),
        };
        self.clients[rank].reply(reply);
        Ok(())
    }

    fn enter_fence(&mut self, rank: usize) {
        self.fence.push(rank);
        if self.fence.len() == self.size {
            self.fence.drain(..).for_each(|rank| self.clients[rank].reply("cmd=barrier_out rc=0"));
        }
    }
}

impl Client {
    fn reply(&self, line: &str) {
        // A rank has one request open at a time, so this fails only if it has died, which is reported anyway.
        let _ = wire::send(&self.socket, line, SendFlags::DONTWAIT);
    }
}
