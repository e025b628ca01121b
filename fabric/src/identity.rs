//! Names for processes and links.

use std::fmt;

use rustix::io::retry_on_intr;
use rustix::rand::{GetRandomFlags, getrandom};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes};

/// Names a process everywhere and for ever. Pids, host names and ranks all repeat; this does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessId(u128);

impl ProcessId {
    /// An id that no other process has.
    pub fn random() -> Self {
        Self(random())
    }

    /// The id as bytes that are the same on every machine.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0.to_le_bytes()
    }
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl std::str::FromStr for ProcessId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

/// Names a link at one endpoint. The engine chooses small numbers, so they can index a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u32);

impl LinkId {
    /// The id as a table index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An unguessable value of up to 256 bytes, from the kernel.
pub fn random<T: FromBytes + IntoBytes>() -> T {
    const { assert!(size_of::<T>() <= 256, "longer reads can come up short") };
    let mut value = T::new_zeroed();
    retry_on_intr(|| getrandom(value.as_mut_bytes(), GetRandomFlags::empty())).expect("getrandom failed");
    value
}
