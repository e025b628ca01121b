//! Collectives of any size, blocking or several at once, whose results each rank works out for itself.

use fastrand::Rng;
use weft_transport::{Group, InPlace, Op, Rank, Result};

use super::{length, noise};

/// One call: what this rank gives, and what it must end with.
struct Call {
    collective: InPlace,
    data: Vec<u8>,
    expected: Vec<u8>,
}

fn draw(group: &Group, script: &mut Rng, longest: usize) -> Call {
    let (me, size, seed) = (group.rank().index(), group.size() as usize, script.u64(..));
    let (root, share) = (script.usize(..size), length(script, longest / size));
    let input = |rank: usize| noise(seed ^ rank as u64, share * size);
    let share_of = |rank, index: usize| input(rank)[index * share..][..share].to_vec();
    let sum = |ranks: usize| {
        let add =
            |sum: Vec<u8>, next: Vec<u8>| sum.iter().zip(next).map(|(a, b)| a.wrapping_add(b)).collect();
        (0..ranks).map(input).reduce(add).expect("there is a rank")
    };
    let (collective, expected) = match script.u8(..6) {
        0 => (InPlace::Broadcast(Rank(root as u32)), input(root)),
        1 => (InPlace::Allreduce(Op::Sum.on::<u8>()), sum(size)),
        2 => (InPlace::Scan(Op::Sum.on::<u8>()), sum(me + 1)),
        3 => (InPlace::Allgather, (0..size).flat_map(|rank| share_of(rank, rank)).collect()),
        4 => (InPlace::Alltoall, (0..size).flat_map(|rank| share_of(rank, me)).collect()),
        _ => (InPlace::Barrier, input(me)),
    };
    Call { collective, data: input(me), expected }
}

fn block(group: &Group, collective: InPlace, data: &mut [u8]) -> Result<()> {
    let (input, share) = (data.to_vec(), data.len() / group.size() as usize);
    match collective {
        InPlace::Broadcast(root) => group.broadcast(data, root),
        InPlace::Allreduce(_) => group.allreduce_in_place(data, Op::Sum),
        InPlace::Scan(_) => group.scan(&input, data, Op::Sum),
        InPlace::Allgather => group.allgather(&input[group.rank().index() * share..][..share], data),
        InPlace::Alltoall => group.alltoall(&input, data),
        _ => group.barrier(),
    }
}

pub fn play(group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    let mut started = Vec::new();
    for _ in 0..script.u32(1..=12) {
        let Call { collective, mut data, expected } = draw(group, script, longest);
        if script.u8(..3) == 0 {
            started.push((group.start(data, collective), expected));
        } else {
            block(group, collective, &mut data)?;
            assert!(data == expected, "a blocking collective of {} bytes went wrong", data.len());
        }
    }
    started.into_iter().rev().try_for_each(|(request, expected)| {
        let (data, _) = request.wait().map_err(|failed| failed.error)?;
        assert!(data == expected, "a nonblocking collective of {} bytes went wrong", data.len());
        Ok(())
    })
}

/// The same, in new groups that divide this one at random.
pub fn play_in_parts(group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    let places: Vec<_> = (0..group.size()).map(|_| (script.u32(..2), script.i32(..))).collect();
    let (color, key) = places[group.rank().index()];
    play(&group.split(Some(color), key)?.expect("it gave a colour"), script, longest)
}
