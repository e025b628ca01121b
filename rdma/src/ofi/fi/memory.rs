//! Registered memory.

use std::ffi::c_void;
use std::sync::Arc;
use std::{io, ptr};

use weft_fabric::Span;

use super::{Channel, Object, sys};

/// Tells a provider which region some local memory is in.
#[derive(Clone, Copy)]
pub struct Descriptor(pub(super) *mut c_void);

// SAFETY: it is only ever passed back to the provider.
unsafe impl Send for Descriptor {}
// SAFETY: as above.
unsafe impl Sync for Descriptor {}

impl Descriptor {
    /// For a provider that needs none.
    pub const NONE: Self = Self(ptr::null_mut());
}

/// A registration. Dropping it kills its key.
pub struct Region {
    _object: Arc<Object>,
    pub descriptor: Descriptor,
    pub key: u64,
    /// What a peer calls its first byte.
    pub base: u64,
}

impl Region {
    /// Registers `span` for the operations in `access`, in whichever way the provider asks.
    pub fn new(channel: &Channel, span: Span, access: u64) -> io::Result<Self> {
        let bound = channel.info.asks_for(sys::FI_MR_ENDPOINT);
        let parent = if bound { &channel.endpoint } else { &channel.domain };
        let key_bits = 8 * channel.info.domain().mr_key_size.clamp(1, 8);
        let register = |made| {
            // Where keys are ours to choose, they are all that keeps other peers out.
            let key = weft_fabric::random::<u64>() >> (u64::BITS as usize - key_bits);
            let (domain, start) = (channel.domain.raw::<sys::fid_domain>(), span.pointer().cast());
            // SAFETY: registering alone touches no byte of the span.
            unsafe { call!(domain, mr.reg(start, span.len, access, 0, key, 0, made, ptr::null_mut())) }
        };
        let is_taken = |code: i32| -code == sys::FI_ENOKEY as i32 || -code == libc::ENOKEY;
        let object = Object::open(&[parent], |made| {
            (0..4).map(|_| register(made)).find(|&code| !is_taken(code)).unwrap_or(-libc::ENOKEY)
        })?;
        if bound {
            object.bind(&channel.endpoint, 0)?;
            object.enable()?;
        }
        // SAFETY: it is a region, and its key is known once it is enabled.
        let sys::fid_mr { mem_desc, key, .. } = unsafe { *object.raw() };
        let base = if channel.info.asks_for(sys::FI_MR_VIRT_ADDR) { span.address as u64 } else { 0 };
        Ok(Self { _object: object, descriptor: Descriptor(mem_desc), key, base })
    }
}
