//! An open adapter.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::{io, slice};

use super::{Handle, check, library, load, pair, sys};

/// Whether the kernel gives a forked child its own copy of pinned pages, so that none need be hidden from it.
pub fn copies_on_fork() -> bool {
    // SAFETY: it takes no arguments.
    unsafe { (library().ibv_is_fork_initialized)() == sys::IBV_FORK_UNNEEDED }
}

/// An adapter with one protection domain.
pub struct Device {
    pub(super) domain: Handle<sys::ibv_pd>,
    pub(super) context: Handle<sys::ibv_context>,
    pub limits: sys::ibv_device_attr,
}

impl Device {
    pub fn open(name: &str) -> io::Result<Arc<Self>> {
        let library = load()?;
        let context = open_context(library, name).map_err(|cause| {
            io::Error::other(format!(
                "cannot open RDMA device {name}: {cause}. Check that /dev/infiniband/uverbs* exists and is \
                 writable (module ib_uverbs; --device=/dev/infiniband for a container), and that the \
                 adapter's provider is installed (Debian: ibverbs-providers)"
            ))
        })?;
        let mut limits = sys::ibv_device_attr::default();
        // SAFETY: the context is open.
        check(unsafe { (library.ibv_query_device)(context.raw(), &raw mut limits) })?;
        // SAFETY: as above.
        let domain = Handle::new(unsafe { (library.ibv_alloc_pd)(context.raw()) }, library.ibv_dealloc_pd)?;
        let device = Self { domain, context, limits };
        rustix::io::ioctl_fionbio(&device, true)?;
        Ok(Arc::new(device))
    }

    /// The provider's entry points, which the C header calls from inline functions.
    #[inline]
    pub(super) fn operations(&self) -> &sys::ibv_context_ops {
        // SAFETY: the table does not change once the context is open.
        unsafe { &(*self.context.raw()).ops }
    }

    pub fn has_atomics(&self) -> bool {
        self.limits.atomic_cap != sys::IBV_ATOMIC_NONE
    }

    /// Everything that a peer could be allowed to do.
    pub fn remote_access(&self) -> u32 {
        let atomics = if self.has_atomics() { sys::IBV_ACCESS_REMOTE_ATOMIC } else { 0 };
        sys::IBV_ACCESS_REMOTE_READ | sys::IBV_ACCESS_REMOTE_WRITE | atomics
    }

    pub fn has_windows(&self) -> bool {
        let kinds = sys::IBV_DEVICE_MEM_WINDOW_TYPE_2A | sys::IBV_DEVICE_MEM_WINDOW_TYPE_2B;
        self.limits.device_cap_flags & kinds != 0
    }

    pub fn port(&self, port: u8) -> io::Result<sys::ibv_port_attr> {
        let mut state = sys::ibv_port_attr::default();
        // SAFETY: the exported function fills a prefix of the structure.
        check(unsafe { (library().ibv_query_port)(self.context.raw(), port, (&raw mut state).cast()) })?;
        Ok(state)
    }

    /// The valid entries of a port's GID table.
    pub fn gids(&self, port: u8) -> io::Result<Vec<sys::ibv_gid_entry>> {
        let lengths = (1..=self.limits.phys_port_cnt).map(|port| Ok(self.port(port)?.gid_tbl_len as usize));
        let mut table = vec![sys::ibv_gid_entry::default(); lengths.sum::<io::Result<_>>()?];
        let (query, size) = (library()._ibv_query_gid_table, size_of::<sys::ibv_gid_entry>());
        // SAFETY: the table has as many entries as we say.
        let found = unsafe { query(self.context.raw(), table.as_mut_ptr(), table.len(), 0, size) };
        check(found.min(0) as libc::c_int)?;
        table.truncate(found as usize);
        table.retain(|entry| entry.port_num == port.into());
        Ok(table)
    }

    /// An entry of a port's partition table, in host byte order.
    pub fn partition(&self, port: u8, index: u16) -> io::Result<u16> {
        let mut key = 0;
        // SAFETY: the context is open.
        check(unsafe { (library().ibv_query_pkey)(self.context.raw(), port, index.into(), &raw mut key) })?;
        Ok(u16::from_be(key))
    }

    /// Takes the next asynchronous event, if there is one. A queue pair that it concerns is told.
    pub fn next_event(&self) -> Option<sys::ibv_event_type> {
        let mut event = sys::ibv_async_event::default();
        // SAFETY: the context is open, and what an event names cannot be destroyed until it is acknowledged.
        unsafe {
            check((library().ibv_get_async_event)(self.context.raw(), &raw mut event)).ok()?;
            pair::note_event(&event);
            (library().ibv_ack_async_event)(&raw mut event);
        }
        Some(event.event_type)
    }
}

/// Readable while there is an asynchronous event.
impl AsFd for Device {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the context owns the descriptor.
        unsafe { BorrowedFd::borrow_raw((*self.context.raw()).async_fd) }
    }
}

fn open_context(library: &sys::Library, name: &str) -> io::Result<Handle<sys::ibv_context>> {
    let mut count = 0;
    // SAFETY: the list has `count` devices with terminated names, and one that is open outlives the list.
    unsafe {
        let list = (library.ibv_get_device_list)(&raw mut count);
        if list.is_null() {
            return Err(io::Error::last_os_error());
        }
        let is_named =
            |device| CStr::from_ptr((library.ibv_get_device_name)(device)).to_bytes() == name.as_bytes();
        let context =
            match slice::from_raw_parts(list, count as usize).iter().find(|&&device| is_named(device)) {
                Some(&device) => Handle::new((library.ibv_open_device)(device), library.ibv_close_device),
                None => Err(io::Error::other("libibverbs does not list it")),
            };
        (library.ibv_free_device_list)(list);
        context
    }
}
