//! The fabric under the engine, between real processes.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use datagram_fabric::Datagram;
use weft_launch::Plan;
use weft_transport::{Job, Op, Options, Result};

#[test]
fn it_carries_a_job_when_named() -> Result<()> {
    // The ranks are this test again.
    if env::var_os("DATAGRAM_TEST_RANK").is_some() {
        return rank();
    }
    let (outcome, output) = Plan::new(3, env::current_exe().unwrap())
        .args(["--exact", "it_carries_a_job_when_named"])
        .env("DATAGRAM_TEST_RANK", "1")
        .env("WEFT_FABRICS", "datagram")
        .env("WEFT_INTERFACES", "127.0.0.1")
        .timeout(Duration::from_secs(120))
        .output()?;
    assert!(outcome.success() && output.matches("1 passed").count() == 3, "{outcome:?}\n{output}");
    Ok(())
}

fn rank() -> Result<()> {
    let job = Job::join_with(Options { fabrics: vec![Arc::new(Datagram)], ..Options::default() })?;
    let world = job.world();
    let (me, size) = (world.rank().0, world.size());
    let (next, previous) = ((me + 1) % size, (me + size - 1) % size);

    // The longest is far more than a datagram or a socket holds.
    for count in [0, 1, 5000, 1_000_000] {
        let message = |sender| Vec::from_iter(sender..sender + count);
        let sending = world.isend(message(me), next, 0);
        assert!(world.recv_vec::<u32>(previous, 0)?.0 == message(previous));
        sending.wait()?;
    }
    let mut ranks = [0];
    world.allreduce(&[1], &mut ranks, Op::Sum)?;
    assert_eq!(ranks, [size]);

    assert_eq!(world.fabric(next)?.as_deref(), Some("datagram"));
    job.finish()
}
