//! The PMI-1 server: a key-value store and a barrier for the ranks of one job.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::net::{RecvFlags, SendFlags};

use super::family::Family;
use crate::client::values;
use crate::ledger::LedgerWriter;
use crate::mapping;
use crate::offspring::{INVITATION_KEY, Tidings};
use crate::wire::{self, Inbox, Message};

/// Wrapper scripts redirect descriptors 0 to 9 as they please.
const LOWEST_RANK_FD: i32 = 10;

pub(super) struct Server {
    clients: Vec<Client>,
    store: HashMap<String, String>,
    /// How many ranks wait in the fence.
    fenced: usize,
    pub(super) family: Family,
    /// Kept only if some ranks are elsewhere, since those here can be asked.
    pub(super) ledger: Option<LedgerWriter>,
}

#[derive(Default)]
struct Client {
    /// Made as the rank is started.
    socket: Option<UnixStream>,
    inbox: Inbox,
    /// Which of the job's programs it runs.
    program: usize,
    /// Between init and finalize.
    joined: bool,
    fenced: bool,
    /// It has spawned a job.
    is_parent: bool,
    parted: bool,
}

/// A rank's last word. The server expects nothing further from it.
pub(super) enum Farewell {
    HungUp,
    Aborted(i32),
    BadRequest(String),
}

impl Server {
    /// For ranks that run these programs on these nodes.
    pub(super) fn new(programs: &[usize], nodes: &[usize], invitation: Option<&str>) -> Self {
        let mut store = HashMap::from([(mapping::KEY.to_owned(), mapping::describe(nodes))]);
        store.extend(invitation.map(|text| (INVITATION_KEY.to_owned(), values::encode(text.as_bytes()))));
        let clients = programs.iter().map(|&program| Client { program, ..Client::default() }).collect();
        Self { clients, store, fenced: 0, family: Family::default(), ledger: None }
    }

    /// Makes a rank's socket, and returns the rank's end.
    pub(super) fn connect(&mut self, rank: usize) -> io::Result<OwnedFd> {
        let (socket, theirs) = socket_pair()?;
        self.clients[rank].socket = Some(socket);
        Ok(theirs)
    }

    pub(super) fn socket(&self, rank: usize) -> BorrowedFd<'_> {
        self.clients[rank].socket().as_fd()
    }

    pub(super) fn is_joined(&self, rank: usize) -> bool {
        self.clients[rank].joined
    }

    /// Whether a job that some rank has spawned may still be running.
    pub(super) fn has_offspring(&self) -> bool {
        self.clients.iter().any(|client| client.is_parent && !client.parted)
    }

    /// Whether others wait in a fence that `rank` has not entered.
    pub(super) fn awaits(&self, rank: usize) -> bool {
        self.fenced > 0 && !self.clients[rank].fenced
    }

    /// Answers what `rank` has sent, without blocking.
    pub(super) fn serve(&mut self, rank: usize) -> Result<(), Farewell> {
        self.answer_all(rank).inspect_err(|_| self.clients[rank].parted = true)
    }

    fn answer_all(&mut self, rank: usize) -> Result<(), Farewell> {
        while let Client { socket: Some(socket), inbox, .. } = &mut self.clients[rank] {
            match inbox.receive(socket, RecvFlags::DONTWAIT) {
                Ok(request) => self.answer(rank, &request)?,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(Farewell::HungUp),
                Err(error) => return Err(Farewell::BadRequest(error.to_string())),
            }
            // Reading on until the socket is empty would let one quick rank starve the others.
            if !self.clients[rank].inbox.has_message() {
                break;
            }
        }
        Ok(())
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
            "get_universe_size" => &format!("cmd=universe_size rc=0 size={}", self.clients.len()),
            "get_my_kvsname" => {
                &format!("cmd=my_kvsname rc=0 kvsname={}{}", wire::STORE_PREFIX, std::process::id())
            }
            "put" => {
                let (key, value) = (field("key")?, field("value")?);
                self.ledger.iter().for_each(|ledger| ledger.put(key, value));
                self.store.insert(key.to_owned(), value.to_owned());
                "cmd=put_result rc=0"
            }
            "get" => match self.store.get(field("key")?) {
                Some(value) => &format!("cmd=get_result rc=0 value={value}"),
                None => "cmd=get_result rc=-1 msg=key_not_found",
            },
            "barrier_in" if !self.clients[rank].fenced => {
                self.enter_fence(rank);
                return Ok(());
            }
            "finalize" => {
                self.clients[rank].joined = false;
                "cmd=finalize_ack rc=0"
            }
            Tidings::COMMAND => {
                let (tidings, _) = wire::unpack(field("value")?.as_bytes()).ok_or_else(bad)?;
                self.clients[rank].is_parent |= matches!(tidings, Tidings::Expecting);
                self.family.hear(tidings);
                return Ok(());
            }
            "abort" => return Err(Farewell::Aborted(field("exitcode")?.parse().map_err(|_| bad())?)),
            _ => return Err(bad()),
        };
        self.clients[rank].reply(reply);
        Ok(())
    }

    fn enter_fence(&mut self, rank: usize) {
        self.clients[rank].fenced = true;
        self.fenced += 1;
        if self.fenced == self.clients.len() {
            self.fenced = 0;
            for client in &mut self.clients {
                client.fenced = false;
                client.reply("cmd=barrier_out rc=0");
            }
        }
    }
}

impl Client {
    fn socket(&self) -> &UnixStream {
        self.socket.as_ref().expect("the rank has been connected")
    }

    fn reply(&self, line: &str) {
        // A rank has one request open at a time, so this fails only if it has died, which is reported anyway.
        let _ = wire::send(self.socket(), line, SendFlags::DONTWAIT);
    }
}

/// A launcher's end of a PMI socket, and a rank's.
pub(super) fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = UnixStream::pair()?;
    Ok((ours, fcntl_dupfd_cloexec(theirs, LOWEST_RANK_FD)?))
}
