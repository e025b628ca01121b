//! Bridges that come and go: between halves of the job, and to other programs that are killed.

use std::env;
use std::process::{Command, Stdio};

use fastrand::Rng;
use weft_transport::{ErrorKind, Group, Job, Result};

use super::{exchange, length, noise};

/// Set in a visitor: a seed, the longest message, and the port to call at.
const ERRAND: &str = "WEFT_SOAK_ERRAND";
/// Far more than are received. A visitor that has sent them all waits to be killed.
const VISITORS_MESSAGES: usize = 200;

/// Joins the even and the odd ranks, of which there are as many, through a port.
pub fn bridge_halves(job: &Job, group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    let (side, root) = (group.rank().0 % 2, script.u32(..group.size() / 2));
    let half = group.split(Some(side), 0)?.expect("it gave a colour");
    let port = (group.rank() == 2 * root).then(|| job.open_port()).transpose()?;
    let mut name = format!("{:256}", port.as_ref().map_or("", |port| port.name())).into_bytes();
    group.broadcast(&mut name, 2 * root)?;
    let name = String::from_utf8(name).unwrap();
    let bridge = if side == 0 { half.accept(&name, root, None) } else { half.connect(&name, root, None) }?;
    exchange::play(&bridge, script, longest)?;
    bridge.disconnect()
}

/// One rank takes a stream from a new process, and kills that in the middle.
pub fn host_and_kill(job: &Job, group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    if group.rank() != script.u32(..group.size()) {
        return Ok(());
    }
    let (port, own, seed) = (job.open_port()?, group.subgroup(&[group.rank()], 0)?, script.u64(..));
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(env::args().skip(1)).env(ERRAND, format!("{seed} {longest} {}", port.name()));
    let mut visitor =
        command.env_remove("PMI_FD").env_remove("PMI_PORT").stdout(Stdio::null()).spawn().unwrap();
    let fatal = script.usize(..VISITORS_MESSAGES / 10);
    let outcome = own.accept(port.name(), 0, None).and_then(|bridge| {
        for (number, expected) in stream(seed, longest).map(Some).chain([None]).enumerate() {
            if number == fatal {
                visitor.kill().unwrap();
            }
            match bridge.recv_vec::<u8>(0, 0) {
                Ok((bytes, _)) => assert!(Some(bytes) == expected, "a visitor's message came wrong"),
                Err(error) if number >= fatal && matches!(error.kind(), ErrorKind::PeerLost { .. }) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    });
    visitor.kill().and_then(|()| visitor.wait()).unwrap();
    outcome
}

fn stream(seed: u64, longest: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = Rng::with_seed(seed);
    (0..VISITORS_MESSAGES).map(move |_| noise(random.u64(..), length(&mut random, longest)))
}

/// In a process that a soak has started to be killed, this never returns.
pub fn visit_if_asked() {
    let Ok(errand) = env::var(ERRAND) else { return };
    let [seed, longest, port] = errand.split(' ').collect::<Vec<_>>()[..] else { panic!("a bad {ERRAND}") };
    let job = Job::join().unwrap();
    let bridge = job.world().connect(port, 0, None).unwrap();
    stream(seed.parse().unwrap(), longest.parse().unwrap())
        .for_each(|bytes| bridge.send(&bytes, 0, 0).unwrap());
    unreachable!("{:?}", bridge.recv(&mut 0_u8, 0, 0));
}
