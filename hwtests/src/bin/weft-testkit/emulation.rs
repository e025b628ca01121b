//! Timing verbs beside perftest with no adapter, between the two Soft-RoCE devices of one guest.

use std::{env, io};

use weft_hwtests::guest::{Guest, quote};
use weft_launch::Plan;

use crate::STEP;
use crate::checks::Result;
use crate::report::findings;

/// Emulation is noisy, so the two take turns, and each one's median counts.
const LATENCY_TURNS: usize = 5;

/// In the guest, runs a step as two processes with a device each.
pub fn on_both_devices(step: &[&str]) -> Result {
    let plan = Plan::new(2, "sh").args(["-c", r#"WEFT_DEVICES=rxe$PMI_RANK exec "$@""#, "sh"]);
    let (outcome, text) = plan.args([env::current_exe()?]).args([STEP]).args(step).output()?;
    print!("{text}");
    outcome.cause.map_or(Ok(()), |cause| Err(cause.into()))
}

pub fn compare() -> io::Result<()> {
    let (guest, kit) = (Guest::single(), quote(env::current_exe()?));
    println!("Soft-RoCE in an emulated guest, which says nothing about an adapter.");
    for (kind, unit, tool, turns) in
        [("latency", "µs", "ib_send_lat", LATENCY_TURNS), ("bandwidth", "MB/s", "ib_read_bw", 1)]
    {
        let steps = [format!("{kind} verbs"), format!("tool {tool} 127.0.0.1")];
        let mut figures: [Vec<f64>; 2] = Default::default();
        for (index, step) in steps.iter().enumerate().cycle().take(2 * turns) {
            let (_, text) = guest.output(&format!("{kit} {STEP} both {step}"));
            let figure = findings(&text, kind).find_map(|figure| figure.parse().ok());
            figures[index].push(figure.ok_or_else(|| io::Error::other(format!("`{step}` failed:\n{text}")))?);
        }
        let [ours, theirs] = figures.map(|mut figures| {
            figures.sort_by(f64::total_cmp);
            figures[turns / 2]
        });
        println!("{kind}: Weft {ours} {unit}, {tool} {theirs} {unit}, ratio {:.2}", ours / theirs);
    }
    Ok(())
}
