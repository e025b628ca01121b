//! Loading libfabric.

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fs, io, ptr};

use super::{Info, sys};
use crate::ofi::{shield, sysfs};

const SYSTEM_LIBRARY: &str = "libfabric.so.1";
/// The newest interface that has the structures in our bindings. From this one on, EFA uses RDMA by default.
const NEWEST_INTERFACE: u32 = 1 << 16 | 18;

static LIBRARY: OnceLock<sys::Library> = OnceLock::new();

/// Loads the library at `path`, or else the system's, unless one has been loaded.
pub fn load(path: Option<&Path>) -> io::Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    if LIBRARY.get().is_some() {
        return Ok(());
    }
    let mut defaults = vec![
        // Or TrueScale's library sets six handlers as it loads, and clears them as the process exits.
        ("IPATH_NO_BACKTRACE", "1"),
        // Weft has a cache. libfabric's patches the allocator, and keeps a closed region open to peers.
        ("FI_MR_CACHE_MONITOR", "disabled"),
        ("FI_MR_CACHE_MAX_COUNT", "0"),
        // Weft swaps addresses itself. These would each listen on a TCP port that every job of the host shares.
        ("FI_PSM2_NAME_SERVER", "0"),
        ("FI_PSM3_NAME_SERVER", "0"),
    ];
    if sysfs::has_emulated_adapter(Path::new(sysfs::ROOT)) {
        // `ofi_rxm` sizes a queue by this, and its default asks for more than Soft-RoCE has.
        defaults.push(("FI_UNIVERSE_SIZE", "64"));
    }
    let path = path.unwrap_or(Path::new(SYSTEM_LIBRARY));
    let open = || {
        // SAFETY: the bindings were made from this library, and it is never unloaded.
        let library = unsafe { sys::Library::new(path) }.map_err(|cause| missing(&cause))?;
        LIBRARY.get_or_init(|| library);
        // The first question is when it reads the environment and starts its providers.
        providers();
        Ok(())
    };
    shield::with_defaults(&defaults, || shield::sparing_signals(open))
}

/// The library, for whoever has called [`load`].
pub(super) fn loaded() -> &'static sys::Library {
    LIBRARY.get().expect("libfabric was loaded")
}

/// The library's version, as major and minor.
pub fn version() -> (u32, u32) {
    // SAFETY: it takes no arguments.
    let version = unsafe { (loaded().fi_version)() };
    (version >> 16, version & 0xffff)
}

/// The version of the interface that we ask for.
pub(super) fn interface() -> u32 {
    let (major, minor) = version();
    NEWEST_INTERFACE.min(major << 16 | minor)
}

/// The providers that the library has, whether or not they would work here.
pub fn providers() -> Vec<String> {
    let names = Info::query(sys::FI_PROV_ATTR_ONLY, ptr::null()).into_iter().map(|info| info.provider());
    // The others are layers and hooks.
    names.filter(|name| !name.starts_with("ofi_") && !name.starts_with("off_")).collect()
}

fn missing(error: &libloading::Error) -> io::Error {
    let cause = error.source().unwrap_or(error);
    let installed: Vec<String> = installed().iter().map(|path| path.display().to_string()).collect();
    let remedy = match &installed[..] {
        [] => "This host has none in the usual places. Install it (Debian: libfabric1; Red Hat: libfabric), \
               or set WEFT_OFI_LIBRARY to its path"
            .to_owned(),
        paths => format!("Set WEFT_OFI_LIBRARY to one that this host has: {}", paths.join(", ")),
    };
    io::Error::other(format!("cannot load libfabric: {cause}. {remedy}"))
}

/// The copies of libfabric in the places where distributions and vendors put it.
fn installed() -> Vec<PathBuf> {
    let children = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let prefixes = ["/usr", "/usr/local", "/opt/amazon/efa"].map(PathBuf::from).into_iter();
    let prefixes = prefixes
        .chain(children("/opt/cray/libfabric"))
        .chain(children("/opt/intel/oneapi/mpi").map(|version| version.join("opt/mpi/libfabric")))
        .chain(std::env::var_os("CONDA_PREFIX").map(PathBuf::from));
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = prefixes.flat_map(|prefix| ["lib", "lib64", &multiarch].map(|folder| prefix.join(folder)));
    let files = std::env::split_paths(&searched).chain(folders).map(|folder| folder.join(SYSTEM_LIBRARY));
    files.filter(|file| file.exists()).collect()
}
