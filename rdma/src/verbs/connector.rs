//! Making links: each side offers its ports, a survey finds routes that work, and both connect along them.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use weft_fabric::{Alarm, Connector, Header, Link, LinkId, Offer, Peer, Proposal, Terms};

use super::access::{Accesses, LONGEST_PIECE};
use super::budget::{Budget, SMALL_FRAME};
use super::exposure::Exposures;
use super::ibv::Connection;
use super::link::VerbsLink;
use super::path::Path;
use super::port::{Port, Ports};
use super::route::{Map, Profile};
use super::station::Station;
use super::survey::{Finding, Listener, Survey};
use crate::registration::limit::explain;

/// Up to here, copying at both ends costs less than a window and a further round trip.
const EAGER_LIMIT: usize = 64 << 10;

/// An endpoint's stations, made as its links come to need them.
struct Stations {
    alarm: Arc<Alarm>,
    made: Mutex<Vec<Arc<Station>>>,
}

impl Stations {
    fn on(&self, port: &Arc<Port>) -> io::Result<Arc<Station>> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(station) = made.iter().find(|station| Arc::ptr_eq(&station.port, port)) {
            return Ok(station.clone());
        }
        let station = Station::new(port, &self.alarm).map(Arc::new);
        let station = station.map_err(|cause| explain(&format!("set up {}", port.listing), cause))?;
        made.push(station.clone());
        Ok(station)
    }

    fn path(&self, port: &Arc<Port>) -> io::Result<Path> {
        Path::new(self.on(port)?)
            .map_err(|cause| explain(&format!("make a queue pair on {}", port.listing), cause))
    }
}

pub(super) struct VerbsConnector {
    ports: Arc<Ports>,
    stations: Arc<Stations>,
}

impl VerbsConnector {
    /// Sets up the best port at once, so that a host that cannot use RDMA says so before any peer waits.
    pub fn new(ports: Arc<Ports>, alarm: Arc<Alarm>) -> io::Result<Self> {
        let stations = Arc::new(Stations { alarm, made: Mutex::default() });
        stations.on(&ports.usable(None)?.0[0])?;
        Ok(Self { ports, stations })
    }
}

#[derive(Serialize, Deserialize)]
struct Introduction {
    id: u64,
    link: u32,
    frame: usize,
    paths: usize,
    ports: Vec<Profile>,
}

impl Connector for VerbsConnector {
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal> {
        let (ports, profiles) = self.ports.usable(peer.route.map(|(ours, _)| ours.to_canonical()))?;
        let (listener, stations, Budget { frame, paths, .. }) =
            (Listener::new(ports), self.stations.clone(), Budget::of_process());
        let ours = Introduction { id: listener.id, link: link.0, frame, paths, ports: profiles };
        let offer =
            Offer { bytes: postcard::to_vec(&ours).map_err(io::Error::other)?, descriptors: Vec::new() };
        let complete = move |theirs: Offer| {
            let is_sound = |theirs: &Introduction| {
                theirs.id != ours.id && theirs.frame >= SMALL_FRAME && theirs.paths > 0
            };
            let theirs = postcard::from_bytes(&theirs.bytes).ok().filter(is_sound);
            let malformed = || io::Error::new(io::ErrorKind::InvalidData, "the peer's offer is malformed");
            complete(&stations, &listener, ours, theirs.ok_or_else(malformed)?)
        };
        Ok(Proposal { offer, complete: Box::new(complete), waits: true })
    }
}

fn complete(
    stations: &Stations,
    listener: &Listener,
    ours: Introduction,
    theirs: Introduction,
) -> io::Result<Link> {
    let map = Map { near: ours.ports, far: theirs.ports };
    let mut prepared: Vec<Option<Path>> = listener.ports.iter().map(|_| None).collect();
    let findings = Survey::new(listener, theirs.id, &map, ours.paths.min(theirs.paths)).run(&mut |port| {
        let (port, path) = (&listener.ports[usize::from(port)], &mut prepared[usize::from(port)]);
        let made = path.take().map_or_else(|| stations.path(port), Ok)?;
        Ok(path.insert(made).numbers())
    })?;

    // Random, so that a late packet of an earlier connection with the same numbers is out of sequence.
    let shared = ours.id ^ theirs.id;
    let first_packet = (shared >> 40) as u32;
    let connect = |&Finding { route, mtu, pairs }: &Finding| {
        let mut path = prepared[usize::from(route.near.port)].take().ok_or(io::ErrorKind::InvalidData)?;
        let (listing, [near, far]) = (&path.station.port.listing, map.ports(route));
        let address = map.vector(route, listing.port, listing.options);
        let to = Connection { address, mtu: mtu.into(), first_packet, reads: near.reads.min(far.reads) };
        path.description = map.describe(route);
        path.connect(&to, pairs).map_err(|cause| explain(&format!("connect {}", path.description), cause))?;
        Ok(path)
    };
    let paths = findings.iter().map(connect).collect::<io::Result<_>>()?;

    let limits = findings
        .iter()
        .flat_map(|finding| map.ports(finding.route))
        .map(|port| port.longest_message as usize);
    let longest_piece = limits.fold(LONGEST_PIECE, usize::min).max(SMALL_FRAME);
    let longest_payload = ours.frame.min(theirs.frame).min(longest_piece) - size_of::<Header>();
    let ([near, far], [epoch @ .., _, _, _, _, _]) = (map.ports(findings[0].route), shared.to_le_bytes());
    let link = VerbsLink {
        exposures: Exposures::default(),
        paths,
        accesses: Accesses::new(longest_piece, ours.frame),
        epoch,
        peer_name: theirs.link.to_be(),
        longest_payload,
        atomics: near.atomics.and(far.atomics),
    };
    Ok(Link {
        terms: Terms { eager_limit: EAGER_LIMIT, replay_unit: Some(longest_payload) },
        state: Box::new(link),
    })
}
