//! Gives the library the names that programs built for MPICH or Intel MPI ask the loader for.

use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

const SONAME: &str = "libmpi.so.12";

fn main() -> io::Result<()> {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME}");
    println!("cargo::rerun-if-changed=src/op/long_double.c");
    cc::Build::new().file("src/op/long_double.c").compile("weft_long_double");

    // Cargo cannot name a library this way itself. OUT_DIR is <profile>/build/<package>/out.
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().nth(3).expect("OUT_DIR is inside the profile's folder");
    for name in [SONAME, "libmpi.so", "libmpich.so.12"] {
        match symlink("libweft_mpi.so", profile.join(name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
