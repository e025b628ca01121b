//! Merges the ranks' stdout and stderr, line by line.

mod sink;

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{io, mem};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, ioctl_fionbio, read};
use rustix::pipe::{PipeFlags, pipe_with};
pub(super) use sink::{Sink, Stream};

use super::readable::Readable;

/// How long an unfinished line, which may be a prompt, is kept back.
const PATIENCE: Duration = Duration::from_millis(50);
/// How long other ranks then wait for its end. On a busy machine its writer may only be descheduled.
const HOLD: Duration = Duration::from_millis(250);
const CHUNK: usize = 64 << 10;
/// The most that a pipe holds, and the most of an unfinished line that is kept back.
pub(super) const MAX_BUFFERED: usize = 1 << 20;

/// One rank's stdout or stderr.
struct Source {
    pipe: Option<OwnedFd>,
    stream: Stream,
    unfinished: Vec<u8>,
    /// When to show `unfinished` as it is.
    due: Option<Instant>,
    /// What to start each line with. It may be empty.
    label: String,
    mid_line: bool,
    /// The pipe is fed from another host, which may have more than is in it.
    relayed: bool,
}

impl Source {
    fn add_labels(&mut self, chunk: &mut Vec<u8>) {
        for piece in mem::replace(chunk, Vec::with_capacity(CHUNK)).split_inclusive(|&byte| byte == b'\n') {
            if !mem::replace(&mut self.mid_line, !piece.ends_with(b"\n")) {
                chunk.extend_from_slice(self.label.as_bytes());
            }
            chunk.extend_from_slice(piece);
        }
    }
}

pub(super) struct Output<'a> {
    sources: Vec<Source>,
    pipes: Readable,
    sink: Sink<'a>,
    /// The source whose unfinished line is on show, and until when it alone is read.
    floor: Option<(usize, Instant)>,
    chunk: Vec<u8>,
}

impl<'a> Output<'a> {
    pub(super) fn new(sink: Sink<'a>) -> io::Result<Self> {
        let chunk = Vec::with_capacity(CHUNK);
        Ok(Self { sources: Vec::new(), pipes: Readable::new()?, sink, floor: None, chunk })
    }

    /// Makes a pipe that leads to `stream`, and returns the end to write to.
    pub(super) fn connect(&mut self, stream: Stream, label: String, relayed: bool) -> io::Result<OwnedFd> {
        let (ours, theirs) = pipe_with(PipeFlags::CLOEXEC)?;
        ioctl_fionbio(&ours, true)?;
        self.pipes.add(&ours, self.sources.len())?;
        let (pipe, unfinished) = (Some(ours), Vec::new());
        self.sources.push(Source { pipe, stream, unfinished, due: None, label, mid_line: false, relayed });
        Ok(theirs)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.sink.stalled_on().is_none() && self.sources.iter().all(|source| source.pipe.is_none())
    }

    /// Whether our own reader is behind.
    pub(super) fn is_stalled(&self) -> bool {
        self.sink.stalled_on().is_some()
    }

    /// What to wait for, and until when at most, before the next [`pump`](Self::pump).
    pub(super) fn interest(&self) -> (PollFd<'_>, Option<Instant>) {
        if let Some(stream) = self.sink.stalled_on() {
            (stream.writable(), None)
        } else if let Some((holder, until)) = self.floor
            && let Some(pipe) = &self.sources[holder].pipe
        {
            (PollFd::new(pipe, PollFlags::IN), Some(until))
        } else {
            (
                PollFd::new(&self.pipes, PollFlags::IN),
                self.sources.iter().filter_map(|source| source.due).min(),
            )
        }
    }

    /// Moves what can be moved without blocking. While the reader lags, the ranks' pipes fill and slow them.
    pub(super) fn pump(&mut self) -> io::Result<()> {
        if self.sink.stalled_on().is_none() {
            self.gather()?;
        } else if let Some((_, until)) = &mut self.floor {
            *until = Instant::now() + HOLD;
        }
        while let Some(broken) = self.sink.flush()? {
            // As in `| head`: the ranks get the SIGPIPE that they would get without a launcher.
            for index in 0..self.sources.len() {
                if self.sources[index].stream == broken {
                    self.retire(index);
                }
            }
        }
        Ok(())
    }

    /// Takes what is in the pipes and stops listening. In a `hurry`, drops what the reader is not ready for.
    ///
    /// Otherwise a relayed pipe is read to its end, which the other host brings about.
    pub(super) fn close(&mut self, hurry: bool) {
        for index in 0..self.sources.len() {
            if self.sources[index].relayed && !hurry {
                continue;
            }
            for _ in 0..MAX_BUFFERED / CHUNK {
                self.read(index);
            }
            self.retire(index);
        }
        if hurry {
            self.sink.stop_waiting();
        }
    }

    fn gather(&mut self) -> io::Result<()> {
        let now = Instant::now();
        if let Some((holder, until)) = self.floor {
            self.read(holder);
            if self.floor.is_some() && now < until {
                return Ok(());
            }
        }
        // If the last unfinished line really was a prompt, those queued behind it do not each wait their turn.
        let show_all = self.floor.take().is_some();
        self.pipes.ready()?.into_iter().for_each(|index| self.read(index));
        for index in 0..self.sources.len() {
            if self.sources[index].due.is_some_and(|due| due <= now) && (show_all || self.floor.is_none()) {
                self.show_unfinished(index);
                self.floor = Some((index, now + HOLD));
            }
        }
        Ok(())
    }

    fn read(&mut self, index: usize) {
        let source = &mut self.sources[index];
        let Some(pipe) = &source.pipe else { return };
        self.chunk.clear();
        match read(pipe, spare_capacity(&mut self.chunk)) {
            Err(Errno::AGAIN | Errno::INTR) => return,
            Ok(0) | Err(_) => return self.retire(index),
            Ok(_) if source.label.is_empty() => {}
            Ok(_) => source.add_labels(&mut self.chunk),
        }
        let end = self.chunk.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let (lines, rest) = self.chunk.split_at(end);
        if !lines.is_empty() {
            source.unfinished.extend_from_slice(lines);
            self.sink.push(source.stream, mem::take(&mut source.unfinished));
            source.due = None;
            self.floor.take_if(|(holder, _)| *holder == index);
        }
        source.unfinished.extend_from_slice(rest);
        if self.floor.is_some_and(|(holder, _)| holder == index) {
            self.show_unfinished(index);
        } else if source.unfinished.len() >= MAX_BUFFERED {
            source.due = Instant::now().checked_sub(PATIENCE);
        } else if !rest.is_empty() {
            source.due.get_or_insert_with(|| Instant::now() + PATIENCE);
        }
    }

    fn show_unfinished(&mut self, index: usize) {
        let source = &mut self.sources[index];
        source.due = None;
        self.sink.push(source.stream, mem::take(&mut source.unfinished));
    }

    fn retire(&mut self, index: usize) {
        self.show_unfinished(index);
        self.floor.take_if(|(holder, _)| *holder == index);
        if let Some(pipe) = self.sources[index].pipe.take() {
            self.pipes.remove(pipe);
        }
    }
}
