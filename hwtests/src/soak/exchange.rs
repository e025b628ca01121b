//! Messages between any two ranks, received in any order and checked against a plain list.

use fastrand::Rng;
use weft_transport::{Any, Group, Rank, Request, Result, Select, Status, Tag, wait_all};

use super::{length, noise};

const TAGS: u32 = 3;

#[derive(Clone, Copy)]
struct Letter {
    from: u32,
    to: u32,
    tag: u32,
    len: usize,
    seed: u64,
}

/// One of a source and a tag, or a wildcard.
#[derive(Clone, Copy)]
struct Wish(Option<u32>);

impl<T: From<u32>> Select<T> for Wish {
    fn selected(self) -> Option<T> {
        self.0.map(T::from)
    }
}

/// What this rank has yet to receive, in the order that it was sent.
struct Model(Vec<Letter>);

impl Model {
    /// A receive for `tag` gets the oldest message of its sender that fits.
    fn strike(&mut self, tag: Wish, bytes: &[u8], status: Status) {
        let fits =
            |letter: &Letter| Rank(letter.from) == status.source && tag.0.is_none_or(|tag| tag == letter.tag);
        let letter = self.0.remove(self.0.iter().position(fits).expect("a message came that was not sent"));
        assert_eq!(
            (status.tag, status.count::<u8>()),
            (Tag(letter.tag), letter.len),
            "a message came out of turn"
        );
        assert!(bytes[..letter.len] == noise(letter.seed, letter.len), "{} bytes came wrong", letter.len);
    }

    /// Waits for a receive, unless it turns out to be cancelled.
    fn settle(&mut self, tag: Wish, request: Request<Vec<u8>>) -> Result<()> {
        let (bytes, status) = request.wait().map_err(|failed| failed.error)?;
        if !status.cancelled {
            self.strike(tag, &bytes, status);
        }
        Ok(())
    }

    fn room(&self) -> Vec<u8> {
        vec![0; self.0.iter().map(|letter| letter.len).max().unwrap_or(0)]
    }
}

/// The ranks of `group` may be those of the other side of a bridge, if it has as many.
pub fn play(group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    let (me, size) = (group.rank().0, group.size());
    let longest = longest >> (4 * script.u32(..3));
    let letters: Vec<_> = (0..script.u32(1..=24 * size))
        .map(|_| Letter {
            from: script.u32(..size),
            to: script.u32(..size),
            tag: script.u32(..TAGS),
            len: length(script, longest),
            seed: script.u64(..),
        })
        .collect();
    let send = |&Letter { to, tag, len, seed, .. }: &Letter| match seed % 4 {
        0 => group.issend(noise(seed, len), to, tag),
        _ => group.isend(noise(seed, len), to, tag),
    };
    let sends: Vec<_> = letters.iter().filter(|letter| letter.from == me).map(send).collect();
    let mut model = Model(letters.into_iter().filter(|letter| letter.to == me).collect());
    let mut whim = Rng::with_seed(script.u64(..) ^ u64::from(me));
    while !model.0.is_empty() {
        receive_some(group, &mut model, &mut whim)?;
    }
    wait_all(sends)?;
    assert_eq!(group.try_probe(Any, Any)?, None, "a message came twice");
    Ok(())
}

fn receive_some(group: &Group, model: &mut Model, whim: &mut Rng) -> Result<()> {
    let letter = *whim.choice(&model.0).expect("some are left");
    let [from, tag] = [letter.from, letter.tag].map(|exact| Wish(whim.bool().then_some(exact)));
    match whim.u8(..4) {
        0 => {
            let (bytes, status) = group.matched_probe(from, tag)?.recv_vec()?;
            model.strike(tag, &bytes, status);
        }
        1 => {
            let request = group.irecv(model.room(), from, tag);
            let patience = whim.u32(..100);
            if !(0..patience).any(|_| request.test()) {
                request.cancel();
            }
            model.settle(tag, request)?;
        }
        2 => {
            // Wildcards go last, so that they cannot take what the others wait for.
            let count = whim.usize(1..=model.0.len().min(8));
            let mut chosen = whim.choose_multiple(model.0.iter().copied(), count);
            whim.shuffle(&mut chosen);
            let exact = whim.usize(..=count);
            let post = |(index, letter): (usize, Letter)| {
                let [from, tag] = [letter.from, letter.tag].map(|wish| Wish((index < exact).then_some(wish)));
                (tag, group.irecv(model.room(), from, tag))
            };
            let posted: Vec<_> = chosen.into_iter().enumerate().map(post).collect();
            posted.into_iter().try_for_each(|(tag, request)| model.settle(tag, request))?;
        }
        _ => {
            let mut room = model.room();
            let status = group.recv(&mut room[..], from, tag)?;
            model.strike(tag, &room, status);
        }
    }
    Ok(())
}

/// Takes back synchronous sends that no one receives.
pub fn cancel_sends(group: &Group, script: &mut Rng, longest: usize) -> Result<()> {
    let send = |_| {
        let to = (group.rank().0 + script.u32(..group.size())) % group.size();
        group.issend(vec![0_u8; length(script, longest)], to, 0)
    };
    let sends: Vec<_> = (0..8).map(send).collect();
    sends.iter().rev().for_each(Request::cancel);
    assert!(wait_all(sends)?.iter().all(|(_, status)| status.cancelled), "a send was matched by nothing");
    group.barrier()?;
    assert_eq!(group.try_probe(Any, Any)?, None, "a cancelled message stayed");
    Ok(())
}
