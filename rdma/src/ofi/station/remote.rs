//! The station's side of exposures and accesses.
//!
//! libfabric has no memory windows, so an exposure is a registration of its own. It covers just its bytes and
//! dies when it is withdrawn, but any peer that learnt its key could use it.

use weft_fabric::{Abilities, Access, AtomicDomain, LinkId, RemoteKey, RemoteMemory, Rights, Span, Token};
use zerocopy::transmute;

use super::Station;
use crate::ofi::access::{Key, Step};
use crate::ofi::fi::{Region, sys};
use crate::ofi::link::Exposure;
use crate::ofi::slots::pins;

impl Station {
    pub fn has_remote_memory(&self, id: LinkId) -> bool {
        self.links.get(id).is_some_and(|link| link.profile.has_remote_memory)
    }

    /// Starts as many pieces as there is room for, and says whether that was any.
    #[inline]
    pub(super) fn start_pieces(&mut self, id: LinkId) -> bool {
        let mut moved = false;
        while self.links.get(id).is_some_and(|link| link.accesses.has_unstarted()) {
            match self.with_link(id, |link, channel, pool, cache| Ok(Some(link.step(channel, pool, cache)))) {
                Some(Step::Started) => {}
                Some(Step::Failed(token)) => self.ended.extend(token.map(|token| (id, token, false))),
                Some(Step::Stuck) | None => break,
            }
            moved = true;
        }
        moved
    }
}

impl RemoteMemory for Station {
    unsafe fn expose(&mut self, id: LinkId, span: Span, rights: Rights) -> Option<RemoteKey> {
        let (link, writable) = (self.links.get_mut(id).filter(|_| span.len > 0)?, rights == Rights::All);
        let access = sys::FI_REMOTE_READ | if writable { sys::FI_REMOTE_WRITE } else { 0 };
        let register = || Region::new(&self.channel, span, access);
        let exposure = match pins(&self.channel.info) {
            true => Exposure::Pinned(self.cache.pin(span, register).ok()?),
            false => Exposure::Unpinned(register().ok()?),
        };
        let Region { base, key, .. } = *match &exposure {
            Exposure::Pinned(region) => &**region,
            Exposure::Unpinned(region) => region,
        };
        // A provider with a cache of its own may give two exposures one key, and the first must not end both.
        if link.exposures.contains_key(&key) {
            return None;
        }
        link.exposures.insert(key, exposure);
        Some(transmute!(Key { base, key, epoch: link.us.epoch() }))
    }

    fn withdraw(&mut self, id: LinkId, key: RemoteKey) {
        let Key { key, epoch, .. } = key.into();
        if let Some(link) = self.links.get_mut(id).filter(|link| link.us.epoch() == epoch) {
            link.exposures.remove(&key);
        }
    }

    unsafe fn start(&mut self, id: LinkId, access: Access, token: Token) {
        match self.links.get_mut(id).filter(|link| link.allows(&access)) {
            Some(link) if access.local.len > 0 => link.accesses.push(access, token, &self.pool),
            allowed => return self.ended.push((id, token, allowed.is_some())),
        }
        self.start_pieces(id);
    }

    fn abilities(&mut self, id: LinkId, key: RemoteKey) -> Abilities {
        let link = self.links.get(id).filter(|link| link.knows(key));
        // No provider promises that its atomics exclude the processor's, or those of another domain.
        let atomics = link.and_then(|link| link.profile.atomics).map(AtomicDomain::Adapter);
        Abilities { writes: link.is_some(), atomics }
    }

    fn prefers_read(&mut self, id: LinkId, from: RemoteKey, _: usize) -> bool {
        self.links.get(id).is_some_and(|link| link.knows(from))
    }
}
