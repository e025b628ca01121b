//! Who takes part in a collective, and on which hosts.

use std::collections::HashMap;
use std::ops::Range;

use super::RADIX;

/// Those who run one algorithm together. They are numbered from 0, whatever their ranks.
#[derive(Clone, Copy, Debug)]
pub struct Team<'a> {
    /// This member's number.
    pub me: u32,
    /// How many there are.
    pub size: u32,
    /// They are not all on one host.
    pub(super) spread: bool,
    /// They are all the members on this host, so a stage numbers them alike.
    pub(super) local: bool,
    /// Added to what `list` gives, or to the number itself if that is empty.
    base: u32,
    list: &'a [u32],
    /// A number, and the member of the whole roster that has it instead.
    stand_in: Option<(u32, u32)>,
}

impl Team<'_> {
    /// The rank of the member with this number.
    #[inline]
    pub fn rank(self, number: u32) -> u32 {
        self.base
            + match self.stand_in {
                Some((replaced, member)) if replaced == number => member,
                _ => self.list.get(number as usize).copied().unwrap_or(number),
            }
    }

    pub(super) fn ahead(self, distance: u32) -> u32 {
        ((u64::from(self.me) + u64::from(distance)) % u64::from(self.size)) as u32
    }

    pub(super) fn behind(self, distance: u32) -> u32 {
        self.ahead(self.size - distance)
    }

    /// Everyone else, beginning with the next, so that no one is first for all.
    pub(super) fn others(self) -> impl Iterator<Item = u32> {
        (1..self.size).map(move |distance| self.ahead(distance))
    }

    /// 1, `radix`, its square and so on, below the size.
    #[inline(always)]
    pub(super) fn strides(self, radix: u32) -> impl DoubleEndedIterator<Item = u32> + Clone {
        let rounds = (self.size - 1).checked_ilog(radix).map_or(0, |log| log + 1);
        (0..rounds).map(move |round| radix.pow(round))
    }

    /// In a tree rooted at position 0: the distance up to the parent, and the distance down to each child with
    /// the size of its branch, nearest first.
    pub(super) fn tree(self, position: u32) -> (Option<u32>, impl DoubleEndedIterator<Item = (u32, u32)>) {
        let (digit, left) = (move |stride: u32| position / stride % RADIX, self.size - position);
        let lowest = self.strides(RADIX).find(|&stride| digit(stride) != 0);
        let strides = self.strides(RADIX).filter(move |&stride| lowest.is_none_or(|lowest| stride < lowest));
        let children = strides.flat_map(move |stride| {
            multiples(RADIX, stride, left).map(move |distance| (distance, stride.min(left - distance)))
        });
        (lowest.map(|stride| digit(stride) * stride), children)
    }
}

/// The multiples of `stride` that one round deals with.
pub(super) fn multiples(radix: u32, stride: u32, below: u32) -> impl DoubleEndedIterator<Item = u32> {
    (1..radix).map(move |factor| factor.saturating_mul(stride)).filter(move |&distance| distance < below)
}

/// A run of ranks, as one of them sees it. Its members are numbered from 0.
#[derive(Debug)]
pub struct Roster {
    base: u32,
    me: u32,
    /// Each member's host. Hosts are numbered in the order of their first members, which lead them.
    host_of: Box<[u32]>,
    leaders: Box<[u32]>,
    /// The members, host by host.
    by_host: Box<[u32]>,
    /// Where each host begins in `by_host`, and then the end.
    starts: Box<[u32]>,
    /// This member's place on its host.
    seat: u32,
    /// `by_host` is in rank order.
    pub(super) in_order: bool,
}

impl Roster {
    /// For member `me` of those from rank `base` on, given a number for each that those on one host share.
    pub fn new(base: u32, me: u32, nodes: impl Iterator<Item = u32>) -> Self {
        let (mut hosts, mut leaders) = (HashMap::new(), Vec::new());
        let host_of: Box<[u32]> = (0..)
            .zip(nodes)
            .map(|(member, node)| {
                *hosts.entry(node).or_insert_with(|| {
                    leaders.push(member);
                    leaders.len() as u32 - 1
                })
            })
            .collect();
        let mut by_host: Box<[u32]> = (0..host_of.len() as u32).collect();
        by_host.sort_by_key(|&member| host_of[member as usize]);
        let start = |host| by_host.partition_point(|&member| host_of[member as usize] < host) as u32;
        let starts = (0..=leaders.len() as u32).map(start).collect();
        let (in_order, leaders) = (host_of.is_sorted(), leaders.into());
        let mut roster = Self { base, me, host_of, leaders, by_host, starts, seat: 0, in_order };
        roster.view_as(me);
        roster
    }

    /// Makes it member `me`'s.
    pub fn view_as(&mut self, me: u32) {
        (self.me, self.seat) = (me, self.seat_of(me));
    }

    /// All the members.
    #[inline(always)]
    pub fn everyone(&self) -> Team<'_> {
        let (size, spread) = (self.host_of.len() as u32, self.leaders.len() > 1);
        Team { me: self.me, size, spread, local: !spread, base: self.base, list: &[], stand_in: None }
    }

    /// The members on this host.
    #[inline(always)]
    pub fn neighbours(&self) -> Team<'_> {
        let list = self.on_host(self.host(self.me));
        Team { me: self.seat, size: list.len() as u32, spread: false, local: true, list, ..self.everyone() }
    }

    /// The first member on each host. The team's `me` is this host's number.
    #[inline(always)]
    pub fn leaders(&self) -> Team<'_> {
        let (me, size) = (self.host(self.me), self.leaders.len() as u32);
        Team { me, size, local: false, list: &self.leaders, ..self.everyone() }
    }

    /// The leaders, but with `root` for its own host; and which of our neighbours is among them.
    pub(super) fn delegates(&self, root: u32) -> (Team<'_>, u32) {
        let team = Team { stand_in: Some((self.host(root), root)), ..self.leaders() };
        (team, if self.host(root) == team.me { self.seat_of(root) } else { 0 })
    }

    /// Whether there is work both within hosts and between them.
    #[inline(always)]
    pub(super) fn has_two_levels(&self) -> bool {
        self.leaders.len() > 1 && self.leaders.len() < self.host_of.len()
    }

    #[inline(always)]
    pub(super) fn host(&self, member: u32) -> u32 {
        self.host_of[member as usize]
    }

    /// The members, host by host.
    pub(super) fn by_host(&self) -> &[u32] {
        &self.by_host
    }

    /// Where a host begins in [`Self::by_host`].
    #[inline(always)]
    pub(super) fn start(&self, host: u32) -> u32 {
        self.starts[host as usize]
    }

    #[inline(always)]
    fn on_host(&self, host: u32) -> &[u32] {
        let Range { start, end } = self.start(host)..self.start(host + 1);
        &self.by_host[start as usize..end as usize]
    }

    fn seat_of(&self, member: u32) -> u32 {
        self.on_host(self.host(member)).partition_point(|&other| other < member) as u32
    }
}
