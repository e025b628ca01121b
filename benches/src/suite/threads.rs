//! Several threads in each rank.

use std::time::{Duration, Instant};
use std::{mem, thread};

use weft_transport::Group;

use super::TAG;
use super::stream::WINDOW;
use crate::Result;
use crate::payload::{Payloads, take_back};
use crate::samples::Samples;
use crate::trial::Trial;

/// Among all threads. That lasts several time slices, and dwarfs starting the threads.
const WINDOWS_PER_ROUND: usize = 4096;
/// Longer than a wait spins and yields for.
const TIME_TO_FALL_ASLEEP: Duration = Duration::from_millis(5);

pub fn streams<const THREADS: usize>(trial: &Trial) -> Result<Samples> {
    let groups = (0..THREADS).map(|_| trial.group.duplicate()).collect::<Result<Vec<_>, _>>()?;
    trial.sample(WINDOWS_PER_ROUND * WINDOW, |rounds| {
        let windows = rounds * WINDOWS_PER_ROUND / THREADS;
        trial.timed(|| {
            thread::scope(|scope| {
                let threads: Vec<_> =
                    groups.iter().map(|group| scope.spawn(move || stream(group, windows))).collect();
                threads.into_iter().try_for_each(|thread| thread.join().expect("a stream does not panic"))
            })
        })
    })
}

fn stream(group: &Group, windows: usize) -> Result<()> {
    let (mut payloads, mut requests) = (Payloads::new(8), Vec::with_capacity(WINDOW));
    for _ in 0..windows {
        if group.rank() == 0 {
            requests
                .extend(payloads.written(WINDOW).iter_mut().map(|data| group.isend(mem::take(data), 1, TAG)));
            take_back(requests.drain(..), payloads.current())?;
            group.recv(&mut [0_u8; 0], 1, TAG)?;
        } else {
            requests
                .extend(payloads.blank(WINDOW).iter_mut().map(|room| group.irecv(mem::take(room), 0, TAG)));
            take_back(requests.drain(..), payloads.current())?;
            group.send(&[0_u8; 0], 0, TAG)?;
            payloads.check()?;
        }
    }
    Ok(())
}

pub fn wake(trial: &Trial) -> Result<Samples> {
    let solo = trial.job.solo();
    let wake_once = || -> Result<Duration> {
        thread::scope(|scope| {
            let waiter = scope.spawn(|| solo.recv(&mut [0_u8; 0], 0, TAG).map(|_| Instant::now()));
            thread::sleep(TIME_TO_FALL_ASLEEP);
            let start = Instant::now();
            solo.send(&[0_u8; 0], 0, TAG)?;
            Ok(waiter.join().expect("a receive does not panic")? - start)
        })
    };
    trial.sample(1, |rounds| (0..rounds).map(|_| wake_once()).sum())
}
