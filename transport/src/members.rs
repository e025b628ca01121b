//! Who is in a group.

use std::ops::Deref;
use std::sync::Arc;

use weft_fabric::{LinkId, ProcessId};

use crate::service::Bond;

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub link: LinkId,
    /// Members that probably share memory have the same number.
    pub node: u32,
}

/// A group's members in rank order.
pub(crate) struct Members {
    list: Box<[Member]>,
    /// Keep the links to members of other jobs open.
    bonds: Vec<Arc<Bond>>,
}

impl Members {
    pub fn new(list: impl IntoIterator<Item = Member>, mut bonds: Vec<Arc<Bond>>) -> Arc<Self> {
        let list: Box<[Member]> = list.into_iter().collect();
        bonds.retain(|bond| list.iter().any(|member| bond.covers(member.link)));
        Arc::new(Self { list, bonds })
    }

    /// The members with these ranks, in that order.
    pub fn pick(&self, ranks: impl IntoIterator<Item = usize>) -> Arc<Self> {
        Self::new(ranks.into_iter().map(|rank| self.list[rank]), self.bonds.clone())
    }

    pub fn bonds(&self) -> &[Arc<Bond>] {
        &self.bonds
    }
}

impl Deref for Members {
    type Target = [Member];

    #[inline(always)]
    fn deref(&self) -> &[Member] {
        &self.list
    }
}

/// Stands for a process, whichever group it is seen in. Only ids from one process can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberId {
    /// `None` for our own job.
    pub(crate) job: Option<ProcessId>,
    pub(crate) rank: u32,
}
