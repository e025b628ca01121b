//! Memory that every fabric can move without preparing it again.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{fmt, io, slice};

use weft_fabric::{Buffer, Span};
use weft_shm::Mappable;

use crate::{Element, Error, Fabric, Group, Readable, Result, Stable, Writable};

/// The smallest page of any supported machine, and so the alignment of mappable memory.
const ALIGNMENT: usize = 4096;

/// A slice that peers on this host can map and that adapters stay registered for, from [`Group::allocate`].
///
/// Large messages from and into it take one copy over shared memory, and no new registration over RDMA. It
/// takes whole pages. A child made by `fork` shares it rather than getting a copy.
pub struct Registered<T> {
    /// Before the memory, so that they are dropped first.
    _registrations: Vec<Box<dyn Any + Send + Sync>>,
    memory: Mappable,
    len: usize,
    elements: PhantomData<T>,
}

impl Group {
    /// Allocates `len` zeroed elements for repeated large transfers, in any group. It needs no other member.
    ///
    /// ```
    /// # weft_transport::Job::threads(2, |world| {
    /// let mut halo = world.allocate::<f64>(100_000)?;
    /// if world.rank() == 0 {
    ///     halo.fill(1.5);
    ///     world.send(&halo, 1, 0)?;
    /// } else {
    ///     world.recv(&mut halo, 0, 0)?;
    ///     assert_eq!(halo[99_999], 1.5);
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn allocate<T: Element>(&self, len: usize) -> Result<Registered<T>> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let bytes = len.checked_mul(size_of::<T>()).ok_or(io::ErrorKind::OutOfMemory.into());
        let memory = bytes.and_then(Mappable::new).map_err(Error::system("allocate registered memory"))?;
        let fabrics = self.lane.engine().fabrics.get();
        // SAFETY: the registrations are dropped before the memory is.
        let register = |fabric: &Arc<dyn Fabric>| unsafe { fabric.register(memory.span()) };
        let registrations = fabrics.iter().flat_map(|fabrics| fabrics.iter()).filter_map(register).collect();
        Ok(Registered { _registrations: registrations, memory, len, elements: PhantomData })
    }
}

impl<T> Registered<T> {
    /// Where it is, without claiming that no one else is using it.
    pub(crate) fn span(&self) -> Span {
        self.memory.span().part(0, self.len * size_of::<T>())
    }
}

impl<T: Element> Deref for Registered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is ours, aligned and long enough, and every bit pattern is an element.
        unsafe { slice::from_raw_parts(self.span().pointer().cast(), self.len) }
    }
}

impl<T: Element> DerefMut for Registered<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.span().pointer().cast(), self.len) }
    }
}

// SAFETY: it describes the slice that it owns.
unsafe impl<T: Element> Readable for Registered<T> {
    fn describe(&self) -> Buffer {
        (**self).describe()
    }
}

// SAFETY: as above.
unsafe impl<T: Element> Writable for Registered<T> {
    fn describe_mut(&mut self) -> Buffer {
        (**self).describe_mut()
    }
}

// SAFETY: the memory does not move with its owner.
unsafe impl<T: Element> Stable for Registered<T> {}

impl<T: Element + fmt::Debug> fmt::Debug for Registered<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
