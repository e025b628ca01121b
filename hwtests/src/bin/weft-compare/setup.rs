//! The ways to run each library. Weft has its defaults; the others also have the settings that they do best with.

use std::ffi::OsString;

use crate::library::{Kind, Library};
use crate::row::{Fabric, Row};

/// A library with settings.
#[derive(Clone)]
pub struct Setup<'a> {
    pub library: &'a Library,
    pub name: String,
    /// What follows the launcher's name, before the number of ranks.
    pub options: &'static str,
    pub env: Vec<(String, OsString)>,
}

impl Setup<'_> {
    /// Adds `NAME=value` words.
    fn with(mut self, settings: &str) -> Self {
        let pairs = settings.split_whitespace().filter_map(|word| word.split_once('='));
        self.env.extend(pairs.map(|(name, value)| (name.into(), value.into())));
        self
    }

    fn with_path(mut self, name: &str, path: impl Into<OsString>) -> Self {
        self.env.push((name.into(), path.into()));
        self
    }

    fn variant(&self, suffix: &str, settings: &str) -> Self {
        Self { name: format!("{}-{suffix}", self.name), ..self.clone() }.with(settings)
    }
}

/// Every way in which these libraries can run a row.
pub fn all<'a>(libraries: &'a [Library], row: &Row) -> Vec<Setup<'a>> {
    let setups = |library: &'a Library| {
        let bare = Setup { library, name: library.name.clone(), options: "", env: Vec::new() };
        let peer = bare.clone().with_path("LD_LIBRARY_PATH", library.prefix.join("lib"));
        match library.kind {
            Kind::Weft => vec![weft(bare, row, libraries)],
            Kind::OpenMpi => open_mpi(peer, row),
            Kind::Mpich => mpich(peer, row),
            Kind::Intel => intel(peer, row),
            Kind::Floor => floor(bare, row),
        }
    };
    libraries.iter().flat_map(setups).collect()
}

/// Threads that share a rank's one core would measure the scheduler.
fn binds(row: &Row) -> bool {
    !row.is_crowded() && row.case != "threads"
}

fn weft<'a>(bare: Setup<'a>, row: &Row, libraries: &[Library]) -> Setup<'a> {
    let build = &bare.library.prefix;
    let weft = Setup { options: "run", ..bare }.with_path("LD_LIBRARY_PATH", build);
    match row.fabric {
        Fabric::Shm | Fabric::Hosts(_) => weft,
        Fabric::Tcp => weft.with("WEFT_FABRICS=tcp"),
        Fabric::Ofi => {
            // MPICH's own libfabric, if it has one, so that only what is above it differs.
            let mpichs = libraries.iter().filter(|library| library.kind == Kind::Mpich);
            let libfabric =
                mpichs.map(|mpich| mpich.prefix.join("lib/libfabric.so.1")).find(|path| path.exists());
            let weft = weft.with("WEFT_FABRICS=ofi FI_PROVIDER=tcp");
            libfabric.into_iter().fold(weft, |weft, path| weft.with_path("WEFT_OFI_LIBRARY", path))
        }
    }
}

fn open_mpi<'a>(peer: Setup<'a>, row: &Row) -> Vec<Setup<'a>> {
    let options = match binds(row) {
        true => "--allow-run-as-root --oversubscribe --bind-to core",
        false => "--allow-run-as-root --oversubscribe --bind-to none",
    };
    let yielding = format!("OMPI_MCA_mpi_yield_when_idle={}", u8::from(row.is_crowded()));
    let peer = Setup { options, ..peer }.with(&yielding);
    let any_device = "OMPI_MCA_pml=ucx OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any";
    match row.fabric {
        Fabric::Shm => {
            vec![peer.variant("ucx", any_device), peer.with("OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader")]
        }
        Fabric::Tcp => {
            vec![peer.with("OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo")]
        }
        // Hydra starts the jobs on several hosts, and cannot start Open MPI's.
        Fabric::Ofi | Fabric::Hosts(_) => Vec::new(),
    }
}

fn mpich<'a>(peer: Setup<'a>, row: &Row) -> Vec<Setup<'a>> {
    let throttle = "MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=1";
    let peer = Setup { options: if binds(row) { "-bind-to core" } else { "" }, ..peer };
    let peer = match row.fabric {
        Fabric::Tcp | Fabric::Ofi => peer.with("MPIR_CVAR_NOLOCAL=1"),
        Fabric::Shm | Fabric::Hosts(_) => peer,
    };
    let ofi = peer.variant("ofi", "MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp");
    let mut setups = match row.fabric {
        Fabric::Shm => vec![peer],
        Fabric::Tcp => vec![ofi, peer.variant("ucx", "MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=tcp,self")],
        Fabric::Ofi | Fabric::Hosts(_) => vec![ofi],
    };
    if row.is_crowded() {
        setups.push(setups[0].variant("throttled", throttle));
    }
    setups
}

fn intel<'a>(peer: Setup<'a>, row: &Row) -> Vec<Setup<'a>> {
    let prefix = &peer.library.prefix;
    let peer =
        peer.with_path("I_MPI_ROOT", prefix).with_path("FI_PROVIDER_PATH", prefix.join("lib/libfabric"));
    let yielding = if row.is_crowded() { "I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=1" } else { "" };
    match row.fabric {
        // It does not choose its AVX2 copies on AMD processors by itself.
        Fabric::Shm => {
            let peer = peer.with("I_MPI_FABRICS=shm");
            vec![peer.variant("tuned", "I_MPI_SHM=clx_avx2").with(yielding), peer]
        }
        // Its collectives would otherwise use shared memory, whatever the fabric.
        Fabric::Tcp | Fabric::Ofi => {
            vec![peer.with("I_MPI_FABRICS=ofi FI_PROVIDER=tcp I_MPI_COLL_INTRANODE=pt2pt").with(yielding)]
        }
        Fabric::Hosts(_) => vec![peer.with("FI_PROVIDER=tcp").with(yielding)],
    }
}

fn floor<'a>(bare: Setup<'a>, row: &Row) -> Vec<Setup<'a>> {
    let routes: &[_] = match (row.fabric, &*row.case) {
        _ if !row.is_pinned_pair() => &[],
        (Fabric::Shm, "latency" | "latency-test" | "stream") if row.number >= 4096 => &["ring", "attach"],
        (Fabric::Shm, "latency" | "latency-test" | "stream" | "barrier") => &["ring"],
        (_, "latency" | "latency-test" | "stream" | "barrier") => &["socket"],
        _ => &[],
    };
    routes.iter().map(|&route| Setup { options: route, ..bare.variant(route, "") }).collect()
}
