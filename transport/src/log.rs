//! Lines on standard error.

use std::fmt::Display;
use std::io::Write;

use crate::Process;

/// Says something in one write, so that the lines of several ranks do not mix.
pub fn say(who: &Process, what: impl Display) {
    let _ = std::io::stderr().write_all(format!("weft: {who}: {what}\n").as_bytes());
}
