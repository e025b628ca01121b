//! The Fortran programs in `mpi/tests/fortran`, built by Weft's `mpif90`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use weft_hwtests::workspace::{build_folders, cargo, stderr_of};
use weft_launch::Plan;

/// The compiler's warnings are this language's lint, and the linker must have none about the common blocks.
fn compile(source: &str, folder: &Path) -> PathBuf {
    cargo("build --workspace --lib --bins --test fortran");
    let ([_, products], program) = (build_folders(), folder.join("program"));
    let mut mpif90 = Command::new(products.join("mpif90"));
    mpif90.args(["-Wall", "-O1", &format!("mpi/tests/fortran/{source}"), "-o"]).arg(&program);
    assert_eq!(stderr_of(mpif90.env("XDG_CACHE_HOME", folder)), "");
    program
}

#[track_caller]
fn succeed(plan: Plan) {
    let plan = plan.env("WEFT_INTERFACES", "127.0.0.1").pin(Some(false)).timeout(Duration::from_secs(240));
    let (outcome, text) = plan.output().unwrap();
    assert!(outcome.success(), "{outcome:?}\n{text}");
}

#[test]
#[ignore = "needs gfortran"]
fn the_module_follows_fortrans_conventions() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    succeed(Plan::new(2, compile("conventions.f90", folder.path())));
}

#[test]
#[ignore = "needs gfortran"]
fn programs_started_by_hand_link_pair_by_pair() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = compile("mesh.f", folder.path());
    // The launcher only watches them: each is a job of its own.
    let alone = r#"cd "$1" && exec env -u PMI_FD -u PMI_RANK -u PMI_SIZE "$0" "$PMI_RANK" "$PMI_SIZE""#;
    for nodes in [8, 30] {
        let ports = tempfile::tempdir_in(&folder).unwrap();
        succeed(Plan::new(nodes, "sh").args(["-c", alone]).args([&program, ports.path()]));
    }
}
