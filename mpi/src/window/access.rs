//! Puts, gets and accumulates: checking them, and describing them to the transport.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use weft_transport::raw::{Buffer, Change, Transfer};
use weft_transport::{Rank, Reduce};

use super::Window;
use crate::abi;
use crate::data::{Readable, Writable};
use crate::datatype::{Datatype, predefined};
use crate::error::{Error, Result, bail, error};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::op::Op;
use crate::request::Request;

/// The memory that an access names in another process.
#[derive(Clone, Copy)]
pub struct Target {
    pub rank: c_int,
    pub displacement: isize,
    pub count: usize,
    pub datatype: DatatypeHandle,
}

/// What an access does. An operand comes with its datatype.
#[derive(Clone, Copy)]
pub enum Operation {
    Put(Readable),
    Get(Writable),
    /// There is no operand for `MPI_NO_OP`.
    Accumulate {
        operand: Option<(Readable, DatatypeHandle)>,
        op: OpHandle,
        result: Option<Writable>,
    },
    CompareAndSwap {
        new: Readable,
        expected: Readable,
        result: Writable,
    },
}

impl Window {
    /// Starts an access that a later synchronisation completes.
    #[inline(always)]
    pub fn access(self, operation: Operation, target: Target) -> Result<()> {
        self.start_access(operation, target, false).map(drop)
    }

    /// Starts an access whose request is done once its buffers are free.
    pub fn request(self, operation: Operation, target: Target) -> Result<Request> {
        self.start_access(operation, target, true)
    }

    #[inline(always)]
    fn start_access(self, operation: Operation, target: Target, requested: bool) -> Result<Request> {
        let (rank, (place, reach)) = (self.member(target.rank)?, target.arrangement()?);
        let (change, operand, result) = match operation {
            Operation::Put(operand) => (None, Some(operand), None),
            Operation::Get(result) => (None, None, Some(result)),
            Operation::Accumulate { operand, op, result } => {
                let change = accumulation(op, operand, target.datatype, place.is_empty())?;
                (Some(change), operand.map(|(operand, _)| operand), result)
            }
            Operation::CompareAndSwap { new, expected, result } => {
                (Some(swap(expected, target.datatype)?), Some(new), Some(result))
            }
        };
        let Some(rank) = rank else { return Ok(Request::Sent) };
        self.admit(rank)?;

        // As with a message, the receiving side may have room to spare.
        let (sent, room) = (operand.map(Readable::len), result.map(Writable::len));
        if let Some(sent) = sent.filter(|&sent| sent > place.len()) {
            bail!(
                Truncate,
                "the origin has {sent} bytes, but the target's count and datatype hold {}",
                place.len()
            );
        }
        if let Some(room) = room.filter(|&room| room < place.len()) {
            bail!(Truncate, "the target has {} bytes, but the buffer for them holds {room}", place.len());
        }
        if let Some(sent) = sent.filter(|&sent| room.is_some() && sent != place.len()) {
            bail!(Type, "the origin has {sent} bytes, but the target has {}", place.len());
        }
        let len = sent.unwrap_or(place.len());
        if len == 0 {
            return Ok(Request::Sent);
        }
        let transfer = Transfer {
            rank,
            target: place.shifted(self.offset(rank, target.displacement, reach)?).prefix(len),
            operand: operand.map(Readable::buffer),
            result: result.map(|result| result.buffer().prefix(len)),
            change,
            keepsake: &move || Some(Arc::new((operand.map(Readable::hold), result.map(Writable::hold)))),
            requested,
        };
        // SAFETY: the target has been checked, and the program lends the buffers until the access is complete.
        let request = unsafe { self.state.raw.start(transfer) }?;
        request.into_iter().for_each(|request| request.set_label(self.handle.0));
        Ok(request.map_or(Request::Sent, Request::Active))
    }

    /// The displacement in bytes, if the data that lies within `reach` of it is inside the member's part.
    #[inline(always)]
    fn offset(self, rank: Rank, displacement: isize, reach: Range<isize>) -> Result<usize> {
        // Only the target knows what it has attached.
        if self.state.flavor == abi::WIN_FLAVOR_DYNAMIC {
            return Ok(displacement as usize);
        }
        let size = self.state.raw.size(rank);
        let offset = displacement as i128 * self.state.units[rank.0 as usize] as i128;
        let (start, end) = (offset + reach.start as i128, offset + reach.end as i128);
        if displacement < 0 {
            bail!(Disp, "target_disp is {displacement}, which is negative");
        }
        if start < 0 || end > size as i128 {
            bail!(
                RmaRange,
                "bytes {start} to {end} are outside rank {rank}'s part of the window, which has {size}"
            );
        }
        Ok(offset as usize)
    }
}

