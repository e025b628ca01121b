//! Payloads that are written afresh for every message, and checked to the last byte.

use std::iter;

use weft_transport::Request;

use crate::{Error, Result};

/// Buffers for the messages that go one way, a batch at a time. Both ends count them, so both know what each
/// should hold, and one that is stale, misplaced or out of order is wrong.
pub struct Payloads {
    bytes: usize,
    /// The number of the first message in this batch.
    first: u64,
    buffers: Vec<Vec<u8>>,
}

impl Payloads {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, first: 0, buffers: Vec::new() }
    }

    /// Buffers to receive the next `count` messages into.
    pub fn blank(&mut self, count: usize) -> &mut [Vec<u8>] {
        self.first += self.buffers.len() as u64;
        // Not zeros, which would leave the page faults to the timed part.
        self.buffers.resize_with(count, || vec![u8::MAX; self.bytes]);
        &mut self.buffers
    }

    /// The next `count` messages, ready to send.
    pub fn written(&mut self, count: usize) -> &mut [Vec<u8>] {
        self.blank(count);
        for (number, buffer) in (self.first..).zip(&mut self.buffers) {
            let ((words, tail), mut pattern) = (buffer.as_chunks_mut(), Pattern::of(number));
            words.iter_mut().for_each(|word| *word = pattern.word());
            iter::zip(tail, pattern.word()).for_each(|(byte, value)| *byte = value);
        }
        &mut self.buffers
    }

    /// The buffers of this batch.
    pub fn current(&mut self) -> &mut [Vec<u8>] {
        &mut self.buffers
    }

    /// Checks that each buffer of this batch holds its message.
    pub fn check(&self) -> Result<()> {
        for (number, buffer) in (self.first..).zip(&self.buffers) {
            let ((words, tail), mut pattern) = (buffer.as_chunks(), Pattern::of(number));
            if !(words.iter().all(|word| *word == pattern.word()) && pattern.word().starts_with(tail)) {
                return Err(Error::WrongPayload { number, bytes: self.bytes });
            }
        }
        Ok(())
    }
}

/// Waits for each request in turn, and puts its buffer back where it was taken from.
pub fn take_back(requests: impl Iterator<Item = Request<Vec<u8>>>, homes: &mut [Vec<u8>]) -> Result<()> {
    for (request, home) in requests.zip(homes) {
        *home = request.wait()?.0;
    }
    Ok(())
}

/// The words of one message: a random start, then steps that change every byte and never repeat a word.
struct Pattern(u64);

impl Pattern {
    fn of(number: u64) -> Self {
        Self(fastrand::Rng::with_seed(number).u64(..))
    }

    fn word(&mut self) -> [u8; 8] {
        self.0 = self.0.wrapping_add(0x0123_4567_89ab_cdef);
        self.0.to_le_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::Payloads;

    /// A receiver that has been handed a batch of two.
    fn delivered(bytes: usize) -> Payloads {
        let mut receiver = Payloads::new(bytes);
        receiver.blank(2).clone_from_slice(Payloads::new(bytes).written(2));
        receiver.check().unwrap();
        receiver
    }

    #[test]
    fn any_wrong_byte_is_found() {
        for bytes in 0..20 {
            for position in 0..bytes {
                let mut receiver = delivered(bytes);
                receiver.buffers[1][position] ^= 1;
                assert!(receiver.check().is_err(), "byte {position} of {bytes}");
            }
        }
    }

    #[test]
    fn swapped_and_stale_messages_are_found() {
        let (mut swapped, mut stale) = (delivered(8), delivered(8));
        swapped.buffers.reverse();
        stale.blank(2);
        assert!(swapped.check().is_err() && stale.check().is_err());
    }
}
