//! Progress while the sender is away.

use std::time::{Duration, Instant};
use std::{mem, thread};

use super::TAG;
use crate::Result;
use crate::payload::Payloads;
use crate::samples::Samples;
use crate::trial::Trial;

/// A result as long as this means that nothing moved until the sender came back.
const ABSENCE: Duration = Duration::from_millis(40);

pub fn absent_sender(trial: &Trial) -> Result<Samples> {
    let (group, peer, mut payloads) = (trial.group, trial.peer(), Payloads::new(trial.bytes));
    let mut once = || -> Result<Duration> {
        let buffer = &mut if trial.leads() { payloads.blank(1) } else { payloads.written(1) }[0];
        group.barrier()?;
        let start = Instant::now();
        if trial.leads() {
            group.recv(buffer, peer, TAG)?;
        } else {
            let sending = group.isend(mem::take(buffer), peer, TAG);
            thread::sleep(ABSENCE);
            *buffer = sending.wait()?.0;
        }
        let took = start.elapsed();
        payloads.check().map(|()| took)
    };
    trial.sample(1, |rounds| (0..rounds).map(|_| once()).sum())
}
