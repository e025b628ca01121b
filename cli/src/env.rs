//! `weft env`.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::installation::{Installation, LIBRARY};
use crate::report;

pub fn execute() -> Result<ExitCode> {
    let installation = Installation::find()?;
    let library_path = installation.library_path()?;
    if library_path.is_none() {
        report(format_args!("{LIBRARY} is neither beside this command nor in ../lib, so only PATH is set"));
    }
    for (name, value) in [installation.command_path()?].into_iter().chain(library_path) {
        let quoted = shlex::bytes::try_quote(value.as_bytes())?;
        io::stdout().write_all(&[b"export ", name.as_bytes(), b"=", &quoted, b"\n"].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
