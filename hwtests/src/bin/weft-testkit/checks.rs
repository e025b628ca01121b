//! One host's part in the survey and in each check.

use std::collections::BTreeSet;
use std::error::Error;
use std::os::fd::{BorrowedFd, RawFd};
use std::process::{self, Command};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use clap::ValueEnum;
use rustix::net::{Shutdown, SocketType, getpeername, shutdown, sockopt};
use rustix::process::{Resource, Signal, getpid, getrlimit, kill_process};
use weft_fabric::conformance::{self, noise};
use weft_fabric::{Alarm, Fabric};
use weft_rdma::{Ofi, Verbs};
use weft_transport::{Group, Job, Options, Settings, wait_all};

use crate::report::finding;

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Set in a process that has a parent between it and the launcher.
const SHELTERED: &str = "WEFT_TESTKIT_SHELTERED";

/// The fabric as the user's settings have it.
pub fn ofi() -> Result<Ofi> {
    let Settings { ofi_library, ofi_provider, .. } = Settings::from_env()?;
    Ok(Ofi::new(ofi_library, ofi_provider))
}

fn fabric_named(name: &str) -> Result<Box<dyn Fabric>> {
    Ok(match name {
        "verbs" => Box::new(Verbs::new(Settings::from_env()?.devices.as_deref())?),
        "ofi" => Box::new(ofi()?),
        _ => Box::new(weft_tcp::Tcp),
    })
}

/// Joins the step's job, with `fabric` as its only one.
pub fn join(fabric: &str) -> Result<Job> {
    let settings = Settings::from_lookup(|name| {
        if name == "WEFT_FABRICS" { Some(fabric.into()) } else { env::var(name).ok() }
    })?;
    let job = Job::join_with(Options { settings: Some(settings), ..Options::default() })?;
    match job.world().size() {
        2 => Ok(job),
        size => Err(format!("the launcher made a job of {size}, not 2").into()),
    }
}

