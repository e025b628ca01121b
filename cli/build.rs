//! Gives the command the names that job scripts call it by, in Cargo's output as in an installation.

use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // OUT_DIR is <profile>/build/<package>/<hash>/out.
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().nth(4).expect("OUT_DIR is inside the profile's folder");
    let made = ["mpiexec", "mpirun"].into_iter().map(|name| symlink("weft", profile.join(name)));
    made.filter(|made| !made.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)).collect()
}
