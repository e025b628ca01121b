//! The memory that `MPI_Alloc_mem` hands out.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::error::{Result, bail, error};
use crate::handle::InfoHandle;
use crate::info::Info;
use crate::{lock, runtime};

/// Registered memory comes in whole pages, and messages smaller than one go through the rings anyway.
pub const SMALLEST_REGISTERED: usize = 4096;

/// Each block's owner, by address. Only allocating and releasing take this lock, as they would malloc's.
static BLOCKS: Mutex<BTreeMap<usize, Box<dyn Send>>> = Mutex::new(BTreeMap::new());

/// Memory that peers on this host can map and that adapters stay registered for, if such can be had.
pub fn allocate(size: isize, info: InfoHandle) -> Result<*mut u8> {
    Info::hints(info)?;
    let Ok(size) = usize::try_from(size) else { bail!(Arg, "size is {size}, which is negative") };
    if size >= SMALLEST_REGISTERED
        && let Ok(mut block) = runtime::get()?.job.world().allocate::<u8>(size)
    {
        return Ok(hand_out(block.as_mut_ptr(), block));
    }
    // Aligned for any C type, and never empty, so that every block has an address of its own.
    let mut block = Vec::<u128>::new();
    let words = size.div_ceil(size_of::<u128>()).max(1);
    block.try_reserve_exact(words).map_err(|_| error!(NoMem, "cannot allocate {size} bytes"))?;
    Ok(hand_out(block.as_mut_ptr().cast(), block))
}

pub fn release(start: *mut u8) -> Result<()> {
    let block = lock(&BLOCKS).remove(&start.addr());
    // As with `free`, null is allowed.
    if block.is_none() && !start.is_null() {
        bail!(Base, "{start:p} did not come from MPI_Alloc_mem, or has been freed");
    }
    Ok(())
}

fn hand_out(start: *mut u8, owner: impl Send + 'static) -> *mut u8 {
    lock(&BLOCKS).insert(start.addr(), Box::new(owner));
    start
}
