//! Finds the launcher from the variables that it set.

use std::env;
use std::os::fd::OwnedFd;

use super::socket;
use crate::Error;

/// An open socket to the launcher, and who we are to it.
pub(super) enum Contact {
    /// `PMI_FD`: the socket was made for this rank.
    Inherited { socket: OwnedFd, rank: u32, size: u32 },
    /// `PMI_PORT`: the launcher gives rank and size in exchange for `id`.
    Dialled { socket: OwnedFd, id: u32 },
}

pub(super) fn contact() -> Result<Option<Contact>, Error> {
    if env::var_os("PMI_FD").is_some() {
        let fd = read("PMI_FD", "a descriptor number", |text| text.parse().ok().filter(|&fd| fd >= 0))?;
        let size = read("PMI_SIZE", "a number of ranks", |text| text.parse().ok().filter(|&size| size > 0))?;
        let rank =
            read("PMI_RANK", "a rank below PMI_SIZE", |text| text.parse().ok().filter(|&rank| rank < size))?;
        return Ok(socket::adopt(fd).map(|socket| Contact::Inherited { socket, rank, size }));
    }
    if env::var_os("PMI_PORT").is_some() {
        let (host, port) = read("PMI_PORT", "host:port", |text| {
            let (host, port) = text.rsplit_once(':')?;
            Some((host.to_owned(), port.parse().ok()?))
        })?;
        let id = read("PMI_ID", "a number", |text| text.parse().ok())?;
        let socket = socket::dial(&host, port).map_err(Error::Connection)?;
        return Ok(Some(Contact::Dialled { socket, id }));
    }
    Ok(None)
}

fn read<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, Error> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    parse(value.trim()).ok_or(Error::Variable { name, value, expected })
}
