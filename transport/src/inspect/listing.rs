//! How the service thread comes to know of groups and waits, without their owners ever waiting for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use weft_protocol::ContextId;

use super::Id;
use crate::Group;
use crate::engine::Engine;
use crate::group::{CALL_BITS, is_collective};
use crate::members::Members;
use crate::service::Errand;
use crate::trace::Record;

/// What is known of a group for as long as it lives.
pub struct Listing {
    pub context: ContextId,
    /// Weak, so that being looked at keeps no link open.
    pub members: Weak<Members>,
    name: Mutex<String>,
}

impl Listing {
    pub fn new(engine: &Engine, context: ContextId, members: &Arc<Members>) -> Arc<Self> {
        let listing = Arc::new(Self { context, members: Arc::downgrade(members), name: Mutex::default() });
        engine.mailbox.post_quietly(Errand::Group(Arc::downgrade(&listing)));
        listing
    }

    /// Empty while it is being changed, since that thread may be the reason for the question.
    pub fn name(&self) -> String {
        self.name.try_lock().map(|name| name.clone()).unwrap_or_default()
    }
}

impl Group {
    /// Gives the group a name in this process, for `weft inspect` and traces to show.
    pub fn set_name(&self, name: &str) {
        name.clone_into(&mut self.listing.name.lock().unwrap_or_else(PoisonError::into_inner));
        self.lane.engine().trace(Record::Group { id: Id::of_group(self.context), name });
        self.sides.iter().for_each(|sides| sides.both.set_name(name));
    }
}

/// Finds the group that a context belongs to.
pub struct GroupIndex(HashMap<u64, Vec<Id>>);

impl GroupIndex {
    pub fn of(listings: &[Weak<Listing>]) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for id in listings.iter().filter_map(Weak::upgrade).map(|listing| Id::of_group(listing.context)) {
            index.entry(id.0 & !CALL_BITS).or_default().push(id);
        }
        Self(index)
    }

    /// The group, and whether the context is of one of its collectives.
    pub fn place(&self, context: ContextId) -> (Id, bool) {
        let id = Id::of_group(context);
        if !is_collective(context) {
            return (id, false);
        }
        // Groups differ in random bits, and so by far more than a call's number.
        let nearest = self
            .0
            .get(&(id.0 & !CALL_BITS))
            .and_then(|groups| groups.iter().min_by_key(|group| group.0 ^ id.0));
        (nearest.copied().unwrap_or(id), true)
    }
}

/// Things that are listed until their owners drop them.
pub struct Roll<T>(Vec<Weak<T>>);

impl<T> Default for Roll<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Roll<T> {
    pub fn add(&mut self, entry: Weak<T>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|entry| entry.strong_count() > 0);
            // As many again must be added before the next pass, which keeps the cost of each constant.
            self.0.reserve(self.0.len());
        }
        self.0.push(entry);
    }

    pub fn entries(&self) -> Vec<Weak<T>> {
        self.0.clone()
    }
}
