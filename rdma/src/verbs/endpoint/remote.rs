//! The endpoint's side of exposures and accesses.

use weft_fabric::{
    Abilities, Access, AtomicDomain, Endpoint, LinkId, RemoteKey, RemoteMemory, Rights, Sink, Span, Token,
};

use super::VerbsEndpoint;
use crate::verbs::access::Step;

impl VerbsEndpoint {
    /// Stages as many pieces as there is room for. Says whether any were, and whether some are left.
    fn stage_pieces(&mut self, id: LinkId) -> (bool, bool) {
        let mut moved = false;
        while let Some(link) = self.links.get_mut(id) {
            match link.accesses.step(id, &mut link.paths, &mut self.rails, &mut self.batch) {
                Step::Staged => moved = true,
                Step::BatchFull => self.flush(),
                Step::Failed(token) => self.ended.push((id, token, false)),
                Step::Stuck => return (moved, link.accesses.has_unstarted()),
            }
        }
        (moved, false)
    }

    /// Starts what was waiting for room, and reports what ended early. Says whether there was any of either.
    pub(super) fn advance_accesses(&mut self, sink: &mut dyn Sink) -> bool {
        let (mut backlogged, mut moved) = (std::mem::take(&mut self.backlogged), false);
        backlogged.retain(|&id| {
            let (staged, left) = self.stage_pieces(id);
            moved |= staged;
            left
        });
        self.backlogged = backlogged;
        self.flush();
        moved |= !self.ended.is_empty();
        self.ended.drain(..).for_each(|(id, token, succeeded)| sink.access_ended(id, token, succeeded));
        moved
    }

    fn note_exposure_fault(&mut self, id: LinkId) {
        if let Some(link) = self.links.get_mut(id)
            && let Some((path, cause)) = link.exposures.fault.take()
        {
            self.faults.push((id, link.blame(path, cause)));
        }
    }
}

impl RemoteMemory for VerbsEndpoint {
    unsafe fn expose(&mut self, id: LinkId, span: Span, rights: Rights) -> Option<RemoteKey> {
        let link = self.links.get_mut(id)?;
        let key = link.exposures.add(&link.paths, &mut self.rails, link.epoch, span, rights);
        self.note_exposure_fault(id);
        key
    }

    fn withdraw(&mut self, id: LinkId, key: RemoteKey) {
        let Some(link) = self.links.get_mut(id) else { return };
        link.exposures.remove(&link.paths, &mut self.rails, key);
        self.note_exposure_fault(id);
    }

    unsafe fn start(&mut self, id: LinkId, access: Access, token: Token) {
        match self.links.get_mut(id).filter(|link| link.allows(&access)) {
            Some(link) if access.local.len > 0 => link.accesses.push(access, token),
            allowed => return self.ended.push((id, token, allowed.is_some())),
        }
        if !self.backlogged.contains(&id) && self.stage_pieces(id).1 {
            self.backlogged.push(id);
        }
    }

    fn abilities(&mut self, id: LinkId, key: RemoteKey) -> Abilities {
        let link = self.links.get(id).filter(|link| link.knows(key));
        Abilities {
            writes: link.is_some(),
            atomics: link.and_then(|link| link.atomics).map(AtomicDomain::Adapter),
        }
    }

    fn prefers_read(&mut self, id: LinkId, from: RemoteKey, _: usize) -> bool {
        self.links.get(id).is_some_and(|link| link.knows(from))
    }
}
