//! The Intel MPI Benchmarks as Intel builds them, cut to a few iterations of each size.

use anyhow::Result;

use crate::cache;
use crate::place::Launch;
use crate::trial::Trial;

const FETCH: &str = "python3 -m pip -q download --no-deps impi-rt
    python3 -m zipfile -e impi_rt-*.whl wheel
    find wheel -name 'IMB-*' -exec install -m 755 {} . ';'
    rm -r wheel impi_rt-*.whl
    micromamba create -q -y -p ./openmp -c conda-forge llvm-openmp";

/// Sizes reach 256 KiB, past where every fabric stops sending eagerly.
const SHORTENED: &str = "-iter 5 -msglog 0:18";
const PROGRAMS: [(&str, &str); 4] = [
    ("IMB-MPI1", SHORTENED),
    ("IMB-NBC", SHORTENED),
    ("IMB-RMA", SHORTENED),
    ("IMB-MT", "-thread_level multiple -check on -warmup 1 -repeat 5 -count 1,1024,65536"),
];

pub fn trials() -> Result<Vec<Trial>> {
    let folder = cache::folder("imb", |folder| cache::script(folder, FETCH))?;
    let trial = |(program, options): (&str, &str), ranks: u32| {
        let launch = Launch::new(ranks, &folder, folder.join(program))
            .args(options.split(' '))
            .args((program != "IMB-MT").then(|| ["-npmin".into(), ranks.to_string()]).into_iter().flatten())
            .env(format!("LD_LIBRARY_PATH={}/openmp/lib", folder.display()))
            .env("OMP_NUM_THREADS=2")
            .env("OMP_WAIT_POLICY=passive");
        Trial::new(program, format!("-n {ranks}"), move |place, timeout| {
            let ending = place.run(&launch, timeout)?;
            let says = |text| ending.output.contains(text);
            let complains = ["CHECK FAILURES", "ERROR", "EXCEPTION", "time-out"].into_iter().any(says);
            ending.judge(ending.code == 0 && says("# Benchmarking") && !complains)?;
            Ok(vec![("benchmarks ran", ending.output.matches("# Benchmarking").count())])
        })
    };
    Ok(PROGRAMS.into_iter().flat_map(|program| [2, 5].map(|ranks| trial(program, ranks))).collect())
}
