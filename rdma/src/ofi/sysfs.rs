//! What the kernel says of adapters, which is known without loading libfabric.

use std::fs;
use std::path::{Path, PathBuf};

pub(super) const ROOT: &str = "/sys";

fn devices(root: &Path, class: &str) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(root.join("class").join(class)).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether there is a Slingshot, EFA or Omni-Path adapter. They go by driver, since udev renames devices.
pub(super) fn has_adapter(root: &Path) -> bool {
    let mut drivers =
        devices(root, "infiniband").filter_map(|device| fs::read_link(device.join("device/driver")).ok());
    devices(root, "cxi").next().is_some()
        || drivers.any(|driver| driver.ends_with("efa") || driver.ends_with("hfi1"))
}

/// Whether there is a software RDMA device, such as Soft-RoCE's. Only those name a parent interface.
pub(super) fn has_emulated_adapter(root: &Path) -> bool {
    devices(root, "infiniband").any(|device| device.join("parent").exists())
}

/// The NUMA node of the device with this PCI address.
pub(super) fn node_of(root: &Path, pci: &str) -> Option<usize> {
    fs::read_to_string(root.join("bus/pci/devices").join(pci).join("numa_node")).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_adapters_that_need_libfabric_count() {
        let with = |class: &str, driver: &str| {
            let root = tempfile::tempdir().unwrap();
            let device = root.path().join("class").join(class).join("rdmap0s6/device");
            fs::create_dir_all(&device).unwrap();
            symlink(format!("../../bus/pci/drivers/{driver}"), device.join("driver")).unwrap();
            has_adapter(root.path())
        };
        assert!(with("infiniband", "efa") && with("infiniband", "hfi1") && with("cxi", "cxi_ss1"));
        assert!(!with("infiniband", "mlx5_core") && !with("net", "efa"));
    }
}
