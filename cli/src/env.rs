//! `weft env`.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::installation::{Installation, MISSING_LIBRARIES};
use crate::report;

pub fn execute() -> Result<ExitCode> {
    let installation = Installation::find()?;
    let library_path = installation.library_path()?;
    if library_path.is_none() {
        report(MISSING_LIBRARIES);
    }
    for list in
        [installation.command_path()?].into_iter().chain(library_path).chain(installation.pkg_config_path()?)
    {
        let (name, value) = (list.name, list.applied_to(&std::env::var_os(list.name).unwrap_or_default()));
        let quoted = shlex::bytes::try_quote(value.as_bytes())?;
        io::stdout().write_all(&[b"export ", name.as_bytes(), b"=", &quoted, b"\n"].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
