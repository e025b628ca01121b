//! Length-prefixed messages and descriptors over a nonblocking socket.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

use super::forks::NotInherited;
use super::message::Control;

/// A message's length (16 bits), then its number of descriptors (16 bits), both little-endian.
const PREFIX: usize = 4;
const MOST_DESCRIPTORS: usize = 8;
/// The longest message from someone who has not yet proved anything.
pub const HANDSHAKE_LIMIT: usize = 128;

pub struct Received {
    pub bytes: Vec<u8>,
    pub descriptors: Vec<OwnedFd>,
}

pub struct Stream {
    pub socket: NotInherited,
    input: Vec<u8>,
    descriptors: VecDeque<OwnedFd>,
    output: VecDeque<(Vec<u8>, Vec<OwnedFd>)>,
    /// Some bytes have been sent, so the connection was made.
    pub connected: bool,
}

impl Stream {
    pub fn new(socket: NotInherited) -> Self {
        Self {
            socket,
            input: Vec::new(),
            descriptors: VecDeque::new(),
            output: VecDeque::new(),
            connected: false,
        }
    }

    /// Queues a message. An error shows when the stream is next read.
    pub fn send_bytes(&mut self, message: &[u8], descriptors: Vec<OwnedFd>) {
        let length = u16::try_from(message.len()).expect("a control message is under 64 KiB");
        let bytes = [&length.to_le_bytes()[..], &(descriptors.len() as u16).to_le_bytes(), message].concat();
        self.output.push_back((bytes, descriptors));
    }

    pub fn send(&mut self, message: &Control, descriptors: Vec<OwnedFd>) {
        self.send_bytes(&postcard::to_vec(message).expect("plain data always serialises"), descriptors);
    }

    /// Writes what the socket has room for.
    pub fn flush(&mut self) -> io::Result<()> {
        while let Some((bytes, descriptors)) = self.output.front_mut() {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
            let mut ancillary = SendAncillaryBuffer::new(&mut space);
            let rights: Vec<BorrowedFd> = descriptors.iter().map(AsFd::as_fd).collect();
            if !rights.is_empty() && !ancillary.push(SendAncillaryMessage::ScmRights(&rights)) {
                return Err(io::Error::other("a fabric's offer has too many descriptors"));
            }
            match sendmsg(&*self.socket, &[IoSlice::new(bytes)], &mut ancillary, SendFlags::NOSIGNAL) {
                Ok(sent) if sent == bytes.len() => drop(self.output.pop_front()),
                Ok(sent) => (*bytes, *descriptors) = (bytes.split_off(sent), Vec::new()),
                // All of a user's processes together may have only `ulimit -n` descriptors in transit.
                Err(Errno::AGAIN | Errno::TOOMANYREFS) => break,
                Err(error) => return Err(error.into()),
            }
            self.connected = true;
        }
        Ok(())
    }

    pub fn has_output(&self) -> bool {
        !self.output.is_empty()
    }

    /// Blocks until one of them can be read, or written if it has output.
    pub fn await_any<'a>(streams: impl IntoIterator<Item = &'a Self>, deadline: Instant) -> io::Result<()> {
        let interest = |stream: &'a Self| {
            PollFd::new(&*stream.socket, if stream.has_output() { PollFlags::OUT } else { PollFlags::IN })
        };
        let mut sources: Vec<PollFd> = streams.into_iter().map(interest).collect();
        let left = || Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
        match retry_on_intr(|| poll(&mut sources, left().as_ref()))? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }

    /// The next message, if all of it is here. One longer than `limit` is an error.
    pub fn receive(&mut self, limit: usize) -> io::Result<Option<Received>> {
        loop {
            if let Some(&[a, b, c, d]) = self.input.first_chunk::<PREFIX>() {
                let [length, count] = [[a, b], [c, d]].map(|bytes| usize::from(u16::from_le_bytes(bytes)));
                if length > limit || count > MOST_DESCRIPTORS {
                    return Err(io::Error::new(io::ErrorKind::InvalidData, "is not Weft"));
                }
                if self.input.len() >= PREFIX + length {
                    let bytes = self.input.drain(..PREFIX + length).skip(PREFIX).collect();
                    // Fewer arrive if this process has run out, which their user reports.
                    let descriptors = self.descriptors.drain(..count.min(self.descriptors.len())).collect();
                    return Ok(Some(Received { bytes, descriptors }));
                }
            }
            if !self.read(if limit > HANDSHAKE_LIMIT { 2 * MOST_DESCRIPTORS } else { 0 })? {
                return Ok(None);
            }
        }
    }

    /// Reads some more, and says whether there was any.
    fn read(&mut self, most_descriptors: usize) -> io::Result<bool> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let (mut ancillary, mut chunk) = (RecvAncillaryBuffer::new(&mut space), [0; 2048]);
        let count = match recvmsg(
            &*self.socket,
            &mut [IoSliceMut::new(&mut chunk)],
            &mut ancillary,
            RecvFlags::CMSG_CLOEXEC,
        ) {
            Ok(message) if message.bytes > 0 => message.bytes,
            Ok(_) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "closed the connection")),
            Err(Errno::AGAIN) => return Ok(false),
            Err(error) => return Err(error.into()),
        };
        self.input.extend_from_slice(&chunk[..count]);
        for message in ancillary.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                self.descriptors.extend(descriptors);
            }
        }
        if self.descriptors.len() > most_descriptors {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "is not Weft"));
        }
        Ok(true)
    }
}
