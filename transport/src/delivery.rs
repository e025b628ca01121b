//! Waiting for messages that no request stands for any more.

use std::thread;
use std::time::{Duration, Instant};

use crate::engine::Engine;
use crate::inspect::{Cause, Vigil};
use crate::log;

const TIME_BEFORE_EXPLAINING: Duration = Duration::from_secs(30);

/// How long to sleep between looks, after waiting for so long.
pub(crate) fn pause(waited: Duration) -> Duration {
    (waited / 8).min(Duration::from_millis(50))
}

/// Makes progress until `is_over`, which is told how long that has taken. A long wait says its `explanation`, once.
pub(crate) fn wait(
    engine: &Engine,
    mut is_over: impl FnMut(Duration) -> bool,
    explanation: impl FnOnce() -> Option<String>,
) {
    let (start, mut explanation) = (Instant::now(), Some(explanation));
    let mut vigil = Vigil::begin(engine, Cause::Delivery);
    loop {
        vigil.keep([]);
        let (moved, waited) = (engine.sweep(), start.elapsed());
        if is_over(waited) {
            return;
        }
        if let Some(line) =
            explanation.take_if(|_| waited > TIME_BEFORE_EXPLAINING).and_then(|explain| explain())
        {
            log::say(&engine.peers.me, line);
        }
        if !moved {
            thread::sleep(pause(waited));
        }
    }
}
