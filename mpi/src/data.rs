//! The memory that an address, a count and a datatype describe.

use std::slice;

use weft_transport::raw::{self, Buffer, Span};

use crate::abi;
use crate::datatype::{Datatype, predefined};
use crate::error::{Error, Result, error};
use crate::handle::DatatypeHandle;
use crate::held::Held;

/// Program memory that stays valid until the operation it is given to completes.
#[derive(Clone, Copy)]
pub struct Data<const WRITABLE: bool> {
    buffer: Buffer,
    /// The owner of the buffer's layout, if it has one.
    datatype: Option<&'static Datatype>,
}

pub type Readable = Data<false>;
pub type Writable = Data<true>;

/// Which way the bytes of a scattered buffer must be copied around an operation on them.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Update,
}

impl<const WRITABLE: bool> Data<WRITABLE> {
    /// Describes `count` elements at `address`, which errors call `name`.
    ///
    /// # Safety
    /// Unless `address` is null or `MPI_IN_PLACE`, the elements are readable, and writable if `WRITABLE`,
    /// until the operation completes. Nothing else writes them meanwhile, nor reads them if `WRITABLE`.
    #[inline(always)]
    pub unsafe fn new(
        address: *const u8,
        name: &'static str,
        count: usize,
        datatype: DatatypeHandle,
    ) -> Result<Self> {
        let data = match predefined::plain_size(datatype) {
            Some(size) => Self { buffer: Buffer::contiguous(address, bytes(count, size)?), datatype: None },
            // MPICH lets this through, and programs rely on it.
            None if count == 0 && datatype == abi::DATATYPE_NULL => {
                Self { buffer: Buffer::contiguous(address, 0), datatype: None }
            }
            None => {
                let datatype = Datatype::resolve_committed(datatype)?;
                bytes(count, datatype.size())?;
                Self { buffer: Buffer::laid_out(address, datatype.layout(), count), datatype: Some(datatype) }
            }
        };
        if matches!(address.addr(), 0 | abi::IN_PLACE)
            && !data.buffer.is_empty()
            && !is_absolute(address, data.datatype)
        {
            return Err(no_address(address.addr(), name, count));
        }
        Ok(data)
    }

    #[inline(always)]
    pub fn buffer(self) -> Buffer {
        self.buffer
    }

    /// The same data, if the compiler can then see that it is of a predefined type.
    #[inline(always)]
    pub fn plain(self) -> Option<Self> {
        let span = self.buffer.span().filter(|_| self.datatype.is_none())?;
        Some(Self { buffer: Buffer::contiguous(span.pointer(), span.len), datatype: None })
    }

    /// The number of bytes once packed.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.buffer.len()
    }

    /// Lets the program free the datatype while `request`, which was just started on this, is using it.
    #[inline(always)]
    pub fn lend_to(self, request: raw::Request) {
        if let (None, Some(datatype)) = (self.buffer.span(), self.datatype) {
            // SAFETY: the request has just been started, so nothing else has it.
            unsafe { request.keep(datatype.share()) };
        }
    }

    /// Keeps it usable after the program has freed its datatype.
    pub fn hold(self) -> Held<Self> {
        Held::new(self, self.datatype.map(Datatype::share))
    }

    /// Packs all of it into `packed`, which is as long.
    pub fn pack_into(self, packed: &mut [u8]) {
        assert_eq!(packed.len(), self.len());
        // SAFETY: the data is readable, and the exclusive slice is apart from it.
        unsafe { self.buffer.pack(0, Span::new(packed.as_mut_ptr(), packed.len())) };
    }

    /// A packed copy of `len` bytes from packed position `start` on.
    pub fn copy_of(self, start: usize, len: usize) -> Result<Vec<u8>> {
        assert!(start + len <= self.len());
        let mut copy = scratch(len)?;
        // SAFETY: the data is readable and has these bytes, and the copy is separate and as long.
        unsafe { self.buffer.pack(start, Span::new(copy.as_mut_ptr(), len)) };
        Ok(copy)
    }
}

impl Readable {
    /// # Safety
    /// `bytes` outlives the operation that this is given to.
    pub unsafe fn of(bytes: &[u8]) -> Self {
        Self { buffer: Buffer::contiguous(bytes.as_ptr(), bytes.len()), datatype: None }
    }

    /// Runs `operation` on the bytes, packing them first if they are scattered.
    #[inline(always)]
    pub fn with_bytes(self, operation: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
        let copy;
        operation(match self.buffer.span() {
            _ if self.buffer.is_empty() => &[],
            // SAFETY: the data is readable and not null, and nothing writes it meanwhile.
            Some(span) => unsafe { slice::from_raw_parts(span.pointer(), span.len) },
            None => {
                copy = self.copy_of(0, self.len())?;
                &copy
            }
        })
    }
}

impl Writable {
    /// Runs `operation` on the bytes, by way of a packed copy if they are scattered.
    #[inline(always)]
    pub fn with_bytes(self, access: Access, operation: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        match self.buffer.span() {
            Some(span) if span.len > 0 => {
                // SAFETY: the data is writable, and nothing else uses it meanwhile.
                operation(unsafe { slice::from_raw_parts_mut(span.pointer(), span.len) })
            }
            _ => self.with_copy(access, operation),
        }
    }

    #[inline(never)]
    fn with_copy(self, access: Access, operation: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        // Another thread may free the datatype while the operation blocks.
        let _datatype = self.datatype.map(Datatype::share);
        let mut copy =
            if access == Access::Write { scratch(self.len()) } else { self.copy_of(0, self.len()) }?;
        operation(&mut copy)?;
        if access != Access::Read {
            self.unpack_from(&copy);
        }
        Ok(())
    }

    /// Fills all of it from `packed`, which is as long.
    pub fn unpack_from(self, packed: &[u8]) {
        assert_eq!(packed.len(), self.len());
        // SAFETY: the data is writable, and nothing else uses it meanwhile.
        unsafe { self.buffer.unpack(0, Span::new(packed.as_ptr(), packed.len())) };
    }
}

/// The packed size of `count` elements.
#[inline(always)]
pub fn bytes(count: usize, size: usize) -> Result<usize> {
    let bytes = count.checked_mul(size).filter(|&bytes| bytes <= isize::MAX as usize);
    bytes.ok_or_else(|| error!(Count, "{count} elements of {size} bytes overflow the address space"))
}

/// Whether this is `MPI_BOTTOM`, with a datatype whose displacements can be addresses.
#[inline(always)]
fn is_absolute(address: *const u8, datatype: Option<&Datatype>) -> bool {
    /// Linux maps nothing below this.
    const LOWEST_ADDRESS: isize = 4096;
    address.is_null() && datatype.is_some_and(|datatype| datatype.true_bounds().start >= LOWEST_ADDRESS)
}

#[cold]
#[inline(never)]
fn no_address(address: usize, name: &'static str, count: usize) -> Error {
    match address {
        0 => error!(Buffer, "{name} is a null pointer, but must hold {count} elements"),
        _ => error!(Buffer, "{name} is MPI_IN_PLACE, which is not allowed there"),
    }
}

fn scratch(len: usize) -> Result<Vec<u8>> {
    zerocopy::FromZeros::new_vec_zeroed(len)
        .map_err(|_| error!(NoMem, "cannot allocate {len} bytes to pack into"))
}
