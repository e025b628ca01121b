//! The `external32` representation: big-endian, with the same sizes on every machine.

use super::Datatype;
use super::predefined::{Nature, Predefined};

impl Datatype {
    /// Converts packed elements of this type. `external` is exactly as long as that takes.
    pub fn to_external(&self, mut native: &[u8], mut external: &mut [u8]) {
        self.signature.for_each_stretch(native.len(), &mut |element, bytes| {
            let (ours, theirs) = number_sizes(element);
            let from = native.split_off(..bytes).expect("the signature covers the data");
            let to = external.split_off_mut(..bytes / ours * theirs).expect("there is room");
            for (from, to) in from.chunks(ours).zip(to.chunks_mut(theirs)) {
                let mut bits = [0; 16];
                bits[..ours].copy_from_slice(from);
                let bits = u128::from_le_bytes(bits);
                let bits = if is_extended(element) { extended_to_quadruple(bits) } else { bits };
                to.copy_from_slice(&bits.to_be_bytes()[16 - theirs..]);
            }
        });
    }

    /// The reverse of [`Self::to_external`].
    pub fn to_native(&self, mut external: &[u8], mut native: &mut [u8]) {
        self.signature.for_each_stretch(native.len(), &mut |element, bytes| {
            let (ours, theirs) = number_sizes(element);
            let from = external.split_off(..bytes / ours * theirs).expect("the signature covers the data");
            let to = native.split_off_mut(..bytes).expect("there is room");
            let signed = matches!(element.nature, Nature::Narrowed { signed: true });
            for (from, to) in from.chunks(theirs).zip(to.chunks_mut(ours)) {
                let mut bits = [if signed && from[0] >= 0x80 { 0xff } else { 0 }; 16];
                bits[16 - theirs..].copy_from_slice(from);
                let bits = u128::from_be_bytes(bits);
                let bits = if is_extended(element) { quadruple_to_extended(bits) } else { bits };
                to.copy_from_slice(&bits.to_le_bytes()[..ours]);
            }
        });
    }
}

/// The size of each number in an element, here and in `external32`.
fn number_sizes(element: &Predefined) -> (usize, usize) {
    let number = element.alignment();
    (number, number * element.external_size() / element.size())
}

/// Whether its numbers have the x87's 80-bit format. On Arm, a `long double` is already of quadruple precision.
fn is_extended(element: &Predefined) -> bool {
    cfg!(target_arch = "x86_64") && matches!(element.nature, Nature::LongDouble)
}

/// The two formats have the same sign and exponent. The x87's has 63 bits of fraction, after an explicit 1.
const FRACTION: u128 = (1 << 63) - 1;
const FURTHER_BITS: u32 = 112 - 63;
const EXPONENT: u128 = 0x7fff;

fn extended_to_quadruple(bits: u128) -> u128 {
    (bits >> 64 & 0xffff) << 112 | (bits & FRACTION) << FURTHER_BITS
}

fn quadruple_to_extended(bits: u128) -> u128 {
    let head = bits >> 112;
    head << 64 | u128::from(head & EXPONENT != 0) << 63 | bits >> FURTHER_BITS & FRACTION
}
