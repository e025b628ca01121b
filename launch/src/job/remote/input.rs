//! The launcher's standard input, for a rank 0 on another host.

use std::io::{self, IsTerminal, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rustix::io::{Errno, read};
use rustix::stdio::stdin;

use crate::mask::with_signals_blocked;

/// A pipe that gives what standard input does. That may be a file or a terminal, so it takes a thread.
///
/// If the input cannot be read to its end, the error comes before the pipe closes.
pub(super) fn pipe() -> io::Result<(OwnedFd, Receiver<io::Error>)> {
    let ((reader, writer), (report, errors)) = (io::pipe()?, mpsc::channel());
    let pass_on = move || copy(&writer).or_else(|error| report.send(error));
    with_signals_blocked(|| thread::Builder::new().spawn(pass_on))?;
    Ok((reader.into(), errors))
}

fn copy(mut pipe: &PipeWriter) -> io::Result<()> {
    let mut chunk = vec![0; 64 << 10];
    loop {
        match read(stdin(), &mut chunk) {
            // `nohup` leaves an input that cannot be read, and a rank need not read to the end.
            Ok(0) | Err(Errno::BADF) => return Ok(()),
            Ok(count) if pipe.write_all(&chunk[..count]).is_err() => return Ok(()),
            Ok(_) => {}
            // With SIGTTIN blocked, a job in the background gets this instead of being stopped.
            Err(Errno::IO) if stdin().is_terminal() => thread::sleep(Duration::from_millis(200)),
            Err(Errno::AGAIN) => thread::sleep(Duration::from_millis(5)),
            Err(error) => return Err(error.into()),
        }
    }
}
