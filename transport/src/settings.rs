//! Every setting, declared once.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use ipnet::IpNet;

use crate::{ErrorKind, Result};

/// How a setting is named and described.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// The environment variable, then those that are read if it is unset.
    pub names: &'static [&'static str],
    /// What applies if none is set.
    pub default: &'static str,
    /// What it does.
    pub help: &'static str,
}

macro_rules! settings {
    ($(#[doc = $help:literal] $field:ident: $type:ty = [$($name:literal),+], $parse:expr, $default:literal;)*) => {
        /// What the environment asks for. `None` is a setting left at its default.
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct Settings {
            $(#[doc = $help] pub $field: Option<$type>,)*
        }

        impl Settings {
            /// Every setting.
            pub const ALL: &[Declaration] =
                &[$(Declaration { names: &[$($name),+], default: $default, help: $help.trim_ascii() }),*];

            /// Reads settings through a function from a variable's name to its value.
            pub fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
                Ok(Self { $($field: read(&lookup, &[$($name),+], $parse)?,)* })
            }
        }
    };
}

settings! {
    /// `FABRIC` or `WITHIN-HOST:BETWEEN-HOSTS`. Either side may be a comma list, tried in order.
    fabrics: Fabrics = ["WEFT_FABRICS", "I_MPI_FABRICS"], fabrics, "`shm:verbs,ofi,tcp`";
    /// The fabrics between hosts, if the setting above is unset.
    fabrics_list: Fabrics = ["I_MPI_FABRICS_LIST"], fabrics, "unset";
    /// Whether the default fabrics are tried after those named by an `I_MPI_` variable.
    fallback: bool = ["I_MPI_FALLBACK"], switch, "off";
    /// The network interfaces to listen on: a comma list of names and CIDR ranges.
    interfaces: Vec<Interface> = ["WEFT_INTERFACES"], interfaces, "all";
    /// The TCP ports to listen on, as `LOW-HIGH`. A process needs one.
    ports: RangeInclusive<u16> = ["WEFT_PORTS"], ports, "any";
    /// The folder for published names. One that several hosts share, with file locks, serves them all.
    names: PathBuf = ["WEFT_NAMES"], folder, "`/tmp`";
    /// The RDMA devices to use: a comma list of `DEVICE` or `DEVICE:PORT`.
    devices: String = ["WEFT_DEVICES"], devices, "the nearest of the fastest";
    /// The libfabric to load for `ofi`.
    ofi_library: PathBuf = ["WEFT_OFI_LIBRARY"], |given| Ok(given.text.into()), "the system's `libfabric.so.1`";
    /// The libfabric provider for `ofi`, such as `efa`, `cxi`, `psm3` or `tcp`.
    ofi_provider: String = ["FI_PROVIDER", "I_MPI_OFI_PROVIDER"], |given| Ok(given.text), "libfabric's first choice";
    /// Whether `weft run` pins each rank to a CPU.
    pin: bool = ["WEFT_PIN", "I_MPI_PIN"], switch, "when the job fills the CPUs";
    /// 1 or more says which fabric each pair got, and why others were passed over.
    debug: u32 = ["WEFT_DEBUG", "I_MPI_DEBUG"], level, "0";
    /// 1 checks MPI calls for mismatched collectives, misused buffers and leftovers. 2 also lists every communicator not freed.
    check: u32 = ["WEFT_CHECK"], level, "0";
    /// A folder in which each rank keeps a timeline, for `weft trace`.
    trace: PathBuf = ["WEFT_TRACE"], |given| Ok(given.text.into()), "unset";
}

impl Settings {
    /// Reads the environment.
    pub fn from_env() -> Result<Self> {
        Self::from_lookup(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }
}

/// A value with the variable that it came from, and no space around it.
#[derive(Clone, Debug)]
pub struct Given {
    pub name: &'static str,
    pub text: String,
}

impl Given {
    pub fn invalid(&self, problem: impl Into<String>) -> crate::Error {
        ErrorKind::Setting { name: self.name, value: self.text.clone(), problem: problem.into() }.into()
    }

    fn items(&self) -> impl Iterator<Item = &str> {
        items(&self.text)
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn read<T>(
    lookup: &impl Fn(&str) -> Option<String>,
    names: &[&'static str],
    parse: fn(Given) -> Result<T>,
) -> Result<Option<T>> {
    let given = |&name: &&'static str| Some(Given { name, text: lookup(name)?.trim().to_owned() });
    names.iter().filter_map(given).find(|given| !given.text.is_empty()).map(parse).transpose()
}

/// Fabric names in lower case. They are checked when the job starts, since a program can add its own.
#[derive(Clone, Debug)]
pub struct Fabrics {
    pub given: Given,
    pub within: Vec<String>,
    pub between: Vec<String>,
}

fn fabrics(given: Given) -> Result<Fabrics> {
    let text = given.text.to_lowercase();
    let (within, between) = text.split_once(':').unwrap_or((&text, &text));
    let [within, between] = [within, between].map(|list| items(list).map(str::to_owned).collect::<Vec<_>>());
    if within.is_empty() || between.is_empty() || text.matches(':').count() > 1 {
        return Err(given.invalid("expected FABRIC or WITHIN-HOST:BETWEEN-HOSTS, such as shm:tcp"));
    }
    Ok(Fabrics { given, within, between })
}

fn switch(given: Given) -> Result<bool> {
    match &*given.text.to_lowercase() {
        "1" | "on" | "yes" | "true" | "enable" => Ok(true),
        "0" | "off" | "no" | "false" | "disable" => Ok(false),
        _ => Err(given.invalid("expected 1 or 0 (or on, off, yes, no, enable, disable)")),
    }
}

/// Intel MPI allows a sign before the level and flags after it.
fn level(given: Given) -> Result<u32> {
    let number = given.items().next().and_then(|level| level.trim_start_matches(['+', '-']).parse().ok());
    number
        .or_else(|| switch(given.clone()).ok().map(u32::from))
        .ok_or_else(|| given.invalid("expected a number"))
}

/// One item of the interface list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interface {
    Named(String),
    Range(IpNet),
}

fn interfaces(given: Given) -> Result<Vec<Interface>> {
    let item = |item: &str| match item.parse().or_else(|_| item.parse::<std::net::IpAddr>().map(IpNet::from))
    {
        Ok(range) => Ok(Interface::Range(range)),
        Err(_) if item.contains(['/', ' ']) => {
            Err(given.invalid(format!("{item:?} is neither a name nor a range such as 10.0.0.0/8")))
        }
        Err(_) => Ok(Interface::Named(item.to_owned())),
    };
    given.items().map(item).collect()
}

fn ports(given: Given) -> Result<RangeInclusive<u16>> {
    let (low, high) = given.text.split_once(['-', ':']).unwrap_or((&given.text, &given.text));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low @ 1..), Ok(high)) if low <= high => Ok(low..=high),
        _ => Err(given.invalid("expected LOW-HIGH, each from 1 to 65535")),
    }
}

/// A relative path would mean a different folder to programs that were started in different places.
fn folder(given: Given) -> Result<PathBuf> {
    let path = PathBuf::from(&given.text);
    if path.is_absolute() { Ok(path) } else { Err(given.invalid("expected an absolute path")) }
}

fn devices(given: Given) -> Result<String> {
    weft_rdma::Verbs::new(Some(&given.text)).map_err(|problem| given.invalid(problem.to_string()))?;
    Ok(given.text)
}
