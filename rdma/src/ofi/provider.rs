//! Choosing a provider, and which of its interfaces to reach a peer by.

use std::ffi::CString;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use weft_fabric::Peer;

use super::fi::{self, Info, sys};
use super::{shield, sysfs};

/// Providers that need no adapter.
const IN_SOFTWARE: [&str; 6] = ["tcp", "net", "sockets", "udp", "shm", "sm2"];
const WITHIN_ONE_HOST: [&str; 2] = ["shm", "sm2"];

/// What the user asked for.
pub(super) struct Wish {
    pub library: Option<PathBuf>,
    /// As in `FI_PROVIDER`.
    pub provider: Option<String>,
    pub needs_adapter: bool,
    /// The NUMA node to be near.
    pub node: usize,
}

pub(super) struct Provider {
    /// With its layers, as in `verbs;ofi_rxm`.
    pub name: String,
    /// The nearest first.
    interfaces: Vec<Arc<Info>>,
}

/// The provider under any layers.
fn core(name: &str) -> &str {
    name.split(';').next().unwrap_or_default()
}

/// Whether `name` passes a list such as `tcp,verbs;ofi_rxm`, or `^sockets` for all but those.
fn is_listed(list: &str, name: &str) -> bool {
    let matches = |item: &str| {
        item.split(';').all(|part| name.split(';').any(|own| own.eq_ignore_ascii_case(part.trim())))
    };
    list.trim_start_matches('^').split(',').any(matches) != list.starts_with('^')
}

impl Provider {
    pub fn find(wish: &Wish) -> io::Result<Self> {
        fi::load(wish.library.as_deref())?;
        shield::sparing_signals(|| Self::choose(wish).ok_or_else(|| io::Error::other(explain_absence(wish))))
    }

    fn choose(wish: &Wish) -> Option<Self> {
        let offers = |name: Option<&str>, capabilities| {
            Info::matching(name.and_then(|name| CString::new(name).ok()).as_deref(), capabilities)
        };
        let is_wanted = |name: &String| match &wish.provider {
            Some(list) => is_listed(list, name),
            None => !(wish.needs_adapter && IN_SOFTWARE.contains(&core(name))),
        };
        // Naming one spares the others from looking for their hardware.
        let hint = wish.provider.as_deref().filter(|list| !list.contains([',', '^', ' ']));
        let (name, capabilities, all) =
            [sys::FI_MSG | sys::FI_RMA, sys::FI_MSG].into_iter().find_map(|capabilities| {
                let all = offers(hint, capabilities);
                Some((all.iter().map(Info::provider).find(is_wanted)?, capabilities, all))
            })?;
        let own = |all: Vec<Info>| all.into_iter().filter(|info| info.provider() == name).collect::<Vec<_>>();
        let mut interfaces = own(all);
        // Asking for atomics at first could get a slower provider. A layer's are only messages, as ours are.
        if capabilities & sys::FI_RMA != 0 && core(&name) == name {
            let with_atomics = own(offers(Some(&name), capabilities | sys::FI_ATOMIC));
            if !with_atomics.is_empty() {
                interfaces = with_atomics;
            }
        }
        let node = |info: &Info| sysfs::node_of(Path::new(sysfs::ROOT), &info.pci()?);
        interfaces.sort_by_cached_key(|info| node(info).is_some_and(|node| node != wish.node));
        Some(Self { name, interfaces: interfaces.into_iter().map(Arc::new).collect() })
    }

    /// Whether to use remote memory on one of its interfaces.
    pub fn has_remote_memory(&self, interface: &Info) -> bool {
        // Until it was rewritten, tcp crashed the process if it was closed half way through a read.
        interface.has(sys::FI_RMA) && !(core(&self.name) == "tcp" && fi::version() < (1, 18))
    }

    pub fn interface_for(&self, peer: &Peer) -> io::Result<&Arc<Info>> {
        if !peer.local && WITHIN_ONE_HOST.contains(&core(&self.name)) {
            return Err(io::Error::other(format!("the provider {} does not reach other hosts", self.name)));
        }
        let route = peer.route.map(|(ours, _)| ours.to_canonical());
        // The kernel's loopback always works within a host, and an adapter's never needs to.
        let wants_loopback =
            route.is_none_or(|ours| ours.is_loopback()) && IN_SOFTWARE.contains(&core(&self.name));
        let rank = |info: &&Arc<Info>| {
            let Some(ip) = info.ip() else { return (true, false, false, true) };
            let is_link_local = matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
            (Some(ip) != route, ip.is_loopback() != wants_loopback, is_link_local, ip.is_ipv6())
        };
        Ok(self.interfaces.iter().min_by_key(rank).expect("a provider has an interface"))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = fi::version();
        write!(f, "libfabric {major}.{minor}, provider {}", self.name)
    }
}

fn explain_absence(wish: &Wish) -> String {
    let (known, (major, minor)) = (fi::providers(), fi::version());
    let problem = match &wish.provider {
        Some(list) if known.iter().any(|name| list.split(',').any(|item| is_listed(core(item), name))) => {
            format!("has the provider {list:?}, but that finds no device here with reliable datagrams")
        }
        Some(list) => format!("has no provider {list:?}"),
        None if wish.needs_adapter => "has no provider that works with this host's adapter".to_owned(),
        None => "has no provider that works here".to_owned(),
    };
    format!(
        "libfabric {major}.{minor} {problem}; its providers are {}. Choose one with FI_PROVIDER, or another \
         libfabric with WEFT_OFI_LIBRARY",
        known.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_name_providers_layers_or_exclusions() {
        for list in ["verbs", "VERBS;ofi_rxm", "tcp, verbs", "ofi_rxm", "^tcp,shm"] {
            assert!(is_listed(list, "verbs;ofi_rxm"), "{list}");
        }
        for list in ["verb", "verbs;ofi_rxd", "tcp,shm", "^tcp,verbs"] {
            assert!(!is_listed(list, "verbs;ofi_rxm"), "{list}");
        }
    }
}
