//! Times a barrier across hosts made of namespaces, on Weft and on other MPI libraries, all started by Hydra.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::Parser;
use weft_hwtests::rig::{Host, Job, Network};
use weft_hwtests::workspace::stderr_of;

/// The best that MPICH and Intel MPI do over TCP with more ranks than cores. Each ignores the other's.
const PEER_SETTINGS: [(&str, &str); 6] = [
    ("FI_PROVIDER", "tcp"),
    ("MPIR_CVAR_CH4_NETMOD", "ofi"),
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1"),
    ("MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT", "1"),
    ("I_MPI_THREAD_YIELD", "2"),
    ("I_MPI_SPIN_COUNT", "1"),
];

/// Times a barrier across namespace hosts. It needs root, Hydra and a C compiler.
#[derive(Parser)]
struct Arguments {
    /// Where libraries with the MPICH ABI are installed: folders that have `lib/libmpi.so.12`
    peers: Vec<PathBuf>,
    /// The folder of Weft's libraries
    #[arg(long, default_value = "target/release")]
    build: PathBuf,
    /// Hosts, and ranks on each
    #[arg(long, value_delimiter = ',', default_value = "2x4,4x2", value_parser = layout)]
    layouts: Vec<(usize, usize)>,
    /// How many times each library is run, in turns. The median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

fn layout(text: &str) -> Result<(usize, usize), &'static str> {
    let number = |text: &str| text.parse().ok().filter(|number| (1..250).contains(number));
    let numbers = text.split_once('x').and_then(|(hosts, ranks)| number(hosts).zip(number(ranks)));
    numbers.ok_or("it must be two numbers from 1 to 249, as in 2x4")
}

fn compile(library: &Path, program: &Path) {
    let sources = ["hwtests/src/bin/weft-fan-in/barriers.c", "-Impi/include", "-O2", "-o"];
    stderr_of(Command::new("cc").args(sources).arg(program).arg(library.join("libmpi.so")));
}

/// Microseconds for a barrier, or infinity if the job fails.
fn time(job: &Job) -> f64 {
    let (outcome, text) = job.output();
    let figure = text.lines().find_map(|line| line.strip_prefix("microseconds ")?.parse().ok());
    figure.unwrap_or_else(|| {
        eprintln!("{outcome:?}\n{text}");
        f64::INFINITY
    })
}

fn main() -> std::io::Result<()> {
    let Arguments { peers, build, layouts, rounds } = Arguments::parse();
    let (build, folder) = (std::path::absolute(build)?, tempfile::tempdir()?);
    let peers = peers.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    let program = folder.path().join("barriers");
    compile(&build, &program);
    for (count, ranks) in layouts {
        let network = Network::new();
        let hosts: Vec<Host> = (0..count).map(|number| network.host(&format!("host{number}"))).collect();
        let job = Job::new(hosts.iter().flat_map(|host| vec![host; ranks]), &program);
        let job = job.under_hydra(&network).timeout(Duration::from_secs(20));
        let on_peer = |home: &PathBuf| {
            let job = job.clone().env("LD_LIBRARY_PATH", home.join("lib")).env("I_MPI_ROOT", home);
            let job = job.env("FI_PROVIDER_PATH", home.join("lib/libfabric"));
            PEER_SETTINGS.into_iter().fold(job, |job, (name, value)| job.env(name, value))
        };
        let jobs: Vec<_> = [job.clone().env("LD_LIBRARY_PATH", &build)]
            .into_iter()
            .chain(peers.iter().map(on_peer))
            .collect();
        let mut times = vec![Vec::new(); jobs.len()];
        (0..rounds).for_each(|_| times.iter_mut().zip(&jobs).for_each(|(times, job)| times.push(time(job))));

        println!("{count} hosts of {ranks} ranks");
        let names = peers.iter().map(|home| home.file_name().unwrap_or_default().to_string_lossy());
        let mut medians = Vec::new();
        for (name, times) in ["Weft".into()].into_iter().chain(names).zip(&mut times) {
            times.sort_by(f64::total_cmp);
            medians.push(times[times.len() / 2]);
            println!("  {name:12} {:8.1} µs  {times:.1?}", times[times.len() / 2]);
        }
        if let Some(best) = medians[1..].iter().copied().reduce(f64::min).filter(|best| best.is_finite()) {
            println!("  lead {:.2}", best / medians[0]);
        }
    }
    Ok(())
}
