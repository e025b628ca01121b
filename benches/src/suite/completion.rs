//! What it costs to ask about a request. Rank 0 asks, and its peer only supplies the messages.

use std::hint::black_box;
use std::mem;

use weft_transport::{Request, test_all};

use super::TAG;
use crate::payload::{Payloads, take_back};
use crate::samples::Samples;
use crate::trial::Trial;
use crate::{Error, Result};

const BYTES: usize = 8;

pub fn test_unfinished(trial: &Trial) -> Result<Samples> {
    let mut receives = Receives::new(trial);
    trial.sample(1, |rounds| {
        receives.post(1);
        let took = trial.timed(|| receives.test(rounds, false))?;
        receives.deliver(1)?;
        receives.wait()?;
        receives.payloads.check().map(|()| took)
    })
}

pub fn test_finished(trial: &Trial) -> Result<Samples> {
    let mut receives = Receives::new(trial);
    trial.sample(1, |rounds| {
        receives.post(1);
        receives.deliver(1)?;
        let took = trial.timed(|| receives.test(rounds, true))?;
        receives.wait()?;
        receives.payloads.check().map(|()| took)
    })
}

pub fn wait_finished(trial: &Trial) -> Result<Samples> {
    let mut receives = Receives::new(trial);
    trial.sample(1, |rounds| {
        receives.post(rounds);
        receives.deliver(rounds)?;
        let took = trial.timed(|| receives.wait())?;
        receives.payloads.check().map(|()| took)
    })
}

/// Rank 0's receives. At its peer there are none, so that both can take the same steps.
struct Receives<'a> {
    trial: &'a Trial<'a>,
    payloads: Payloads,
    requests: Vec<Request<Vec<u8>>>,
}

impl<'a> Receives<'a> {
    fn new(trial: &'a Trial) -> Self {
        Self { trial, payloads: Payloads::new(BYTES), requests: Vec::new() }
    }

    fn post(&mut self, count: usize) {
        if self.trial.leads() {
            let buffers = self.payloads.blank(count).iter_mut().map(mem::take);
            self.requests
                .extend(buffers.map(|buffer| self.trial.group.irecv(buffer, self.trial.peer(), TAG)));
        }
    }

    /// Makes the receives done, without waiting on them.
    fn deliver(&mut self, count: usize) -> Result<()> {
        if !self.trial.leads() {
            for data in self.payloads.written(count) {
                self.trial.group.send(data, self.trial.peer(), TAG)?;
            }
        }
        while !test_all(&self.requests) {}
        Ok(())
    }

    fn test(&self, times: usize, expected: bool) -> Result<()> {
        let as_expected = |request| (0..times).all(|_| Request::test(black_box(request)) == expected);
        let claim = if expected { "unfinished" } else { "done" };
        self.requests.iter().all(as_expected).then_some(()).ok_or(Error::WrongTest(claim))
    }

    fn wait(&mut self) -> Result<()> {
        take_back(self.requests.drain(..), self.payloads.current())
    }
}
