//! A job's time limit.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::roster::Member;

/// The longest that an examination may put off the job's end.
const PATIENCE: Duration = Duration::from_secs(10);
const GLANCE: Duration = Duration::from_millis(10);

pub(super) type Examiner = Arc<dyn Fn(&[Member]) + Send + Sync>;

pub(super) struct Limit {
    pub(super) length: Duration,
    end: Instant,
    examiner: Option<Examiner>,
    /// It has a thread, because the ranks may need their launcher in order to answer.
    examination: Option<JoinHandle<()>>,
}

impl Limit {
    /// One that starts now, unless it would never run out.
    pub(super) fn new(length: Duration, examiner: Option<Examiner>) -> Option<Self> {
        let end = Instant::now().checked_add(length).filter(|end| end.checked_add(PATIENCE).is_some())?;
        Some(Self { length, end, examiner, examination: None })
    }

    /// When to call [`check`](Self::check) next.
    pub(super) fn deadline(&self) -> Instant {
        if self.examination.is_some() { Instant::now() + GLANCE } else { self.end }
    }

    fn has_run_out(&self) -> bool {
        Instant::now() >= self.end
    }

    /// Says whether to end the job: once the time has run out, and the ranks have been examined.
    pub(super) fn check(&mut self, roster: &[Member]) -> bool {
        if !self.has_run_out() {
            return false;
        }
        if let Some(examiner) = self.examiner.take() {
            let roster = roster.to_vec();
            self.examination = thread::Builder::new().spawn(move || examiner(&roster)).ok();
        }
        self.examination.as_ref().is_none_or(JoinHandle::is_finished) || self.end.elapsed() >= PATIENCE
    }
}
