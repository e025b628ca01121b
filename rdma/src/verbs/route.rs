//! The ways in which two hosts' ports might reach each other, and which to prefer.

use std::net::{IpAddr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use super::ibv::sys;
use super::selection::Options;

/// A link uses no more ports at once, since a [`weft_fabric::RemoteKey`] has room for no more keys.
pub(super) const MOST_PATHS: usize = 3;

/// Both ends of a route must be of one kind. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Kind {
    InfiniBand,
    RoceIpv4,
    RoceIpv6,
    RoceLinkLocal,
    RoceVersion1,
}

/// One entry of a port's GID table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Address {
    pub kind: Kind,
    pub gid: u128,
    pub index: u8,
    /// How many leading bits its neighbours share.
    pub prefix: u8,
    /// Whether the engine has already reached the peer from it.
    pub proven: bool,
}

impl Address {
    pub fn ip(&self) -> IpAddr {
        Ipv6Addr::from_bits(self.gid).to_canonical()
    }

    fn is_beside(&self, other: &Self) -> bool {
        (self.gid ^ other.gid).leading_zeros() >= self.prefix.into()
    }
}

/// What a peer is told about a port.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Profile {
    pub name: String,
    pub tier: u8,
    pub addresses: Vec<Address>,
    pub lid: u16,
    pub manager_lid: u16,
    pub partition: u16,
    /// Whether even InfiniBand packets need a global route header, as with some virtual functions.
    pub needs_header: bool,
    /// As `ibv_mtu`: 1 is 256 bytes, and 5 is 4096.
    pub mtu: u8,
    /// The number of its beacon's queue pair.
    pub beacon: u32,
    pub reads: u8,
    pub longest_message: u32,
    /// The adapter's id, if it has atomics.
    pub atomics: Option<u64>,
}

pub(super) fn mtu_bytes(mtu: u8) -> u32 {
    128 << mtu
}

/// A port and one of its addresses, as indices into a side's profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct End {
    pub port: u8,
    pub address: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Route {
    pub near: End,
    pub far: End,
}

impl Route {
    /// As the peer sees it.
    pub fn reversed(self) -> Self {
        Self { near: self.far, far: self.near }
    }
}

/// Our ports and the peer's.
pub(super) struct Map {
    pub near: Vec<Profile>,
    pub far: Vec<Profile>,
}

impl Map {
    pub fn ports(&self, route: Route) -> [&Profile; 2] {
        [&self.near[usize::from(route.near.port)], &self.far[usize::from(route.far.port)]]
    }

    fn addresses(&self, route: Route) -> [&Address; 2] {
        let [near, far] = self.ports(route);
        [&near.addresses[usize::from(route.near.address)], &far.addresses[usize::from(route.far.address)]]
    }

    /// The lower of the two ports' MTUs.
    pub fn mtu(&self, route: Route) -> u8 {
        let [near, far] = self.ports(route);
        near.mtu.min(far.mtu).clamp(sys::IBV_MTU_256 as u8, sys::IBV_MTU_4096 as u8)
    }

    /// Every route that could work, best first. The other methods take no others.
    pub fn routes(&self) -> Vec<Route> {
        let ends = |profiles: &[Profile]| -> Vec<End> {
            let of_port = |(port, profile): (u8, &Profile)| {
                (0..u8::MAX).take(profile.addresses.len()).map(move |address| End { port, address })
            };
            (0..u8::MAX).zip(profiles).flat_map(of_port).collect()
        };
        let far = ends(&self.far);
        let pairs =
            ends(&self.near).into_iter().flat_map(|near| far.iter().map(move |&far| Route { near, far }));
        let mut routes: Vec<Route> = pairs.filter(|&route| self.is_possible(route)).collect();
        routes.sort_by_key(|&route| {
            let unproven = self.addresses(route).iter().filter(|address| !address.proven).count();
            // Hosts are cabled alike, so ports of the same rank are the likeliest to share a switch.
            (self.class(route), route.near.port.abs_diff(route.far.port), route.near.port, unproven)
        });
        routes
    }

    fn is_possible(&self, route: Route) -> bool {
        let ([near, far], [from, to]) = (self.ports(route), self.addresses(route));
        // The top bit marks a full member, and two limited members cannot talk.
        let partitions_meet =
            (near.partition ^ far.partition) << 1 == 0 && (near.partition | far.partition) >> 15 == 1;
        from.kind == to.kind && partitions_meet && (from.kind != Kind::InfiniBand || from.is_beside(to))
    }

    /// Routes of one class are equally good.
    fn class(&self, route: Route) -> (Kind, bool, u16) {
        let ([near, far], [from, to]) = (self.ports(route), self.addresses(route));
        let distant = !from.is_beside(to) || near.manager_lid != far.manager_lid;
        (from.kind, distant, u16::from(near.tier) + u16::from(far.tier))
    }

