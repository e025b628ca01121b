//! Which ports this host has and which are best, from sysfs alone.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use super::selection::{Choice, Options};

/// An active port that may be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Listing {
    pub device: String,
    pub port: u8,
    pub options: Options,
    /// Lower is better. Ports of one tier share the load, and worse ones are spares.
    pub tier: u8,
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.device, self.port)
    }
}

/// The root of a sysfs tree.
pub(super) struct Sysfs<'a>(pub &'a Path);

fn read(folder: &Path, file: &str) -> String {
    fs::read_to_string(folder.join(file)).unwrap_or_default().trim().into()
}

fn entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

impl Sysfs<'_> {
    pub fn system() -> Self {
        Self(Path::new("/sys"))
    }

    fn device(&self, name: &str) -> PathBuf {
        self.0.join("class/infiniband").join(name)
    }

    fn port(&self, listing: &Listing) -> PathBuf {
        self.device(&listing.device).join(format!("ports/{}", listing.port))
    }

    /// Every InfiniBand or RoCE port, active or not. iWARP and EFA devices have another node type.
    pub fn ports(&self) -> Vec<Listing> {
        let mut ports = Vec::new();
        for device in entries(&self.device("")) {
            let folder = self.device(&device);
            if read(&folder, "node_type").starts_with("1:") {
                let numbers = entries(&folder.join("ports")).into_iter().filter_map(|port| port.parse().ok());
                let listing =
                    |port| Listing { device: device.clone(), port, options: Options::default(), tier: 0 };
                ports.extend(numbers.map(listing));
            }
        }
        ports
    }

    /// The active ports among `choices`, or among all if there are none, best first for a rank on `node`.
    pub fn active_ports(&self, choices: &[Choice], node: usize) -> io::Result<Vec<Listing>> {
        let (mut active, down): (Vec<_>, Vec<_>) = self
            .chosen(choices)?
            .into_iter()
            .partition(|port| read(&self.port(port), "state") == "4: ACTIVE");
        if active.is_empty() {
            let state = |port: &Listing| {
                let state = read(&self.port(port), "state");
                format!("{port} is {}", state.rsplit(' ').next().unwrap_or_default().to_lowercase())
            };
            return Err(io::Error::other(format!(
                "no RDMA port is active: {}. Check the cable, that the interface is up and, on InfiniBand, \
                 that a subnet manager runs",
                down.iter().map(state).collect::<Vec<_>>().join(", ")
            )));
        }
        active.sort_by_cached_key(|port| self.cost(port, node));
        if choices.is_empty() {
            let costs: Vec<_> = active.iter().map(|port| self.cost(port, node)).collect();
            for (port, cost) in active.iter_mut().zip(&costs) {
                port.tier = costs.iter().take_while(|&other| other < cost).count() as u8;
            }
        }
        Ok(active)
    }

    fn chosen(&self, choices: &[Choice]) -> io::Result<Vec<Listing>> {
        let ports = self.ports();
        if ports.is_empty() {
            return Err(io::Error::other(
                "this host has no InfiniBand or RoCE device in /sys/class/infiniband. Load the adapter's \
                 driver (such as mlx5_ib), or choose another fabric with WEFT_FABRICS",
            ));
        }
        let names = |choice: &Choice, listing: &Listing| {
            choice.device == listing.device && choice.port.is_none_or(|port| port == listing.port)
        };
        if let Some(missing) = choices.iter().find(|choice| !ports.iter().any(|port| names(choice, port))) {
            let ports: Vec<String> = ports.iter().map(Listing::to_string).collect();
            return Err(io::Error::other(format!(
                "this host has no RDMA port {missing}. Set WEFT_DEVICES to some of {}, or unset it",
                ports.join(",")
            )));
        }
        let wanted = |port: Listing| match choices.iter().find(|choice| names(choice, &port)) {
            Some(choice) => Some(Listing { options: choice.options, ..port }),
            None => choices.is_empty().then_some(port),
        };
        Ok(ports.into_iter().filter_map(wanted).collect())
    }

    /// Kind and speed come before distance, or a rank would prefer a management port on its own socket.
    fn cost(&self, listing: &Listing, node: usize) -> (bool, Reverse<u32>, u32) {
        let port = self.port(listing);
        let gigabits = read(&port, "rate").split([' ', '.']).next().and_then(|rate| rate.parse().ok());
        let home = read(&self.device(&listing.device), "device/numa_node");
        let distances = read(&self.0.join(format!("devices/system/node/node{home}")), "distance");
        let distance = distances.split(' ').nth(node).and_then(|distance| distance.parse().ok());
        (
            read(&port, "link_layer") != "InfiniBand",
            Reverse(gigabits.unwrap_or(0)),
            distance.unwrap_or(u32::MAX),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::selection::parse;
    use super::*;

    /// Two sockets, with (name, NUMA node, link layer, rate, state) for each device.
    fn host(devices: &[(&str, u8, &str, u32, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        let write = |path: String, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        write("devices/system/node/node0/distance".into(), "10 21");
        write("devices/system/node/node1/distance".into(), "21 10");
        for (name, node, layer, rate, state) in devices {
            let file = |file| format!("class/infiniband/{name}/{file}");
            write(file("node_type"), if name.starts_with("efa") { "7: unspecified" } else { "1: CA" });
            write(file("device/numa_node"), &node.to_string());
            write(file("ports/1/link_layer"), layer);
            write(file("ports/1/rate"), &format!("{rate} Gb/sec (4X HDR)"));
            write(file("ports/1/state"), state);
        }
        root
    }

    fn choose(host: &tempfile::TempDir, list: &str, node: usize) -> String {
        match Sysfs(host.path()).active_ports(&parse(list).unwrap(), node) {
            Ok(ports) => ports.iter().map(|port| format!("{port}@{} ", port.tier)).collect(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_nearest_of_the_fastest_active_ports_comes_first() {
        let host = host(&[
            ("a", 0, "Ethernet", 25, "4: ACTIVE"),
            ("b", 0, "InfiniBand", 200, "4: ACTIVE"),
            ("c", 1, "InfiniBand", 200, "4: ACTIVE"),
            ("d", 1, "InfiniBand", 200, "4: ACTIVE"),
            ("e", 0, "InfiniBand", 200, "1: DOWN"),
        ]);
        assert_eq!(choose(&host, "", 0), "b:1@0 c:1@1 d:1@1 a:1@3 ");
        assert_eq!(choose(&host, "", 1), "c:1@0 d:1@0 b:1@2 a:1@3 ");
        assert_eq!(choose(&host, "b,c:1,e", 1), "c:1@0 b:1@0 ");
    }

    #[test]
    fn each_way_to_have_no_port_has_its_own_message() {
        assert!(
            choose(&host(&[("efa0", 0, "Unknown", 100, "4: ACTIVE")]), "", 0).contains("no InfiniBand or")
        );
        let host = host(&[("a", 0, "InfiniBand", 200, "2: INIT")]);
        assert!(choose(&host, "", 0).contains("a:1 is init. Check the cable"));
        assert!(choose(&host, "a:2", 0).contains("no RDMA port a:2. Set WEFT_DEVICES to some of a:1"));
    }
}
