//! Operations that every member of a group calls, in the same order.

mod barrier;
mod reduce;
mod run;

use std::ops::Range;

use weft_fabric::Span;
use weft_protocol::schedule::{self, Space, Step};
use zerocopy::IntoBytes;

pub(crate) use self::barrier::Barrier;
pub use self::reduce::{Number, Op, Reduce, reduction};
pub(crate) use self::run::Failure;
use self::run::Run;
use crate::{Element, ErrorKind, Group, Rank, Result};

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(ErrorKind::Buffer(problem()).into()) }
}

impl Group {
    /// Copies the root's `data` to every member's.
    pub fn broadcast<T: Element>(&self, data: &mut [T], root: impl Into<Rank>) -> Result<()> {
        let (root, len) = (root.into(), size_of_val(data));
        self.require_one_side("a broadcast from a rank")?;
        self.link(root)?;
        Run::new(self, &[], data.as_mut_bytes())
            .perform(|seat, step| schedule::broadcast(seat, root.0, len, step))
    }

    /// [`Self::broadcast`] of bytes whose number only the root knows.
    pub(crate) fn broadcast_vec(&self, bytes: &mut Vec<u8>, root: Rank) -> Result<()> {
        let mut len = [bytes.len()];
        self.broadcast(&mut len, root)?;
        bytes.resize(len[0], 0);
        self.broadcast(bytes, root)
    }

    /// Puts each member's `input`, in rank order, in every member's `output`.
    pub fn allgather<T: Element>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        self.require_one_side("an allgather")?;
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
        self.require_one_side("an alltoall")?;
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
    /// Every member gets the same bits, on every run with the same number of members and elements. In a
    /// bridge, each side gets the combination of the other's inputs.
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
        if let Some(sides) = &self.sides {
            return self.allreduce_across(sides, input, output, reduce);
        }
        let source = if input.is_some() { Space::Input } else { Space::Output };
        let run = Run::new(self, input.unwrap_or_default(), output).reducing(reduce);
        run.perform(|seat, step| schedule::allreduce(seat, source, len / element, element, step))
    }

    /// Sends to one member and receives from one as part of a collective, passing on any earlier failure.
    pub(crate) fn hand_over(
        &self,
        send: Option<(&[u8], Rank)>,
        receive: Option<(&mut [u8], Rank)>,
        so_far: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let ((input, to), (output, from)) = (send.unzip(), receive.unzip());
        let (input, output) = (input.unwrap_or_default(), output.unwrap_or_default());
        let (sent, received) = (Space::Input.at(0..input.len()), Space::Output.at(0..output.len()));
        let steps = [
            from.map(|from| Step::Receive(from.0, received)),
            to.map(|to| Step::Send(to.0, sent)),
            Some(Step::Wait),
        ];
        Run::new(self, input, output)
            .after(so_far)
            .attempt(|_, step| steps.into_iter().flatten().for_each(step))
    }

    /// Among these ranks alone, combines `data`, or with no reduction broadcasts it from the first.
    pub(crate) fn within(
        &self,
        ranks: Range<u32>,
        data: &mut [u8],
        reduce: Option<&dyn Reduce>,
        so_far: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (me, len) = (self.rank().0 - ranks.start, data.len());
        let ranks: Vec<Rank> = ranks.map(Rank).collect();
        let run = Run::new(self, &[], data).among(&ranks, me).after(so_far);
        match reduce {
            None => run.attempt(|seat, step| schedule::broadcast(seat, 0, len, step)),
            Some(reduce) => {
                let element = reduce.element_size().max(1);
                run.reducing(reduce).attempt(|seat, step| {
                    schedule::allreduce(seat, Space::Output, len / element, element, step)
                })
            }
        }
    }
}

fn span(bytes: &[u8]) -> Span {
    Span::new(bytes.as_ptr(), bytes.len())
}
