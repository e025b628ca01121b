//! Lays Cargo's output folder out as an MPI installation: the names that programs built for MPICH or Intel MPI ask
//! the loader for, the compiler wrappers and the headers.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SONAME: &str = "libmpi.so.12";
const FORTRAN_SONAME: &str = "libmpifort.so.12";
const WRAPPER: &str = "wrappers/mpicc";

fn main() -> io::Result<()> {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME}");
    println!("cargo::rerun-if-changed={WRAPPER}");
    println!("cargo::rerun-if-changed=src/op/long_double.c");
    cc::Build::new().file("src/op/long_double.c").compile("weft_long_double");

    // Cargo cannot place or name files this way itself. OUT_DIR is <profile>/build/<package>/<hash>/out.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().nth(4).expect("OUT_DIR is inside the profile's folder");
    for name in [SONAME, "libmpi.so", "libmpich.so.12"] {
        link(Path::new("libweft_mpi.so"), &profile.join(name))?;
    }

    // The Fortran calls are in the main library. This one is empty, and leads there. It has to be a file with that
    // soname, because only one that is loaded already overrides a path built into a program.
    let stand_in = empty_library(&out, SONAME, &[])?;
    let needs = ["-Wl,--no-as-needed,-rpath,$ORIGIN".as_ref(), stand_in.as_os_str()];
    fs::rename(empty_library(&out, FORTRAN_SONAME, &needs)?, profile.join(FORTRAN_SONAME))?;
    for name in ["libmpifort.so", "libmpichfort.so.12"] {
        link(Path::new(FORTRAN_SONAME), &profile.join(name))?;
    }

    fs::copy(WRAPPER, profile.join("mpicc"))?;
    for name in ["mpicxx", "mpic++", "mpif77", "mpif90", "mpifort"] {
        link(Path::new("mpicc"), &profile.join(name))?;
    }
    link(&env::current_dir()?.join("include"), &profile.join("include"))
}

fn link(target: &Path, name: &Path) -> io::Result<()> {
    if fs::read_link(name).is_ok_and(|old| old != target) {
        fs::remove_file(name)?;
    }
    symlink(target, name)
        .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn empty_library(folder: &Path, soname: &str, flags: &[&OsStr]) -> io::Result<PathBuf> {
    let (path, mut compiler) = (folder.join(soname), cc::Build::new().get_compiler().to_command());
    compiler.args(["-shared", &format!("-Wl,-soname,{soname}")]).args(flags).args(["-xc", "/dev/null", "-o"]);
    if !compiler.arg(&path).status()?.success() {
        return Err(io::Error::other(format!("{compiler:?} failed")));
    }
    Ok(path)
}
