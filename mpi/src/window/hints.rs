//! The info keys of a window. Most are promises that Weft has no use for, but a program can read them back.

use crate::error::Result;
use crate::handle::InfoHandle;
use crate::info::Info;

const GAPS: &str = "alloc_shared_noncontig";

type Test = fn(&str) -> bool;

/// Each key, its default, and which values it can have.
const KEYS: [(&str, &str, Test); 6] = [
    ("no_locks", "false", is_boolean),
    ("accumulate_ordering", "rar,raw,war,waw", is_ordering),
    ("accumulate_ops", "same_op_no_op", |value| matches!(value, "same_op" | "same_op_no_op")),
    ("same_size", "false", is_boolean),
    ("same_disp_unit", "false", is_boolean),
    (GAPS, "false", is_boolean),
];

fn is_boolean(value: &str) -> bool {
    matches!(value, "true" | "false")
}

fn is_ordering(value: &str) -> bool {
    value == "none" || value.split(',').all(|order| matches!(order, "rar" | "raw" | "war" | "waw"))
}

pub struct Hints(Info);

impl Hints {
    pub fn new(given: &Info) -> Result<Self> {
        let hints = Self(Info::default());
        KEYS.iter().try_for_each(|(key, default, _)| hints.0.set(key.as_bytes(), default.as_bytes()))?;
        hints.update(given).map(|()| hints)
    }

    /// Unknown keys and values are ignored, as hints may be.
    pub fn update(&self, given: &Info) -> Result<()> {
        for (key, _, is_valid) in KEYS {
            if let Some(value) =
                given.get(key.as_bytes())?.filter(|value| str::from_utf8(value).is_ok_and(is_valid))
            {
                self.0.set(key.as_bytes(), &value)?;
            }
        }
        Ok(())
    }

    pub fn to_info(&self) -> Result<InfoHandle> {
        self.0.duplicate()
    }

    /// Whether the parts of a shared window need not touch.
    pub fn allow_gaps(&self) -> bool {
        matches!(self.0.get(GAPS.as_bytes()), Ok(Some(value)) if value == b"true")
    }
}
