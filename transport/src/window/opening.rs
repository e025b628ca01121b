//! Making a window: the members tell each other where their parts are, and map those that they can.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weft_fabric::Span;
use weft_protocol::Service;
use weft_shm::{Mapping, Whereabouts};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Block, Control, Home, Locks, Mapped, Member, Reductions, Window};
use crate::api::Opening;
use crate::engine::Keepsake;
use crate::{Error, ErrorKind, Group, Op, Rank, Result};

/// A member that has not been given the shared file by then never will be.
const HANDOVER_LIMIT: Duration = Duration::from_secs(60);

/// What a member brings to a window. All bring the same kind.
#[derive(Clone, Copy, Debug)]
pub enum Memory {
    /// Memory of its own. Members on its host map it if it is from [`Group::allocate`].
    Own(Span),
    /// New zeroed memory that every member maps, with the parts in rank order.
    Shared {
        /// The size of this member's part.
        bytes: usize,
        /// What its start must be a multiple of, at most a page.
        alignment: usize,
    },
    /// What it attaches later, which accesses name by its address.
    Attached,
}

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Card {
    size: usize,
    part: Whereabouts,
    control: Whereabouts,
}

impl Member {
    fn new(size: usize, mapped: Option<(Span, Block)>) -> Self {
        Self {
            size,
            mapped: mapped.map(|(part, block)| Mapped { part, control: block.control }),
            backlog: Default::default(),
        }
    }
}

impl Window {
    /// Opens a window. Every member of `group` calls this.
    ///
    /// # Safety
    /// [`Memory::Own`] stays valid for any access by any thread until [`Self::close`] has succeeded.
    pub unsafe fn open(group: &Group, memory: Memory, reductions: Reductions) -> Result<Self> {
        group.require_one_side("a window")?;
        let group = group.twin(group.agree_on_seed()?);
        match memory {
            // SAFETY: the caller's promise.
            Memory::Own(part) => unsafe { Self::over(group, Some(part), reductions) },
            // SAFETY: there is no memory yet.
            Memory::Attached => unsafe { Self::over(group, None, reductions) },
            Memory::Shared { bytes, alignment } => Self::shared(group, bytes, alignment, reductions),
        }
    }

    unsafe fn over(group: Group, memory: Option<Span>, reductions: Reductions) -> Result<Self> {
        let (part, me) = (memory.unwrap_or(Span { address: 0, len: 0 }), group.rank().index());
        let size = Block::size(group.members.len());
        let (control, owner): (_, Keepsake) = match group.allocate::<u8>(size) {
            Ok(block) => (block.span(), Arc::new(block)),
            // No one can then map this part, which costs only speed.
            Err(_) => {
                let room: Vec<_> = (0..size + align_of::<Control>()).map(|_| AtomicU8::new(0)).collect();
                let start = room.as_ptr().wrapping_add(room.as_ptr().align_offset(align_of::<Control>()));
                (Span::new(start.cast(), size), Arc::new(room))
            }
        };
        // SAFETY: the block is new, and the caller vouches for the part.
        let home = Arc::new(unsafe { Home::new(&group, part, control, owner, reductions) });

        let mut cards = vec![Card::default(); group.members.len()];
        let card = Card { size: part.len, part: Whereabouts::of(part), control: Whereabouts::of(control) };
        group.allgather(&[card], &mut cards)?;
        let may_map = group.lane.engine().prefers_shm.load(Relaxed);
        let mut mappings = Vec::new();
        let mut map = |rank: usize, ours: Span, theirs: Whereabouts| {
            if rank == me {
                return Some(ours);
            }
            let near = may_map && group.members[rank].node == group.members[me].node;
            mappings.push(near.then(|| Mapping::of_peer(theirs))??);
            mappings.last().map(Mapping::span)
        };
        let (mut members, mut blocks) = (Vec::new(), Vec::new());
        for (rank, card) in cards.iter().enumerate() {
            // SAFETY: the window keeps the mappings and its home.
            let block = map(rank, control, card.control).map(|block| unsafe { Block::at(block) });
            let part = memory.and(block).and_then(|_| map(rank, part, card.part));
            members.push(Member::new(card.size, part.zip(block)));
            blocks.extend(block);
        }

        let mut all_mapped =
            [members.iter().all(|member| member.mapped.is_some()), blocks.len() == cards.len()].map(u8::from);
        group.allreduce_in_place(&mut all_mapped, Op::Min)?;
        // SAFETY: an opening keeps the home, and so the control block, and the caller vouches for the part.
        let open = |memory, serves: bool| unsafe {
            let service: &'static dyn Service = &*Arc::as_ptr(&home);
            group.open_window(Ok(Opening { memory, service: serves.then_some(service), owner: home.clone() }))
        };
        let engine = (all_mapped[0] == 0).then(|| open(part, true)).transpose()?;
        let locks = match all_mapped[1] {
            0 => Locks::Remote(open(control, false)?.into()),
            _ => Locks::Mapped(blocks),
        };
        Ok(Self { engine, locks, group, members: members.into(), home, _mappings: mappings })
    }

