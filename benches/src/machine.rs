//! The machine that figures come from.

use std::ffi::CStr;
use std::fs;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Machine {
    pub host: String,
    pub cpu: String,
    pub kernel: String,
}

impl Machine {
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

fn cpu_model() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, model) = info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(model.trim().to_owned())
}
