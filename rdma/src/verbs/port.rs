//! An open port, which all the endpoints of a process share.

use std::io;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, PoisonError};

use if_addrs::{IfAddr, Interface};

use super::beacon::Beacon;
use super::discovery::{Listing, Sysfs};
use super::ibv::{Device, sys};
use super::route::{Address, Kind, Profile};
use super::selection::Choice;
use crate::registration::limit::explain;

/// How many ports a peer is offered, spares included, and how many addresses of each.
const MOST_PORTS: usize = 4;
const MOST_ADDRESSES: usize = 8;
/// What mlx5 allows, and enough to fill a link.
const MOST_READS: i32 = 16;

pub(super) struct Port {
    pub device: Arc<Device>,
    pub listing: Listing,
    pub partition_index: u16,
    pub beacon: Beacon,
    /// Cleared for good if the adapter turns a bind down.
    pub has_windows: AtomicBool,
    troubles: AtomicU32,
    failed: AtomicBool,
}

impl Port {
    fn open(listing: &Listing) -> io::Result<Self> {
        let device = Device::open(&listing.device)?;
        if device.limits.max_srq < 1 {
            return Err(io::Error::other(format!(
                "{listing} has no shared receive queues. Set WEFT_FABRICS=ofi"
            )));
        }
        let entries = 0..device.port(listing.port)?.pkey_tbl_len;
        let keys = entries.map_while(|index| device.partition(listing.port, index).ok());
        let partition_index = choose_partition(keys, listing.options.partition).ok_or_else(|| {
            let wanted =
                listing.options.partition.map_or("any partition".into(), |key| format!("partition {key:#x}"));
            io::Error::other(format!(
                "{listing} is not in {wanted}. Check WEFT_DEVICES and the subnet manager"
            ))
        })?;
        let beacon = Beacon::new(&device, listing.port, partition_index)
            .map_err(|cause| explain(&format!("set up {listing}"), cause))?;
        Ok(Self {
            has_windows: device.has_windows().into(),
            device,
            listing: listing.clone(),
            partition_index,
            beacon,
            troubles: AtomicU32::new(0),
            failed: AtomicBool::new(false),
        })
    }

    /// Reads the adapter's asynchronous events, and says whether one of them was bad news.
    pub fn read_events(&self) -> bool {
        let before = self.troubles();
        while let Some(event) = self.device.next_event() {
            match event {
                sys::IBV_EVENT_DEVICE_FATAL | sys::IBV_EVENT_CQ_ERR | sys::IBV_EVENT_SRQ_ERR => {
                    self.failed.store(true, Relaxed);
                }
                sys::IBV_EVENT_PORT_ERR
                | sys::IBV_EVENT_QP_FATAL
                | sys::IBV_EVENT_QP_REQ_ERR
                | sys::IBV_EVENT_QP_ACCESS_ERR => {}
                _ => continue,
            }
            // Release: pairs with `troubles`, whose caller goes on to look for what failed.
            self.troubles.fetch_add(1, Release);
        }
        self.troubles() != before
    }

    /// How many events were bad news. Any endpoint may have read the one that concerns another.
    #[inline]
    pub fn troubles(&self) -> u32 {
        self.troubles.load(Acquire)
    }

    /// Whether nothing made from it will work again.
    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub fn is_active(&self) -> bool {
        self.device.port(self.listing.port).is_ok_and(|port| port.state == sys::IBV_PORT_ACTIVE)
    }

    /// The port as it is now: addresses, LIDs and MTUs all change while a job runs.
    fn profile(&self, tier: u8, interfaces: &[Interface], proven: Option<IpAddr>) -> io::Result<Profile> {
        let (Listing { port, options, .. }, limits) = (self.listing.clone(), &self.device.limits);
        let state = self.device.port(port)?;
        let infiniband = u32::from(state.link_layer) != sys::IBV_LINK_LAYER_ETHERNET;
        let entries = self.device.gids(port)?;
        let mut addresses: Vec<Address> =
            entries.iter().filter_map(|entry| address(entry, infiniband, interfaces, proven)).collect();
        addresses.retain(|address| options.gid_index.is_none_or(|index| index == address.index));
        addresses.sort_by_key(|address| (!address.proven, address.kind));
        addresses.truncate(if infiniband { 1 } else { MOST_ADDRESSES });
        if addresses.is_empty() {
            return Err(io::Error::other(format!(
                "{} has no usable GID. Give its network interface an IP address, and check any gid= in WEFT_DEVICES",
                self.listing
            )));
        }
        Ok(Profile {
            name: self.listing.to_string(),
            tier,
            addresses,
            lid: state.lid,
            manager_lid: state.sm_lid,
            partition: self.device.partition(port, self.partition_index)?,
            needs_header: u32::from(state.flags) & sys::IB_UVERBS_QPF_GRH_REQUIRED != 0,
            mtu: state.active_mtu as u8,
            beacon: self.beacon.number,
            reads: limits.max_qp_rd_atom.min(limits.max_qp_init_rd_atom).min(MOST_READS) as u8,
            longest_message: state.max_msg_sz,
            atomics: self.device.has_atomics().then_some(u64::from_be(limits.node_guid)),
        })
    }
}

