//! The machine that figures come from.

use std::ffi::CStr;
use std::{fmt, fs};

use serde::Serialize;

/// A host, its processor model and its version of Linux.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Machine {
    pub host: String,
    pub cpu: String,
    pub kernel: String,
}

impl Machine {
    /// The one that this process runs on.
    pub fn this() -> Self {
        let (system, text) = (rustix::system::uname(), |name: &CStr| name.to_string_lossy().into_owned());
        Self {
            host: text(system.nodename()),
            // Arm kernels name no model.
            cpu: cpu_model().unwrap_or_else(|| text(system.machine())),
            kernel: text(system.release()),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, Linux {})", self.host, self.cpu, self.kernel)
    }
}

fn cpu_model() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, model) = info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(model.trim().to_owned())
}
