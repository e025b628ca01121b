//! The cases in `tests/c`, compiled against `mpi.h` and linked with the shared library as any MPI program is.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use weft_launch::Plan;

/// The same from `hwtests`, which runs some of the cases across hosts.
const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mpi");

#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// 0 for one process with no launcher.
    ranks: u32,
    code: u8,
    text: String,
    program: PathBuf,
    /// The folder of the library and of `weft`.
    products: PathBuf,
}

impl Case {
    /// Builds what the cases need, and lists them.
    pub fn all() -> Vec<Self> {
        let products = build_products();
        let program = compile(&products);
        let case = |line: &str| {
            let [name, ranks, code, text] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line:?} does not describe a case")
            };
            let (ranks, code) =
                (ranks.parse().expect("a number of ranks"), code.parse().expect("an exit code"));
            Self {
                name: name.into(),
                ranks,
                code,
                text: text.into(),
                program: program.clone(),
                products: products.clone(),
            }
        };
        output_of(Command::new(&program).env("LD_LIBRARY_PATH", &products)).lines().map(case).collect()
    }

    /// Runs it as the arguments of the command in `wrapper`, if there is one. Gives what it printed.
    pub fn run(&self, wrapper: &[&str], variables: &[(&str, &str)]) -> Result<String, String> {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder for the case");
        let plan = Plan::new(self.ranks.max(1), "env")
            .args((self.ranks == 0).then_some("--unset=PMI_FD"))
            .args(wrapper)
            .args([self.program.as_os_str(), OsStr::new(&self.name)])
            .env("LD_LIBRARY_PATH", &self.products)
            .env("WEFT_INTERFACES", "127.0.0.1")
            .env("WEFT_NAMES", scratch.path())
            .env("WEFT_TEST_COMMAND", self.products.join("weft"))
            .pin(Some(false))
            .timeout(Duration::from_secs(if wrapper.is_empty() { 240 } else { 900 }));
        let plan = variables.iter().fold(plan, |plan, (name, value)| plan.env(name, value));
        match plan.output().map_err(|error| error.to_string())? {
            (outcome, output) if outcome.code == self.code && output.contains(&self.text) => Ok(output),
            (outcome, output) => {
                Err(format!("wanted code {} and {:?}: {outcome:?}\n{output}", self.code, self.text))
            }
        }
    }
}

/// Builds the library and `weft` in this test's profile, and gives their folder. Cargo does not build a
/// `cdylib` for a package's tests, and making it an `rlib` as well would switch link-time optimisation off.
pub fn build_products() -> PathBuf {
    let this_test = env::current_exe().expect("the test's own path");
    let [_, _, _, _, _, folder, target, ..] = this_test.ancestors().collect::<Vec<_>>()[..] else {
        panic!("{} is not in <target>/<profile>/build/<package>/<hash>/out", this_test.display())
    };
    let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
    let mut cargo = Command::new(env!("CARGO"));
    // Naming a test gives the features of `cargo test --workspace`, so that nothing is built twice.
    cargo.current_dir(PACKAGE).args("build --workspace --lib --bins --test c_programs --profile".split(' '));
    output_of(cargo.arg(profile).arg("--target-dir").arg(target));
    folder.to_owned()
}

fn compile(library: &Path) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(concat!(env!("CARGO_CRATE_NAME"), "-cases"));
    let files = fs::read_dir(format!("{PACKAGE}/tests/c")).expect("the C sources");
    let sources =
        files.flatten().map(|file| file.path()).filter(|path| path.extension() == Some("c".as_ref()));
    // Renamed into place, because another run may be using the last one.
    let fresh = program.with_extension(std::process::id().to_string());
    let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread"]).arg(format!("-I{PACKAGE}/include"));
    output_of(cc.args(sources).arg("-o").arg(&fresh).arg("-L").arg(library).args(["-lmpi", "-ldl"]));
    fs::rename(fresh, &program).expect("a place for the program");
    program
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
