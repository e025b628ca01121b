//! Many messages under way at once.

use std::mem;
use std::time::Duration;

use weft_transport::Request;

use super::{MIB, TAG};
use crate::Result;
use crate::payload::{Payloads, take_back};
use crate::samples::Samples;
use crate::trial::Trial;

/// The window of the OSU and Intel benchmarks.
pub const WINDOW: usize = 64;
/// Each message has a buffer of its own, so a window of long ones is cut short to this many bytes.
const WINDOW_BYTES: usize = 4 * MIB;

pub fn one_way(trial: &Trial) -> Result<Samples> {
    let (group, peer, window) = (trial.group, trial.peer(), window(trial));
    let mut payloads = Payloads::new(trial.bytes);
    trial.sample(window, |rounds| {
        if trial.leads() {
            let windows = payloads.written(rounds * window).chunks_mut(window);
            let hear_back = || Ok(_ = group.recv(&mut [0_u8; 0], peer, TAG)?);
            stream(trial, windows, |data| group.isend(data, peer, TAG), hear_back)
        } else {
            let windows = payloads.blank(rounds * window).chunks_mut(window);
            let acknowledge = || Ok(group.send(&[0_u8; 0], peer, TAG)?);
            let took = stream(trial, windows, |buffer| group.irecv(buffer, peer, TAG), acknowledge)?;
            payloads.check().map(|()| took)
        }
    })
}

/// For each window, starts a request on every buffer and then waits for them all.
fn stream<'a>(
    trial: &Trial,
    windows: impl Iterator<Item = &'a mut [Vec<u8>]>,
    start: impl Fn(Vec<u8>) -> Request<Vec<u8>>,
    end_window: impl Fn() -> Result<()>,
) -> Result<Duration> {
    let mut requests = Vec::with_capacity(WINDOW);
    trial.timed(|| {
        for window in windows {
            requests.extend(window.iter_mut().map(mem::take).map(&start));
            take_back(requests.drain(..), window)?;
            end_window()?;
        }
        Ok(())
    })
}

pub fn both_ways(trial: &Trial) -> Result<Samples> {
    let (group, peer, window) = (trial.group, trial.peer(), window(trial));
    let (mut outgoing, mut incoming) = (Payloads::new(trial.bytes), Payloads::new(trial.bytes));
    let (mut sends, mut receives) = (Vec::with_capacity(WINDOW), Vec::with_capacity(WINDOW));
    trial.sample(2 * window, |rounds| {
        let windows = [outgoing.written(rounds * window), incoming.blank(rounds * window)];
        let [to_send, to_fill] = windows.map(|buffers| buffers.chunks_mut(window));
        let took = trial.timed(|| {
            to_send.zip(to_fill).try_for_each(|(data, buffers)| {
                receives.extend(buffers.iter_mut().map(|buffer| group.irecv(mem::take(buffer), peer, TAG)));
                sends.extend(data.iter_mut().map(|data| group.isend(mem::take(data), peer, TAG)));
                take_back(sends.drain(..), data)?;
                take_back(receives.drain(..), buffers)
            })
        })?;
        incoming.check().map(|()| took)
    })
}

fn window(trial: &Trial) -> usize {
    (WINDOW_BYTES / trial.bytes.max(1)).clamp(1, WINDOW)
}
