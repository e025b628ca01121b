//! Puts the hosts' clocks on one line: by the time of day, and where that has a message arrive before it left,
//! by the messages.

use std::collections::{BTreeMap, HashMap, VecDeque};

use weft_transport::inspect::Who;

use super::files::Traces;

/// For each process, what to add to its times to get nanoseconds since the first process began.
pub fn offsets(traces: &Traces) -> HashMap<Who, i128> {
    let clock_of: HashMap<Who, &str> =
        traces.processes.iter().map(|process| (process.who, &*process.clock)).collect();
    let epochs: BTreeMap<&str, i128> =
        traces.processes.iter().map(|process| (&*process.clock, process.epoch.into())).collect();
    let mut quickest = BTreeMap::new();
    for (channel, times) in &traces.channels {
        let trips = times
            .sent
            .iter()
            .zip(&times.arrived)
            .map(|(&sent, &arrived)| i128::from(arrived) - i128::from(sent));
        if let (Some(&from), Some(&to), Some(trip)) =
            (clock_of.get(&channel.from), clock_of.get(&channel.to), trips.min())
        {
            let known = quickest.entry((from, to)).or_insert(trip);
            *known = trip.min(*known);
        }
    }
    let epochs = correct(&epochs, &quickest);
    let start =
        traces.processes.iter().map(|process| epochs[&*process.clock] + i128::from(process.start)).min();
    clock_of.into_iter().map(|(who, clock)| (who, epochs[clock] - start.unwrap_or(0))).collect()
}

/// `quickest` has the least that an arrival's time on one clock exceeded its departure's on another.
fn correct<'a>(
    epochs: &BTreeMap<&'a str, i128>,
    quickest: &BTreeMap<(&str, &str), i128>,
) -> BTreeMap<&'a str, i128> {
    let mut corrected = BTreeMap::new();
    for (&first, &epoch) in epochs {
        let mut queue = VecDeque::from_iter((!corrected.contains_key(first)).then_some(first));
        corrected.entry(first).or_insert(epoch);
        while let Some(known) = queue.pop_front() {
            for (&next, &guess) in epochs {
                let earliest = quickest.get(&(known, next)).map(|trip| corrected[known] - trip);
                let latest = quickest.get(&(next, known)).map(|trip| corrected[known] + trip);
                let epoch = match (earliest, latest) {
                    _ if corrected.contains_key(next) => continue,
                    (None, None) => continue,
                    (Some(earliest), Some(latest)) if !(earliest..=latest).contains(&guess) => {
                        earliest.midpoint(latest)
                    }
                    _ => guess.max(earliest.unwrap_or(guess)).min(latest.unwrap_or(i128::MAX)),
                };
                corrected.insert(next, epoch);
                queue.push_back(next);
            }
        }
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clock_that_messages_contradict_is_moved() {
        // A trip takes 10. The clock of b reads 1000 behind what its time of day says, and c only listens to b.
        let epochs = BTreeMap::from([("a", 0), ("b", 0), ("c", 0), ("d", 3)]);
        let quickest =
            [(("a", "b"), -990), (("b", "a"), 1010), (("b", "c"), 10), (("a", "d"), 10), (("d", "a"), 10)];
        assert_eq!(correct(&epochs, &quickest.into()), [("a", 0), ("b", 1000), ("c", 990), ("d", 3)].into());
    }
}
