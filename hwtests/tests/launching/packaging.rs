//! Weft as it is installed, used from outside the checkout.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use weft_hwtests::rig::{cache, together};
use weft_hwtests::workspace::stderr_of;

use crate::session::{PRODUCTS, Ran};

const ROOT: u32 = 0;
const NOBODY: u32 = 65534;
const BENCH: &str = "weft bench latency --sizes 8 --time 0.01 --json | grep -q latency && echo measured";

/// A folder that any user can write to, with the test programs and mpi4py in it.
fn home() -> TempDir {
    let home = TempDir::new().unwrap();
    fs::set_permissions(&home, Permissions::from_mode(0o777)).unwrap();
    let sources = ["hwtests/tests/launching/probe.c", "hwtests/tests/launching/project"];
    let mut copy = Command::new("cp");
    stderr_of(
        copy.args(["-r", "--no-preserve=mode"])
            .args(sources)
            .arg(cache().join("mpi4py/mpi4py"))
            .arg(home.path()),
    );
    home
}

/// What a script prints when `user` runs it in `home`, with the Weft that is installed in `prefix`.
#[track_caller]
fn as_user(user: u32, home: &Path, prefix: &str, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &format!("eval \"$({prefix}/bin/weft env)\"; {script}")])
        .current_dir(home)
        .uid(user)
        .gid(user);
    shell.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home).env("MPIEXEC_TIMEOUT", "120");
    Ran::of(shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()).lines()
}

/// Runs one of the scripts in `packaging` on what has been built already.
fn package(script: &str, destination: &Path) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../packaging").join(script);
    stderr_of(Command::new(script).arg("--from").arg(&*PRODUCTS).arg(destination));
}

#[test]
#[ignore = "needs root, gfortran and mpi4py"]
fn any_user_runs_c_fortran_and_python_from_the_tarball_or_a_prefix() {
    let store = home();
    package("tarball", store.path());
    package("install", &store.path().join("installed"));
    stderr_of(
        Command::new("sh")
            .args(["-ec", r#"cd "$0"; tar -xf weft-*.tar.gz; mv weft-*-linux 'un packed'"#])
            .arg(store.path()),
    );
    together(
        [(ROOT, "installed"), (NOBODY, "installed"), (ROOT, "un packed"), (NOBODY, "un packed")],
        |(user, name)| {
            let (home, prefix) = (home(), format!("'{}'", store.path().join(name).display()));
            let run = |script: &str| as_user(user, home.path(), &prefix, script);
            assert_eq!(run(BENCH), "measured");
            assert_eq!(run("mpicc probe.c -o probe; mpirun -np 2 probe >out; cut -d@ -f1 out"), "0/2 1/2");
            assert_eq!(run("mpif90 project/sum.f90 -o sum; mpiexec -n 2 ./sum"), "2Weft 2Weft");
            let python = "print(str(MPI.COMM_WORLD.allreduce(1)) + MPI.Get_library_version()[:4])";
            assert_eq!(
                run(&format!("mpiexec -n 2 python3 -c 'from mpi4py import MPI; {python}'")),
                "2Weft 2Weft"
            );
        },
    );
}

#[test]
#[ignore = "needs root, CMake, gfortran, man and pkg-config"]
fn build_systems_man_and_the_shell_find_an_installation() {
    let home = home();
    package("install", &home.path().join("weft"));
    let run = |script: &str| as_user(NOBODY, home.path(), "weft", script);
    let cmake = "cmake -S project -B build >&2; cmake --build build >&2; ldd build/sum | grep -c $PWD/weft/lib/libmpi.so.12";
    assert_eq!(
        run(&format!("{cmake}; grep -c MPIEXEC_EXECUTABLE.*=$PWD/weft/bin/ build/CMakeCache.txt")),
        "1 1"
    );
    assert_eq!(run("mpiexec -n 2 build/sum; mpiexec -n 1 build/probe | cut -d@ -f1"), "0/1 2Weft 2Weft");
    assert_eq!(run("cc probe.c $(pkg-config --cflags --libs weft) -o probe; ./probe | cut -d@ -f1"), "0/1");
    for (page, word) in
        [("weft", "bench"), ("weft-run", "hostfile"), ("mpirun", "hostfile"), ("mpif90", "MPICH_FC")]
    {
        assert!(run(&format!("man {page}")).contains(word), "{page}");
    }
    let complete = "bash -c '. weft/share/bash-completion/completions/weft; COMP_WORDS=(weft run --bind-to so) COMP_CWORD=3
        _weft weft so --bind-to; echo $COMPREPLY'";
    assert_eq!(run(complete), "socket");
}

#[test]
#[ignore = "needs root and gfortran"]
fn a_fortran_program_with_an_rpath_to_another_mpi_gets_weft() {
    let home = home();
    package("install", &home.path().join("weft"));
    let script = "mkdir other; echo 'void mpi_init_(void) { __builtin_trap(); }' >other.c
        cc other.c -shared -fPIC -Wl,-soname,libmpifort.so.12 -o other/libmpifort.so.12
        mpif90 -c project/sum.f90
        gfortran sum.o other/libmpifort.so.12 weft/lib/libmpi.so.12 -Wl,--disable-new-dtags,-rpath,$PWD/other -o sum
        ./sum 2>/dev/null || echo other
        weft run -n 1 ./sum; weft run -n 1 ldd ./sum | grep -c other/ || true";
    assert_eq!(as_user(ROOT, home.path(), "weft", script), "0 1Weft other");
}

#[test]
#[ignore = "needs root, and builds the last commit twice from scratch"]
fn cargo_installs_the_command_and_builds_a_dependent_crate_from_git() {
    let (home, checkout) = (home(), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    let url = format!("file://{}", checkout.display());
    let cargo = || Command::new(env!("CARGO"));
    stderr_of(
        cargo()
            .args(["install", "--locked", "--git", &url, "weft-cli", "--root"])
            .arg(home.path().join("weft")),
    );
    let manifest =
        format!("[package]\nname = 'ring'\nedition = '2024'\n[dependencies]\nweft-transport.git = '{url}'\n");
    fs::write(home.path().join("Cargo.toml"), manifest).unwrap();
    fs::create_dir(home.path().join("src")).unwrap();
    fs::copy(checkout.join("transport/examples/ring.rs"), home.path().join("src/main.rs")).unwrap();
    let mut build = cargo();
    build.arg("build").arg("--manifest-path").arg(home.path().join("Cargo.toml"));
    stderr_of(build.arg("--target-dir").arg(home.path().join("target")));
    for user in [ROOT, NOBODY] {
        assert_eq!(as_user(user, home.path(), "weft", BENCH), "measured");
        let text = as_user(user, home.path(), "weft", "weft run -n 2 target/debug/ring 2>&1");
        assert!(
            text.contains("rank 1 got [0, 0, 0]") && text.contains("`packaging/install PREFIX`"),
            "{text}"
        );
    }
}
