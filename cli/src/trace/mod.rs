//! `weft trace`.

mod clocks;
mod events;
mod files;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Args;

use self::files::Traces;

#[derive(Args)]
#[command(
    after_help = "The job may have ended, been killed, or still be running. Open the result at ui.perfetto.dev."
)]
pub struct Options {
    /// The folder that WEFT_TRACE named
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where to write the timeline [default: DIR/trace.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn execute(Options { folder, output }: Options) -> Result<ExitCode> {
    let traces = Traces::read(&folder)?;
    let path = output.unwrap_or_else(|| folder.join("trace.json"));
    let write = || {
        let mut file = BufWriter::new(File::create(&path)?);
        let summary = events::write(&traces, &mut file)?;
        file.flush().map(|()| summary)
    };
    let summary = write().map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
    crate::report(format_args!("wrote {}: {summary}", path.display()));
    Ok(ExitCode::SUCCESS)
}
