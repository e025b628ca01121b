//! Packing and unpacking.

use super::buffer::{Input, Output};
use super::entry::functions;
use super::parameter::{Count, CountOut, Displacement, DisplacementOut};
use super::text::Text;
use crate::communicator::Communicator;
use crate::data;
use crate::datatype::Datatype;
use crate::handle::DatatypeHandle;
use crate::pack::{self, require_external32};

functions! {
    #[large]
    fn Pack(
        inbuf: Input, incount: Count, datatype: DatatypeHandle, outbuf: Output, outsize: Count,
        position: CountOut, _comm: Communicator,
    ) {
        let (data, packed) = (inbuf.holding(incount, datatype)?, outbuf.holding_bytes(outsize.signed())?);
        let after = pack::pack(data, packed, position.get())?;
        position.set(Some(after));
    }

    #[large]
    fn Unpack(
        inbuf: Input, insize: Count, position: CountOut, outbuf: Output, outcount: Count,
        datatype: DatatypeHandle, _comm: Communicator,
    ) {
        let (packed, data) = (inbuf.holding_bytes(insize.signed())?, outbuf.holding(outcount, datatype)?);
        let after = pack::unpack(packed, position.get(), data)?;
        position.set(Some(after));
    }

    #[large]
    fn Pack_size(incount: Count, datatype: &'static Datatype, _comm: Communicator, size: CountOut) {
        size.set(incount.get()?.checked_mul(datatype.size()));
    }

    #[large]
    fn Pack_external(
        datarep: Text, inbuf: Input, incount: Count, datatype: DatatypeHandle, outbuf: Output,
        outsize: Displacement, position: DisplacementOut,
    ) {
        require_external32(datarep.get()?)?;
        let (data, packed) = (inbuf.holding(incount, datatype)?, outbuf.holding_bytes(outsize.0)?);
        position.0.set(pack::pack_external(data, Datatype::resolve(datatype)?, packed, position.0.get())? as isize);
    }

    #[large]
    fn Unpack_external(
        datarep: Text, inbuf: Input, insize: Displacement, position: DisplacementOut, outbuf: Output,
        outcount: Count, datatype: DatatypeHandle,
    ) {
        require_external32(datarep.get()?)?;
        let (packed, data) = (inbuf.holding_bytes(insize.0)?, outbuf.holding(outcount, datatype)?);
        let after = pack::unpack_external(packed, position.0.get(), data, Datatype::resolve(datatype)?)?;
        position.0.set(after as isize);
    }

    #[large]
    fn Pack_external_size(datarep: Text, incount: Count, datatype: &'static Datatype, size: DisplacementOut) {
        require_external32(datarep.get()?)?;
        size.0.set(pack::external_size(datatype, data::bytes(incount.get()?, datatype.size())?) as isize);
    }
}
