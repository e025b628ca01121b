//! Matching in long queues. Every message has its own tag, and they are matched last first.

use weft_transport::Request;

use crate::Result;
use crate::samples::Samples;
use crate::trial::Trial;

pub fn posted<const DEPTH: u32>(trial: &Trial) -> Result<Samples> {
    reversed(trial, DEPTH, trial.leads())
}

pub fn unexpected<const DEPTH: u32>(trial: &Trial) -> Result<Samples> {
    reversed(trial, DEPTH, !trial.leads())
}

/// Rank 0 receives and its peer sends. The one that goes `first` fills the queue before the timing starts.
fn reversed(trial: &Trial, depth: u32, first: bool) -> Result<Samples> {
    let start = |tag: u32| -> Request<Vec<u8>> {
        match trial.leads() {
            true => trial.group.irecv(Vec::new(), trial.peer(), tag),
            false => trial.group.isend(Vec::new(), trial.peer(), tag),
        }
    };
    let mut requests = Vec::with_capacity(depth as usize);
    let mut once = || {
        requests.extend((0..depth).filter(|_| first).map(start));
        // Messages arrive in order, so this one shows that the others have.
        start(depth).wait()?;
        trial.timed(|| {
            requests.extend((0..depth).rev().filter(|_| !first).map(start));
            requests.drain(..).try_for_each(|request| Ok(_ = request.wait()?))
        })
    };
    trial.sample(depth as usize, |rounds| (0..rounds).map(|_| once()).sum())
}
