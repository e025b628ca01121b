//! The command that starts an agent on another host.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use crate::Role;

/// No prompt could be answered, and neither a dead host nor a lost one is waited for long.
const SSH_OPTIONS: &str =
    "-T -oBatchMode=yes -oConnectTimeout=20 -oServerAliveInterval=15 -oServerAliveCountMax=3";
/// One task, which has all that the allocation has on the node, whatever other steps are running.
const SRUN_OPTIONS: &str = "--nodes=1 --ntasks=1 --ntasks-per-node=1 --distribution=block --whole --overlap \
    --cpu-bind=none --mpi=none --export=ALL --quiet";

/// How to reach other hosts.
#[derive(Clone, Debug, Default)]
pub enum RemoteShell {
    /// With `ssh`, which must need no password.
    #[default]
    Ssh,
    /// With `srun`, as steps of the present allocation.
    Srun,
    /// With this program and its options, followed by the host and a line for the shell there.
    Command(OsString, Vec<OsString>),
}

impl RemoteShell {
    pub(super) fn command(&self, host: &str, helper: &Path) -> Command {
        let agent = Role::Agent.name();
        let (program, options): (&OsStr, Vec<OsString>) = match self {
            Self::Ssh => ("ssh".as_ref(), SSH_OPTIONS.split(' ').map(OsString::from).collect()),
            Self::Command(program, options) => (program, options.clone()),
            Self::Srun => {
                let mut srun = Command::new("srun");
                srun.args(SRUN_OPTIONS.split(' ')).arg(format!("--nodelist={host}")).arg(helper).arg(agent);
                // These would have it change or divert the channel.
                for name in ["LABELIO", "UNBUFFEREDIO", "STDINMODE", "STDOUTMODE", "STDERRMODE"] {
                    srun.env_remove(format!("SLURM_{name}"));
                }
                return srun;
            }
        };
        let path = shlex::bytes::try_quote(helper.as_os_str().as_bytes()).expect("a path holds no NUL");
        let mut command = Command::new(program);
        command
            .args(options)
            .arg(host)
            .arg(OsStr::from_bytes(&[b"exec ", &*path, b" ", agent.as_bytes()].concat()));
        command
    }

    /// Whether the agent gets the launcher's variables, with those that are about a node set for its own.
    pub(super) fn carries_environment(&self) -> bool {
        matches!(self, Self::Srun)
    }
}
