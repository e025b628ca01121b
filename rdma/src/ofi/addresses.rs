//! The peers that a station knows.

use std::collections::HashMap;
use std::io;

use super::fi::{Address, Channel};

/// Removing an address may close a connection that a remade link is about to use, so some idle ones are kept.
/// Not many, because the shm provider has room for only 256 in all.
const MOST_IDLE: usize = 32;

/// Each name's address, and how many links use it.
#[derive(Default)]
pub(super) struct Addresses {
    known: HashMap<Vec<u8>, (Address, usize)>,
    releases: usize,
}

impl Addresses {
    pub fn acquire(&mut self, channel: &Channel, name: &[u8]) -> io::Result<Address> {
        if let Some((address, users)) = self.known.get_mut(name) {
            *users += 1;
            return Ok(*address);
        }
        if self.releases > MOST_IDLE {
            self.releases = 0;
            self.known
                .extract_if(|_, (_, users)| *users == 0)
                .for_each(|(_, (idle, _))| channel.remove(idle));
        }
        let address = channel.insert(name)?;
        self.known.insert(name.into(), (address, 1));
        Ok(address)
    }

    /// Call it only if the link has nothing under way.
    pub fn release(&mut self, name: &[u8]) {
        self.known.get_mut(name).into_iter().for_each(|(_, users)| *users -= 1);
        self.releases += 1;
    }
}