    /// One file holds the control blocks and then the parts.
    fn shared(group: Group, bytes: usize, alignment: usize, reductions: Reductions) -> Result<Self> {
        let mut wishes = vec![[0; 2]; group.members.len()];
        group.allgather(&[[bytes, alignment]], &mut wishes)?;
        let block_size = Block::size(wishes.len());
        let mut end = (wishes.len() * block_size).next_multiple_of(rustix::param::page_size());
        let place = |&[len, alignment]: &[usize; 2]| {
            let offset = end.checked_next_multiple_of(alignment)?;
            end = offset.checked_add(len).filter(|&end| end <= isize::MAX as usize)?;
            Some((offset, len))
        };
        let places: Option<Vec<_>> = wishes.iter().map(place).collect();
        let places = places
            .ok_or(io::ErrorKind::OutOfMemory.into())
            .map_err(Error::system("allocate shared memory"))?;

        let mapping = Arc::new(share(&group, end)?);
        let spans = |rank: usize| {
            let (whole, (offset, len)) = (mapping.span(), places[rank]);
            (whole.part(offset, len), whole.part(rank * block_size, block_size))
        };
        let (part, control) = spans(group.rank().index());
        // SAFETY: the file is new, and the home keeps its mapping.
        let (blocks, home): (Vec<_>, _) = unsafe {
            let blocks = (0..places.len()).map(|rank| Block::at(spans(rank).1));
            (blocks.collect(), Home::new(&group, part, control, mapping.clone(), reductions).into())
        };
        let member = |(rank, &block)| Member::new(spans(rank).0.len, Some((spans(rank).0, block)));
        let members = blocks.iter().enumerate().map(member).collect();
        Ok(Self { engine: None, locks: Locks::Mapped(blocks), group, members, home, _mappings: Vec::new() })
    }
}

/// Maps `len` new bytes in every member, or fails in every member.
fn share(group: &Group, len: usize) -> Result<Mapping> {
    let made = (group.rank() == 0).then(|| Mapping::create_file(len));
    let mut problem = made
        .iter()
        .flat_map(|made| made.as_ref().err())
        .flat_map(|cause| cause.to_string().into_bytes())
        .collect();
    group.broadcast_vec(&mut problem, 0.into())?;
    if !problem.is_empty() {
        let cause = io::Error::new(io::ErrorKind::OutOfMemory, String::from_utf8_lossy(&problem));
        return Err(Error::system("allocate shared memory")(cause));
    }
    let file = match made.and_then(io::Result::ok) {
        Some(file) => {
            group.hand_out(group.context, Some(&file), (1..group.size).map(Rank));
            Some(file)
        }
        None => group.take_handout(group.context, HANDOVER_LIMIT),
    };
    let mapping = file.map(|file| Mapping::of_file(file, len));
    let mut failed = [if matches!(mapping, Some(Ok(_))) { u32::MAX } else { group.rank().0 }];
    group.allreduce_in_place(&mut failed, Op::Min)?;
    let mapping = mapping.transpose().map_err(Error::system("map shared memory"))?;
    mapping.filter(|_| failed == [u32::MAX]).ok_or_else(|| {
        let [rank] = failed;
        let why = match group.members[rank as usize].node == group.members[0].node {
            true => {
                "it or the window's first rank is out of descriptors or address space, or is another user's"
            }
            false => "it is not on the host of the window's first rank",
        };
        ErrorKind::NotShared(format!("rank {rank} cannot map the shared memory: {why}")).into()
    })
}
