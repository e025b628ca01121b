//! A reliable datagram endpoint, with a domain, an address vector and a completion queue of its own.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{io, ptr};

use super::library::loaded;
use super::waking::Waker;
use super::{Info, Object, check, error, sys, text};

/// Longer than any provider's addresses, of which shm's are the longest at 256 bytes.
const LONGEST_NAME: usize = 512;
/// Closing takes in what has arrived with so many polls, of up to 32 packets each.
const CLOSING_POLLS: usize = 128;

/// A peer, as one channel knows it.
#[derive(Clone, Copy)]
pub struct Address(pub(super) sys::fi_addr_t);

/// An operation that has ended well.
pub type Completion = sys::fi_cq_msg_entry;

/// An operation that has not.
pub struct Failure {
    /// Null if it was an injection, or is not known.
    pub context: *mut c_void,
    pub cause: io::Error,
}

/// Dropping it discards every operation, once the regions that are bound to it have gone too.
pub struct Channel {
    pub(super) endpoint: Arc<Object>,
    pub(super) queue: Arc<Object>,
    addresses: Arc<Object>,
    pub(super) domain: Arc<Object>,
    pub(super) fabric: Arc<Object>,
    pub(super) waker: Waker,
    pub info: Arc<Info>,
}

impl Drop for Channel {
    /// `ofi_rxm` frees a connection and then handles the packets that it has not yet seen, which uses the
    /// connection again. So it is made to see them first. It does not say when it has.
    fn drop(&mut self) {
        if self.info.provider().ends_with("ofi_rxm") {
            (0..CLOSING_POLLS).for_each(|_| _ = self.poll(&mut [const { MaybeUninit::uninit() }; 32]));
        }
    }
}

impl Channel {
    /// Opens one, on which up to `receives` will be posted.
    pub fn open(info: &Arc<Info>, receives: usize) -> io::Result<Self> {
        let (raw, none) = (info.raw(), ptr::null_mut());
        // SAFETY: the attributes are libfabric's own answer.
        let fabric =
            Object::open(&[], |made| unsafe { (loaded().fi_fabric)((*raw).fabric_attr, made, none) })?;
        // SAFETY: as above.
        let domain = Object::open(&[&fabric], |made| unsafe {
            call!(fabric.raw::<sys::fid_fabric>(), ops.domain(raw, made, none))
        })?;
        let in_domain = domain.raw::<sys::fid_domain>();

        let size = info.depths().0 + receives;
        let (queue, waker) = Waker::open_queue(&domain, info, size)?;

        let mut wanted = sys::fi_av_attr { type_: sys::FI_AV_TABLE, ..Default::default() };
        // SAFETY: the domain is open.
        let addresses = Object::open(&[&domain], |made| unsafe {
            call!(in_domain, ops.av_open(&raw mut wanted, made, none))
        })?;
        // SAFETY: as above.
        let endpoint = Object::open(&[&queue, &addresses], |made| unsafe {
            call!(in_domain, ops.endpoint(raw, made, none))
        })?;
        endpoint.bind(&addresses, 0)?;
        endpoint.bind(&queue, sys::FI_SEND | sys::FI_RECV)?;
        endpoint.enable()?;
        Ok(Self { endpoint, queue, addresses, domain, fabric, waker, info: info.clone() })
    }

    /// What a peer passes to [`Self::insert`].
    pub fn name(&self) -> io::Result<Vec<u8>> {
        let (mut name, mut len) = (vec![0; LONGEST_NAME], LONGEST_NAME);
        // SAFETY: there is room for `len` bytes.
        check(unsafe {
            call!(self.endpoint.raw::<sys::fid_ep>(), cm.getname(name.as_mut_ptr().cast(), &raw mut len))
        })?;
        name.truncate(len);
        Ok(name)
    }

    /// Makes a peer known by its name.
    pub fn insert(&self, name: &[u8]) -> io::Result<Address> {
        // libfabric takes no length: it reads as much as it expects, or up to a zero.
        let (mut padded, mut address) = ([0_u64; LONGEST_NAME / 8 + 1], 0);
        let room = zerocopy::IntoBytes::as_mut_bytes(&mut padded[..LONGEST_NAME / 8]).get_mut(..name.len());
        room.ok_or(io::ErrorKind::InvalidData)?.copy_from_slice(name);
        // SAFETY: the name is padded, and there is room for one address.
        let inserted = unsafe {
            let table = self.addresses.raw::<sys::fid_av>();
            call!(table, ops.insert(padded.as_ptr().cast(), 1, &raw mut address, 0, ptr::null_mut()))
        };
        check(inserted)?;
        (inserted == 1).then_some(Address(address)).ok_or(io::ErrorKind::AddrNotAvailable.into())
    }

    /// Forgets a peer, to which nothing is under way.
    pub fn remove(&self, Address(mut address): Address) {
        // SAFETY: the address is in the table.
        unsafe { call!(self.addresses.raw::<sys::fid_av>(), ops.remove(&raw mut address, 1, 0)) };
    }

    /// Makes progress, and takes some completions or one failure.
    #[inline]
    pub fn poll<'a>(&self, room: &'a mut [MaybeUninit<Completion>]) -> Result<&'a [Completion], Failure> {
        // SAFETY: the queue has entries of this format.
        let count =
            unsafe { call!(self.queue.raw::<sys::fid_cq>(), ops.read(room.as_mut_ptr().cast(), room.len())) };
        match count as c_int {
            // SAFETY: so many were written.
            1.. => Ok(unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), count as usize) }),
            code if matches!(-code, 0 | libc::EAGAIN | libc::EINTR) => Ok(&[]),
            code => Err(self.failure(code)),
        }
    }

    #[cold]
    fn failure(&self, code: c_int) -> Failure {
        // Later versions have a longer entry, and not every provider checks which one we asked for.
        let (queue, mut entries) = (self.queue.raw::<sys::fid_cq>(), [sys::fi_cq_err_entry::default(); 2]);
        // SAFETY: there is room for an entry.
        let mut take = || unsafe { call!(queue, ops.readerr(entries.as_mut_ptr(), 0)) };
        if -code != sys::FI_EAVAIL as c_int || take() < 1 {
            return Failure { context: ptr::null_mut(), cause: error(code) };
        }
        let ([sys::fi_cq_err_entry { op_context, err, prov_errno, err_data, .. }, _], mut room) =
            (entries, [0; 256]);
        // SAFETY: the provider's data lasts until the queue is next read, and the last byte stays zero.
        let detail =
            unsafe { text(call!(queue, ops.strerror(prov_errno, err_data, room.as_mut_ptr(), 255))) };
        let detail = if prov_errno == 0 { String::new() } else { format!(" ({detail})") };
        Failure { context: op_context, cause: io::Error::other(format!("{}{detail}", error(err))) }
    }
}
