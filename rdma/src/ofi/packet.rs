//! What one libfabric message holds: a label, then any number of frames.

use serde::{Deserialize, Serialize};
use weft_fabric::{Header, LinkId, Outgoing};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unalign};

/// One end of one link. Anyone can send to a station, so a packet must show the secret from the offer.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Recipient {
    link: u32,
    secret: [u32; 2],
}

impl Recipient {
    pub fn new(link: LinkId) -> Self {
        Self { link: link.0, secret: weft_fabric::random() }
    }

    #[inline]
    pub fn link(&self) -> LinkId {
        LinkId(self.link)
    }

    /// Tells this link from earlier ones between the same two processes.
    pub fn epoch(&self) -> u64 {
        zerocopy::transmute!(self.secret)
    }
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Label {
    pub to: Recipient,
    /// How many packets with frames came before this one. Both counts wrap.
    pub sent: u16,
    /// How many its sender has taken from us.
    pub received: u16,
    /// Not zero if its sender wants to hear from us.
    pub asks: u32,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct FrameStart {
    header: Unalign<Header>,
    len: Unalign<u32>,
}

pub(super) const LABEL: usize = size_of::<Label>();
/// With the label and 16 bytes of payload, this is within the 64 bytes that `ofi_rxm` injects.
pub(super) const FRAME_START: usize = size_of::<FrameStart>();

/// The longest payload that a packet of this size holds.
#[inline]
pub(super) fn longest_payload(packet: usize) -> usize {
    packet - LABEL - FRAME_START
}

/// Fills `room` with a frame that has as much of `payload` as fits.
#[inline]
pub(super) fn write_frame(room: &mut [u8], header: Header, payload: Outgoing<'_>) {
    let (start, rest) = room.split_at_mut(FRAME_START);
    let frame = FrameStart { header: Unalign::new(header), len: Unalign::new(rest.len() as u32) };
    start.copy_from_slice(frame.as_bytes());
    payload.copy_to(rest);
}

/// Takes the first frame off `frames`, unless that is cut short.
#[inline]
pub(super) fn read_frame<'a>(frames: &mut &'a [u8]) -> Option<(Header, &'a [u8])> {
    let (FrameStart { header, len }, rest) = FrameStart::read_from_prefix(frames).ok()?;
    let (payload, rest) = rest.split_at_checked(len.get() as usize)?;
    *frames = rest;
    Some((header.get(), payload))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_read_only_if_it_is_whole() {
        let (mut room, header) = ([0; FRAME_START + 3], Header([1, 2, 3]));
        write_frame(&mut room, header, b"abcde"[..].into());
        assert_eq!(read_frame(&mut &room[..]), Some((header, &b"abc"[..])));
        assert!((0..room.len()).all(|len| read_frame(&mut &room[..len]).is_none()));
    }
}
