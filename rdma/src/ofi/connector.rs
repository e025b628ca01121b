//! Making links: the two sides swap the names of their stations. The provider connects on first use.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};
use weft_fabric::{Connector, Link, LinkId, Offer, Peer, Proposal, Terms};

use super::fi::Info;
use super::packet::{self, Recipient};
use super::provider::Provider;
use super::shield;
use super::slots::SMALLEST_PACKET;
use super::station::Station;
use crate::registration::limit::explain;

/// Up to here, copying at both ends costs less than a registration and a further round trip.
const EAGER_LIMIT: usize = 64 << 10;

/// What one side tells the other of its station.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Profile {
    provider: String,
    address_format: u32,
    /// For messages.
    pub interface: String,
    pub name: Vec<u8>,
    pub packet: usize,
    pub has_remote_memory: bool,
    /// Names the station's domain, if that has atomics.
    pub atomics: Option<u64>,
}

/// A station as its connector knows it. The endpoint takes the station itself out with its first link, and
/// from then on is alone in calling libfabric on it.
pub(super) struct Berth {
    info: Arc<Info>,
    profile: Profile,
    station: Mutex<Option<Station>>,
    condemned: AtomicBool,
}

impl Berth {
    pub fn take_station(&self) -> Option<Station> {
        self.station.lock().ok()?.take()
    }

    /// Has later links made on a new station.
    pub fn condemn(&self) {
        self.condemned.store(true, Relaxed);
    }
}

/// A link on its way to the endpoint.
pub(super) struct Made {
    pub berth: Arc<Berth>,
    pub us: Recipient,
    pub them: Recipient,
    /// The peer's, cut down to what both sides have.
    pub profile: Profile,
}

pub(super) struct OfiConnector {
    provider: Arc<Provider>,
    /// One dies when the endpoint has closed its station, or every link proposed on it was abandoned.
    berths: Vec<Weak<Berth>>,
}

impl OfiConnector {
    pub fn new(provider: Arc<Provider>) -> Self {
        Self { provider, berths: Vec::new() }
    }

    fn berth(&mut self, info: Arc<Info>) -> io::Result<Arc<Berth>> {
        self.berths.retain(|berth| berth.strong_count() > 0);
        let mut open = self.berths.iter().filter_map(Weak::upgrade);
        if let Some(berth) =
            open.find(|berth| Arc::ptr_eq(&berth.info, &info) && !berth.condemned.load(Relaxed))
        {
            return Ok(berth);
        }
        let interface =
            info.ip().map_or_else(|| info.interface(), |ip| format!("{} ({ip})", info.interface()));
        let failed = |cause| explain(&format!("open {} on {interface}", self.provider), cause);
        let station = shield::sparing_signals(|| Station::open(&info)).map_err(failed)?;
        let profile = Profile {
            provider: self.provider.name.clone(),
            address_format: info.address_format(),
            name: station.channel.name().map_err(failed)?,
            interface,
            packet: station.packet(),
            has_remote_memory: self.provider.has_remote_memory(&info),
            atomics: station.channel.has_atomics().then(weft_fabric::random),
        };
        let berth =
            Arc::new(Berth { info, profile, station: Mutex::new(Some(station)), condemned: false.into() });
        self.berths.push(Arc::downgrade(&berth));
        Ok(berth)
    }
}

impl Connector for OfiConnector {
    fn propose(&mut self, link: LinkId, peer: Peer) -> io::Result<Proposal> {
        let berth = self.berth(self.provider.interface_for(&peer)?.clone())?;
        let us = Recipient::new(link);
        let bytes = postcard::to_vec(&(us, &berth.profile)).map_err(io::Error::other)?;
        let complete = Box::new(move |theirs: Offer| complete(berth, us, &theirs.bytes));
        Ok(Proposal { offer: Offer { bytes, descriptors: Vec::new() }, complete, waits: false })
    }
}

fn complete(berth: Arc<Berth>, us: Recipient, offer: &[u8]) -> io::Result<Link> {
    let theirs = postcard::from_bytes::<(Recipient, Profile)>(offer).ok();
    let (them, mut profile) = theirs
        .filter(|(_, profile)| profile.packet >= SMALLEST_PACKET)
        .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "the peer's offer is malformed"))?;
    let ours = &berth.profile;
    if (&profile.provider, profile.address_format) != (&ours.provider, ours.address_format) {
        return Err(io::Error::other(format!(
            "this process has the provider {} on {}, and that one {} on {}. Give both the same libfabric and \
             FI_PROVIDER",
            ours.provider, ours.interface, profile.provider, profile.interface
        )));
    }
    profile.interface = format!("{} from {} to {}", ours.provider, ours.interface, profile.interface);
    profile.packet = profile.packet.min(ours.packet);
    profile.has_remote_memory &= ours.has_remote_memory;
    profile.atomics = ours.atomics.and(profile.atomics);
    let terms =
        Terms { eager_limit: EAGER_LIMIT, replay_unit: Some(packet::longest_payload(profile.packet)) };
    Ok(Link { terms, state: Box::new(Made { berth, us, them, profile }) })
}
