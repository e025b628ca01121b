//! Where separately started programs meet.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use weft_fabric::ProcessId;
use weft_protocol::handshake::{Secret, Target};

use crate::bridge::Leaders;
use crate::engine::Engine;
use crate::service::{Errand, PortRequest, Side, TcpAddresses};
use crate::{ErrorKind, Group, Job, Rank, Result};

const PREFIX: &str = "weft1.";
/// MPI's buffers for a name hold 256 bytes with the terminator.
const LONGEST_NAME: usize = 255;
const CHECKSUM: usize = 3;

/// What a port's name says.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Address {
    pub process: ProcessId,
    pub secret: Secret,
    /// The start of its card's.
    pub locality: [u8; 6],
    pub tcp: TcpAddresses,
}

impl Address {
    /// Names the port in a handshake without giving its secret away.
    pub fn target(&self) -> Target {
        *blake3::derive_key("weft port target", &self.secret).first_chunk().expect("a key is longer")
    }

    fn checksum(bytes: &[u8]) -> [u8; CHECKSUM] {
        *blake3::hash(bytes).as_bytes().first_chunk().expect("a hash is longer")
    }

    /// As many addresses as fit: one from each network before a second from any, with equal room for each family.
    fn into_name(mut self) -> String {
        let (mut in_network, mut in_family) = (HashMap::new(), HashMap::new());
        self.tcp.hosts.retain(|host| !host.is_loopback());
        self.tcp.hosts.sort_by_cached_key(|host| {
            let (network, length) = match host {
                IpAddr::V4(host) => (u128::from(host.to_bits() >> 8), 1),
                IpAddr::V6(host) => (host.to_bits() >> 64, 3),
            };
            let round = *in_network.entry((length, network)).and_modify(|seen| *seen += 1).or_insert(0);
            (round, *in_family.entry((round, length)).and_modify(|used| *used += length).or_insert(0))
        });
        loop {
            let mut bytes = postcard::to_vec(&self).expect("plain data always serialises");
            bytes.extend(Self::checksum(&bytes));
            let name = format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes));
            if name.len() <= LONGEST_NAME {
                return name;
            }
            self.tcp.hosts.pop();
        }
    }

    fn parse(name: &str) -> Result<Self> {
        let name = name.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}');
        let Some(encoded) = name.strip_prefix(PREFIX) else {
            let start: String = name.chars().take(24).collect();
            return Err(ErrorKind::Port(format!(
                "{start:?} is not the start of a port name, which begins with {PREFIX:?}"
            ))
            .into());
        };
        let address = URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|bytes| {
            let (body, checksum) = bytes.split_last_chunk()?;
            postcard::from_bytes(body).ok().filter(|_| *checksum == Self::checksum(body))
        });
        address.ok_or_else(|| {
            ErrorKind::Port(format!("the port name of {} characters is garbled or cut off", name.len()))
                .into()
        })
    }
}

/// A place at which this process can [`accept`](Group::accept) other programs. Dropping it closes it.
///
/// Whoever has the [`name`](Self::name) can connect, and no one else, so pass it on as you would a password.
///
/// ```
/// use weft_transport::Job;
///
/// # unsafe { std::env::set_var("WEFT_INTERFACES", "127.0.0.1") };
/// let server = Job::join()?;
/// let port = server.open_port()?;
/// let name = port.name().to_owned();
/// // Usually this is another program, which has read the name from a file.
/// let client = std::thread::spawn(move || {
///     Job::threads(1, |world| {
///         let server = world.connect(&name, 0, None)?;
///         server.send("hello", 0, 0)?;
///         server.disconnect()
///     })
/// });
/// let guest = server.world().accept(port.name(), 0, None)?;
/// assert_eq!(guest.recv_vec::<u8>(0, 0)?.0, b"hello");
/// guest.disconnect()?;
/// # client.join().unwrap()?;
/// # Ok::<(), weft_transport::Error>(())
/// ```
pub struct Port {
    engine: &'static Engine,
    target: Target,
    name: String,
}

impl Port {
    /// Under 256 letters, digits, `.`, `-` and `_`.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.engine.mailbox.post(Errand::Port(PortRequest::Close(self.target)));
    }
}

impl fmt::Debug for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Port").finish_non_exhaustive()
    }
}

impl Job {
    /// Opens a port. From then on this process listens on TCP, so that other hosts can reach it.
    pub fn open_port(&self) -> Result<Port> {
        let engine = self.world().lane.engine();
        let address = engine.ask(|reply| Errand::Port(PortRequest::Open(reply)))??;
        Ok(Port { engine, target: address.target(), name: address.into_name() })
    }
}

impl Group {
    /// Waits for another group to [`connect`](Self::connect), and returns the bridge to it.
    ///
    /// Every member calls this. Only the root's `port` and `timeout` are used, and it must have opened the port.
    pub fn accept(&self, port: &str, root: impl Into<Rank>, timeout: Option<Duration>) -> Result<Self> {
        self.meet(Side::Accept, port, root.into(), timeout)
    }

    /// Waits for the group at a port to [`accept`](Self::accept), and returns the bridge to it.
    ///
    /// Every member calls this. Only the root's `port` and `timeout` are used.
    pub fn connect(&self, port: &str, root: impl Into<Rank>, timeout: Option<Duration>) -> Result<Self> {
        self.meet(Side::Connect, port, root.into(), timeout)
    }

    fn meet(&self, side: Side, port: &str, root: Rank, timeout: Option<Duration>) -> Result<Self> {
        let engine = self.lane.engine();
        let deadline = timeout.and_then(|timeout| std::time::Instant::now().checked_add(timeout));
        self.form_bridge(root, side == Side::Accept, None, || {
            let (address, ticket) = (Address::parse(port)?, self.fresh_seed());
            let meeting = engine
                .ask(|reply| Errand::Port(PortRequest::Meet { side, address, ticket, deadline, reply }))??;
            Ok(Leaders::at_port(self, meeting, side == Side::Accept))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_garbled_name_leads_to_another_port() {
        let settings =
            crate::Settings::from_lookup(|name| (name == "WEFT_INTERFACES").then(|| "127.0.0.1".into()));
        let job = Job::join_with(crate::Options { settings: Some(settings.unwrap()), ..Default::default() })
            .unwrap();
        let port = job.open_port().unwrap();
        for text in weft_fabric::fuzz::garbled(&[port.name()], 20_000) {
            match Address::parse(&text) {
                Ok(address) => assert_eq!(address.into_name(), port.name()),
                Err(error) => assert!(matches!(error.kind(), ErrorKind::Port(_)), "{error}"),
            }
        }
    }
}
