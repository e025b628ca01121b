//! Tests the link between every two hosts of a job.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use weft_transport::{Group, Result};

use super::Line;

const GREETING: u32 = 1;
const PING: u32 = 2;
const MOST_TRIPS: usize = 2000;
const LONGEST_TEST: Duration = Duration::from_millis(50);

/// The first rank on each host.
pub fn leaders(world: &Group) -> Vec<u32> {
    let mut met = HashSet::new();
    (0..).zip(world.hosts()).filter(|&(_, host)| met.insert(host)).map(|(rank, _)| rank).collect()
}

/// A line for each of the `testers` after this one. In each round everyone has at most one partner.
pub fn test(world: &Group, testers: &[u32]) -> Vec<Line> {
    let (me, count) = (world.rank().0, testers.len());
    let Some(place) = testers.iter().position(|&rank| rank == me) else { return Vec::new() };
    let partners =
        (0..count).map(|round| testers[(round + count - place) % count]).filter(|&partner| partner != me);
    let mut outcomes: Vec<_> = partners.map(|partner| (partner, meet(world, partner))).collect();
    outcomes.sort_by_key(|&(partner, _)| partner);
    let line = |(partner, outcome): (u32, Result<String>)| {
        let topic = format!("ranks {me} and {partner}");
        outcome.map_or_else(|error| Line::problem(&topic, error), |text| Line::fact(&topic, text))
    };
    outcomes.into_iter().filter(|&(partner, _)| partner > me).map(line).collect()
}

fn meet(world: &Group, partner: u32) -> Result<String> {
    // Both send first, since a peer that is only waited for is never given up on.
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let greeting = world.isend(host.clone().into_bytes(), partner, GREETING);
    let (other, _) = world.recv_vec::<u8>(partner, GREETING)?;
    greeting.wait()?;

    let (leads, start) = (world.rank().0 < partner, Instant::now());
    let (mut trips, mut more) = (Vec::new(), [1_u64]);
    while more == [1] {
        let sent = Instant::now();
        if leads {
            more = [u64::from(trips.len() < MOST_TRIPS && start.elapsed() < LONGEST_TEST)];
            world.send(&more, partner, PING)?;
        }
        world.recv(&mut more, partner, PING)?;
        if !leads {
            world.send(&more, partner, PING)?;
        }
        trips.push(sent.elapsed());
    }
    trips.sort();
    let (fabric, one_way) = (world.fabric(partner)?.unwrap_or_default(), trips[trips.len() / 2] / 2);
    Ok(format!(
        "{host} to {}: {fabric}, {:.2} µs",
        String::from_utf8_lossy(&other),
        one_way.as_secs_f64() * 1e6
    ))
}
