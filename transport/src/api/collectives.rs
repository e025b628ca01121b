//! Collectives that block, on borrowed slices.

use weft_fabric::Buffer;
use weft_protocol::schedule::{Across, Blocks, Collective};
use zerocopy::IntoBytes;

use crate::collective::{buffer, buffer_mut, perform};
use crate::{Element, ErrorKind, Group, Number, Op, Rank, Reduce, Result};

/// Cuts `whole` into blocks of so many elements each.
fn listed<T>(whole: Buffer, counts: &[usize]) -> Result<Vec<Buffer>> {
    let (mut span, total) = (
        whole.span().expect("it is a slice"),
        counts.iter().fold(0_usize, |sum, &count| sum.saturating_add(count)),
    );
    if total.checked_mul(size_of::<T>()) != Some(span.len) {
        let problem = format!("the counts add up to {total} elements, but the buffer has {} bytes", span.len);
        return Err(ErrorKind::Buffer(problem).into());
    }
    let mut next = |len| {
        let block = span.part(0, len);
        span = span.part(len, span.len - len);
        block.into()
    };
    Ok(counts.iter().map(|count| next(count * size_of::<T>())).collect())
}

impl Group {
    /// Every caller in this file describes slices that it has borrowed, mutably if they are written.
    #[inline(always)]
    fn perform(&self, call: Collective, reduce: Option<&dyn Reduce>) -> Result<()> {
        // SAFETY: as said above, and any bytes are valid elements.
        unsafe { perform(self, &call, reduce) }
    }

    fn rooted(&self, root: impl Into<Rank>) -> Result<(Across, bool)> {
        self.require_one_side("a collective whose root is a rank")?;
        let root = Across::From(root.into());
        Ok((root, self.is_root(root)?))
    }

