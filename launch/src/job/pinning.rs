//! Which CPUs each rank may use.
//!
//! By default only a job whose threads exactly fill the allowed CPUs or cores is pinned. A smaller one is better
//! placed by the scheduler, which sees everything else that runs, and a larger one needs its freedom.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::{fs, thread};

use rustix::thread::{CpuSet, sched_getaffinity};
use serde::{Deserialize, Serialize};
use weft_fabric::topology::Place;

/// The most hardware threads that any core has (POWER's SMT8).
const MAX_THREADS_PER_CORE: usize = 8;
/// Past this many jobs on every CPU, it no longer matters where the next one goes.
const MAX_JOBS_PER_CPU: usize = 16;

/// What each rank is confined to. It gets as many of them as its `OMP_NUM_THREADS` need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    /// As `Fitting` if the job's threads exactly fill the allowed cores or CPUs, and otherwise `None`.
    #[default]
    WhenFull,
    /// Nothing.
    None,
    /// A core if there are enough, and otherwise a CPU.
    Fitting,
    /// One hardware thread.
    Cpu,
    /// A core.
    Core,
    /// The cores that share a last-level cache.
    Cache,
    /// A NUMA node.
    Node,
    /// A socket.
    Package,
}

/// Sorts into topology order. A core goes by the lowest CPU in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cpu {
    package: usize,
    place: Place,
    core: usize,
    id: usize,
}

/// The CPUs of one host's ranks. While this lasts, other jobs are pinned elsewhere if they can be.
#[derive(Default)]
pub(super) struct Pins {
    /// One for each rank, or none.
    pub(super) masks: Vec<CpuSet>,
    _claims: Vec<UnixDatagram>,
}

impl Pins {
    /// For ranks that have these numbers of threads.
    pub(super) fn new(threads: &[usize], binding: Binding) -> Self {
        let Ok(allowed) = sched_getaffinity(None) else { return Self::default() };
        let ids: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&id| allowed.is_set(id)).collect();
        let busy: usize = threads.iter().sum();
        // Reading the topology of a large machine takes milliseconds, which a job that cannot fill it is spared.
        let may_fill = || (busy..=busy * MAX_THREADS_PER_CORE).contains(&ids.len());
        // Under a smaller quota, the CPUs are shared with other containers.
        let has_them = || thread::available_parallelism().is_ok_and(|usable| usable.get() >= ids.len());
        if binding == Binding::None || binding == Binding::WhenFull && !(may_fill() && has_them()) {
            return Self::default();
        }
        let mut claims = Vec::new();
        let take = |ids: &[usize], layer| claim(ids, layer).map(|claim| claims.extend(claim)).is_some();
        let shares = deal(ids.into_iter().map(locate).collect(), threads, binding, take);
        Self { masks: shares.iter().map(|ids| mask(ids)).collect(), _claims: claims }
    }
}

/// Each rank's CPUs. `take` claims some CPUs as the job of that number on them, and says whether it could.
fn deal(
    mut cpus: Vec<Cpu>,
    threads: &[usize],
    binding: Binding,
    take: impl FnMut(&[usize], usize) -> bool,
) -> Vec<Vec<usize>> {
    cpus.sort_unstable();
    let cores_in = |cpus: &[Cpu]| cpus.chunk_by(|a, b| a.core == b.core).count();
    let (busy, cores): (usize, _) = (threads.iter().sum(), cores_in(&cpus));
    if binding == Binding::WhenFull && busy != cores && busy != cpus.len() {
        return Vec::new();
    }
    let together = |a: &Cpu, b: &Cpu| match binding {
        Binding::Package => a.package == b.package,
        Binding::Node => a.place.node == b.place.node,
        Binding::Cache => (a.package, a.place) == (b.package, b.place),
        Binding::Core => a.core == b.core,
        Binding::Cpu => false,
        Binding::WhenFull | Binding::None | Binding::Fitting => a.core == b.core && busy <= cores,
    };
    let room = cpus.chunk_by(together).map(cores_in).min().unwrap_or(1);
    let domains: Vec<Vec<usize>> =
        cpus.chunk_by(together).map(|domain| domain.iter().map(|cpu| cpu.id).collect()).collect();
    let needs: Vec<usize> = threads.iter().map(|threads| threads.div_ceil(room).min(domains.len())).collect();
    let total: usize = needs.iter().sum();
    let chosen = least_used(&domains, total, take);
    // If there are too few, neighbours in rank are the ones to share.
    let mut turns = (0..total).map(|turn| &domains[chosen[turn * chosen.len() / total]]);
    needs.iter().map(|&need| turns.by_ref().take(need).flatten().copied().collect()).collect()
}

