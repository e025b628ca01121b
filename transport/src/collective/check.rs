//! Refuses a call that cannot be right whatever the other members do.

use weft_fabric::Buffer;
use weft_protocol::schedule::{Across, Blocks, Collective};

use super::Reduce;
use crate::{Error, ErrorKind, Group, Result};

#[cold]
fn refusal(problem: String) -> Error {
    ErrorKind::Buffer(problem).into()
}

#[inline(always)]
fn check_reduction(input: usize, output: Option<usize>, reduce: Option<&dyn Reduce>) -> Result<()> {
    let element = reduce.expect("a reduction needs an operation").element_size().max(1);
    let whole = |len: usize| {
        if element.is_power_of_two() { len & (element - 1) == 0 } else { len.is_multiple_of(element) }
    };
    match output.unwrap_or(input) {
        output if output == input && whole(input) => Ok(()),
        output => {
            Err(refusal(format!("{input} bytes cannot be reduced into {output} as elements of {element}")))
        }
    }
}

impl Group {
    #[inline(always)]
    pub(super) fn check(&self, call: &Collective, reduce: Option<&dyn Reduce>) -> Result<()> {
        match *call {
            Collective::Broadcast { root, .. } => self.is_root(root).map(drop),
            Collective::Reduce { input, output, root } => {
                let wanted = root.map_or(Ok(true), |root| self.is_root(root))?;
                let input = if root == Some(Across::Root) { output } else { input };
                check_reduction(input.len(), wanted.then_some(output.len()), reduce)
            }
            call => self.check_any(call, reduce),
        }
    }

    #[inline(never)]
    fn check_any(&self, call: Collective, reduce: Option<&dyn Reduce>) -> Result<()> {
        match call {
            Collective::Scan { input, output, exclusive } => {
                self.require_one_side("a scan")?;
                check_reduction(input.len(), (!exclusive || self.rank() != 0).then_some(output.len()), reduce)
            }
            Collective::ReduceScatter { input, output, edges } => {
                let me = self.rank().index();
                if edges.len() != self.size() as usize + 1 || edges[me + 1] - edges[me] != output.len() {
                    return Err(refusal(format!("{} bytes are not this member's share", output.len())));
                }
                edges.iter().try_for_each(|&edge| check_reduction(edge, None, reduce))?;
                check_reduction(input.len(), edges.last().copied(), reduce)
            }
            Collective::Gather { input: own, output: blocks, root, .. }
            | Collective::Scatter { input: blocks, output: own, root, .. } => {
                match (self.is_root(root)?, blocks) {
                    (true, Some(blocks)) => self.check_blocks(blocks, own.filter(|_| self.sides.is_none())),
                    (false, None) if own.is_some() || root == Across::Bystander => Ok(()),
                    _ => {
                        Err(refusal("the root alone has the blocks, and only its own can be in place".into()))
                    }
                }
            }
            Collective::Allgather { input: None, output } | Collective::Alltoall { input: None, output } => {
                self.require_one_side("a collective in place").and_then(|()| self.check_blocks(output, None))
            }
            Collective::Allgather { input, output } => {
                self.check_blocks(output, input.filter(|_| self.sides.is_none()))
            }
            Collective::Alltoall { input: Some(input), output } => {
                self.check_blocks(input, None)?;
                let own = self
                    .sides
                    .is_none()
                    .then(|| Buffer::contiguous(std::ptr::null(), input.len(self.rank().0)));
                self.check_blocks(output, own)
            }
            Collective::Exchange { sends, receives } => {
                self.require_one_side("an exchange")?;
                sends.iter().chain(receives).try_for_each(|&(rank, _)| self.link(rank).map(drop))
            }
            Collective::Barrier | Collective::Broadcast { .. } | Collective::Reduce { .. } => Ok(()),
        }
    }

    /// Checks that there is a block for each rank, and that ours is as long as `own`.
    fn check_blocks(&self, blocks: Blocks, own: Option<Buffer>) -> Result<()> {
        let ranks = self.peers() as usize;
        match blocks {
            Blocks::Even(whole, count) if count as usize != ranks || !whole.len().is_multiple_of(ranks) => {
                Err(refusal(format!("{} bytes cannot be shared equally by {ranks} members", whole.len())))
            }
            Blocks::Listed(list) if list.len() != ranks => {
                Err(refusal(format!("there are {} blocks for {ranks} members", list.len())))
            }
            _ => match own.map(|own| (own.len(), blocks.len(self.rank().0))) {
                Some((own, block)) if own != block => Err(refusal(format!(
                    "this member's block has {own} bytes in one buffer and {block} in the other"
                ))),
                _ => Ok(()),
            },
        }
    }

    #[inline(always)]
    pub(crate) fn is_root(&self, root: Across) -> Result<bool> {
        match (root, self.sides.is_some()) {
            (Across::From(rank), bridge) => self.link(rank).map(|_| !bridge && rank == self.rank()),
            (_, true) => Ok(root == Across::Root),
            (_, false) => Err(ErrorKind::Bridge(
                "a root with no rank needs a bridge, but this group has one side".into(),
            )
            .into()),
        }
    }
}
