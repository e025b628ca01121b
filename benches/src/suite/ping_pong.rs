//! One message at a time, there and back.

use std::{iter, mem};

use weft_transport::Request;

use super::TAG;
use crate::Result;
use crate::payload::Payloads;
use crate::samples::Samples;
use crate::trial::Trial;

pub fn blocking(trial: &Trial) -> Result<Samples> {
    let (group, peer) = (trial.group, trial.peer());
    ping_pong(trial, |data| Ok(group.send(data, peer, TAG)?), |buffer| Ok(_ = group.recv(buffer, peer, TAG)?))
}

pub fn by_wait(trial: &Trial) -> Result<Samples> {
    nonblocking(trial, |_| {})
}

pub fn by_test(trial: &Trial) -> Result<Samples> {
    nonblocking(trial, |request| while !request.test() {})
}

fn nonblocking(trial: &Trial, before_waiting: impl Fn(&Request<Vec<u8>>)) -> Result<Samples> {
    let (group, peer) = (trial.group, trial.peer());
    let finish = |request: Request<Vec<u8>>, home: &mut Vec<u8>| {
        before_waiting(&request);
        *home = request.wait()?.0;
        Ok(())
    };
    ping_pong(
        trial,
        |data| finish(group.isend(mem::take(data), peer, TAG), data),
        |buffer| finish(group.irecv(mem::take(buffer), peer, TAG), buffer),
    )
}

fn ping_pong(
    trial: &Trial,
    send: impl Fn(&mut Vec<u8>) -> Result<()>,
    receive: impl Fn(&mut Vec<u8>) -> Result<()>,
) -> Result<Samples> {
    let (mut outgoing, mut incoming) = (Payloads::new(trial.bytes), Payloads::new(trial.bytes));
    let leads = trial.leads();
    trial.sample(2, |rounds| {
        let mut trips = iter::zip(outgoing.written(rounds), incoming.blank(rounds));
        let took = trial.timed(|| {
            trips.try_for_each(|(data, buffer)| match leads {
                true => send(data).and_then(|()| receive(buffer)),
                false => receive(buffer).and_then(|()| send(data)),
            })
        })?;
        incoming.check().map(|()| took)
    })
}
