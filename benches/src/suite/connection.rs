//! Meeting another program at a port.

use weft_transport::{Group, Job};

use super::TAG;
use crate::Result;
use crate::samples::Samples;
use crate::trial::Trial;

pub fn cycle(trial: &Trial) -> Result<Samples> {
    let sample = |meet: &dyn Fn() -> weft_transport::Result<Group>| {
        trial.sample(1, |rounds| trial.timed(|| Ok((0..rounds).try_for_each(|_| meet()?.disconnect())?)))
    };
    if trial.leads() {
        let port = trial.job.open_port()?;
        trial.group.send(port.name(), trial.peer(), TAG)?;
        return sample(&|| trial.job.solo().accept(port.name(), 0, None));
    }
    let name = String::from_utf8_lossy(&trial.group.recv_vec(trial.peer(), TAG)?.0).into_owned();
    // Ranks of one job stay linked. As a job of its own, the client makes and ends a link in every cycle.
    Job::threads(1, |client| Ok(sample(&|| client.connect(&name, 0, None))))?.remove(0)
}
