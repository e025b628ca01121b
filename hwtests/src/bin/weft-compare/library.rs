//! Finding MPI libraries, and building the programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/weft-compare");
const HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mpi/include");
/// Debian gives each library's commands a suffix.
const SUFFIXES: [&str; 3] = [".mpich", ".openmpi", ""];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Weft,
    OpenMpi,
    Mpich,
    Intel,
    /// No library at all.
    Floor,
}

pub struct Library {
    pub kind: Kind,
    pub name: String,
    /// The folder above `bin` and `lib`.
    pub prefix: PathBuf,
    pub launcher: PathBuf,
    pub program: PathBuf,
}

impl Library {
    /// `build` has the `weft` command and its libraries. Programs are built in `folder`.
    pub fn weft(build: &Path, folder: &Path) -> Result<Self> {
        let (launcher, library) = (build.join("weft"), build.join("libmpi.so"));
        ensure!(
            launcher.exists() && library.exists(),
            "{} has no Weft: run `cargo build --release`",
            build.display()
        );
        let program = folder.join("weft");
        compile(Command::new("cc"), "measure.c", &program, &["-I".as_ref(), HEADERS.as_ref(), &library])?;
        Ok(Self { kind: Kind::Weft, name: "weft".into(), prefix: build.into(), launcher, program })
    }

    pub fn floor(folder: &Path) -> Result<Self> {
        let program = folder.join("floor");
        compile(Command::new("cc"), "floor.c", &program, &[])?;
        Ok(Self {
            kind: Kind::Floor,
            name: "floor".into(),
            prefix: folder.into(),
            launcher: program.clone(),
            program,
        })
    }

    /// Those installed at `prefixes`, or if there are none the first of each kind on `PATH`.
    pub fn peers(prefixes: &[PathBuf], folder: &Path) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for prefix in prefixes {
            let here = installed_in(&std::path::absolute(prefix)?.join("bin"));
            ensure!(
                !here.is_empty(),
                "{}/bin has no mpiexec and mpicc of Open MPI, MPICH or Intel MPI",
                prefix.display()
            );
            found.extend(here);
        }
        if prefixes.is_empty() {
            found.extend(
                env::split_paths(&env::var_os("PATH").unwrap_or_default()).flat_map(|bin| installed_in(&bin)),
            );
            keep_first_of_each_kind(&mut found);
        }
        let mut peers: Vec<Self> = Vec::new();
        for Installation { kind, name, launcher, compiler } in found {
            let twins = peers.iter().filter(|peer| peer.kind == kind).count();
            let name = if twins == 0 { name.into() } else { format!("{name}{}", twins + 1) };
            let (prefix, program) =
                (launcher.ancestors().nth(2).unwrap_or(&launcher).to_owned(), folder.join(&name));
            let mut mpicc = Command::new(compiler);
            mpicc
                .envs(["MPICH_CC", "OMPI_CC", "I_MPI_CC"].map(|name| (name, "cc")))
                .env("I_MPI_ROOT", &prefix);
            mpicc.env("LD_LIBRARY_PATH", prefix.join("lib"));
            compile(mpicc, "measure.c", &program, &[])?;
            peers.push(Self { kind, name, prefix, launcher, program });
        }
        Ok(peers)
    }
}

struct Installation {
    kind: Kind,
    name: &'static str,
    launcher: PathBuf,
    compiler: PathBuf,
}

fn installed_in(bin: &Path) -> Vec<Installation> {
    let identify = |suffix: &str| {
        let [launcher, compiler] = ["mpiexec", "mpicc"].map(|name| bin.join(format!("{name}{suffix}")));
        fs::metadata(&compiler).ok()?;
        let version =
            String::from_utf8(Command::new(&launcher).arg("--version").output().ok()?.stdout).ok()?;
        let signs = [
            ("Intel(R) MPI", Kind::Intel, "intel"),
            ("HYDRA", Kind::Mpich, "mpich"),
            ("open-mpi.org", Kind::OpenMpi, "openmpi"),
            ("Open MPI", Kind::OpenMpi, "openmpi"),
        ];
        let (_, kind, name) = signs.into_iter().find(|(sign, ..)| version.contains(sign))?;
        Some(Installation { kind, name, launcher, compiler })
    };
    let mut found = SUFFIXES.into_iter().filter_map(identify).collect();
    keep_first_of_each_kind(&mut found);
    found
}

fn keep_first_of_each_kind(found: &mut Vec<Installation>) {
    found.sort_by_key(|installation| installation.name);
    found.dedup_by_key(|installation| installation.name);
}

fn compile(mut compiler: Command, source: &str, program: &Path, more: &[&Path]) -> Result<()> {
    compiler
        .args(["-O3", "-march=native", "-pthread", "-o"])
        .arg(program)
        .arg(Path::new(SOURCES).join(source));
    let output = compiler.args(more).output().with_context(|| format!("cannot run {compiler:?}"))?;
    ensure!(output.status.success(), "{compiler:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
