//! Jobs under a real Slurm.

use rustix::process::Signal;
use weft_hwtests::rig::{Cluster, together};

use crate::session::{Ran, assert_nothing_is_left, job_processes, run, signal, start_ranks};

const FOUR_RANKS: &str = "0/4@a 1/4@a 2/4@b 3/4@b";

fn srun(cluster: &Cluster, line: &str) -> Ran {
    run(cluster, &format!(r#"eval "$(weft env)"; srun --time=3 --nodes=2 --ntasks-per-node=2 {line}"#))
}

#[test]
#[ignore = "needs root and Slurm"]
fn srun_starts_a_job_with_either_protocol() {
    together(["pmi2", "pmix"], |protocol| {
        let cluster = Cluster::with_slurm();
        let srun = |line: &str| srun(&cluster, &format!("--mpi={protocol} {line}"));
        let ran = srun("env WEFT_DEBUG=1 probe");
        assert_eq!(ran.lines(), FOUR_RANKS);
        assert!(ran.stderr.contains("using shm") && ran.stderr.contains("using tcp"), "{ran:?}");
        assert_eq!(srun("--nodes=1 --nodelist=b probe").lines(), "0/2@b 1/2@b");
        assert_eq!(srun("--distribution=cyclic probe").lines(), "0/4@a 1/4@b 2/4@a 3/4@b");
        let nested = srun("probe start 'probe && mpiexec -n 3 probe'");
        assert_eq!(nested.lines(), "0/1@b 0/3@b 0/4@a 1/3@b 1/4@a 2/3@b 2/4@b 3/4@b");
        for failure in ["abort 7", "crash"] {
            let ran = srun(&format!("probe {failure}"));
            assert!(ran.code != Some(0) && !ran.stderr.contains("TIME LIMIT"), "{ran:?}");
            assert_nothing_is_left(&cluster);
        }
    });
}

#[test]
#[ignore = "needs root and Slurm"]
fn tasks_that_cannot_form_a_job_say_what_to_do() {
    let cluster = Cluster::with_slurm();
    let ran = srun(&cluster, "--mpi=none probe");
    assert!(ran.code != Some(0) && ran.stdout.is_empty() && ran.stderr.contains("add --mpi=pmi2"), "{ran:?}");
    assert_eq!(srun(&cluster, "--mpi=none weft run -n 1 probe").lines(), "0/1@a 0/1@a 0/1@b 0/1@b");
    let ran = srun(
        &cluster,
        "--mpi=pmix sh -c ': >libpmix.so.2; LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH exec probe'",
    );
    assert!(ran.code != Some(0) && ran.stderr.contains("the launcher needs libpmix"), "{ran:?}");
}

#[test]
#[ignore = "needs root and Slurm"]
fn mpiexec_fills_an_allocation_through_srun() {
    let cluster = Cluster::with_slurm();
    let script = r#"cat >job <<'END'
#!/bin/sh -e
eval "$(weft env)"
probe
mpiexec probe
mpiexec -ppn 1 printenv SLURMD_NODENAME
srun --nodes=1 --ntasks=1 --nodelist=b mpiexec -n 1 probe
head -c 1M /dev/urandom >input
mpiexec -host b cat <input | cmp - input
touch done
END
        sbatch --quiet --time=3 --nodes=2 --ntasks-per-node=2 --output=printed --error=batch.log job"#;
    run(&cluster, script).lines();
    cluster.wait_until("the batch job ends", || cluster.home().join("done").exists());
    assert_eq!(run(&cluster, "cat printed").lines(), format!("0/1@a 0/1@b {FOUR_RANKS} a b"));

    // From a login node, both hosts are remote.
    let salloc = "salloc --quiet --time=3 --nodes=2 --ntasks-per-node=2";
    run(&cluster, &format!("{salloc} weft run probe crash")).assert_failed(139, "rank 3 (b) was killed");
    let list = "SLURM_JOB_NODELIST='n[08-09],big' SLURM_TASKS_PER_NODE='2(x2),1'";
    let echo = r#"weft run -launcher-exec "sh -c 'HOST=\$0 exec sh -c \"\$1\"'" printenv HOST"#;
    assert_eq!(run(&cluster, &format!("{list} {echo}")).lines(), "big n08 n08 n09 n09");
    for sent in [Signal::TERM, Signal::KILL] {
        // The allocation outlasts the launcher, or Slurm itself would clear up.
        let mut allocation = start_ranks(
            &cluster,
            &format!("exec {salloc} sh -c 'weft run probe hang; exec tail -f /dev/null'"),
            4,
        );
        signal(job_processes(cluster.head()).into_iter().find(|(_, name)| name == "weft").unwrap().0, sent);
        assert_nothing_is_left(&cluster);
        signal(allocation.id() as i32, Signal::HUP);
        allocation.wait().unwrap();
    }
}
