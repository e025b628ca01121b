//! Jobs under the launchers of MPICH and Intel MPI.

use weft_hwtests::rig::{Cluster, Family, cache, together};

use crate::session::{assert_nothing_is_left, run};

#[test]
#[ignore = "needs root, sshd and both Hydras"]
fn either_hydra_starts_a_job_across_hosts() {
    let intel = cache().join("intel/bin/mpiexec.hydra");
    assert!(intel.exists(), "{} is missing: run ci/install", intel.display());
    together(["mpiexec.hydra", "mpiexec.hydra -pmi-port", intel.to_str().unwrap()], |hydra| {
        let cluster = Cluster::with_sshd(Family::V4);
        let run = |line| {
            run(&cluster, &format!(r#": >.bashrc; eval "$(weft env)"; {hydra} -hosts a,b -ppn 2 {line}"#))
        };
        let ran = run("-n 4 -genv WEFT_DEBUG 1 probe");
        assert_eq!(ran.lines(), "0/4@a 1/4@a 2/4@b 3/4@b");
        assert!(ran.stderr.contains("using shm") && ran.stderr.contains("using tcp"), "{ran:?}");
        let nested = run("-n 2 probe start 'probe && weft run -n 3 probe'");
        assert_eq!(nested.lines(), "0/1@a 0/2@a 0/3@a 1/2@a 1/3@a 2/3@a");
        assert_ne!(run("-n 4 probe abort 7").code, Some(0));
        assert_nothing_is_left(&cluster);
    });
}
