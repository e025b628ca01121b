//! mpi4py's wheel, with the tests from its source package. Each of their modules is a job.

use std::fs;

use anyhow::Result;

use crate::cache;
use crate::place::Launch;
use crate::trial::{Trial, entries, excuse};

const FETCH: &str = "python3 -m venv python
    python/bin/pip -q install --no-compile --only-binary :all: mpi4py==4.1.1 numpy cffi
    # The tests write no bytecode, so each rank would otherwise compile these again.
    python/bin/python -c 'import numpy, cffi; cffi.FFI()'
    python/bin/pip -q download --no-deps --no-binary mpi4py mpi4py==4.1.1
    tar xf mpi4py-*.tar.gz --strip-components 1 --wildcards 'mpi4py-4.1.1/test/*'";
const NOT_PASSING: &str = include_str!("not-passing.txt");

pub fn trials(listed: bool) -> Result<Vec<Trial>> {
    let folder = cache::folder("mpi4py", |folder| cache::script(folder, FETCH))?;
    let files =
        fs::read_dir(folder.join("test"))?.map(|file| Ok(file?.file_name().to_string_lossy().into_owned()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort();
    let modules =
        files.iter().filter(|file| file.starts_with("test_")).filter_map(|file| file.strip_suffix(".py"));
    let trial = |module: &str, ranks: u32| {
        let prefix = format!("{module}.");
        let left_out = entries(NOT_PASSING).filter(|(name, _)| !listed && name.starts_with(&prefix));
        let launch = Launch::new(ranks, &folder, folder.join("python/bin/python"))
            .args(["test/main.py", "--no-builddir", "-v", module])
            .args(left_out.flat_map(|(name, _)| ["-x", name]))
            .env("MPI4PY_TEST_SPAWN=true")
            .env("OPENBLAS_NUM_THREADS=1");
        let trial = Trial::new(module, format!("-n {ranks}"), move |place, timeout| {
            let ending = place.run(&launch, timeout)?;
            let (run, skipped) =
                (number_after("\nRan ", &ending.output), number_after("(skipped=", &ending.output));
            ending.judge(ending.code == 0 && run > 0)?;
            Ok(vec![
                ("of mpi4py's tests passed", run.saturating_sub(skipped)),
                ("skipped themselves", skipped),
            ])
        });
        Trial { excuse: excuse(NOT_PASSING, module), ..trial }
    };
    Ok(modules.flat_map(|module| [1, 2, 3].map(|ranks| trial(module, ranks))).collect())
}

/// As the first rank to finish gives it.
fn number_after(label: &str, output: &str) -> usize {
    let digits =
        output.split_once(label).and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}
