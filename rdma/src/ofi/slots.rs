//! Registered buffers. Every operation has one, which also holds the context that providers ask for.

use std::ffi::c_void;
use std::io;
use std::ptr::NonNull;

use memmap2::{Advice, MmapOptions, MmapRaw};
use weft_fabric::Span;

use super::fi::{Channel, Descriptor, Info, Local, Region, sys};
use super::packet::Recipient;
use crate::registration::limit::locked_memory;

pub(super) const SMALLEST_PACKET: usize = 256;
/// The most that `ofi_rxm` sends in one piece.
const FULL_PACKET: usize = 16 << 10;
/// A provider that injects this much has a slower way for anything longer, in which one peer can stall others.
const ROOMY_INJECTION: usize = 4 << 10;
/// With so many slots made, more are only for links that have none.
const PLENTY: usize = 512;

/// Whether the provider's registrations count against the locked-memory limit.
pub(super) fn pins(info: &Info) -> bool {
    info.asks_for(sys::FI_MR_LOCAL | sys::FI_MR_ALLOCATED | sys::FI_MR_ENDPOINT)
}

/// What a slot is being used for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Receive,
    Send(Recipient),
    /// So many bytes of the link's access with this number.
    Piece {
        of: Recipient,
        number: u64,
        len: usize,
    },
}

/// Comes before each slot's bytes.
#[repr(C, align(64))]
struct Head {
    context: sys::fi_context2,
    descriptor: Descriptor,
    size: usize,
    purpose: Purpose,
}

/// The sole handle on a slot. It must not outlive its pool.
pub(super) struct Slot(NonNull<Head>);

// SAFETY: it owns what it points to.
unsafe impl Send for Slot {}

impl Slot {
    /// Takes a slot back from the provider.
    ///
    /// # Safety
    /// `context` is that of an operation that has just ended.
    #[inline]
    pub unsafe fn ended(context: *mut c_void) -> Option<(Self, Purpose)> {
        let head = NonNull::new(context.cast::<Head>())?;
        // SAFETY: the caller's promise.
        Some((Self(head), unsafe { head.as_ref() }.purpose))
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the bytes follow the head, and no operation has them while we have the handle.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(1).as_ptr().cast(), self.0.as_ref().size) }
    }

    /// Describes the first `len` bytes for an operation. If that is accepted, the handle must be let go.
    #[inline]
    pub fn lend(&mut self, purpose: Purpose, len: usize) -> Local {
        let span = Span::new(self.bytes()[..len].as_mut_ptr(), len);
        // SAFETY: the head is ours.
        let head = unsafe { self.0.as_mut() };
        head.purpose = purpose;
        Local { span, descriptor: head.descriptor, context: self.0.as_ptr().cast() }
    }
}

/// Grows a block at a time. Regions come before mappings, since a region can keep its channel open.
pub(super) struct Pool {
    /// The warmest last.
    free: Vec<Slot>,
    regions: Vec<Region>,
    mappings: Vec<MmapRaw>,
    /// The size of a slot.
    pub packet: usize,
    /// How many slots a block has.
    pub block: usize,
}

impl Pool {
    /// An empty pool, a block of which takes at most a thirty-second of the locked-memory limit.
    pub fn new(info: &Info) -> io::Result<Self> {
        let share = locked_memory().filter(|_| pins(info)).map_or(usize::MAX, |limit| limit / 32);
        let injection = Some(info.longest_injection()).filter(|&len| len >= ROOMY_INJECTION);
        let packet = injection.unwrap_or(FULL_PACKET).min(FULL_PACKET).min((share / 16).max(SMALLEST_PACKET));
        let packet = packet.min(info.longest_transfer());
        if packet < SMALLEST_PACKET {
            return Err(io::Error::other(format!("its messages hold only {packet} bytes")));
        }
        let block = (share / packet).clamp(4, 64);
        Ok(Self { free: Vec::new(), regions: Vec::new(), mappings: Vec::new(), packet, block })
    }

    /// A slot for a link that holds `held`, so that stalled peers never keep the others from sending.
    #[inline]
    pub fn take(&mut self, channel: &Channel, held: usize) -> Option<Slot> {
        if self.free.is_empty() && (held == 0 || self.mappings.len() * self.block < PLENTY) {
            self.grow(channel).ok()?;
        }
        self.free.pop()
    }

    #[inline]
    pub fn give_back(&mut self, slot: Slot) {
        self.free.push(slot);
    }

    /// Whether `context` points into one of our slots.
    pub fn owns(&self, context: *mut c_void) -> bool {
        let inner = Span::new(context.cast(), size_of::<Head>());
        self.mappings.iter().any(|mapping| Span::new(mapping.as_ptr(), mapping.len()).contains(inner))
    }

    #[cold]
    pub fn grow(&mut self, channel: &Channel) -> io::Result<()> {
        let stride = (size_of::<Head>() + self.packet).next_multiple_of(align_of::<Head>());
        let mapping = MmapRaw::from(MmapOptions::new().len(self.block * stride).map_anon()?);
        // A child has no use for them, and the kernel would copy every pinned page at each fork.
        mapping.advise(Advice::DontFork)?;
        let access = sys::FI_SEND | sys::FI_RECV | sys::FI_READ | sys::FI_WRITE;
        let region = Region::new(channel, Span::new(mapping.as_ptr(), mapping.len()), access)?;
        for index in (0..self.block).rev() {
            let (descriptor, size) = (region.descriptor, self.packet);
            // SAFETY: each head is aligned, and lies within the new mapping.
            self.free.push(Slot(unsafe {
                let head = NonNull::new_unchecked(mapping.as_mut_ptr().add(index * stride).cast());
                head.write(Head { context: Default::default(), descriptor, size, purpose: Purpose::Receive });
                head
            }));
        }
        self.regions.push(region);
        self.mappings.push(mapping);
        Ok(())
    }
}
