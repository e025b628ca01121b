//! Starts the programs in `planted.c`, and asks `weft` about them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::cases::{build_products, output_of};

const PATIENCE: Duration = Duration::from_secs(120);

static PRODUCTS: LazyLock<PathBuf> = LazyLock::new(build_products);
pub static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let (package, program) =
        (env!("CARGO_MANIFEST_DIR"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted"));
    let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-std=gnu11", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"])
        .arg(format!("-I{package}/include"));
    cc.arg(format!("{package}/tests/diagnoses/planted.c")).arg("-o").arg(&program);
    output_of(cc.arg("-L").arg(&*PRODUCTS).arg("-lmpi"));
    program
});

pub fn weft() -> Command {
    confined(Command::new(PRODUCTS.join("weft")))
}

fn confined(mut command: Command) -> Command {
    command.env("WEFT_INTERFACES", "127.0.0.1").env("WEFT_PIN", "0").env("LD_LIBRARY_PATH", &*PRODUCTS);
    command.env_remove("SLURM_JOB_NODELIST").stdin(Stdio::null());
    command
}

/// `weft run` with these options, on one of the programs.
pub fn run(options: &str, program: &str) -> Command {
    let mut command = weft();
    command.arg("run").args(options.split(' ')).arg(&*PROGRAM).arg(program);
    command
}

/// One of the programs with no launcher.
pub fn bare(program: &str) -> Command {
    let mut command = confined(Command::new(&*PROGRAM));
    command.arg(program);
    command
}

pub fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn text(Output { stdout, stderr, .. }: &Output) -> String {
    String::from_utf8_lossy(&[&stdout[..], stderr].concat()).into_owned()
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

/// Tries until that succeeds. How soon a job gets to where it sticks depends on the machine's load.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(problem) => assert!(Instant::now() < deadline, "{problem}"),
        }
        thread::sleep(Duration::from_millis(30));
    }
}

/// A job that is ended when it is dropped.
pub struct Job {
    process: Child,
    pub folder: Arc<TempDir>,
}

impl Job {
    pub fn start(ranks: u32, program: &str) -> Self {
        Self::of(&mut run(&format!("-n {ranks}"), program), scratch().into())
    }

    pub fn of(command: &mut Command, folder: Arc<TempDir>) -> Self {
        Self { process: command.current_dir(folder.path()).stderr(Stdio::null()).spawn().unwrap(), folder }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// What `weft inspect` prints, once that has all these phrases.
    #[track_caller]
    pub fn shows(&self, phrases: &[&str]) -> String {
        shows(self.pid(), phrases)
    }

    /// The same, for a job that must never be called deadlocked.
    #[track_caller]
    pub fn is_alive_and_shows(&self, phrases: &[&str]) -> String {
        inspect_until(self.pid(), phrases, |text| assert!(!text.contains("Deadlock"), "{text}"))
    }

    pub fn json(&self) -> Value {
        let output = output_of(weft().args(["inspect", "--json", "--wait", "60", &self.pid().to_string()]));
        serde_json::from_str(&output).unwrap()
    }

    pub fn pid_of_rank(&self, rank: u32) -> u32 {
        let is_rank = |pid: &u32| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == format!("PMI_RANK={rank}").as_bytes())
        };
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.pid())).unwrap();
        children.split_whitespace().map(|pid| pid.parse().unwrap()).find(is_rank).unwrap()
    }

    /// Whether it makes a file of this name before it ends.
    pub fn gets_to(&mut self, cue: &str) -> bool {
        eventually(|| match (self.folder.path().join(cue).exists(), self.process.try_wait().unwrap()) {
            (false, None) => Err(format!("the job has not got to {cue}")),
            (made, _) => Ok(made),
        })
    }

    /// Gives the cue that it waits for, after which it must end well.
    #[track_caller]
    pub fn go_on(mut self) {
        File::create(self.folder.path().join("go")).unwrap();
        let status = eventually(|| self.process.try_wait().unwrap().ok_or("the job has not ended".into()));
        assert!(status.success(), "{status}");
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Its ranks die with it.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[track_caller]
pub fn shows(pid: u32, phrases: &[&str]) -> String {
    inspect_until(pid, phrases, |_| ())
}

#[track_caller]
fn inspect_until(pid: u32, phrases: &[&str], check: impl Fn(&str)) -> String {
    eventually(|| {
        let text = text(&weft().args(["inspect", "--wait", "5", &pid.to_string()]).output().unwrap());
        check(&text);
        match phrases.iter().find(|phrase| !text.contains(**phrase)) {
            Some(phrase) => Err(format!("{phrase:?} is not in:\n{text}")),
            None => Ok(text),
        }
    })
}
