//! The random program of `weft_hwtests::soak`, among stops, resets and partitions.

use std::time::Duration;
use std::{fs, process, thread};

use rustix::process::{Pid, Signal, kill_process};
use weft_hwtests::rig::{Job, Network};
use weft_hwtests::soak;

use crate::ranks::{Cues, ENDED, PATIENCE, Ranks, direct, pause};

const LONGEST: usize = 4 << 20;

/// Runs a rank on each of these numbered hosts.
fn soak_on(layout: [usize; 4]) {
    soak::visit_if_asked();
    let ranks = Ranks::running_job(|job| {
        let (world, cues) = (job.world(), Cues::get());
        fs::write(cues.folder().join(format!("pid-{}", world.rank())), process::id().to_string()).unwrap();
        pause(world)?;
        soak::run(job, LONGEST)?;
        // A pid must not be signalled once its process may have gone.
        cues.give("over");
        cues.wait("calm");
        Ok(())
    });
    let network = Network::new();
    let hosts = ["a", "b", "c", "d"].map(|name| network.host(name));
    let job = ranks.on(layout.map(|host| &hosts[host])).timeout(soak::duration() + 2 * PATIENCE);
    let report = direct(job, Job::succeed, |cues| {
        cues.wait("ready");
        let pid =
            |rank| fs::read_to_string(cues.folder().join(format!("pid-{rank}"))).unwrap().parse().unwrap();
        let pids = [0, 1, 2, 3].map(|rank| Pid::from_raw(pid(rank)).unwrap());
        cues.give("go");
        let mut random = fastrand::Rng::with_seed(soak::seed());
        while !cues.is_given("over") && !cues.is_given(ENDED) {
            let (rank, lasting) = (random.usize(..4), Duration::from_millis(1 << random.u32(..=10)));
            match random.u8(..4) {
                0 => {
                    // If this fails, the job has failed and says why.
                    let _ = kill_process(pids[rank], Signal::STOP);
                    thread::sleep(lasting);
                    let _ = kill_process(pids[rank], Signal::CONT);
                }
                1 => {
                    network.isolate(&hosts[layout[rank]]);
                    thread::sleep(lasting);
                    network.heal();
                }
                _ => drop(network.reset_connections(&hosts[layout[rank]])),
            }
            thread::sleep(Duration::from_millis(random.u64(..1000)));
        }
        cues.give("calm");
    });
    print!("{report}");
}

#[test]
#[ignore = "needs root"]
fn over_shared_memory() {
    soak_on([0; 4]);
}

#[test]
#[ignore = "needs root"]
fn over_tcp() {
    soak_on([0, 1, 2, 3]);
}

#[test]
#[ignore = "needs root"]
fn over_both() {
    soak_on([0, 0, 1, 1]);
}
