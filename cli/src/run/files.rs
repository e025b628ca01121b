//! Host files and config files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use weft_launch::Host;

use super::options::Options;
use super::parts;

/// A file past this size is not one of these, and may have no end.
const LARGEST: u64 = 16 << 20;

pub fn hosts(path: &Path) -> Result<Vec<Host>> {
    read(path, "hosts", |line| {
        let entry = line.split('#').next().filter(|entry| !entry.trim().is_empty());
        entry.map(|entry| entry.parse::<Host>().map_err(anyhow::Error::msg)).into_iter().collect()
    })
}

pub fn config(path: &Path) -> Result<Vec<Options>> {
    read(path, "programs", |line| {
        let words = shlex::split(line).ok_or_else(|| anyhow!("a quote is not closed"))?;
        ensure!(!words.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER)), "it is not in UTF-8");
        let parts = parts::parse(words.into_iter().map(Into::into).collect())?;
        ensure!(parts.iter().all(|part| part.configfile.is_none()), "a config file cannot name another");
        Ok(parts)
    })
}

/// What `parse` finds in each line. One that ends in a backslash runs on.
fn read<T>(path: &Path, wanted: &str, parse: impl Fn(&str) -> Result<Vec<T>>) -> Result<Vec<T>> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let size = File::open(path).and_then(|file| file.take(LARGEST).read_to_end(&mut bytes));
    ensure!(
        size.map_err(|error| anyhow!("cannot read {name}: {error}"))? < LARGEST as usize,
        "{name} is over 16 MiB"
    );
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
    let (mut found, mut whole) = (Vec::new(), String::new());
    for (number, line) in (1..).zip(text.split(['\n', '\r']).chain([""])) {
        let unfinished = line.trim_end().strip_suffix('\\').filter(|_| !line.trim_start().starts_with('#'));
        whole += unfinished.unwrap_or(line);
        if unfinished.is_none() {
            found.extend(parse(&whole).map_err(|error| anyhow!("{name}:{number}: {error}"))?);
            whole.clear();
        }
    }
    ensure!(!found.is_empty(), "{name} lists no {wanted}");
    Ok(found)
}
