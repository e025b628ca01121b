//! A copy of what a job's ranks have put in their launcher's store, which `weft inspect` reads to find them.
//!
//! It is an anonymous file, so it goes with the launcher, and only the launcher's user can open it through /proc.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::client::values;

const NAME: &str = "weft-ledger";

pub(crate) struct LedgerWriter(File);

impl LedgerWriter {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(memfd_create(NAME, MemfdFlags::CLOEXEC)?.into()))
    }

    /// A job is not worth ending for want of its copy.
    pub(crate) fn put(&self, key: &str, value: &str) {
        let _ = (&self.0).write_all(format!("{key} {value}\n").as_bytes());
    }
}

/// What the ranks of one job have put.
pub struct Ledger(HashMap<String, String>);

impl Ledger {
    /// That of the job which this process has launched, if some of its ranks are on other hosts.
    pub fn of_launcher(pid: u32) -> Option<Self> {
        let mut files = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().map(|entry| entry.path());
        let name = format!("/memfd:{NAME} (deleted)");
        let path = files.find(|file| fs::read_link(file).is_ok_and(|target| target.as_os_str() == &*name))?;
        let text = fs::read_to_string(path).ok()?;
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Some(Self(pairs.map(|(key, value)| (key.into(), value.into())).collect()))
    }

    /// The value that a rank gave to [`Launcher::put`](crate::Launcher::put).
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        values::assemble(key, |part| Ok(self.0.get(part).cloned())).ok()?
    }
}
