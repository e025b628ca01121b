//! The sparse solver MUMPS, as conda-forge builds it for MPICH: Fortran, on ScaLAPACK, with a path to MPICH built in.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::Command;

use anyhow::Result;

use crate::cache;
use crate::place::Launch;
use crate::trial::Trial;

const FETCH: &str = "micromamba create -q -y -p ./conda -c conda-forge mumps-mpi mpich";
const DRIVER: &str = include_str!("driver.c");

pub fn trials() -> Result<Vec<Trial>> {
    let conda = cache::folder("mumps", |folder| cache::script(folder, FETCH))?.join("conda");
    let version = BuildHasherDefault::<DefaultHasher>::default().hash_one(DRIVER);
    let folder = cache::folder(&format!("mumps/driver-{version:x}"), |folder| {
        fs::write(folder.join("driver.c"), DRIVER)?;
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Wextra", "-Werror", "-pthread", "driver.c", "-o", "driver", "-I"]);
        cc.arg(conda.join("include")).arg("-L").arg(conda.join("lib"));
        cc.args(["-Wl,--disable-new-dtags,--allow-shlib-undefined,-rpath", "-Xlinker"])
            .arg(conda.join("lib"));
        cache::output_of(cc.args(["-ldmumps", "-lmpifort", "-lmpi", "-lm"]).current_dir(folder)).map(drop)
    })?;
    let trial = |case: &str| {
        let launch = Launch::new(3, &folder, "./driver").args([case]).env("OMP_NUM_THREADS=1");
        Trial::new(case, "-n 3".into(), move |place, timeout| {
            let ending = place.run(&launch, timeout)?;
            ending.judge(ending.code == 0 && ending.output.contains("residual"))?;
            print!("{}", ending.output);
            Ok(Vec::new())
        })
    };
    Ok(["solve", "scheduler"].map(trial).into())
}
