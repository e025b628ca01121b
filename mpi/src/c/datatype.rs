//! Datatypes.

use super::entry::functions;
use super::parameter::{Count, CountOut, Displacement, DisplacementOut, Out};
use crate::abi;
use crate::datatype::{Datatype, Stride};
use crate::handle::DatatypeHandle;

functions! {
    #[large]
    fn Type_contiguous(count: Count, oldtype: &'static Datatype, newtype: Out<DatatypeHandle>) {
        newtype.set(oldtype.vector(count.get()?, 1, Stride::Elements(1))?);
    }

    #[large]
    fn Type_vector(
        count: Count, blocklength: Count, stride: Count, oldtype: &'static Datatype,
        newtype: Out<DatatypeHandle>,
    ) {
        newtype.set(oldtype.vector(count.get()?, blocklength.get()?, Stride::Elements(stride.signed()))?);
    }

    #[large]
    fn Type_create_hvector(
        count: Count, blocklength: Count, stride: Displacement, oldtype: &'static Datatype,
        newtype: Out<DatatypeHandle>,
    ) {
        newtype.set(oldtype.vector(count.get()?, blocklength.get()?, Stride::Bytes(stride.0))?);
    }

    fn Type_commit(datatype: Out<DatatypeHandle>) {
        Datatype::resolve(datatype.get())?.commit();
    }

    fn Type_free(datatype: Out<DatatypeHandle>) {
        Datatype::free(datatype.get())?;
        datatype.set(abi::DATATYPE_NULL);
    }

    #[large]
    fn Type_size(datatype: &'static Datatype, size: CountOut) {
        size.set(Some(datatype.size()));
    }

    #[large]
    fn Type_get_extent(datatype: &'static Datatype, lb: DisplacementOut, extent: DisplacementOut) {
        lb.0.set(datatype.lower_bound());
        extent.0.set(datatype.extent());
    }
}
