//! Operations of all ranks.

use std::iter;

use weft_transport::Op;

use crate::payload::Payloads;
use crate::samples::Samples;
use crate::trial::Trial;
use crate::{Error, Result};

/// Ranks start a batch up to one barrier apart, which would distort a shorter one.
const BARRIERS_PER_ROUND: usize = 32;

pub fn barrier(trial: &Trial) -> Result<Samples> {
    trial.sample(BARRIERS_PER_ROUND, |rounds| {
        trial.timed(|| Ok((0..rounds * BARRIERS_PER_ROUND).try_for_each(|_| trial.group.barrier())?))
    })
}

pub fn broadcast(trial: &Trial) -> Result<Samples> {
    let (group, mut payloads) = (trial.group, Payloads::new(trial.bytes));
    let mut expected = Payloads::new(trial.bytes);
    // With one root, its calls would overlap and the time would be that of a stream.
    let root = |round: usize| round as u32 % group.size();
    trial.sample(1, |rounds| {
        for (round, (buffer, data)) in iter::zip(payloads.blank(rounds), expected.written(rounds)).enumerate()
        {
            if group.rank() == root(round) {
                buffer.copy_from_slice(data);
            }
        }
        let mut buffers = payloads.current().iter_mut().enumerate();
        let took =
            trial.timed(|| Ok(buffers.try_for_each(|(round, data)| group.broadcast(data, root(round)))?))?;
        payloads.check().map(|()| took)
    })
}

pub fn allreduce(trial: &Trial) -> Result<Samples> {
    let (me, ranks) = (f64::from(trial.group.rank().0), f64::from(trial.group.size()));
    checked(
        trial,
        trial.bytes.div_ceil(size_of::<f64>()),
        |serial, _| serial as f64 + me,
        |input, output| trial.group.allreduce(input, output, Op::Sum),
        |serial, _| ranks * (serial as f64 + (ranks - 1.0) / 2.0),
    )
}

pub fn alltoall(trial: &Trial) -> Result<Samples> {
    let (me, block) = (trial.group.rank().index(), trial.bytes);
    let byte = |from: usize, to: usize, serial: usize| (serial + 31 * from + 7 * to) as u8;
    checked(
        trial,
        block * trial.group.size() as usize,
        |serial, at| byte(me, at / block, serial - at + at % block),
        |input, output| trial.group.alltoall(input, output),
        |serial, at| byte(at / block, me, serial - at + at % block),
    )
}

/// Times an `operation` on `len` elements. Each of its inputs and outputs is a function of the element's serial
/// number, which differs from round to round, and its position.
fn checked<T: Copy + PartialEq>(
    trial: &Trial,
    len: usize,
    input: impl Fn(usize, usize) -> T,
    operation: impl Fn(&[T], &mut [T]) -> weft_transport::Result<()>,
    output: impl Fn(usize, usize) -> T,
) -> Result<Samples> {
    let (mut first, mut buffers) = (0, Vec::new());
    trial.sample(1, |rounds| {
        let elements = |round: usize| (0..len).map(move |at| (round + at, at));
        let filled = |round| elements(round).map(|(serial, at)| input(serial, at)).collect::<Vec<T>>();
        buffers.clear();
        buffers.extend((first..first + rounds).map(|round| (filled(round), filled(round + 1))));
        let took =
            trial.timed(|| Ok(buffers.iter_mut().try_for_each(|(from, to)| operation(from, to))?))?;
        for (round, (_, result)) in (first..).zip(&buffers) {
            if !elements(round).map(|(serial, at)| output(serial, at)).eq(result.iter().copied()) {
                return Err(Error::WrongPayload { number: round as u64, bytes: trial.bytes });
            }
        }
        first += rounds;
        Ok(took)
    })
}