/// The indexes, in order, of as many as `count` of the domains that the fewest other jobs have.
fn least_used(
    domains: &[Vec<usize>],
    count: usize,
    mut take: impl FnMut(&[usize], usize) -> bool,
) -> Vec<usize> {
    let (mut taken, mut wanted) = (vec![false; domains.len()], count);
    for layer in 0..=MAX_JOBS_PER_CPU {
        for (domain, taken) in domains.iter().zip(&mut taken) {
            if wanted > 0 && !*taken && (layer == MAX_JOBS_PER_CPU || take(domain, layer)) {
                (*taken, wanted) = (true, wanted - 1);
            }
        }
    }
    (0..domains.len()).filter(|&index| taken[index]).collect()
}

/// An abstract socket's name has one owner, among all users, and is freed however that process ends.
fn claim(ids: &[usize], layer: usize) -> Option<Vec<UnixDatagram>> {
    let bind =
        |id| UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("weft-cpu-{id}-{layer}"))?);
    ids.iter().map(|id| bind(id).ok()).collect()
}

/// Without sysfs, every CPU is its own core.
fn locate(id: usize) -> Cpu {
    let first_number = |file: &str| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu{id}/topology/{file}")).ok()?;
        text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    Cpu {
        package: first_number("physical_package_id").unwrap_or(0),
        place: Place::of_cpu(id),
        core: first_number("thread_siblings_list").unwrap_or(id),
        id,
    }
}

fn mask(ids: &[usize]) -> CpuSet {
    let mut mask = CpuSet::new();
    ids.iter().for_each(|&id| mask.set(id));
    mask
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Binding, Cpu, Place, deal};

    /// Two packages of two cores of two threads, numbered across the packages first.
    fn machine() -> Vec<Cpu> {
        let place = |id| Place { node: id as u32 % 2, cache: id as u32 % 2 };
        (0..8).map(|id| Cpu { package: id % 2, place: place(id), core: id % 4, id }).collect()
    }

    fn alone(threads: &[usize], binding: Binding) -> Vec<Vec<usize>> {
        deal(machine(), threads, binding, |_, _| true)
    }

    #[test]
    fn a_job_that_fills_the_cores_or_the_cpus_gets_one_each_in_topology_order() {
        assert_eq!(alone(&[1; 4], Binding::WhenFull), [[0, 4], [2, 6], [1, 5], [3, 7]]);
        assert_eq!(alone(&[1; 8], Binding::WhenFull), [[0], [4], [2], [6], [1], [5], [3], [7]]);
    }

    #[test]
    fn other_jobs_are_pinned_only_on_request() {
        for ranks in [1, 3, 5, 7, 9] {
            assert!(alone(&vec![1; ranks], Binding::WhenFull).is_empty());
            let shares = alone(&vec![1; ranks], Binding::Fitting);
            assert_eq!((shares.len(), shares[0].len()), (ranks, if ranks <= 4 { 2 } else { 1 }));
        }
    }

    #[test]
    fn a_threaded_rank_has_room_for_its_threads() {
        assert_eq!(alone(&[2, 2], Binding::WhenFull), [[0, 4, 2, 6], [1, 5, 3, 7]]);
        assert!(alone(&[4; 4], Binding::WhenFull).is_empty());
        assert_eq!(alone(&[1, 3], Binding::Cpu), [&[0][..], &[4, 2, 6]]);
        assert_eq!(alone(&[3], Binding::Node)[0].len(), 8);
    }

    #[test]
    fn neighbours_share_a_large_domain() {
        for binding in [Binding::Cache, Binding::Node, Binding::Package] {
            assert_eq!(alone(&[1; 4], binding), [[0, 4, 2, 6], [0, 4, 2, 6], [1, 5, 3, 7], [1, 5, 3, 7]]);
        }
    }

    #[test]
    fn jobs_share_cores_only_once_none_is_free() {
        let mut claims = HashSet::new();
        let mut next = |ranks| {
            deal(machine(), &vec![1; ranks], Binding::Core, |ids, layer| claims.insert((ids[0], layer)))
                .concat()
        };
        assert_eq!(
            [next(1), next(2), next(2), next(1)],
            [&[0, 4][..], &[2, 6, 1, 5], &[0, 4, 3, 7], &[2, 6]]
        );
    }
}
