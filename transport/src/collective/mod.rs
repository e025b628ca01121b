//! Operations that every member of a group calls, in the same order.

mod barrier;
mod reduce;
mod run;

use weft_fabric::Span;
use weft_protocol::schedule::{self, Space};
use zerocopy::IntoBytes;

pub(crate) use self::barrier::Barrier;
pub use self::reduce::{Number, Op, Reduce, reduction};
use self::run::Run;
use crate::{Element, ErrorKind, Group, Rank, Result};

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(ErrorKind::Buffer(problem()).into()) }
}

impl Group {
    /// Copies the root's `data` to every member's.
    pub fn broadcast<T: Element>(&self, data: &mut [T], root: impl Into<Rank>) -> Result<()> {
        let (root, len) = (root.into(), size_of_val(data));
        self.link(root)?;
        Run::new(self, &[], data.as_mut_bytes())
            .perform(|seat, step| schedule::broadcast(seat, root.0, len, step))
    }

    /// Puts each member's `input`, in rank order, in every member's `output`.
    pub fn allgather<T: Element>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        let (count, size) = (input.len(), self.size() as usize);
        require(count.checked_mul(size) == Some(output.len()), || {
            format!("an allgather of {count} elements from {size} members cannot fill {}", output.len())
        })?;
        output[self.rank().index() * count..][..count].copy_from_slice(input);
        Run::new(self, &[], output.as_mut_bytes())
            .perform(|seat, step| schedule::allgather(seat, size_of_val(input), step))
    }

    /// Sends the `n`th equal share of `input` to member `n`, and puts what that member sent in the same share
    /// of `output`.
    pub fn alltoall<T: Element>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        let size = self.size() as usize;
        require(input.len() == output.len() && input.len().is_multiple_of(size), || {
            format!(
                "{} elements in and {} out cannot be shared equally by {size} members",
                input.len(),
                output.len()
            )
        })?;
        let each = size_of_val(input) / size;
        Run::new(self, input.as_bytes(), output.as_mut_bytes())
            .perform(|seat, step| schedule::alltoall(seat, each, step))
    }

    /// Combines every member's `input`, element by element, into every member's `output`.
    ///
    /// Every member gets the same bits, on every run with the same number of members and elements.
    pub fn allreduce<T: Number>(&self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        self.allreduce_with(Some(input.as_bytes()), output.as_mut_bytes(), op.on::<T>())
    }

    /// [`Self::allreduce`] with one buffer for both.
    pub fn allreduce_in_place<T: Number>(&self, data: &mut [T], op: Op) -> Result<()> {
        self.allreduce_with(None, data.as_mut_bytes(), op.on::<T>())
    }

    /// [`Self::allreduce`] on bytes, with any [`reduction`]. With no `input`, the output is the input too.
    pub fn allreduce_with(&self, input: Option<&[u8]>, output: &mut [u8], reduce: &dyn Reduce) -> Result<()> {
        let (len, element) = (output.len(), reduce.element_size().max(1));
        require(input.is_none_or(|input| input.len() == len) && len.is_multiple_of(element), || {
            format!(
                "{} bytes cannot be reduced into {len} as elements of {element}",
                input.map_or(len, <[u8]>::len)
            )
        })?;
        let source = if input.is_some() { Space::Input } else { Space::Output };
        let run = Run::new(self, input.unwrap_or_default(), output).reducing(reduce);
        run.perform(|seat, step| schedule::allreduce(seat, source, len / element, element, step))
    }
}

fn span(bytes: &[u8]) -> Span {
    Span::new(bytes.as_ptr(), bytes.len())
}
