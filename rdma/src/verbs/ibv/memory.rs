//! Memory that an adapter can reach.

use std::io;
use std::sync::Arc;

use memmap2::{Advice, MmapOptions, MmapRaw};
use weft_fabric::Span;

use super::{Device, Handle, library, sys};

/// Pinned pages.
pub struct Region {
    handle: Handle<sys::ibv_mr>,
    pub local_key: u32,
    pub remote_key: u32,
    _device: Arc<Device>,
}

impl Region {
    pub fn new(device: &Arc<Device>, span: Span, access: u32) -> io::Result<Self> {
        if span.len as u64 > device.limits.max_mr_size {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the kernel checks the range, and registering alone touches no byte of it.
        let made = unsafe {
            (library().ibv_reg_mr)(device.domain.raw(), span.pointer().cast(), span.len, access as _)
        };
        let handle = Handle::new(made, library().ibv_dereg_mr)?;
        // SAFETY: it was just made.
        let (local_key, remote_key) = unsafe { ((*made).lkey, (*made).rkey) };
        Ok(Self { handle, local_key, remote_key, _device: device.clone() })
    }
}

/// Registered memory of our own, in slots of one size. Peers cannot address it.
pub struct Buffers {
    region: Region,
    mapping: MmapRaw,
    size: usize,
}

impl Buffers {
    pub fn new(device: &Arc<Device>, count: usize, size: usize) -> io::Result<Self> {
        let mapping = MmapRaw::from(MmapOptions::new().len(count * size).map_anon()?);
        // A child has no use for them, and the kernel would copy every page at each fork.
        mapping.advise(Advice::DontFork)?;
        let region =
            Region::new(device, Span::new(mapping.as_ptr(), mapping.len()), sys::IBV_ACCESS_LOCAL_WRITE)?;
        Ok(Self { region, mapping, size })
    }

    pub fn count(&self) -> usize {
        self.mapping.len() / self.size
    }

    #[inline]
    pub fn slot(&self, index: usize) -> sys::ibv_sge {
        assert!((index + 1) * self.size <= self.mapping.len());
        let addr = (self.mapping.as_ptr().expose_provenance() + index * self.size) as u64;
        sys::ibv_sge { addr, length: self.size as u32, lkey: self.region.local_key }
    }
}

impl sys::ibv_sge {
    /// The memory that this names.
    #[inline]
    pub fn span(&self) -> Span {
        Span { address: self.addr as usize, len: self.length as usize }
    }
}

/// A type 2 memory window: a key to part of a region that works on one queue pair, while it is bound.
pub struct Window {
    handle: Handle<sys::ibv_mw>,
    _device: Arc<Device>,
}

impl Window {
    /// mlx5 binds no more.
    pub const LONGEST: usize = 1 << 31;

    pub fn new(device: &Arc<Device>) -> io::Result<Self> {
        let operations = device.operations();
        let (allocate, destroy) =
            operations.alloc_mw.zip(operations.dealloc_mw).ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: the domain is alive.
        let handle = Handle::new(unsafe { allocate(device.domain.raw(), sys::IBV_MW_TYPE_2) }, destroy)?;
        Ok(Self { handle, _device: device.clone() })
    }

    pub fn key(&self) -> u32 {
        // SAFETY: the window is alive, and only `bind` writes this.
        unsafe { (*self.handle.raw()).rkey }
    }

    /// Opens `span` of `region` under a new key, with a request that `perform` posts and sees completed.
    pub fn bind(
        &mut self,
        region: &Region,
        span: Span,
        access: u32,
        perform: impl FnOnce(sys::ibv_send_wr) -> io::Result<()>,
    ) -> io::Result<()> {
        // Only the low byte is ours to choose.
        let rkey = self.key() & !0xff | self.key().wrapping_add(1) & 0xff;
        let bind_info = sys::ibv_mw_bind_info {
            mr: region.handle.raw(),
            addr: span.address as u64,
            length: span.len as u64,
            mw_access_flags: access,
        };
        let mut request = sys::ibv_send_wr { opcode: sys::IBV_WR_BIND_MW, ..Default::default() };
        request.__bindgen_anon_2.bind_mw =
            sys::ibv_send_wr__bindgen_ty_4__bindgen_ty_1 { mw: self.handle.raw(), rkey, bind_info };
        perform(request)?;
        // SAFETY: the window is ours alone. Providers leave this update to the caller for type 2.
        unsafe { (*self.handle.raw()).rkey = rkey };
        Ok(())
    }

    /// The request that closes it again.
    pub fn invalidation(&self) -> sys::ibv_send_wr {
        let mut request = sys::ibv_send_wr { opcode: sys::IBV_WR_LOCAL_INV, ..Default::default() };
        request.__bindgen_anon_1.invalidate_rkey = self.key();
        request
    }
}
