//! Turns addresses in programs into functions and source lines, with binutils' `addr2line`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use weft_transport::inspect::Site;

/// Each site in words. One that cannot be looked up here is given as a file and an address.
pub fn describe<'a>(sites: impl Iterator<Item = &'a Site>) -> BTreeMap<&'a Site, String> {
    let sites: Vec<&Site> = sites.collect::<BTreeSet<_>>().into_iter().collect();
    let mut described = BTreeMap::new();
    for of_one_file in sites.chunk_by(|one, next| one.file == next.file) {
        let mut command = Command::new("addr2line");
        command.args(["--functions", "--demangle", "--basenames", "--exe", &of_one_file[0].file]);
        let output = command
            .args(of_one_file.iter().map(|site| format!("{:#x}", site.address)))
            .stdin(Stdio::null())
            .output();
        let text =
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let mut lines = text.lines().map(|line| Some(line).filter(|line| !line.contains('?')));
        for &site in of_one_file {
            let (function, source) = (lines.next().flatten(), lines.next().flatten());
            let source = source.and_then(|source| source.split(" (discriminator").next());
            let place = source.map_or_else(|| format!("{}+{:#x}", site.file, site.address), str::to_owned);
            described
                .insert(site, function.map_or(place.clone(), |function| format!("{function} at {place}")));
        }
    }
    described
}
