//! MPI's rules for collectives. The algorithms are the transport's, and work on packed bytes.

use std::ffi::c_int;

use weft_transport::{Across, Reduce};

use crate::abi;
use crate::communicator::Communicator;
use crate::data::{Access, Readable, Writable};
use crate::error::{Class, Error, Result, bail};

#[inline(always)]
pub fn broadcast(comm: Communicator, data: Result<Writable>, root: c_int) -> Result<()> {
    if comm.is_inter() {
        return broadcast_across(comm, data, root);
    }
    let (data, root) = (data?, comm.root(root)?);
    let access = if root == comm.group.rank() { Access::Read } else { Access::Write };
    data.with_bytes(access, |bytes| Ok(comm.group.broadcast(bytes, root)?))
}

#[inline(never)]
fn broadcast_across(comm: Communicator, data: Result<Writable>, root: c_int) -> Result<()> {
    let (part, access) = match root {
        // A bystander's buffer means nothing, so it cannot be wrong.
        abi::PROC_NULL => return Ok(comm.group.broadcast_across::<u8>(&mut [], Across::Bystander)?),
        abi::ROOT => (Across::Root, Access::Read),
        _ => (Across::From(comm.root(root)?), Access::Write),
    };
    data?.with_bytes(access, |bytes| Ok(comm.group.broadcast_across(bytes, part)?))
}

/// With no `input`, here and below, the operation is in place.
#[inline(always)]
pub fn allreduce(
    comm: Communicator,
    input: Option<Readable>,
    output: Writable,
    op: &dyn Reduce,
) -> Result<()> {
    let reduce =
        |input: Option<&[u8]>, output: &mut [u8]| Ok(comm.group.allreduce_with(input, output, op)?);
    match input {
        Some(input) => transform(input, output, |input, output| reduce(Some(input), output)),
        None if comm.is_inter() => {
            bail!(Buffer, "sendbuf is MPI_IN_PLACE, which an intercommunicator does not allow")
        }
        None => output.with_bytes(Access::Update, |output| reduce(None, output)),
    }
}

pub fn alltoall(comm: Communicator, input: Option<Readable>, output: Writable) -> Result<()> {
    let exchange = |input: &[u8], output: &mut [u8]| Ok(comm.group.alltoall(input, output)?);
    match input {
        Some(input) => {
            require_equal_blocks(input.len() / comm.size(), output.len() / comm.size())?;
            transform(input, output, exchange)
        }
        None => transform_own_part(output, 0, output.len(), exchange),
    }
}

pub fn allgather(comm: Communicator, input: Option<Readable>, output: Writable) -> Result<()> {
    let gather = |input: &[u8], output: &mut [u8]| Ok(comm.group.allgather(input, output)?);
    let block = output.len() / comm.size();
    match input {
        Some(input) => {
            require_equal_blocks(input.len(), block)?;
            transform(input, output, gather)
        }
        None => transform_own_part(output, comm.rank() * block, block, gather),
    }
}

#[inline(always)]
fn transform(
    input: Readable,
    output: Writable,
    operation: impl FnOnce(&[u8], &mut [u8]) -> Result<()>,
) -> Result<()> {
    output.require_apart_from(input)?;
    input.with_bytes(|input| output.with_bytes(Access::Write, |output| operation(input, output)))
}

/// As [`transform`], with a copy of `len` bytes of the output, from `start` on, as the input.
fn transform_own_part(
    output: Writable,
    start: usize,
    len: usize,
    operation: impl FnOnce(&[u8], &mut [u8]) -> Result<()>,
) -> Result<()> {
    let input = output.copy_of(start, len)?;
    output.with_bytes(Access::Write, |output| operation(&input, output))
}

fn require_equal_blocks(sent: usize, received: usize) -> Result<()> {
    if sent == received {
        return Ok(());
    }
    let class = if sent > received { Class::Truncate } else { Class::Count };
    Err(Error::new(class, format!("a block is {sent} bytes as sent but {received} bytes as received")))
}
