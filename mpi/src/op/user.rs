//! Operations that the program defines.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::Arc;

use weft_transport::Reduce;
use weft_transport::raw::{Buffer, Span};

use crate::datatype::Datatype;
use crate::error::{Result, error};
use crate::handle::{DatatypeHandle, OpHandle};
use crate::table::Table;

static CREATED: Table<OpHandle, UserOp> = Table::new();

/// Operands that have to be copied are dealt with in pieces of about this many bytes.
const PIECE: usize = 64 << 10;

/// `inoutvec` becomes `invec` combined with it. Fortran's takes the same arguments.
pub type UserFunction<Count = c_int> =
    extern "C" fn(*mut c_void, *mut c_void, *mut Count, *mut DatatypeHandle);

#[derive(Clone, Copy)]
pub struct UserOp {
    function: UserFunction,
    /// It is really a `UserFunction<i64>`.
    large: bool,
    pub commutes: bool,
}

impl UserOp {
    pub fn create(function: Option<UserFunction>, large: bool, commutes: bool) -> Result<OpHandle> {
        let function = function.ok_or_else(|| error!(Arg, "user_fn is a null pointer"))?;
        CREATED.insert(Self { function, large, commutes })
    }

    #[inline(never)]
    pub fn resolve(handle: OpHandle) -> Result<Self> {
        CREATED.get(handle).copied()
    }

    /// Collectives that are under way have their own copy.
    pub fn free(handle: OpHandle) -> Result<()> {
        // SAFETY: a program may not free a handle that it is passing to another call.
        unsafe { CREATED.remove(handle) }.map(drop)
    }

    #[inline(never)]
    pub fn on(self, handle: DatatypeHandle) -> Result<Arc<UserReduction>> {
        Ok(Arc::new(UserReduction { op: self, handle, datatype: Datatype::resolve(handle)?.share() }))
    }
}

/// A user's operation on one datatype. The transport's operands are packed, and the function's are not.
pub struct UserReduction {
    op: UserOp,
    handle: DatatypeHandle,
    datatype: Arc<Datatype>,
}

impl UserReduction {
    /// Calls the function on `count` elements at each of two base addresses.
    fn call(&self, left: *const u8, right: *const u8, count: usize) {
        // The program may have freed the datatype since the call began, and the function may still ask about it.
        let is_valid = Datatype::resolve(self.handle).is_ok_and(|found| std::ptr::eq(found, &*self.datatype));
        let stand_in = if is_valid { None } else { self.datatype.new_reference().ok() };
        let (left, right) = (left.cast_mut().cast(), right.cast_mut().cast());
        let mut handle = stand_in.unwrap_or(self.handle);
        if self.op.large {
            // SAFETY: that is what the program gave.
            let function = unsafe { transmute::<UserFunction, UserFunction<i64>>(self.op.function) };
            function(left, right, &mut (count as i64), &mut handle);
        } else {
            (self.op.function)(left, right, &mut (count as c_int), &mut handle);
        }
        // This fails only if the function has wrongly freed it.
        let _ = stand_in.map(Datatype::free);
    }

    /// A copy of packed elements, laid out as the datatype says, and its base address.
    unsafe fn spread(&self, packed: Span, count: usize) -> (Vec<u128>, *const u8) {
        let layout = self.datatype.layout();
        let reach = layout.reach(count).expect("the program has a buffer as long");
        // A function may treat elements as whole structs, padding and all.
        let (first, step) = (self.datatype.lower_bound(), self.datatype.extent());
        let whole = first..first.saturating_add(step.saturating_mul(count as isize));
        let reach = if whole.len() <= reach.len() + PIECE {
            reach.start.min(whole.start)..reach.end.max(whole.end)
        } else {
            reach
        };
        let start = reach.start & !(size_of::<u128>() as isize - 1);
        let mut memory = vec![0_u128; (start..reach.end).len().div_ceil(size_of::<u128>())];
        let base = memory.as_mut_ptr().cast::<u8>().wrapping_offset(-start);
        // SAFETY: the memory covers the elements, and the caller vouches for the packed ones.
        unsafe { Buffer::laid_out(base, layout, count).unpack(0, packed) };
        (memory, base)
    }
}

impl Reduce for UserReduction {
    fn element_size(&self) -> usize {
        self.datatype.size()
    }

    fn commutes(&self) -> bool {
        self.op.commutes
    }

    /// The function need not be safe to run beside the rest of the program.
    fn needs_application(&self) -> bool {
        true
    }

    unsafe fn combine_into(&self, left: Span, right: Span, into: Span) {
        let (layout, size) = (self.datatype.layout(), self.element_size().max(1));
        let run = Buffer::laid_out(std::ptr::null(), layout, 2).span().filter(|_| into != left);
        let room = if run.is_some() { size } else { self.datatype.extent().unsigned_abs().max(size) };
        let step = (PIECE / room).max(1) * size;
        for offset in (0..into.len).step_by(step) {
            let [left, right, into] =
                [left, right, into].map(|span| span.part(offset, step.min(span.len - offset)));
            // SAFETY: the caller vouches for all three, and the copies last until the end of the block.
            unsafe {
                if let Some(Span { address: first, .. }) = run {
                    into.pointer().copy_from(right.pointer(), into.len);
                    self.call(
                        left.pointer().wrapping_sub(first),
                        into.pointer().wrapping_sub(first),
                        into.len / size,
                    );
                } else {
                    let [(_left, left), (_right, right)] =
                        [left, right].map(|packed| self.spread(packed, into.len / size));
                    self.call(left, right, into.len / size);
                    Buffer::laid_out(right, layout, into.len / size).pack(0, into);
                }
            }
        }
    }
}
