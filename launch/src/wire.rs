//! PMI-1's framing, shared by client and server: one line of `name=value` words per message.

use std::io;
use std::os::fd::AsFd;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{self, RecvFlags, SendFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Far above any server's advertised limits; only there to bound memory against junk.
const MAX_LINE: usize = 1 << 20;

/// How the name of a store starts if Weft's own launcher serves it.
pub(crate) const STORE_PREFIX: &str = "weft_";

/// One received line.
pub(crate) struct Message(pub(crate) String);

impl Message {
    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

/// Bytes received and not yet returned as a message.
#[derive(Default)]
pub(crate) struct Inbox(Vec<u8>);

impl Inbox {
    pub(crate) fn has_message(&self) -> bool {
        self.0.contains(&b'\n')
    }

    /// The next message. A closed socket is `UnexpectedEof`.
    pub(crate) fn receive(&mut self, socket: impl AsFd, flags: RecvFlags) -> io::Result<Message> {
        loop {
            if let Some(end) = self.0.iter().position(|&byte| byte == b'\n') {
                let line = String::from_utf8_lossy(&self.0[..end]).into_owned();
                self.0.drain(..=end);
                return Ok(Message(line));
            }
            if self.0.len() > MAX_LINE {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "a line of over 1 MiB"));
            }
            let mut chunk = [0; 2048];
            match retry_on_intr(|| net::recv(&socket, &mut chunk, flags)) {
                Ok((0, _)) | Err(Errno::CONNRESET) => return Err(hung_up()),
                Ok((count, _)) => self.0.extend_from_slice(&chunk[..count]),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

pub(crate) fn hung_up() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "it hung up")
}

/// Sends one line. It goes in one system call, so lines from two threads do not mix.
pub(crate) fn send(socket: impl AsFd, line: &str, flags: SendFlags) -> io::Result<()> {
    send_all(socket, format!("{line}\n").as_bytes(), flags)
}

pub(crate) fn send_all(socket: impl AsFd, mut rest: &[u8], flags: SendFlags) -> io::Result<()> {
    while !rest.is_empty() {
        rest = &rest[retry_on_intr(|| net::send(&socket, rest, flags | SendFlags::NOSIGNAL))?..];
    }
    Ok(())
}

/// A value, and any bytes to go with it, as one printable word.
pub(crate) fn pack(value: &impl Serialize, payload: &[u8]) -> String {
    let mut bytes = postcard::to_vec(value).expect("plain data always serialises");
    bytes.extend_from_slice(payload);
    STANDARD_NO_PAD.encode(bytes)
}

pub(crate) fn unpack<T: DeserializeOwned>(word: &[u8]) -> Option<(T, Vec<u8>)> {
    let bytes = STANDARD_NO_PAD.decode(word).ok()?;
    postcard::take_from_bytes(&bytes).ok().map(|(value, payload)| (value, payload.to_vec()))
}
