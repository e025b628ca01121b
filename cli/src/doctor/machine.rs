//! This host's adapters, limits and processors.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io, ptr};

use rustix::process::{Pid, Resource, Signal, WaitOptions, getrlimit, kill_process, waitpid};
use rustix::thread::{CpuSet, sched_getaffinity};
use weft_fabric::topology::{self, Place};

use super::Line;

/// Below this, long messages over RDMA are copied in pieces.
const AMPLE_LOCKED_MEMORY: u64 = 1 << 30;

pub fn examine() -> Vec<Line> {
    let ports = ports(Path::new("/sys/class/infiniband"));
    let rest = vec![locked_memory(!ports.is_empty()), cross_memory_attach(), processors()];
    [if ports.is_empty() { vec![Line::fact("RDMA port", "none")] } else { ports }, rest].concat()
}

fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut named: Vec<_> =
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect();
    named.sort();
    named
}

fn ports(devices: &Path) -> Vec<Line> {
    let read = |folder: &Path, file| Some(fs::read_to_string(folder.join(file)).ok()?.trim().to_owned());
    let mut lines = Vec::new();
    for (device, folder) in entries(devices) {
        let node = read(&folder, "device/numa_node")
            .filter(|node| node != "-1")
            .map(|node| format!("NUMA node {node}"));
        for (number, port) in entries(&folder.join("ports")) {
            let state = read(&port, "state").and_then(|state| Some(state.rsplit(' ').next()?.to_lowercase()));
            let facts = [state, read(&port, "link_layer"), read(&port, "rate"), node.clone()];
            let facts: Vec<String> = facts.into_iter().flatten().collect();
            lines.push(Line::fact("RDMA port", format!("{device}:{number} {}", facts.join(", "))));
        }
    }
    lines
}

fn locked_memory(has_adapter: bool) -> Line {
    // Weft raises the soft limit to the hard one.
    let text = match getrlimit(Resource::Memlock).maximum {
        None => "unlimited".into(),
        Some(limit) if has_adapter && limit < AMPLE_LOCKED_MEMORY => format!(
            "{} KiB, which slows long RDMA messages; raise memlock in limits.conf, or LimitMEMLOCK for slurmd",
            limit >> 10
        ),
        Some(limit) => format!("{} KiB", limit >> 10),
    };
    Line::fact("locked memory", text)
}

fn cross_memory_attach() -> Line {
    let text = match read_from_a_child() {
        Ok(()) => "works".into(),
        Err(error) => format!(
            "refused ({error}), so long messages are copied twice; see kernel.yama.ptrace_scope and any seccomp filter"
        ),
    };
    Line::fact("cross-memory attach", text)
}

/// Ranks let their launcher's descendants read them, so what holds of a child holds of them.
fn read_from_a_child() -> io::Result<()> {
    static SAMPLE: u64 = 0x7765_6674;
    // SAFETY: the child only makes system calls, which is safe after a fork.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::sleep(10);
            libc::_exit(0);
        }
        child
    };
    let pid = Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error)?;
    let mut copy = 0_u64;
    let span = |word: *const u64| libc::iovec { iov_base: word.cast_mut().cast(), iov_len: size_of::<u64>() };
    // SAFETY: the only memory written is `copy`.
    let count =
        unsafe { libc::process_vm_readv(child, &span(ptr::from_mut(&mut copy)), 1, &span(&SAMPLE), 1, 0) };
    let outcome = if count > 0 && copy == SAMPLE { Ok(()) } else { Err(io::Error::last_os_error()) };
    let _ = kill_process(pid, Signal::KILL);
    let _ = waitpid(Some(pid), WaitOptions::empty());
    outcome
}

fn processors() -> Line {
    let online = entries(Path::new("/sys/devices/system/cpu"))
        .into_iter()
        .filter(|(_, cpu)| cpu.join("topology").exists());
    let places: Vec<Place> =
        online.filter_map(|(name, _)| Some(Place::of_cpu(name.strip_prefix("cpu")?.parse().ok()?))).collect();
    let nodes: HashSet<u32> = places.iter().map(|place| place.node).collect();
    let caches: HashSet<u32> = places.iter().map(|place| place.cache).collect();
    let allowed = sched_getaffinity(None).as_ref().map_or(0, CpuSet::count);
    let quota =
        topology::cpu_quota().map(|quota| format!("; a quota of {quota:.2} CPUs")).unwrap_or_default();
    let (cpus, nodes, caches) = (places.len(), nodes.len(), caches.len());
    Line::fact(
        "topology",
        format!(
            "CPUs: {cpus} ({allowed} allowed here); NUMA nodes: {nodes}; last-level caches: {caches}{quota}"
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_port_is_listed_with_its_state() {
        let devices = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("mlx5_0/device/numa_node", "1\n"),
            ("mlx5_0/ports/1/state", "4: ACTIVE\n"),
            ("mlx5_0/ports/1/link_layer", "InfiniBand\n"),
            ("mlx5_0/ports/1/rate", "100 Gb/sec (4X EDR)\n"),
            ("rxe0/ports/1/state", "1: DOWN\n"),
        ] {
            let path = devices.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        let texts: Vec<String> = ports(devices.path()).into_iter().map(|line| line.text).collect();
        assert_eq!(texts, ["mlx5_0:1 active, InfiniBand, 100 Gb/sec (4X EDR), NUMA node 1", "rxe0:1 down"]);
    }
}
