//! A layout as bytes, for a peer that is to apply it to its own memory.

use super::{Layout, Shape};

const RUN: i64 = 0;
const REPEAT: i64 = 1;
const SEQUENCE: i64 = 2;
/// Reading recurses, so this bounds the stack that a peer's bytes can use.
const DEEPEST: usize = 512;

impl Layout {
    /// Appends what [`Self::decode`] reads.
    pub fn encode(&self, out: &mut Vec<u8>) {
        put(out, &[self.extent as i64]);
        self.encode_shape(out);
    }

    fn encode_shape(&self, out: &mut Vec<u8>) {
        let offset = self.offset as i64;
        match &self.shape {
            Shape::Run => put(out, &[RUN, offset, self.size as i64]),
            Shape::Repeat { count, stride, inner } => {
                put(out, &[REPEAT, offset, *count as i64, *stride as i64]);
                inner.encode_shape(out);
            }
            Shape::Runs(runs) => {
                put(out, &[SEQUENCE, offset, runs.len() as i64]);
                runs.iter().for_each(|run| put(out, &[RUN, run.offset as i64, run.len as i64]));
            }
            Shape::Sequence(parts) => {
                put(out, &[SEQUENCE, offset, parts.len() as i64]);
                parts.iter().for_each(|part| part.layout.encode_shape(out));
            }
        }
    }

    /// Takes a layout off the front of `bytes`, if there is a valid one. Check its [`Self::reach`] before use.
    pub fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let extent = take(bytes)? as isize;
        Some(Self::decode_shape(bytes, DEEPEST)?.with_extent(extent))
    }

    fn decode_shape(bytes: &mut &[u8], depth: usize) -> Option<Self> {
        let (kind, offset, count) = (take(bytes)?, take(bytes)?, usize::try_from(take(bytes)?).ok()?);
        let depth = depth.checked_sub(1)?;
        let layout = match kind {
            RUN => Self::bytes(count),
            REPEAT => Self::checked_repeat(count, take(bytes)? as isize, &Self::decode_shape(bytes, depth)?)?,
            SEQUENCE => {
                let parts = (0..count).map(|_| Some((0, Self::decode_shape(bytes, depth)?)));
                Self::checked_sequence(parts.collect::<Option<Vec<_>>>()?)?
            }
            _ => return None,
        };
        layout.moved(offset as isize)
    }
}

fn put(out: &mut Vec<u8>, words: &[i64]) {
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn take(bytes: &mut &[u8]) -> Option<i64> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(i64::from_le_bytes(*word))
}
