//! Starting operations. Each says whether it was accepted: `false` is the provider's "try again".

use std::ffi::{c_int, c_void};
use std::io;

use weft_fabric::{Action, Span};

use super::{Address, Channel, Descriptor, error, sys};

/// Our side of an operation.
#[derive(Clone, Copy)]
pub struct Local {
    pub span: Span,
    pub descriptor: Descriptor,
    /// A `fi_context2`, which comes back in the completion.
    pub context: *mut c_void,
}

/// A place in a peer's region.
#[derive(Clone, Copy)]
pub struct Remote {
    pub peer: Address,
    pub address: u64,
    pub key: u64,
}

#[inline]
fn accepted(code: isize) -> io::Result<bool> {
    match -code as c_int {
        0 => Ok(true),
        libc::EAGAIN | libc::EINTR => Ok(false),
        code => Err(error(code)),
    }
}

impl Channel {
    #[inline]
    fn raw(&self) -> *mut sys::fid_ep {
        self.endpoint.raw()
    }

    /// Sends a copy of a few bytes. Nothing more is heard of it, even if it fails.
    #[inline]
    pub fn inject(&self, bytes: &[u8], to: Address) -> io::Result<bool> {
        // SAFETY: the bytes are not used after the call.
        accepted(unsafe { call!(self.raw(), msg.inject(bytes.as_ptr().cast(), bytes.len(), to.0)) })
    }

    /// # Safety
    /// If it is accepted, all of `local` is the provider's until it ends or the channel is closed.
    #[inline]
    pub unsafe fn send(&self, Local { span, descriptor, context }: Local, to: Address) -> io::Result<bool> {
        // SAFETY: the caller's promise.
        accepted(unsafe {
            call!(self.raw(), msg.send(span.pointer().cast(), span.len, descriptor.0, to.0, context))
        })
    }

    /// # Safety
    /// As for [`Self::send`].
    #[inline]
    pub unsafe fn receive(&self, Local { span, descriptor, context }: Local) -> io::Result<bool> {
        let (start, anyone) = (span.pointer().cast(), sys::fi_addr_t::MAX);
        // SAFETY: the caller's promise.
        accepted(unsafe { call!(self.raw(), msg.recv(start, span.len, descriptor.0, anyone, context)) })
    }

    /// Whether it has both kinds of atomic on 64-bit words.
    pub fn has_atomics(&self) -> bool {
        let mut most = 0;
        // SAFETY: an endpoint with the capability has the table.
        self.info.has(sys::FI_ATOMIC)
            && unsafe {
                call!(self.raw(), atomic.readwritevalid(sys::FI_UINT64, sys::FI_SUM, &raw mut most)) == 0
                    && call!(self.raw(), atomic.compwritevalid(sys::FI_UINT64, sys::FI_CSWAP, &raw mut most))
                        == 0
            }
    }

    /// Starts an access. An atomic keeps its operands in the two words after its result.
    ///
    /// # Safety
    /// As for [`Self::send`], and an atomic's memory is aligned and has those words.
    pub unsafe fn access(&self, action: Action, local: Local, remote: Remote) -> io::Result<bool> {
        let Local { span, descriptor: Descriptor(mut region), context } = local;
        let Remote { peer: Address(peer), address, key } = remote;
        let (start, len) = (span.pointer().cast::<c_void>(), span.len);
        let operand = |index: usize, value: u64| {
            let place = start.cast::<u64>().wrapping_add(index);
            // SAFETY: the caller's promise.
            unsafe { place.write(value) };
            place.cast::<c_void>()
        };
        let (word, endpoint) = (sys::FI_UINT64, self.raw());
        // SAFETY: the caller's promise. We do not offer `FI_ASYNC_IOV`, so the lists need not outlive the call.
        accepted(unsafe {
            match action {
                Action::Read => call!(endpoint, rma.read(start, len, region, peer, address, key, context)),
                Action::Write => {
                    let message = sys::fi_msg_rma {
                        msg_iov: &sys::iovec { iov_base: start, iov_len: len },
                        desc: &raw mut region,
                        iov_count: 1,
                        addr: peer,
                        rma_iov: &sys::fi_rma_iov { addr: address, len, key },
                        rma_iov_count: 1,
                        context,
                        data: 0,
                    };
                    call!(
                        endpoint,
                        rma.writemsg(&raw const message, sys::FI_COMPLETION | sys::FI_DELIVERY_COMPLETE)
                    )
                }
                Action::FetchAdd(addend) => {
                    let (addend, sum) = (operand(1, addend), sys::FI_SUM);
                    call!(
                        endpoint,
                        atomic.readwrite(
                            addend, 1, region, start, region, peer, address, key, word, sum, context
                        )
                    )
                }
                Action::CompareSwap { expected, new } => {
                    let (new, expected, swap) = (operand(1, new), operand(2, expected), sys::FI_CSWAP);
                    call!(
                        endpoint,
                        atomic.compwrite(
                            new, 1, region, expected, region, start, region, peer, address, key, word, swap,
                            context
                        )
                    )
                }
            }
        })
    }
}
