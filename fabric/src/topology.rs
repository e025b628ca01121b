//! Where this thread runs, and how much processor time it may have, from sysfs and the cgroup files.

use std::fs;
use std::path::{Path, PathBuf};

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The hardware that a CPU shares with others. Sorting places puts neighbours together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Place {
    /// Its NUMA node.
    pub node: u32,
    /// The lowest CPU that shares its last-level cache.
    pub cache: u32,
}

impl Place {
    /// The place of the CPU that this thread is on. What the kernel does not tell is 0.
    pub fn current() -> Self {
        Self::of_cpu(rustix::thread::sched_getcpu())
    }

    /// The place of any CPU.
    pub fn of_cpu(cpu: usize) -> Self {
        Self::of(Path::new("/sys/devices/system/cpu"), cpu)
    }

    fn of(cpus: &Path, cpu: usize) -> Self {
        let folder = cpus.join(format!("cpu{cpu}"));
        let node = numbered(&folder, "node").next().map(|(node, _)| node);
        let last_cache = numbered(&folder.join("cache"), "index").max();
        let cache = last_cache.and_then(|(_, cache)| {
            fs::read_to_string(cache.join("shared_cpu_list"))
                .ok()?
                .trim()
                .split([',', '-'])
                .next()?
                .parse()
                .ok()
        });
        Self { node: node.unwrap_or(0), cache: cache.unwrap_or(0) }
    }
}

/// The entries of `folder` that are named `prefix` and a number.
fn numbered(folder: &Path, prefix: &'static str) -> impl Iterator<Item = (u32, PathBuf)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(move |entry| {
        Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path()))
    })
}

/// How many CPUs' worth of time this process's cgroups allow, if any of them sets a limit.
pub fn cpu_quota() -> Option<f64> {
    quota_of(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

fn quota_of(mount: &Path, memberships: &str) -> Option<f64> {
    let limits = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let limits_cpu = controllers.is_empty() || controllers.split(',').any(|name| name == "cpu");
        let groups = Path::new(group).ancestors().filter(|_| limits_cpu);
        groups.filter_map(|group| group_quota(&mount.join(controllers).join(group))).min_by(f64::total_cmp)
    });
    limits.min_by(f64::total_cmp)
}

fn group_quota(group: &Path) -> Option<f64> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let text = read("cpu.max").or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    // No limit is written as "max" or "-1".
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u32>().ok().map(f64::from));
    Some(numbers.next()?? / numbers.next()??)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn a_place_names_the_node_and_the_last_cache() {
        let cpus = tree(&[
            ("cpu70/node1/cpulist", "8-15,72-79\n"),
            ("cpu70/cache/index2/shared_cpu_list", "14,70\n"),
            ("cpu70/cache/index3/shared_cpu_list", "8-15,72-79\n"),
        ]);
        assert_eq!(Place::of(cpus.path(), 70), Place { node: 1, cache: 8 });
        assert_eq!(Place::of(cpus.path(), 3), Place::default());
    }

    #[test]
    fn the_tightest_quota_above_a_process_counts() {
        let mount = tree(&[
            ("job/cpu.max", "50000 100000\n"),
            ("job/step/cpu.max", "max 100000\n"),
            ("cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n"),
            ("cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/b/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/b/cpu.cfs_period_us", "100000\n"),
        ]);
        assert_eq!(quota_of(mount.path(), "0::/job/step\n"), Some(0.5));
        assert_eq!(quota_of(mount.path(), "4:memory:/job\n1:cpu,cpuacct:/a\n"), Some(2.0));
        assert_eq!(quota_of(mount.path(), "1:cpu,cpuacct:/b\n0::/\n"), None);
    }
}