    /// The first of `routes`, and up to `most` in all that are as good and share no port.
    pub fn plan(&self, routes: impl Iterator<Item = Route>, most: usize) -> Vec<Route> {
        let mut plan: Vec<Route> = Vec::new();
        for route in routes {
            let complements = |other: &Route| {
                other.near.port != route.near.port
                    && other.far.port != route.far.port
                    && self.class(*other) == self.class(route)
            };
            if plan.len() < most && plan.iter().all(complements) {
                plan.push(route);
            }
        }
        plan
    }

    /// The address vector of a route that leaves by port `port_num` of its adapter.
    pub fn vector(&self, route: Route, port_num: u8, options: Options) -> sys::ibv_ah_attr {
        let ([near, far], [from, to]) = (self.ports(route), self.addresses(route));
        let mut vector =
            sys::ibv_ah_attr { dlid: far.lid, sl: options.service_level, port_num, ..Default::default() };
        if from.kind != Kind::InfiniBand || near.needs_header || far.needs_header {
            vector.is_global = 1;
            vector.grh = sys::ibv_global_route {
                dgid: sys::ibv_gid { raw: to.gid.to_be_bytes() },
                // With none, the kernel spreads connections over the network's paths by their numbers.
                flow_label: 0,
                sgid_index: from.index,
                hop_limit: u8::MAX,
                traffic_class: options.traffic_class,
            };
        }
        vector
    }

    pub fn describe(&self, route: Route) -> String {
        let end = |port: &Profile, address: &Address| {
            let place = match address.kind {
                Kind::InfiniBand => format!("LID {}", port.lid),
                _ => format!("GID {} is {}", address.index, address.ip()),
            };
            format!("{} ({place}, MTU {})", port.name, mtu_bytes(port.mtu.min(sys::IBV_MTU_4096 as u8)))
        };
        let ([near, far], [from, to]) = (self.ports(route), self.addresses(route));
        format!("{} to the peer's {}", end(near, from), end(far, to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roce(tier: u8, ips: &[[u8; 4]]) -> Profile {
        let address = |(index, &ip): (u8, &[u8; 4])| {
            let gid = std::net::Ipv4Addr::from(ip).to_ipv6_mapped().to_bits();
            Address { kind: Kind::RoceIpv4, gid, index, prefix: 120, proven: false }
        };
        Profile {
            tier,
            addresses: (3..).zip(ips).map(address).collect(),
            partition: 0xffff,
            ..Profile::default()
        }
    }

    fn infiniband(lid: u16, partition: u16) -> Profile {
        let gid = 0xfe80 << 112 | u128::from(lid);
        let addresses = vec![Address { kind: Kind::InfiniBand, gid, index: 0, prefix: 64, proven: false }];
        Profile { addresses, lid, partition, ..Profile::default() }
    }

    fn ports(map: &Map) -> Vec<(u8, u8)> {
        let plan = map.plan(map.routes().into_iter(), MOST_PATHS);
        plan.iter().map(|route| (route.near.port, route.far.port)).collect()
    }

    #[test]
    fn ports_pair_up_by_subnet_and_spares_stay_idle() {
        let near = vec![roce(0, &[[10, 0, 1, 1]]), roce(0, &[[10, 0, 2, 1]]), roce(2, &[[10, 0, 3, 1]])];
        let far = vec![roce(0, &[[10, 0, 2, 2]]), roce(0, &[[10, 0, 1, 2]]), roce(2, &[[10, 0, 3, 2]])];
        assert_eq!(ports(&Map { near, far }), [(0, 1), (1, 0)]);
    }

    #[test]
    fn roce_names_both_gids_and_the_traffic_class() {
        let map = Map {
            near: vec![roce(0, &[[10, 9, 9, 9], [10, 0, 1, 1]])],
            far: vec![roce(0, &[[10, 0, 1, 2]])],
        };
        let vector = map.vector(map.routes()[0], 1, Options { traffic_class: 106, ..Options::default() });
        assert_eq!((vector.is_global, vector.grh.sgid_index, vector.grh.traffic_class), (1, 4, 106));
        // SAFETY: both fields of the union are plain bytes.
        assert_eq!(unsafe { vector.grh.dgid.raw }[10..], [255, 255, 10, 0, 1, 2]);
    }

    #[test]
    fn infiniband_comes_first_and_goes_by_lid_unless_a_port_needs_the_header() {
        let near = vec![roce(0, &[[10, 0, 1, 1]]), infiniband(7, 0xffff)];
        let mut map = Map { near, far: vec![roce(0, &[[10, 0, 1, 2]]), infiniband(9, 0x7fff)] };
        assert_eq!(ports(&map), [(1, 1)]);
        let vector = map.vector(map.routes()[0], 2, Options { service_level: 3, ..Options::default() });
        assert_eq!((vector.is_global, vector.dlid, vector.sl, vector.port_num), (0, 9, 3, 2));
        map.far[1].needs_header = true;
        assert_eq!(map.vector(map.routes()[0], 2, Options::default()).is_global, 1);
    }

    #[test]
    fn different_partitions_and_two_limited_members_have_no_route() {
        for (near, far) in [(0x8001, 0x8002), (0x7fff, 0x7fff)] {
            assert_eq!(Map { near: vec![infiniband(1, near)], far: vec![infiniband(2, far)] }.routes(), []);
        }
    }
}
