//! Man pages and shell completions, made from the options themselves for an installation to hold.

use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::run;

pub fn execute(share: &Path) -> Result<ExitCode> {
    write(share).map_err(|error| anyhow!("cannot write to {}: {error}", share.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write(share: &Path) -> std::io::Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    let aliases = run::ALIASES.map(|name| run::Options::command().name(name));
    for mut command in aliases.into_iter().chain([crate::Command::command()]) {
        clap_mangen::generate_to(command.clone(), folder("man/man1")?)?;
        let name = command.get_name().to_owned();
        for (shell, path) in [
            (Shell::Bash, folder("bash-completion/completions")?.join(&name)),
            (Shell::Zsh, folder("zsh/site-functions")?.join(format!("_{name}"))),
            (Shell::Fish, folder("fish/vendor_completions.d")?.join(format!("{name}.fish"))),
        ] {
            clap_complete::generate(shell, &mut command, &name, &mut File::create(path)?);
        }
    }
    Ok(())
}
