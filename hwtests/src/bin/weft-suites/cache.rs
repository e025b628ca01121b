//! What has been fetched or compiled. Several runs may use it at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use weft_hwtests::rig;

/// The folder `name` of the cache, which `fill` fills unless an earlier call has succeeded.
pub fn folder(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = rig::cache().join("suites").join(name);
    fs::create_dir_all(folder.with_file_name(""))?;
    let beside = |suffix: &str| PathBuf::from(format!("{}.{suffix}", folder.display()));
    let lock = File::create(beside("lock"))?;
    lock.lock()?;
    if !beside("done").exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder).with_context(|| format!("cannot prepare {}", folder.display()))?;
        File::create(beside("done"))?;
    }
    Ok(folder)
}

/// Runs a command that must succeed, and gives its stdout.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(io::read_to_string(&output.stdout[..])?)
}

/// Runs a bash script in `folder`, stopping at its first error.
pub fn script(folder: &Path, text: &str) -> Result<()> {
    output_of(Command::new("bash").args(["-euo", "pipefail", "-c", text]).current_dir(folder)).map(drop)
}
