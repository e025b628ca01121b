//! One-sided access. Rank 0 acts on its peer's part, and the peer only waits.

use std::iter;

use crate::payload::Payloads;
use crate::samples::Samples;
use crate::trial::Trial;
use crate::{Error, Result};

pub fn put_and_get(trial: &Trial) -> Result<Samples> {
    let (window, peer) = (trial.group.window(trial.bytes)?, trial.peer());
    let (mut outgoing, mut incoming) = (Payloads::new(trial.bytes), Payloads::new(trial.bytes));
    let samples = trial.sample(2, |rounds| {
        let rounds = if trial.leads() { rounds } else { 0 };
        let mut pairs = iter::zip(outgoing.written(rounds), incoming.blank(rounds));
        let took = trial.timed(|| {
            pairs.try_for_each(|(data, buffer)| {
                window.put(data, peer, 0)?;
                window.flush(peer)?;
                Ok(window.get(buffer, peer, 0)?)
            })
        })?;
        incoming.check().map(|()| took)
    })?;
    window.close()?;
    Ok(samples)
}

pub fn fetch_add(trial: &Trial) -> Result<Samples> {
    let (window, mut counts) = (trial.group.window(size_of::<u64>())?, 0..);
    let samples = trial.sample(1, |rounds| {
        trial.timed(|| {
            counts.by_ref().take(if trial.leads() { rounds } else { 0 }).try_for_each(|number| {
                let right = window.fetch_add(1, trial.peer(), 0)? == number;
                right.then_some(()).ok_or(Error::WrongPayload { number, bytes: size_of::<u64>() })
            })
        })
    })?;
    window.close()?;
    Ok(samples)
}
