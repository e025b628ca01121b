//! Many streams, and the words of a launcher and an agent, over one channel.
//!
//! A stream leads from a descriptor at one end to a descriptor at the other. Each has a window of its own, so a
//! slow reader holds up its writer and nothing else.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::buffer::spare_capacity;
use rustix::event::epoll::EventFlags;
use rustix::io::{Errno, ioctl_fionbio, read};
use rustix::net::{Shutdown, shutdown};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Outlet};
use crate::job::output::MAX_BUFFERED;
use crate::job::readable::Readable;

/// A stream is not read while this much of it is undelivered.
const WINDOW: usize = 128 << 10;
const CHUNK: usize = 64 << 10;
/// The key of what only needs to wake the owner.
const NO_STREAM: usize = usize::MAX;

/// Which of a rank's streams.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Stdin,
    Stdout,
    Stderr,
    Requests,
    Replies,
}

impl Kind {
    fn key(self, rank: usize) -> usize {
        rank * 8 + self as usize
    }
}

#[derive(Serialize, Deserialize)]
enum Frame<T> {
    Word(T),
    /// The payload is the stream's next bytes.
    Data(usize),
    End(usize),
    Delivered(usize, usize),
    /// The stream's reader has gone.
    Refused(usize),
}

/// Where a stream starts.
struct Tap {
    fd: OwnedFd,
    undelivered: usize,
}

/// Where a stream ends.
struct Spout {
    outlet: Outlet,
    ended: bool,
}

/// It is readable when there is something for [`next_word`](Self::next_word) to do.
pub(super) struct Tunnel {
    channel: Channel,
    /// Edge-triggered, so a tap whose window is full costs nothing.
    events: Readable,
    taps: HashMap<usize, Tap>,
    spouts: HashMap<usize, Spout>,
}

impl Tunnel {
    pub(super) fn new(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        let (channel, mut events) = (Channel::new(input, output)?, Readable::new()?);
        let [input, output] = channel.ends();
        events.add(input, NO_STREAM)?;
        events.add_for(output, NO_STREAM, EventFlags::OUT | EventFlags::ET)?;
        Ok(Self { channel, events, taps: HashMap::new(), spouts: HashMap::new() })
    }

    /// Makes the tunnel readable whenever `fd` gets more to read.
    pub(super) fn wake_on(&mut self, fd: impl AsFd) -> io::Result<()> {
        self.events.add_for(fd, NO_STREAM, EventFlags::IN | EventFlags::ET)
    }

    pub(super) fn send_from(&mut self, rank: usize, kind: Kind, fd: OwnedFd) -> io::Result<()> {
        ioctl_fionbio(&fd, true)?;
        self.events.add_for(&fd, kind.key(rank), EventFlags::IN | EventFlags::ET)?;
        self.taps.insert(kind.key(rank), Tap { fd, undelivered: 0 });
        Ok(())
    }

    pub(super) fn deliver_to(&mut self, rank: usize, kind: Kind, fd: OwnedFd) -> io::Result<()> {
        self.events.add_for(&fd, kind.key(rank), EventFlags::OUT | EventFlags::ET)?;
        self.spouts.insert(kind.key(rank), Spout { outlet: Outlet::new(fd)?, ended: false });
        Ok(())
    }

    /// Sends all that has been written to a stream so far, whatever its window.
    pub(super) fn catch_up(&mut self, rank: usize, kind: Kind) {
        self.draw(kind.key(rank), WINDOW + CHUNK + MAX_BUFFERED);
    }

    /// Does the same, and ends the stream there.
    pub(super) fn cut_off(&mut self, rank: usize, kind: Kind) {
        self.catch_up(rank, kind);
        self.close_tap(kind.key(rank));
    }

    pub(super) fn say(&mut self, word: &impl Serialize) {
        self.channel.queue(&Frame::Word(word), &[]);
        self.channel.flush();
    }

    /// Moves the streams along, as far as the other side's next word if it has sent one.
    pub(super) fn next_word<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        while let Some((frame, payload)) = self.channel.receive()? {
            match frame {
                Frame::Word(word) => return Ok(Some(word)),
                Frame::Data(key) | Frame::End(key) => {
                    let Some(spout) = self.spouts.get_mut(&key) else { continue };
                    spout.outlet.waiting.extend(&payload);
                    spout.ended = matches!(frame, Frame::End(_));
                    self.pour(key);
                }
                Frame::Delivered(key, count) => {
                    self.taps
                        .entry(key)
                        .and_modify(|tap| tap.undelivered = tap.undelivered.saturating_sub(count));
                    self.draw(key, WINDOW);
                }
                Frame::Refused(key) => self.close_tap(key),
            }
        }
        for key in self.events.ready()? {
            self.draw(key, WINDOW);
            self.pour(key);
        }
        self.channel.flush();
        Ok(None)
    }

    fn queue(&mut self, frame: Frame<()>, payload: &[u8]) {
        self.channel.queue(&frame, payload);
    }

    fn draw(&mut self, key: usize, window: usize) {
        while let Some(tap) = self.taps.get_mut(&key).filter(|tap| tap.undelivered < window) {
            let mut chunk = Vec::with_capacity(CHUNK);
            match read(&tap.fd, spare_capacity(&mut chunk)) {
                Err(Errno::AGAIN) => break,
                Ok(0) | Err(_) => self.close_tap(key),
                Ok(count) => {
                    tap.undelivered += count;
                    self.queue(Frame::Data(key), &chunk);
                }
            }
        }
    }

    fn close_tap(&mut self, key: usize) {
        if let Some(tap) = self.taps.remove(&key) {
            self.events.remove(tap.fd);
            self.queue(Frame::End(key), &[]);
        }
    }

    fn pour(&mut self, key: usize) {
        let Some(spout) = self.spouts.get_mut(&key) else { return };
        let delivered = spout.outlet.flush();
        if delivered.is_err() || spout.ended && spout.outlet.waiting.is_empty() {
            self.events.remove(&spout.outlet);
            // A socket stays open for the stream that goes the other way. A pipe refuses this, and closes.
            let _ = shutdown(&spout.outlet, Shutdown::Write);
            self.spouts.remove(&key);
        }
        match delivered {
            Ok(0) => {}
            Ok(count) => self.queue(Frame::Delivered(key, count), &[]),
            Err(_) => self.queue(Frame::Refused(key), &[]),
        }
    }
}

impl AsFd for Tunnel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.events.as_fd()
    }
}
