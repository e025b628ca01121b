//! Compiling one test as its `Makefile.am` says. The suite's own `configure` and libtool take ten times as long.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::cache::{self, output_of};

/// Gives the folder that holds the program.
pub fn program(root: &Path, folder: &str, name: &str) -> Result<PathBuf> {
    let (fortran, threads) = (folder.starts_with("f77"), folder.starts_with("threads"));
    let support = support(root)?;
    cache::folder(&format!("mpich/programs/{folder}/{name}"), |out| {
        let source = root.join("tests").join(folder);
        let makefile = fs::read_to_string(source.join("Makefile.am"))?.replace("\\\n", " ");
        let mut command = compiler(root, fortran);
        command.current_dir(&source).args(variable(&makefile, &format!("{name}_CPPFLAGS")));
        let sources = variable(&makefile, &format!("{name}_SOURCES"));
        if sources.is_empty() {
            command.args(
                ["c", "f"]
                    .map(|kind| source.join(name).with_extension(kind))
                    .iter()
                    .find(|file| file.exists()),
            );
        }
        command.args(sources).args(threads.then_some("-DMTEST_USE_THREAD"));
        command.arg(support.join(if threads { "mtest_thread.a" } else { "mtest_single.a" }));
        // With lazy binding, a function that Weft lacks fails only the tests that call it.
        command.args(fortran.then_some("-l:libmpichfort.so.12")).args(["-l:libmpich.so.12", "-lm"]);
        output_of(command.args(["-Wl,-z,lazy,--allow-shlib-undefined", "-o"]).arg(out.join(name))).map(drop)
    })
}

/// The archives of what the tests share. It is optimised, since the datatype tests spend their time in it.
fn support(root: &Path) -> Result<PathBuf> {
    cache::folder("mpich/support", |out| {
        let util = ["mtest", "mtest_common", "mtest_single", "mtest_thread", "dtypes"];
        let pools = ["", "_attr", "_custom", "_desc", "_init_verify", "_misc"];
        let mut cc = compiler(root, false);
        cc.args(util.map(|name| root.join(format!("tests/util/{name}.c"))));
        cc.args(pools.map(|name| root.join(format!("tests/dtpools/src/dtpools{name}.c"))));
        output_of(cc.args(["-O1", "-c"]).current_dir(out))?;
        output_of(compiler(root, true).arg("-c").arg(root.join("tests/util/mtest_f77.f")).current_dir(out))?;
        cache::script(
            out,
            "for kind in single thread; do ar rcs mtest_$kind.a mtest{,_common,_f77,_$kind}.o dt*.o; done",
        )
    })
}

fn compiler(root: &Path, fortran: bool) -> Command {
    let mut command = Command::new(if fortran { "gfortran" } else { "cc" });
    command.args(["-O0", "-w", "-pthread"]);
    if fortran {
        command.args(["-fallow-argument-mismatch", "-fcray-pointer"]);
    }
    for folder in ["tests/include", "include", "tests/dtpools/include", "tests/f77/attr"] {
        command.arg("-I").arg(root.join(folder));
    }
    command
}

/// The words of a variable, without those that refer to others.
fn variable<'a>(makefile: &'a str, name: &str) -> Vec<&'a str> {
    let assignments = makefile.lines().filter_map(|line| line.split_once('='));
    let values = assignments.filter(|(left, _)| left.trim_matches([' ', '\t', '+']) == name);
    values.flat_map(|(_, value)| value.split_whitespace()).filter(|word| !word.starts_with('$')).collect()
}
