//! Packing data into a program's own buffer, and unpacking it.

use crate::data::{Access, Readable, Writable};
use crate::datatype::{Datatype, Unit};
use crate::error::{Result, bail, error};

/// Packs `data` at `position`, and gives the position after it.
pub fn pack(data: Readable, packed: Writable, position: isize) -> Result<usize> {
    write(packed, position, data.len(), |room| {
        data.pack_into(room);
        Ok(())
    })
}

/// Fills `data` from `position`, and gives the position after it.
pub fn unpack(packed: Readable, position: isize, data: Writable) -> Result<usize> {
    read(packed, position, data.len(), |bytes| {
        data.unpack_from(bytes);
        Ok(())
    })
}

pub fn pack_external(
    data: Readable,
    datatype: &Datatype,
    packed: Writable,
    position: isize,
) -> Result<usize> {
    write(packed, position, external_size(datatype, data.len()), |room| {
        data.with_bytes(|native| {
            datatype.to_external(native, room);
            Ok(())
        })
    })
}

pub fn unpack_external(
    packed: Readable,
    position: isize,
    data: Writable,
    datatype: &Datatype,
) -> Result<usize> {
    read(packed, position, external_size(datatype, data.len()), |bytes| {
        data.with_bytes(Access::Write, |native| {
            datatype.to_native(bytes, native);
            Ok(())
        })
    })
}

/// What so many packed bytes, which are whole elements, come to in `external32`.
pub fn external_size(datatype: &Datatype, bytes: usize) -> usize {
    datatype.convert(bytes, Unit::Bytes, Unit::External32Bytes).expect("they are whole, and do not grow")
}

pub fn require_external32(name: &[u8]) -> Result<()> {
    if name != b"external32" {
        let name = name.escape_ascii().to_string();
        bail!(UnsupportedDatarep, "datarep is \"{name}\", but the only one is \"external32\"");
    }
    Ok(())
}

fn write(
    packed: Writable,
    position: isize,
    len: usize,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<usize> {
    let start = fitting(position, len, packed.len())?;
    packed.with_bytes(Access::Update, |bytes| fill(&mut bytes[start..][..len])).map(|()| start + len)
}

fn read(
    packed: Readable,
    position: isize,
    len: usize,
    take: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<usize> {
    let start = fitting(position, len, packed.len())?;
    packed.with_bytes(|bytes| take(&bytes[start..][..len])).map(|()| start + len)
}

fn fitting(position: isize, len: usize, size: usize) -> Result<usize> {
    let start =
        usize::try_from(position).map_err(|_| error!(Arg, "position is {position}, which is negative"))?;
    if start + len > size {
        bail!(Truncate, "{len} bytes at position {start} reach past the end of a buffer of {size}");
    }
    Ok(start)
}
