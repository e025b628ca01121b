//! The PMI-2 client, for a server that refuses PMI-1.
//!
//! A message is its length in six characters, then `name=value;` pairs.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::{env, str};

use rustix::net::SendFlags;

use super::{Protocol, socket};
use crate::{Error, mapping, wire};

/// The protocol's limit, less the terminator.
const ROOM: usize = 1023;

pub(super) struct Pmi2 {
    socket: UnixStream,
    /// Held from a request to its reply.
    turn: Mutex<()>,
    program: Option<u32>,
}

struct Reply(String);

impl Reply {
    fn field(&self, name: &str) -> Option<&str> {
        self.0.split(';').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    fn found(&self) -> Option<String> {
        let found = self.field("found").is_some_and(|found| found.eq_ignore_ascii_case("true"));
        self.field("value").filter(|_| found).map(str::to_owned)
    }
}

impl Pmi2 {
    /// Takes over a socket on which the server has agreed to version 2.
    pub(super) fn join(socket: OwnedFd, rank: u32) -> Result<Self, Error> {
        let client = Self { socket: socket.into(), turn: Mutex::default(), program: None };
        let job = env::var("PMI_JOBID").map(|id| format!("pmijobid={};", id.replace(';', ";;")));
        let who = format!("{}pmirank={rank};threaded=FALSE;", job.unwrap_or_default());
        let program = client.command("fullinit", &who)?.field("appnum").and_then(|text| text.parse().ok());
        Ok(Self { program, ..client })
    }

    fn send(&self, command: &str, pairs: &str, flags: SendFlags) -> io::Result<()> {
        let body = format!("cmd={command};{pairs}");
        wire::send_all(&self.socket, format!("{:<6}{body}", body.len()).as_bytes(), flags)
    }

    fn read(&self, bytes: &mut [u8]) -> io::Result<()> {
        (&self.socket).read_exact(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => wire::hung_up(),
            _ => error,
        })
    }

    fn receive(&self) -> io::Result<Reply> {
        let mut length = [0; 6];
        self.read(&mut length)?;
        let length = str::from_utf8(&length).ok().and_then(|length| length.trim().parse().ok());
        let mut body = vec![0; length.ok_or_else(|| io::Error::other("it does not speak PMI-2"))?];
        self.read(&mut body)?;
        Ok(Reply(String::from_utf8_lossy(&body).into_owned()))
    }

    fn call(&self, command: &str, pairs: &str) -> Result<Reply, Error> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let reply = self.send(command, pairs, SendFlags::empty()).and_then(|()| self.receive());
        let reply = reply.map_err(Error::Connection)?;
        let answers = reply.field("cmd").and_then(|name| name.strip_suffix("-response")) == Some(command);
        if answers { Ok(reply) } else { Err(refused(command, reply)) }
    }

    fn command(&self, command: &str, pairs: &str) -> Result<Reply, Error> {
        let reply = self.call(command, pairs)?;
        if reply.field("rc").is_none_or(|code| code == "0") {
            Ok(reply)
        } else {
            Err(refused(command, reply))
        }
    }
}

fn refused(command: &str, reply: Reply) -> Error {
    Error::Refused { request: command.to_owned(), reply: reply.0 }
}

impl Protocol for Pmi2 {
    fn room(&self, _: usize) -> Result<usize, Error> {
        Ok(ROOM)
    }

    fn put(&self, key: &str, value: &str) -> Result<(), Error> {
        self.command("kvs-put", &format!("key={key};value={value};")).map(drop)
    }

    fn get(&self, owner: u32, key: &str) -> Result<Option<String>, Error> {
        Ok(self.call("kvs-get", &format!("jobid=;srcid={owner};key={key};"))?.found())
    }

    fn nodes(&self, size: u32) -> Result<Option<Vec<u32>>, Error> {
        let reply = self.call("info-getjobattr", &format!("key={};", mapping::KEY))?;
        Ok(reply.found().and_then(|text| mapping::parse(&text, size)))
    }

    fn program_number(&self) -> Result<Option<u32>, Error> {
        Ok(self.program)
    }

    fn fence(&self) -> Result<(), Error> {
        self.command("kvs-fence", "").map(drop)
    }

    fn finalize(&self) -> Result<(), Error> {
        self.command("finalize", "").map(drop)
    }

    fn abort(&self, code: i32) {
        let pairs = format!("isworld=TRUE;msg=aborted with code {code};");
        if self.send("abort", &pairs, SendFlags::DONTWAIT).is_ok() {
            socket::wait_until_read(self.as_fd());
        }
    }
}

impl AsFd for Pmi2 {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