/// Describes this host, and says which fabrics it can open.
pub fn survey() -> Result {
    let system = rustix::system::uname();
    let [name, release, machine] =
        [system.nodename(), system.release(), system.machine()].map(|text| text.to_string_lossy());
    let limit = getrlimit(Resource::Memlock)
        .maximum
        .map_or("unlimited".into(), |bytes| format!("{} KiB", bytes >> 10));
    let mut facts =
        vec![name.into(), format!("Linux {release} on {machine}"), format!("locked memory: {limit}")];
    for device in fs::read_dir("/sys/class/infiniband").into_iter().flatten().flatten() {
        let files = ["fw_ver", "ports/1/link_layer", "ports/1/state", "ports/1/rate"];
        let values = files.iter().filter_map(|file| fs::read_to_string(device.path().join(file)).ok());
        let values: Vec<String> = values.map(|value| value.trim().into()).collect();
        facts.push(format!("{}: {}", device.file_name().display(), values.join(", ")));
    }
    let is_setting = |name: &str| Settings::ALL.iter().any(|setting| setting.names.contains(&name));
    let variables = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    // Other variables stay out, since a report is meant to be shared.
    let settings = variables.filter(|(name, _)| is_setting(name));
    facts.extend(settings.map(|(name, value)| format!("`{name}={}`", value.display())));
    facts.extend(ofi()?.describe());
    for fabric in crate::FABRICS {
        match fabric_named(fabric)?.open(&Arc::new(Alarm::new()?)) {
            Ok(_) => finding("usable", fabric),
            Err(cause) => facts.push(format!("cannot use {fabric}: {cause}")),
        }
    }
    finding("host", facts.join("\t"));
    Ok(())
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Check {
    /// The suite that every fabric passes, through each host's own adapter.
    Conformance,
    /// Checked messages of many sizes, and barriers.
    Traffic,
    /// The same, while one side's connections are cut, so that links are made again and messages replayed.
    Resets,
    /// The same, while one side is stopped for longer than an adapter goes on retrying.
    StoppedPeer,
    /// One side is killed in mid-transfer, and the other gets an error.
    KilledPeer,
}

impl Check {
    /// How many processes live to say that it passed.
    pub fn witnesses(self) -> usize {
        if self == Self::KilledPeer { 1 } else { 2 }
    }

    pub fn run(self, fabric: &str) -> Result {
        match self {
            Self::Conformance => println!("{:?}", conformance::run(&*fabric_named(fabric)?)),
            Self::Traffic => converse(fabric, |_| Ok(()))?,
            Self::Resets => {
                let inherited = descriptors()?;
                converse(fabric, |round| if round % 2 == 1 { cut_connections(&inherited) } else { Ok(()) })?;
            }
            Self::StoppedPeer => {
                converse(fabric, |round| if round == 1 { stop_for_a_while() } else { Ok(()) })?
            }
            Self::KilledPeer => return outlive_peer(fabric),
        }
        finding("passed", fabric);
        Ok(())
    }
}

/// Swaps and checks messages. Rank 1 calls `trouble` in each round, once its own are on their way.
fn rounds(world: &Group, fabric: &str, trouble: impl Fn(usize) -> Result) -> Result {
    let (me, other) = (world.rank().0, world.rank().0 ^ 1);
    for round in 0..6 {
        let lengths = |from: u32| (0..=22).map(move |power| (1 << power) + 2 * round + from as usize - 1);
        let sends: Vec<_> = lengths(me).map(|len| world.isend(noise(len), other, 0)).collect();
        if me == 1 {
            trouble(round)?;
        }
        for len in lengths(other) {
            assert!(
                world.recv_vec::<u8>(other, 0)?.0 == noise(len),
                "{len} bytes came wrong in round {round}"
            );
        }
        wait_all(sends)?;
        (0..20).try_for_each(|_| world.barrier())?;
        assert_eq!(world.fabric(other)?.as_deref(), Some(fabric));
    }
    Ok(())
}

fn converse(fabric: &str, trouble: impl Fn(usize) -> Result) -> Result {
    let job = join(fabric)?;
    if let Err(error) = rounds(job.world(), fabric, trouble) {
        eprintln!("{error}");
        job.abort(1);
    }
    Ok(job.finish()?)
}

fn descriptors() -> Result<BTreeSet<RawFd>> {
    let listed =
        fs::read_dir("/proc/self/fd")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let listed: Vec<RawFd> = listed.collect();
    // The listing had a descriptor of its own.
    Ok(listed
        .into_iter()
        .filter(|descriptor| fs::read_link(format!("/proc/self/fd/{descriptor}")).is_ok())
        .collect())
}

/// Shuts down this process's own TCP connections, other than any to the launcher.
fn cut_connections(inherited: &BTreeSet<RawFd>) -> Result {
    let launcher =
        env::var("PMI_PORT").ok().and_then(|address| address.rsplit_once(':')?.1.parse::<u16>().ok());
    for &descriptor in descriptors()?.difference(inherited) {
        // SAFETY: if another thread has closed it, these calls fail or find another of our connections.
        let socket = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let peer =
            getpeername(socket).ok().flatten().and_then(|peer| std::net::SocketAddr::try_from(peer).ok());
        if peer.is_some_and(|peer| Some(peer.port()) != launcher)
            && sockopt::socket_type(socket) == Ok(SocketType::STREAM)
        {
            let _ = shutdown(socket, Shutdown::Both);
        }
    }
    Ok(())
}

fn stop_for_a_while() -> Result {
    Command::new("sh")
        .args(["-c", &format!("kill -STOP {0}; sleep 5; kill -CONT {0}", process::id())])
        .status()?;
    Ok(())
}

fn outlive_peer(fabric: &str) -> Result {
    // A launcher that saw the death would end the job before Weft could notice.
    if env::var_os(SHELTERED).is_none() {
        let status =
            Command::new(env::current_exe()?).args(env::args_os().skip(1)).env(SHELTERED, "1").status()?;
        if status.code().is_none() {
            thread::sleep(Duration::from_secs(90));
        }
        return Err("this check ends its job on purpose".into());
    }
    let job = join(fabric)?;
    let die = |round| if round == 1 { Ok(kill_process(getpid(), Signal::KILL)?) } else { Ok(()) };
    match rounds(job.world(), fabric, die) {
        Err(error) if error.to_string().contains("has lost rank 1") => finding("passed", error),
        outcome => eprintln!("expected to hear that rank 1 was lost, but got {outcome:?}"),
    }
    job.abort(1)
}
