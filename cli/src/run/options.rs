//! The options of `weft run`, and their spellings in other launchers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, CommandFactory, Parser, ValueEnum, value_parser};
use weft_launch::{Binding, Host, RemoteShell};

pub type Assignment = (OsString, OsString);

const OF_A_PROGRAM: &str = "Options of one program";
const OF_THE_JOB: &str = "Options of the whole job";

// One program's part of the line. Its command runs to the end of the line, and so holds the parts that follow.
#[derive(Parser)]
#[command(
    name = "weft run",
    version,
    args_override_self = true,
    about = "Start a job, on this host or on several"
)]
#[command(after_help = "A long option may have one dash, as in -np 4 or -hosts a,b.
Several programs make one job: weft run -n 1 master : -n 8 worker")]
pub struct Options {
    /// The number of ranks [default: one for each slot, or for each usable CPU]
    #[arg(help_heading = OF_A_PROGRAM, short = 'n', long = "np", short_alias = 'c', alias = "n", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub ranks: Option<u32>,
    /// Its hosts, instead of the job's
    #[arg(help_heading = OF_A_PROGRAM, short = 'H', long, value_name = "LIST", value_delimiter = ',')]
    pub host: Vec<Host>,
    /// Its working directory
    #[arg(help_heading = OF_A_PROGRAM, long, alias = "wd", value_name = "DIR")]
    pub wdir: Option<OsString>,
    /// Set a variable; also -env NAME VALUE
    #[arg(help_heading = OF_A_PROGRAM, long, value_name = "NAME=VALUE", value_parser = assignment())]
    pub env: Vec<Assignment>,
    /// Set a variable, or pass this shell's on. Before the first program, it applies to all
    #[arg(help_heading = OF_A_PROGRAM, short = 'x', value_name = "NAME[=VALUE]")]
    pub exports: Vec<OsString>,

    /// The hosts, such as a,b or a:4,[fd00::2]:4 [default: those of the Slurm allocation, or this one]
    #[arg(help_heading = OF_THE_JOB, long, alias = "hostlist", value_name = "LIST", value_delimiter = ',')]
    pub hosts: Vec<Host>,
    /// Read the hosts from a file whose lines are HOST, HOST:N or HOST slots=N
    #[arg(help_heading = OF_THE_JOB, short = 'f', long, visible_alias = "machinefile", value_name = "FILE")]
    #[arg(conflicts_with = "hosts")]
    pub hostfile: Option<PathBuf>,
    /// The number of ranks on each host, instead of its slots
    #[arg(help_heading = OF_THE_JOB, long, short_alias = 'N', aliases = ["perhost", "npernode"], value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub ppn: Option<u32>,
    /// Set a variable; also -genv NAME VALUE
    #[arg(help_heading = OF_THE_JOB, long, value_name = "NAME=VALUE", value_parser = assignment())]
    pub genv: Vec<Assignment>,
    /// Read options and programs from a file, one program a line
    #[arg(help_heading = OF_THE_JOB, long, alias = "app", value_name = "FILE")]
    pub configfile: Option<PathBuf>,
    /// Start each line of output with its rank
    #[arg(help_heading = OF_THE_JOB, short, long, aliases = ["prepend-rank", "tag-output"])]
    pub label: bool,
    /// End the job, with exit code 124, after this many seconds [default: $MPIEXEC_TIMEOUT]
    #[arg(help_heading = OF_THE_JOB, long, value_name = "SECS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// What to pin each rank to [default: a core or CPU if the job fills them, and otherwise none]
    #[arg(help_heading = OF_THE_JOB, long, value_name = "UNIT", ignore_case = true)]
    pub bind_to: Option<Unit>,
    /// How to reach other hosts [default: slurm within an allocation, and otherwise ssh]
    #[arg(help_heading = OF_THE_JOB, long, alias = "bootstrap", value_name = "WAY")]
    pub launcher: Option<Way>,
    /// A command to use instead of ssh. It is given a host and a shell command
    #[arg(help_heading = OF_THE_JOB, long, alias = "bootstrap-exec", value_name = "COMMAND", value_parser = shell)]
    pub launcher_exec: Option<RemoteShell>,
    /// Accepted and not needed
    #[arg(help_heading = OF_THE_JOB, long, visible_aliases = ["allow-run-as-root", "genvall", "envall"])]
    oversubscribe: bool,

    /// The program and its arguments
    #[arg(value_names = ["PROGRAM", "ARGS"], num_args = 1.., trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Unit {
    None,
    Hwthread,
    #[value(aliases = ["cores", "core:overload-allowed"])]
    Core,
    L3cache,
    Numa,
    #[value(alias = "package")]
    Socket,
}

impl From<Unit> for Binding {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::None => Self::None,
            Unit::Hwthread => Self::Cpu,
            Unit::Core => Self::Core,
            Unit::L3cache => Self::Cache,
            Unit::Numa => Self::Node,
            Unit::Socket => Self::Package,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Way {
    Ssh,
    Slurm,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

fn shell(text: &str) -> Result<RemoteShell, &'static str> {
    let mut words = shlex::split(text).ok_or("a quote is not closed")?.into_iter().map(OsString::from);
    Ok(RemoteShell::Command(words.next().ok_or("expected a command")?, words.collect()))
}

fn assignment() -> impl TypedValueParser<Value = Assignment> {
    OsStringValueParser::new().try_map(|word| split_assignment(&word).ok_or("expected a name and a value"))
}

pub fn split_assignment(word: &OsStr) -> Option<Assignment> {
    let bytes = word.as_bytes();
    let sign = bytes.iter().position(|&byte| byte == b'=').filter(|&sign| sign > 0)?;
    Some((OsStr::from_bytes(&bytes[..sign]).into(), OsStr::from_bytes(&bytes[sign + 1..]).into()))
}

/// Spells options for clap, which would read `-np` as two letters and cannot give `-env` one value or two.
///
/// It stops at the program, whose own arguments are left alone.
pub fn respell(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (known, mut words, mut spelled) = (Options::command(), words.into_iter().peekable(), Vec::new());
    while let Some(word) =
        words.next_if(|word| word.as_bytes().starts_with(b"-") && word.len() > 1 && word != "--")
    {
        let name = &word.as_bytes()[if word.as_bytes()[1] == b'-' { 2 } else { 1 }..];
        let is_short =
            matches!(name, [_] | [_, b'=', ..] | [b'n', b'0'..=b'9', ..]) && name.len() + 1 == word.len();
        let mut option = OsString::from(if is_short { "-" } else { "--" });
        option.push(OsStr::from_bytes(name));
        if known.get_arguments().any(|arg| arg.get_action().takes_values() && is_called(arg, name)) {
            let value = words.next();
            let is_bare_name =
                matches!(name, b"env" | b"genv") && value.as_deref().and_then(split_assignment).is_none();
            for part in value.into_iter().chain(words.next_if(|_| is_bare_name)) {
                option.extend(["=".into(), part]);
            }
        }
        spelled.push(option);
    }
    spelled.extend(words);
    spelled
}

fn is_called(arg: &Arg, name: &[u8]) -> bool {
    let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().into_iter().flatten());
    let shorts = arg.get_short().into_iter().chain(arg.get_all_short_aliases().into_iter().flatten());
    longs.map(String::from).chain(shorts.map(String::from)).any(|known| known.as_bytes() == name)
}
