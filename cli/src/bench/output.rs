//! Where figures go: to standard output, and as pictures to a folder.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

#[derive(Args)]
pub struct Output {
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also draw the figures, as SVG files in this folder
    #[arg(long, value_name = "FOLDER")]
    plot: Option<PathBuf>,
}

impl Output {
    /// Fails now, rather than after all the work, if there can be no folder.
    pub fn prepare(&self) -> Result<()> {
        let Some(folder) = &self.plot else { return Ok(()) };
        fs::create_dir_all(folder).map_err(|error| anyhow!("cannot make {}: {error}", folder.display()))
    }

    pub fn print(&self, figures: &(impl Display + Serialize)) -> Result<()> {
        let text = if self.json { serde_json::to_string_pretty(figures)? } else { figures.to_string() };
        Ok(writeln!(io::stdout(), "{text}")?)
    }

    pub fn save(&self, mut plots: impl Iterator<Item = (impl Display, String)>) -> Result<()> {
        let Some(folder) = &self.plot else { return Ok(()) };
        plots.try_for_each(|(name, svg)| {
            let path = folder.join(format!("{name}.svg"));
            fs::write(&path, svg).map_err(|error| anyhow!("cannot write {}: {error}", path.display()))
        })
    }
}

/// It has no timer, and so is drawn only between rows.
pub fn progress_bar(wanted: bool, rows: usize) -> ProgressBar {
    let terminal = wanted.then(|| fs::File::options().write(true).open("/dev/tty").ok()).flatten();
    let Some((input, output)) = terminal.and_then(|file| Some((file.try_clone().ok()?, file))) else {
        return ProgressBar::hidden();
    };
    let target = ProgressDrawTarget::term(console::Term::read_write_pair(input, output), 20);
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}").expect("the template is valid");
    ProgressBar::with_draw_target(Some(rows as u64), target).with_style(style)
}
