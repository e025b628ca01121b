//! Which CPUs each rank may use.
//!
//! By default only a job that exactly fills the allowed CPUs or cores is pinned. A smaller one would
//! pile up with other jobs on the first cores, and a larger one needs the scheduler's freedom.

use std::fs;

use rustix::thread::{CpuSet, sched_getaffinity};

/// The most hardware threads that any core has (POWER's SMT8).
const MAX_THREADS_PER_CORE: usize = 8;

/// Sorts into topology order. A cache or core goes by the lowest CPU in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cpu {
    package: usize,
    last_cache: usize,
    core: usize,
    id: usize,
}

/// Masks to deal out to the ranks in turn; none if the job is not to be pinned.
pub(super) fn masks(ranks: usize, pin: Option<bool>) -> Vec<CpuSet> {
    let Ok(allowed) = sched_getaffinity(None) else { return Vec::new() };
    let ids: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&id| allowed.is_set(id)).collect();
    // Reading the topology of a large machine takes milliseconds, which a job that cannot fill it is spared.
    if !pin.unwrap_or((ranks..=ranks * MAX_THREADS_PER_CORE).contains(&ids.len())) {
        return Vec::new();
    }
    let places = places(ids.into_iter().map(locate).collect(), ranks, pin.is_some());
    places.iter().map(|ids| mask(ids)).collect()
}

/// Whole cores if there are enough of them, else single CPUs.
fn places(mut cpus: Vec<Cpu>, ranks: usize, forced: bool) -> Vec<Vec<usize>> {
    cpus.sort_unstable();
    let cores = cpus.chunk_by(|a, b| a.core == b.core);
    let places: Vec<Vec<usize>> = if ranks <= cores.clone().count() {
        cores.map(|core| core.iter().map(|cpu| cpu.id).collect()).collect()
    } else {
        cpus.iter().map(|cpu| vec![cpu.id]).collect()
    };
    if forced || places.len() == ranks { places } else { Vec::new() }
}

/// Without sysfs, every CPU is its own core.
fn locate(id: usize) -> Cpu {
    let first_number = |file: &str| {
        let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu{id}/{file}")).ok()?;
        text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    Cpu {
        package: first_number("topology/physical_package_id").unwrap_or(0),
        last_cache: first_number("cache/index3/shared_cpu_list").unwrap_or(0),
        core: first_number("topology/thread_siblings_list").unwrap_or(id),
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
    use super::{Cpu, places};

    /// Two packages of two cores of two threads, numbered across the packages first.
    fn machine() -> Vec<Cpu> {
        (0..8).map(|id| Cpu { package: id % 2, last_cache: id % 2, core: id % 4, id }).collect()
    }

    #[test]
    fn a_job_that_fills_the_cores_gets_one_each_in_topology_order() {
        assert_eq!(places(machine(), 4, false), [[0, 4], [2, 6], [1, 5], [3, 7]]);
    }

    #[test]
    fn a_job_that_fills_the_cpus_gets_one_each_in_topology_order() {
        assert_eq!(places(machine(), 8, false), [[0], [4], [2], [6], [1], [5], [3], [7]]);
    }

    #[test]
    fn other_jobs_are_pinned_only_on_request() {
        for ranks in [1, 3, 5, 7, 9] {
            assert!(places(machine(), ranks, false).is_empty());
            assert_eq!(places(machine(), ranks, true).len(), if ranks <= 4 { 4 } else { 8 });
        }
    }
}
