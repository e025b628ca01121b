//! Datatypes: each is a copy plan with MPI's bounds.

pub mod predefined;

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use weft_transport::Layout;

use crate::error::{Result, bail, error};
use crate::handle::DatatypeHandle;
use crate::table::Table;

/// Shared with the operations that use them, which may outlive the handle.
static DERIVED: Table<DatatypeHandle, Arc<Datatype>> = Table::new();

/// A predefined or derived datatype.
pub struct Datatype {
    layout: Layout,
    lower_bound: isize,
    /// The size of the predefined type that it is built from.
    element_size: usize,
    committed: AtomicBool,
}

/// The distance from one block of a vector to the next.
#[derive(Clone, Copy)]
pub enum Stride {
    Elements(isize),
    Bytes(isize),
}

impl Datatype {
    pub fn resolve(handle: DatatypeHandle) -> Result<&'static Arc<Self>> {
        static PREDEFINED: [OnceBox<Arc<Datatype>>; predefined::PLACES] = [const { OnceBox::new() }; _];
        let Some(found) = predefined::find(handle) else { return DERIVED.get(handle) };
        Ok(PREDEFINED[predefined::place(handle)].get_or_init(|| {
            let layout = match predefined::plain_size(handle) {
                Some(size) => Layout::bytes(size),
                None => pair(found.pair_value_size.expect("what is not plain is a pair")),
            };
            Box::new(Arc::new(Self {
                element_size: layout.size(),
                layout,
                lower_bound: 0,
                committed: true.into(),
            }))
        }))
    }

    /// A datatype that may be used to communicate.
    pub fn resolve_committed(handle: DatatypeHandle) -> Result<&'static Arc<Self>> {
        let datatype = Self::resolve(handle)?;
        if !datatype.committed.load(Relaxed) {
            bail!(Type, "datatype {handle} has not been committed: call MPI_Type_commit first");
        }
        Ok(datatype)
    }

    /// Makes a datatype of `count` blocks, each of `length` elements of this one.
    pub fn vector(&self, count: usize, length: usize, stride: Stride) -> Result<DatatypeHandle> {
        let vector = self.checked_vector(count, length, stride).ok_or_else(|| {
            let (Stride::Elements(stride) | Stride::Bytes(stride)) = stride;
            error!(Count, "{count} blocks of {length} elements at stride {stride} overflow the address space")
        })?;
        DERIVED.insert(Arc::new(vector))
    }

    fn checked_vector(&self, count: usize, length: usize, stride: Stride) -> Option<Self> {
        if count == 0 || length == 0 {
            return Some(Self { layout: Layout::bytes(0), lower_bound: 0, committed: false.into(), ..*self });
        }
        let stride = match stride {
            Stride::Elements(elements) => elements.checked_mul(self.extent())?,
            Stride::Bytes(bytes) => bytes,
        };
        self.repeated(length, self.extent())?.repeated(count, stride)
    }

    /// At least one copy of this, `stride` bytes apart, unless a size or a bound would overflow.
    fn repeated(&self, count: usize, stride: isize) -> Option<Self> {
        isize::try_from(self.size().checked_mul(count)?).ok()?;
        let last = stride.checked_mul(isize::try_from(count - 1).ok()?)?;
        let extent = self.extent().checked_add(last.checked_abs()?)?;
        Some(Self {
            layout: Layout::repeat(count, stride, &self.layout).with_extent(extent),
            lower_bound: self.lower_bound.checked_add(last.min(0))?,
            committed: false.into(),
            ..*self
        })
    }

    /// The copy plan is compiled as the datatype is built, so this only permits its use.
    pub fn commit(&self) {
        self.committed.store(true, Relaxed);
    }

    pub fn free(handle: DatatypeHandle) -> Result<()> {
        if let Some(predefined) = predefined::find(handle) {
            bail!(Type, "MPI_{} is predefined and cannot be freed", predefined.name);
        }
        // SAFETY: a program may not free a handle that it is passing to another call, and an operation
        // that is under way holds its own reference.
        unsafe { DERIVED.remove(handle) }.map(drop)
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout.size()
    }

    pub fn element_size(&self) -> usize {
        self.element_size
    }

    pub fn lower_bound(&self) -> isize {
        self.lower_bound
    }

    pub fn extent(&self) -> isize {
        self.layout.extent()
    }
}

/// A C struct of a value, which is aligned to its size, and an `int`.
fn pair(value: usize) -> Layout {
    let index = size_of::<c_int>();
    let half = value.max(index) as isize;
    Layout::sequence([(0, Layout::bytes(value)), (half, Layout::bytes(index))]).with_extent(2 * half)
}