    fn even(&self, whole: Buffer) -> Blocks<'static> {
        Blocks::Even(whole, self.peers())
    }

    /// Copies the root's `data` to every member's.
    pub fn broadcast<T: Element>(&self, data: &mut [T], root: impl Into<Rank>) -> Result<()> {
        self.broadcast_bytes(data.as_mut_bytes(), self.rooted(root)?.0)
    }

    /// Copies one member's `data` to every member of the other side of a bridge. Every member calls this.
    pub fn broadcast_across<T: Element>(&self, data: &mut [T], part: Across) -> Result<()> {
        self.sides("a broadcast across").and_then(|_| self.broadcast_bytes(data.as_mut_bytes(), part))
    }

    fn broadcast_bytes(&self, data: &mut [u8], root: Across) -> Result<()> {
        self.perform(Collective::Broadcast { data: buffer_mut(data), root }, None)
    }

    /// [`Self::broadcast`] of bytes whose number only the root knows.
    pub(crate) fn broadcast_vec(&self, bytes: &mut Vec<u8>, root: Rank) -> Result<()> {
        let mut len = [bytes.len()];
        self.broadcast(&mut len, root)?;
        bytes.resize(len[0], 0);
        self.broadcast(bytes, root)
    }

    #[inline(never)]
    fn perform_any(&self, call: Collective, reduce: Option<&dyn Reduce>) -> Result<()> {
        self.perform(call, reduce)
    }

    /// Puts each member's `input`, in rank order, in the root's `output`. The others' is not used.
    pub fn gather<T: Element>(&self, input: &[T], output: &mut [T], root: impl Into<Rank>) -> Result<()> {
        let (root, is_root) = self.rooted(root)?;
        let output = is_root.then(|| self.even(buffer_mut(output)));
        self.perform_any(Collective::Gather { input: Some(buffer(input)), output, root, even: true }, None)
    }

    /// Puts the `n`th equal share of the root's `input` in the `output` of member `n`. The others' is not used.
    pub fn scatter<T: Element>(&self, input: &[T], output: &mut [T], root: impl Into<Rank>) -> Result<()> {
        let (root, is_root) = self.rooted(root)?;
        let input = is_root.then(|| self.even(buffer(input)));
        self.perform_any(
            Collective::Scatter { input, output: Some(buffer_mut(output)), root, even: true },
            None,
        )
    }

    /// Puts each member's `input`, in rank order, in every member's `output`.
    pub fn allgather<T: Element>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        let output = self.even(buffer_mut(output));
        self.perform_any(Collective::Allgather { input: Some(buffer(input)), output }, None)
    }

    /// [`Self::allgather`] in which member `n` gives `counts[n]` elements.
    pub fn allgather_counted<T: Element>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: &[usize],
    ) -> Result<()> {
        let output = Blocks::Listed(&listed::<T>(buffer_mut(output), counts)?);
        self.perform_any(Collective::Allgather { input: Some(buffer(input)), output }, None)
    }

    /// Sends the `n`th equal share of `input` to member `n`, and puts what that member sent in the same share
    /// of `output`.
    pub fn alltoall<T: Element>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        let (input, output) = (Some(self.even(buffer(input))), self.even(buffer_mut(output)));
        self.perform_any(Collective::Alltoall { input, output }, None)
    }

    /// [`Self::alltoall`] in which `sent[n]` elements go to member `n`, and `received[n]` come from it.
    pub fn alltoall_counted<T: Element>(
        &self,
        input: &[T],
        sent: &[usize],
        output: &mut [T],
        received: &[usize],
    ) -> Result<()> {
        let (input, output) = (listed::<T>(buffer(input), sent)?, listed::<T>(buffer_mut(output), received)?);
        self.perform_any(
            Collective::Alltoall { input: Some(Blocks::Listed(&input)), output: Blocks::Listed(&output) },
            None,
        )
    }

    /// Combines every member's `input`, element by element, into every member's `output`.
    ///
    /// Every member gets the same bits, on every run with the members on the same hosts. In a bridge, each side
    /// gets the combination of the other's inputs.
    pub fn allreduce<T: Number>(&self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        self.allreduce_with(Some(input.as_bytes()), output.as_mut_bytes(), op.on::<T>())
    }

    /// [`Self::allreduce`] with one buffer for both.
    pub fn allreduce_in_place<T: Number>(&self, data: &mut [T], op: Op) -> Result<()> {
        self.allreduce_with(None, data.as_mut_bytes(), op.on::<T>())
    }

    /// [`Self::allreduce`] on bytes, with any [`crate::reduction`]. With no `input`, the output is the input too.
    pub fn allreduce_with(&self, input: Option<&[u8]>, output: &mut [u8], reduce: &dyn Reduce) -> Result<()> {
        let output = buffer_mut(output);
        self.perform(
            Collective::Reduce { input: input.map_or(output, buffer), output, root: None },
            Some(reduce),
        )
    }

    /// [`Self::allreduce`] into the root's `output` alone. The others' is not used.
    pub fn reduce<T: Number>(
        &self,
        input: &[T],
        output: &mut [T],
        op: Op,
        root: impl Into<Rank>,
    ) -> Result<()> {
        let (root, is_root) = self.rooted(root)?;
        let output = if is_root { buffer_mut(output) } else { Buffer::EMPTY };
        self.perform_any(
            Collective::Reduce { input: buffer(input), output, root: Some(root) },
            Some(op.on::<T>()),
        )
    }

    /// [`Self::allreduce`] in which member `n` gets only the `n`th equal share of the result.
    pub fn reduce_scatter<T: Number>(&self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        let edges: Vec<usize> =
            (0..=self.size() as usize).map(|member| member * size_of_val(output)).collect();
        let call =
            Collective::ReduceScatter { input: buffer(input), output: buffer_mut(output), edges: &edges };
        self.perform_any(call, Some(op.on::<T>()))
    }

    /// Combines the inputs of the members up to and including this one.
    pub fn scan<T: Number>(&self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        let call = Collective::Scan { input: buffer(input), output: buffer_mut(output), exclusive: false };
        self.perform_any(call, Some(op.on::<T>()))
    }

    /// Combines the inputs of the members before this one. The first member's output is left alone.
    pub fn exclusive_scan<T: Number>(&self, input: &[T], output: &mut [T], op: Op) -> Result<()> {
        let call = Collective::Scan { input: buffer(input), output: buffer_mut(output), exclusive: true };
        self.perform_any(call, Some(op.on::<T>()))
    }
}
