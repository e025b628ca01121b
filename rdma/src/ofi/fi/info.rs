//! What we ask of a provider, and what it asks of us.

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ptr::{self, NonNull};

use super::library::{interface, loaded};
use super::{sys, text};

/// One way to open an endpoint: a provider on one of its interfaces.
pub struct Info(NonNull<sys::fi_info>);

// SAFETY: it is plain data, which nothing changes once it has been returned.
unsafe impl Send for Info {}
// SAFETY: as above.
unsafe impl Sync for Info {}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: we own it, and it is in no list.
        unsafe { (loaded().fi_freeinfo)(self.raw()) }
    }
}

impl Info {
    /// The ways to get reliable datagrams with `capabilities`, best first.
    pub fn matching(provider: Option<&CStr>, capabilities: u64) -> Vec<Self> {
        // SAFETY: copying nothing gives empty hints, with every part allocated.
        let Some(hints) = NonNull::new(unsafe { (loaded().fi_dupinfo)(ptr::null()) }).map(Self) else {
            return Vec::new();
        };
        // SAFETY: the hints are ours alone, and free their name with `free`.
        unsafe {
            let hints = &mut *hints.raw();
            hints.caps = capabilities;
            // Every operation has a context, and none carries data for the peer's completion queue.
            hints.mode = sys::FI_CONTEXT | sys::FI_CONTEXT2 | sys::FI_RX_CQ_DATA;
            (*hints.ep_attr).type_ = sys::FI_EP_RDM;
            (*hints.tx_attr).msg_order = sys::FI_ORDER_SAS;
            (*hints.rx_attr).msg_order = sys::FI_ORDER_SAS;
            (*hints.fabric_attr).prov_name =
                provider.map_or(ptr::null_mut(), |name| libc::strdup(name.as_ptr()));
            let domain = &mut *hints.domain_attr;
            domain.threading = sys::FI_THREAD_DOMAIN;
            domain.data_progress = sys::FI_PROGRESS_MANUAL;
            domain.resource_mgmt = sys::FI_RM_ENABLED;
            domain.mr_mode = (sys::FI_MR_LOCAL
                | sys::FI_MR_VIRT_ADDR
                | sys::FI_MR_ALLOCATED
                | sys::FI_MR_PROV_KEY
                | sys::FI_MR_ENDPOINT) as _;
        }
        Self::query(0, hints.raw())
    }

    pub(super) fn query(flags: u64, hints: *const sys::fi_info) -> Vec<Self> {
        let (mut next, mut found) = (ptr::null_mut(), Vec::new());
        // SAFETY: the hints are null or whole. A failure leaves the list empty.
        unsafe { (loaded().fi_getinfo)(interface(), ptr::null(), ptr::null(), flags, hints, &raw mut next) };
        while let Some(mut info) = NonNull::new(next) {
            // SAFETY: the list is ours, and each entry can be freed alone.
            next = std::mem::replace(&mut unsafe { info.as_mut() }.next, ptr::null_mut());
            found.push(Self(info));
        }
        found
    }

    pub(super) fn raw(&self) -> *mut sys::fi_info {
        self.0.as_ptr()
    }

    fn whole(&self) -> &sys::fi_info {
        // SAFETY: we own it.
        unsafe { self.0.as_ref() }
    }

    pub(super) fn domain(&self) -> &sys::fi_domain_attr {
        // SAFETY: an answer has every part.
        unsafe { &*self.whole().domain_attr }
    }

    /// Such as `efa` or `verbs;ofi_rxm`.
    pub fn provider(&self) -> String {
        // SAFETY: an answer has every part.
        unsafe { text((*self.whole().fabric_attr).prov_name) }
    }

    /// The device or network interface.
    pub fn interface(&self) -> String {
        // SAFETY: the name is ours.
        unsafe { text(self.domain().name) }
    }

    /// Whether it has all of `capabilities`.
    pub fn has(&self, capabilities: u64) -> bool {
        self.whole().caps & capabilities == capabilities
    }

    /// Whether it asks for any of these registration modes.
    pub fn asks_for(&self, modes: u32) -> bool {
        self.domain().mr_mode as u32 & modes != 0
    }

    /// How its addresses are written.
    pub fn address_format(&self) -> u32 {
        self.whole().addr_format
    }

    /// The most that can be sent with no buffer lent and no completion.
    pub fn longest_injection(&self) -> usize {
        // SAFETY: an answer has every part.
        unsafe { (*self.whole().tx_attr).inject_size }
    }

    /// The most that one operation can move.
    pub fn longest_transfer(&self) -> usize {
        // SAFETY: an answer has every part.
        unsafe { (*self.whole().ep_attr).max_msg_size }
    }

    /// How many sends, and how many receives, can be under way.
    pub fn depths(&self) -> (usize, usize) {
        // SAFETY: an answer has every part.
        unsafe { ((*self.whole().tx_attr).size, (*self.whole().rx_attr).size) }
    }

    /// The address that it would listen on, if it uses IP.
    pub fn ip(&self) -> Option<IpAddr> {
        let sys::fi_info { src_addr, src_addrlen, addr_format, .. } = *self.whole();
        if src_addr.is_null() || !(sys::FI_SOCKADDR..=sys::FI_SOCKADDR_IN6).contains(&addr_format) {
            return None;
        }
        // SAFETY: the address is ours, and that long.
        let bytes = unsafe { std::slice::from_raw_parts(src_addr.cast::<u8>(), src_addrlen) };
        match i32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
            libc::AF_INET => Some(Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?).into()),
            libc::AF_INET6 => Some(Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?).into()),
            _ => None,
        }
    }

    /// Its adapter's PCI address, as sysfs writes it.
    pub fn pci(&self) -> Option<String> {
        // SAFETY: each pointer is null or ours, and PCI is the only kind of bus.
        let (kind, sys::fi_pci_attr { domain_id, bus_id, device_id, function_id }) = unsafe {
            let bus = self.whole().nic.as_ref()?.bus_attr.as_ref()?;
            (bus.bus_type, bus.attr.pci)
        };
        (kind == sys::FI_BUS_PCI)
            .then(|| format!("{domain_id:04x}:{bus_id:02x}:{device_id:02x}.{function_id}"))
    }
}
