//! Accesses to a part that this process has mapped.

use std::mem::MaybeUninit;
use std::slice;

use weft_fabric::{Buffer, Span};

use super::{Change, Mapped, Roll, Transfer};
use crate::Result;

/// Scattered bytes pass through this much of the stack, which stays in the first-level cache.
const STAGE: usize = 4096;
/// The most bytes changed in one turn: a few microseconds' worth, so that no one waits long.
const TURN: usize = 64 << 10;

type Stage = MaybeUninit<[u128; STAGE / size_of::<u128>()]>;

/// # Safety
/// As for [`Window::start`](super::Window::start).
#[inline(always)]
pub(super) unsafe fn perform(mapped: Mapped, roll: &Roll, transfer: Transfer<'_>) -> Result<()> {
    let Transfer { target, operand, result, change, .. } = transfer;
    let target = target.shifted(mapped.part.address);
    // SAFETY: the caller's promise.
    unsafe {
        match (change, operand, result) {
            (Some(change), ..) => return self::change(mapped, roll, change, target, operand, result),
            (None, Some(operand), _) => copy(operand, target),
            (None, None, result) => result.into_iter().for_each(|result| copy(target, result)),
        }
    }
    Ok(())
}

/// # Safety
/// Both are valid and equally long.
#[inline(always)]
unsafe fn copy(from: Buffer, to: Buffer) {
    // SAFETY: the caller's promise. A program may put a part of its own window onto itself.
    unsafe {
        match (from.span(), to.span()) {
            (Some(from), Some(to)) => to.pointer().copy_from(from.pointer(), from.len),
            (Some(from), None) => to.unpack(0, from),
            (None, Some(to)) => from.pack(0, to),
            (None, None) => copy_scattered(from, to),
        }
    }
}

#[inline(never)]
unsafe fn copy_scattered(from: Buffer, to: Buffer) {
    let mut stage = Stage::uninit();
    for start in (0..from.len()).step_by(STAGE) {
        // SAFETY: the caller vouches for both, and the piece fits the stage.
        unsafe { to.unpack(start, gather(from, start, STAGE.min(from.len() - start), &mut stage)) };
    }
}

/// `len` packed bytes from `start` on, where they lie if they are in one piece and else copied to `stage`.
///
/// # Safety
/// The buffer is readable and has those bytes, which fit the stage if they are scattered.
#[inline(always)]
unsafe fn gather(buffer: Buffer, start: usize, len: usize, stage: &mut Stage) -> Span {
    if let Some(whole) = buffer.span() {
        return whole.part(start, len);
    }
    let staged = Span::new(stage.as_mut_ptr().cast(), len);
    // SAFETY: the caller's promise.
    unsafe { buffer.pack(start, staged) };
    staged
}

/// # Safety
/// All three are valid and equally long.
#[inline(always)]
unsafe fn change(
    mapped: Mapped,
    roll: &Roll,
    change: Change,
    target: Buffer,
    operand: Option<Buffer>,
    result: Option<Buffer>,
) -> Result<()> {
    let operand = operand.unwrap_or(Buffer::EMPTY);
    match (target.span(), operand.span()) {
        (Some(target), Some(operand)) if target.len <= TURN => {
            let _turn = mapped.control.turn(roll)?;
            // SAFETY: the caller's promise, and it is our turn.
            unsafe { change_piece(change, target, operand, result, 0) };
            Ok(())
        }
        // SAFETY: the caller's promise.
        _ => unsafe { change_in_pieces(mapped, roll, change, target, operand, result) },
    }
}

#[inline(never)]
unsafe fn change_in_pieces(
    mapped: Mapped,
    roll: &Roll,
    change: Change,
    target: Buffer,
    operand: Buffer,
    result: Option<Buffer>,
) -> Result<()> {
    let (mut theirs, mut ours) = (Stage::uninit(), Stage::uninit());
    let piece = change.piece(if target.span().and(operand.span()).is_some() { TURN } else { STAGE });
    for start in (0..target.len()).step_by(piece) {
        let len = piece.min(target.len() - start);
        // SAFETY: the caller vouches for the buffers, scattered pieces fit the stages, and it is our turn.
        unsafe {
            let operand = match change.writes() {
                true => gather(operand, start, len, &mut ours),
                false => Span::new(ours.as_ptr().cast(), 0),
            };
            let _turn = mapped.control.turn(roll)?;
            let bytes = gather(target, start, len, &mut theirs);
            change_piece(change, bytes, operand, result, start);
            if target.span().is_none() && change.writes() {
                target.unpack(start, bytes);
            }
        }
    }
    Ok(())
}

/// Saves `target` at packed position `start` of the result, and changes it.
#[inline(always)]
unsafe fn change_piece(change: Change, target: Span, operand: Span, result: Option<Buffer>, start: usize) {
    // SAFETY: the caller vouches for all three, and that nothing else uses the target meanwhile.
    unsafe {
        if let Some(result) = result {
            result.unpack(start, target);
        }
        let operand = slice::from_raw_parts(operand.pointer(), operand.len);
        change.apply(operand, slice::from_raw_parts_mut(target.pointer(), target.len));
    }
}