/// The index of the partition asked for, or else of the first of which the port is a full member, or any.
fn choose_partition(keys: impl Iterator<Item = u16>, wanted: Option<u16>) -> Option<u16> {
    let suits = |key: u16| key << 1 != 0 && wanted.is_none_or(|wanted| wanted << 1 == key << 1);
    let suitable = (0..).zip(keys).filter(|&(_, key)| suits(key));
    suitable.min_by_key(|&(_, key)| key >> 15 == 0).map(|(index, _)| index)
}

fn address(
    entry: &sys::ibv_gid_entry,
    infiniband: bool,
    interfaces: &[Interface],
    proven: Option<IpAddr>,
) -> Option<Address> {
    // SAFETY: both fields of the union are plain bytes.
    let gid = Ipv6Addr::from(unsafe { entry.gid.raw });
    let ip = gid.to_canonical();
    let kind = match ip {
        _ if infiniband => Kind::InfiniBand,
        _ if entry.gid_type != sys::IBV_GID_TYPE_ROCE_V2 => Kind::RoceVersion1,
        IpAddr::V4(_) => Kind::RoceIpv4,
        IpAddr::V6(ip) if ip.is_unicast_link_local() => Kind::RoceLinkLocal,
        IpAddr::V6(_) => Kind::RoceIpv6,
    };
    let prefix =
        match interfaces.iter().find(|interface| interface.ip() == ip).map(|interface| &interface.addr) {
            Some(IfAddr::V4(own)) => 96 + own.prefixlen,
            Some(IfAddr::V6(own)) => own.prefixlen,
            None => 64,
        };
    Some(Address {
        kind,
        gid: gid.to_bits(),
        index: entry.gid_index.try_into().ok()?,
        prefix,
        proven: proven == Some(ip),
    })
}

/// The ports that the user allows, opened as they become active.
pub(super) struct Ports {
    choices: Vec<Choice>,
    node: usize,
    open: Mutex<Vec<Arc<Port>>>,
}

impl Ports {
    pub fn new(choices: Vec<Choice>, node: usize) -> Self {
        Self { choices, node, open: Mutex::default() }
    }

    /// The best ports that can be used now, of which there is at least one. `proven` is known to reach the peer.
    pub fn usable(&self, proven: Option<IpAddr>) -> io::Result<(Vec<Arc<Port>>, Vec<Profile>)> {
        let listings = Sysfs::system().active_ports(&self.choices, self.node)?;
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
        let mut first_error = None;
        let ready = listings.iter().filter_map(|listing| {
            let profiled = self.port(listing).and_then(|port| {
                port.profile(listing.tier, &interfaces, proven).map(|profile| (port, profile))
            });
            profiled.map_err(|error| _ = first_error.get_or_insert(error)).ok()
        });
        let (ports, profiles): (Vec<_>, Vec<_>) = ready.take(MOST_PORTS).unzip();
        first_error.filter(|_| ports.is_empty()).map_or(Ok((ports, profiles)), Err)
    }

    fn port(&self, listing: &Listing) -> io::Result<Arc<Port>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        // An adapter that was reset comes back under the same name, and must be opened again.
        open.retain(|port| !port.has_failed() && port.device.port(port.listing.port).is_ok());
        let is_it =
            |port: &&Arc<Port>| (&port.listing.device, port.listing.port) == (&listing.device, listing.port);
        if let Some(port) = open.iter().find(is_it) {
            return Ok(port.clone());
        }
        let port = Arc::new(Port::open(listing)?);
        open.push(port.clone());
        Ok(port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_membership_is_preferred_unless_a_partition_is_named() {
        let choose = |keys: &[u16], wanted| choose_partition(keys.iter().copied(), wanted);
        assert_eq!(choose(&[0x7fff, 0x8000, 0x8003, 0x8004], None), Some(2));
        assert_eq!(choose(&[0, 0x7fff], None), Some(1));
        assert_eq!(choose(&[0xffff, 0x8003, 0x0004], Some(0x8004)), Some(2));
        assert_eq!(choose(&[0xffff], Some(4)), None);
    }
}
