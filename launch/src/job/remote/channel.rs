//! Messages over a remote shell's standard input and output.
//!
//! Each is a line of text, because srun passes output on line by line. A greeting comes first, and what a
//! login script prints before it is skipped.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::ioctl_fionbio;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire;

const GREETING: &str = "weft-channel ";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Bytes on their way to a descriptor that never blocks.
pub(super) struct Outlet {
    file: File,
    pub(super) waiting: VecDeque<u8>,
}

impl Outlet {
    pub(super) fn new(fd: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&fd, true)?;
        Ok(Self { file: fd.into(), waiting: VecDeque::new() })
    }

    /// Writes what the descriptor takes, and says how much that was.
    pub(super) fn flush(&mut self) -> io::Result<usize> {
        let before = self.waiting.len();
        while !self.waiting.is_empty() {
            match self.file.write(self.waiting.as_slices().0) {
                Ok(written) => drop(self.waiting.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(before - self.waiting.len())
    }
}

impl AsFd for Outlet {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

pub(super) struct Channel {
    input: BufReader<File>,
    line: Vec<u8>,
    greeted: bool,
    output: Outlet,
}

impl Channel {
    pub(super) fn new(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&input, true)?;
        let mut output = Outlet::new(output)?;
        output.waiting.extend(format!("\n{GREETING}{VERSION}\n").as_bytes());
        Ok(Self {
            input: BufReader::with_capacity(64 << 10, input.into()),
            line: Vec::new(),
            greeted: false,
            output,
        })
    }

    /// Its input and its output.
    pub(super) fn ends(&self) -> [BorrowedFd<'_>; 2] {
        [self.input.get_ref().as_fd(), self.output.as_fd()]
    }

    pub(super) fn queue(&mut self, message: &impl Serialize, payload: &[u8]) {
        self.output.waiting.extend(wire::pack(message, payload).as_bytes());
        self.output.waiting.push_back(b'\n');
    }

    pub(super) fn flush(&mut self) {
        // If the other side has gone, that shows on the input, after whatever it had to say.
        if self.output.flush().is_err() {
            self.output.waiting.clear();
        }
    }

    /// The next message, if it has come. The end of the input is `UnexpectedEof`.
    pub(super) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<(T, Vec<u8>)>> {
        loop {
            match self.input.read_until(b'\n', &mut self.line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                other => other?,
            };
            let line = std::mem::take(&mut self.line);
            let line = line.strip_suffix(b"\n").ok_or(ErrorKind::UnexpectedEof)?;
            if self.greeted {
                let shown = line[..line.len().min(60)].escape_ascii();
                return wire::unpack(line)
                    .map(Some)
                    .ok_or_else(|| io::Error::other(format!("it sent \"{shown}\"")));
            }
            if let Some(version) = line.strip_prefix(GREETING.as_bytes()) {
                if version != VERSION.as_bytes() {
                    return Err(io::Error::other(format!(
                        "it has Weft {}, not {VERSION}",
                        version.escape_ascii()
                    )));
                }
                self.greeted = true;
            }
        }
    }
}
