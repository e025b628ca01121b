//! Running the programs that the rig is built with.

use std::process::Command;

/// Each program, and the Debian package that has it.
const PACKAGES: [(&str, &str); 5] = [
    ("ip", "iproute2"),
    ("ss", "iproute2"),
    ("nft", "nftables"),
    ("nsenter", "util-linux"),
    ("mount", "mount"),
];

/// Panics, saying what to install, unless every program is there.
pub fn require_all() {
    for (program, package) in PACKAGES {
        let found = Command::new(program).arg("-V").output().is_ok();
        assert!(found, "`{program}` is not in PATH: install Debian's `{package}` package");
    }
}

/// Runs a shell script in this thread's namespaces, and returns what it printed.
#[track_caller]
pub fn shell(script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).output().expect("cannot run sh");
    assert!(output.status.success(), "`{script}` failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
