//! The PMI-1 client.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use rustix::net::{RecvFlags, SendFlags};

use super::pmi2::Pmi2;
use super::{Launcher, Protocol, socket};
use crate::wire::{self, Inbox, Message};
use crate::{Error, mapping};

/// Hydra and Slurm take values of 1,024 bytes or more, so one this short is not worth a round trip to ask.
const SURE_ROOM: usize = 255;
/// Older servers read a request into 1,024 bytes, whatever value length they advertise.
const MAX_REQUEST: usize = 1024;
/// A `put` request without its store name and value, with the longest key.
const PUT_OVERHEAD: usize = 96;

pub(super) struct Pmi1 {
    socket: OwnedFd,
    /// Held from a request to its reply.
    inbox: Mutex<Inbox>,
    store: String,
}

pub(super) fn join_dialled(socket: OwnedFd, id: u32) -> Result<Launcher, Error> {
    let client = Pmi1::new(socket);
    let (rank, size) = client.introduce(id)?;
    client.join(rank, size)
}

impl Pmi1 {
    pub(super) fn new(socket: OwnedFd) -> Self {
        Self { socket, inbox: Mutex::default(), store: String::new() }
    }

    /// Version 1 comes first, since servers that have both differ less in it, and its abort carries a code.
    pub(super) fn join(mut self, rank: u32, size: u32) -> Result<Launcher, Error> {
        let offer = |version| self.command(&format!("cmd=init {version}"), "response_to_init");
        match offer("pmi_version=1 pmi_subversion=1") {
            Err(Error::Refused { .. }) if offer("pmi_version=2 pmi_subversion=0").is_ok() => {
                return Ok(Launcher::new(rank, size, Box::new(Pmi2::join(self.socket, rank)?)));
            }
            answer => answer?,
        }
        self.store = self.query("cmd=get_my_kvsname", "my_kvsname", "kvsname")?;
        Ok(Launcher::new(rank, size, Box::new(self)))
    }

    /// Sends `request`, and receives one reply for each command in `expected`.
    fn call<const N: usize>(&self, request: &str, expected: [&str; N]) -> Result<Message, Error> {
        let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        wire::send(&self.socket, request, SendFlags::empty()).map_err(Error::Connection)?;
        let mut lines = Vec::new();
        for command in expected {
            let reply = inbox.receive(&self.socket, RecvFlags::empty()).map_err(Error::Connection)?;
            if reply.field("cmd") != Some(command) {
                return Err(refused(request, &reply));
            }
            lines.push(reply.0);
        }
        Ok(Message(lines.join(" ")))
    }

    fn command(&self, request: &str, expected: &str) -> Result<(), Error> {
        let reply = self.call(request, [expected])?;
        if succeeded(&reply) { Ok(()) } else { Err(refused(request, &reply)) }
    }

    fn query<T: FromStr>(&self, request: &str, expected: &str, name: &str) -> Result<T, Error> {
        parse_field(request, &self.call(request, [expected])?, name)
    }

    /// Trades `PMI_ID` for rank and size.
    fn introduce(&self, id: u32) -> Result<(u32, u32), Error> {
        let request = format!("cmd=initack pmiid={id}");
        let reply = self.call(&request, ["initack", "set", "set", "set"])?;
        let (rank, size) = (parse_field(&request, &reply, "rank")?, parse_field(&request, &reply, "size")?);
        if rank < size { Ok((rank, size)) } else { Err(refused(&request, &reply)) }
    }
}

impl Protocol for Pmi1 {
    fn room(&self, length: usize) -> Result<usize, Error> {
        if length <= SURE_ROOM {
            return Ok(SURE_ROOM);
        }
        let with_terminator: usize = self.query("cmd=get_maxes", "maxes", "vallen_max")?;
        Ok(with_terminator.saturating_sub(1).min(MAX_REQUEST.saturating_sub(PUT_OVERHEAD + self.store.len())))
    }

    fn put(&self, key: &str, value: &str) -> Result<(), Error> {
        self.command(&format!("cmd=put kvsname={} key={key} value={value}", self.store), "put_result")
    }

    fn get(&self, _: u32, key: &str) -> Result<Option<String>, Error> {
        let request = format!("cmd=get kvsname={} key={key}", self.store);
        let reply = self.call(&request, ["get_result"])?;
        Ok(reply.field("value").filter(|_| succeeded(&reply)).map(str::to_owned))
    }

    fn nodes(&self, size: u32) -> Result<Option<Vec<u32>>, Error> {
        Ok(self.get(0, mapping::KEY)?.and_then(|text| mapping::parse(&text, size)))
    }

    fn is_weft(&self) -> bool {
        self.store.starts_with(wire::STORE_PREFIX)
    }

    fn program_number(&self) -> Result<Option<u32>, Error> {
        Ok(self.query::<i32>("cmd=get_appnum", "appnum", "appnum")?.try_into().ok())
    }

    fn fence(&self) -> Result<(), Error> {
        self.command("cmd=barrier_in", "barrier_out")
    }

    fn finalize(&self) -> Result<(), Error> {
        self.command("cmd=finalize", "finalize_ack")
    }

    fn abort(&self, code: i32) {
        if wire::send(&self.socket, &format!("cmd=abort exitcode={code}"), SendFlags::DONTWAIT).is_ok() {
            socket::wait_until_read(self.as_fd());
        }
    }
}

impl AsFd for Pmi1 {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

fn succeeded(reply: &Message) -> bool {
    reply.field("rc").is_none_or(|code| code == "0")
}

fn parse_field<T: FromStr>(request: &str, reply: &Message, name: &str) -> Result<T, Error> {
    reply.field(name).and_then(|text| text.parse().ok()).ok_or_else(|| refused(request, reply))
}

fn refused(request: &str, reply: &Message) -> Error {
    // A stored value may be a secret, and errors get printed.
    let request = request.split_once(" value=").map_or(request, |(head, _)| head);
    Error::Refused { request: request.to_owned(), reply: reply.0.clone() }
}
