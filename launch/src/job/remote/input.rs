//! The launcher's standard input, for a rank 0 on another host.

use std::io::{self, IsTerminal, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::Duration;

use rustix::io::{Errno, read};
use rustix::stdio::stdin;

use crate::mask::with_signals_blocked;

/// A pipe that gives what standard input does. That may be a file or a terminal, so it takes a thread.
pub(super) fn pipe() -> io::Result<OwnedFd> {
    let (reader, writer) = io::pipe()?;
    with_signals_blocked(|| thread::Builder::new().spawn(|| copy(writer)))?;
    Ok(reader.into())
}

fn copy(mut pipe: PipeWriter) -> io::Result<()> {
    let mut chunk = vec![0; 64 << 10];
    loop {
        match read(stdin(), &mut chunk) {
            Ok(0) => return Ok(()),
            Ok(count) => pipe.write_all(&chunk[..count])?,
            // With SIGTTIN blocked, a job in the background gets this instead of being stopped.
            Err(Errno::IO) if stdin().is_terminal() => thread::sleep(Duration::from_millis(200)),
            Err(Errno::AGAIN) => thread::sleep(Duration::from_millis(5)),
            Err(error) => return Err(error.into()),
        }
    }
}
