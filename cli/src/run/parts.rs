//! Cuts a line into its programs' parts.

use std::ffi::OsString;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;

use super::options::{Options, respell};

/// The word between one program and the next.
const SEPARATOR: &str = ":";

pub fn parse(words: Vec<OsString>) -> Result<Vec<Options>> {
    let (mut parts, mut rest) = (Vec::new(), words);
    while !rest.is_empty() {
        let parsed = Options::try_parse_from(["weft run".into()].into_iter().chain(respell(rest)));
        let mut part = parsed.map_err(|error| anyhow!(summary(&error)))?;
        rest = detach_rest(&mut part)?;
        parts.push(part);
    }
    Ok(parts)
}

/// Takes the words of the parts that follow out of this part's command.
pub fn detach_rest(part: &mut Options) -> Result<Vec<OsString>> {
    let end = part.command.iter().position(|word| word == SEPARATOR).unwrap_or(part.command.len());
    let rest = part.command.drain(end..).skip(1).collect();
    let needs_program =
        part.ranks.is_some() || part.wdir.is_some() || !part.env.is_empty() || !part.host.is_empty();
    ensure!(
        !(needs_program && part.command.is_empty()),
        "a program is missing after the options that are for it"
    );
    Ok(rest)
}

fn summary(error: &clap::Error) -> String {
    let text = error.to_string();
    text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}