impl Target {
    /// Its bytes as if its displacement were address 0, and the addresses that they lie within.
    #[inline(always)]
    fn arrangement(self) -> Result<(Buffer, Range<isize>)> {
        let Self { count, datatype, .. } = self;
        let too_long =
            || error!(Count, "{count} elements of the target's datatype overflow the address space");
        let fitting = |size: usize| isize::try_from(size.checked_mul(count)?).ok();
        match predefined::plain_size(datatype) {
            Some(size) => {
                let len = fitting(size).ok_or_else(too_long)?;
                Ok((Buffer::contiguous(ptr::null(), len as usize), 0..len))
            }
            None if count == 0 && datatype == abi::DATATYPE_NULL => Ok((Buffer::EMPTY, 0..0)),
            None => {
                let layout = Datatype::resolve_committed(datatype)?.layout();
                let reach = fitting(layout.size()).and(layout.reach(count)).ok_or_else(too_long)?;
                Ok((Buffer::laid_out(ptr::null(), layout, count), reach))
            }
        }
    }
}

/// The predefined type that a datatype is made of and its size, unless it is made of several.
#[inline(always)]
fn element(datatype: DatatypeHandle) -> Option<(DatatypeHandle, usize)> {
    if let Some(size) = predefined::plain_size(datatype) {
        return Some((datatype, size));
    }
    let element = Datatype::resolve(datatype).ok()?.element()?;
    Some((element, Datatype::resolve(element).ok()?.size()))
}

#[inline(always)]
fn accumulation(
    op: OpHandle,
    operand: Option<(Readable, DatatypeHandle)>,
    datatype: DatatypeHandle,
    empty: bool,
) -> Result<Change> {
    let ours = element(datatype).filter(|_| !empty);
    let size = ours.map_or(1, |(_, size)| size);
    let Some((operand, operand_type)) = operand else { return Ok(Change::Keep { element: size }) };
    if op == abi::REPLACE {
        return Ok(Change::Replace { element: size });
    }
    let predefined = reducing(op)?;
    if empty || operand.len() == 0 {
        return Ok(Change::Keep { element: size });
    }
    let Some((element, _)) = ours else {
        bail!(Type, "the target's datatype {datatype} is not made of one predefined type");
    };
    if operand_type != datatype && self::element(operand_type).is_none_or(|(_, theirs)| theirs != size) {
        bail!(Type, "the origin's datatype {operand_type} is not made of the same type as the target's");
    }
    Ok(Change::Combine {
        code: u64::from(op.0) << 32 | u64::from(element.0),
        reduce: predefined.on(element)?,
    })
}

#[inline(always)]
fn reducing(op: OpHandle) -> Result<Op> {
    #[cold]
    fn unfit(op: OpHandle) -> Error {
        match op {
            abi::NO_OP => error!(Op, "MPI_NO_OP is only for the calls that fetch"),
            _ => error!(Op, "{op} is not a predefined operation, and an accumulate takes no other"),
        }
    }
    Op::resolve(op).map_err(|_| unfit(op))
}

/// The reduction behind the code that [`accumulation`] gave a peer.
pub(super) fn reduction(code: u64) -> Option<&'static dyn Reduce> {
    Op::resolve(OpHandle((code >> 32) as u32)).ok()?.on(DatatypeHandle(code as u32)).ok()
}

#[inline(always)]
fn swap(compared: Readable, datatype: DatatypeHandle) -> Result<Change> {
    let mut expected = [0; 16];
    let defines = |op| predefined::find(datatype).is_some_and(|found| (found.reductions)(op).is_some());
    if !(defines(Op::BitAnd) || defines(Op::LogicalAnd)) {
        bail!(Type, "datatype {datatype} is not an integer, logical or byte type");
    }
    compared.pack_into(&mut expected[..compared.len()]);
    Ok(Change::Swap { expected })
}
