//! MPICH's test suite, compiled against MPICH's own headers and linked with its libraries.

mod compile;
mod lists;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::cache;
use crate::place::{Ending, Launch, Place};
use crate::trial::{Trial, excuse};
use lists::{Entry, Expect};

const FOLDERS: [&str; 14] = [
    "attr", "coll", "comm", "datatype", "errhan", "group", "info", "init", "pt2pt", "rma", "spawn",
    "threads", "topo", "f77",
];
const NOT_PASSING: &str = include_str!("not-passing.txt");
/// What the loader exits with when a symbol is missing.
const UNRESOLVED: i32 = 127;

/// Gives the folder that holds MPICH's `tests` and `include`.
pub fn fetch() -> Result<PathBuf> {
    cache::folder("mpich", |folder| cache::script(folder, include_str!("fetch")))
}

pub fn trials() -> Result<Vec<Trial>> {
    let root = fetch()?;
    let mut trials = Vec::new();
    for entry in FOLDERS.iter().map(|folder| lists::read(&root, folder)).collect::<Result<Vec<_>>>()?.concat()
    {
        let name = format!("{}/{}", entry.folder, entry.program);
        let words = [&[format!("-n {}", entry.ranks)], &entry.args[..], &entry.variables[..]].concat();
        // A name with arguments joined on lists that run alone.
        let excuse =
            excuse(NOT_PASSING, &name).or(excuse(NOT_PASSING, &(name.clone() + &entry.args.concat())));
        let (large, gigabytes) = (entry.is_large(), entry.gigabytes);
        let (limit, root) = (entry.time_limit, root.clone());
        let trial = Trial::new(&name, words.join(" "), move |place, limit| {
            run(&root, &entry, place, limit).map(|()| Vec::new())
        });
        let timeout = limit.map_or(trial.timeout, |limit| limit.max(trial.timeout));
        trials.push(Trial { excuse, large, gigabytes, timeout, ..trial });
    }
    Ok(trials)
}

fn run(root: &Path, entry: &Entry, place: &Place, timeout: Duration) -> Result<()> {
    if entry.folder.starts_with("f77") {
        place.require("libmpichfort.so.12")?;
    }
    let folder = compile::program(root, &entry.folder, &entry.program)?;
    let launch = Launch::new(entry.ranks, &folder, format!("./{}", entry.program)).args(&entry.args);
    let launch = entry.variables.iter().fold(launch, Launch::env);
    // One test checks that the launcher enforces the limit.
    let timeout = entry.time_limit.filter(|_| entry.expect == Expect::Failure).unwrap_or(timeout);
    let ending = place.run(&launch, timeout)?;
    let Ending { code, output } = &ending;
    ending.judge(match entry.expect {
        Expect::NoErrors => {
            *code == 0
                && !output.is_empty()
                && output.lines().all(|line| line.trim().eq_ignore_ascii_case("No Errors"))
        }
        Expect::Failure => ![0, UNRESOLVED].contains(code) && (*code != 124 || entry.time_limit.is_some()),
    })
}
