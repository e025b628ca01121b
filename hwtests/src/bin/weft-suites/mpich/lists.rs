//! The suite's `testlist` files. A line is a subfolder, or a program, its ranks and `key=value` words.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

/// What `configure` would put in the lists. Every other `@name@` is a switch that is on when empty.
const SUBSTITUTIONS: [(&str, &str); 3] =
    [("@spawndir@", "spawn"), ("@rmadir@", "rma"), ("@ALLOCMEMF@", "allocmemf 1")];

/// The generated datatype tests take from seconds to minutes each from this many elements on.
const LARGE_COUNT: u64 = 65_530;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Expect {
    #[default]
    NoErrors,
    Failure,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub folder: String,
    pub program: String,
    pub ranks: u32,
    pub args: Vec<String>,
    pub variables: Vec<String>,
    pub time_limit: Option<Duration>,
    pub expect: Expect,
    pub gigabytes: f64,
}

impl Entry {
    pub fn is_large(&self) -> bool {
        let count =
            |arg: &String| arg.strip_prefix("-count=").or(arg.strip_prefix("-sendcnt="))?.parse().ok();
        self.gigabytes > 0.0 || self.args.iter().filter_map(count).any(|count: u64| count >= LARGE_COUNT)
    }

    fn parse(folder: &str, program: &str, ranks: &str, options: &[&str]) -> Result<Self> {
        let mut entry =
            Self { folder: folder.into(), program: program.into(), ranks: ranks.parse()?, ..Self::default() };
        for option in options {
            match option.split_once('=') {
                Some(("arg", word)) => entry.args.push(word.into()),
                Some(("env", assignment)) => entry.variables.push(assignment.into()),
                Some(("timeLimit", seconds)) => {
                    entry.time_limit = Some(Duration::from_secs(seconds.parse()?))
                }
                Some(("resultTest", _)) => entry.expect = Expect::Failure,
                Some(("mem", gigabytes)) => entry.gigabytes = gigabytes.parse()?,
                _ => {}
            }
        }
        Ok(entry)
    }
}

/// The tests of `folder` and of the subfolders that it lists.
pub fn read(root: &Path, folder: &str) -> Result<Vec<Entry>> {
    let path = root.join("tests").join(folder);
    let lists = ["testlist", "testlist.in", "testlist.dtp"].map(|name| path.join(name));
    let lists = lists.iter().filter(|list| list.exists()).map(fs::read_to_string);
    let text = lists.collect::<Result<Vec<_>, _>>()?.join("\n");
    let text = SUBSTITUTIONS.iter().fold(text, |text, (name, value)| text.replace(name, value));
    let mut entries = Vec::new();
    for line in text.lines().filter_map(|line| line.split('#').next()?.rsplit('@').next()) {
        match &line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [subfolder] if path.join(subfolder).is_dir() => {
                entries.extend(read(root, &format!("{folder}/{subfolder}"))?);
            }
            [program] => entries.push(Entry::parse(folder, program, "2", &[])?),
            [program, ranks, options @ ..] => entries
                .push(Entry::parse(folder, program, ranks, options).with_context(|| format!("in {line:?}"))?),
        }
    }
    Ok(entries)
}
