//! Making a window: the members tell each other where their parts are, and map those that they can.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use weft_fabric::Span;
use weft_protocol::Service;
use weft_shm::{Mapping, Whereabouts};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Control, Gates, Home, Mapped, Member, Reductions, Window};
use crate::api::Opening;
use crate::engine::Keepsake;
use crate::service::Errand;
use crate::{Error, ErrorKind, Group, Op, Result};

const CONTROL: usize = size_of::<Control>();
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
    /// # Safety
    /// `mapped` is the part and its control block, and they outlast the member.
    unsafe fn new(size: usize, mapped: Option<(Span, Span)>) -> Self {
        // SAFETY: the caller's promise.
        let mapped = mapped.map(|(part, control)| unsafe { Mapped { part, control: Control::at(control) } });
        Self { size, mapped, backlog: Default::default() }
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
        let (control, owner): (_, Keepsake) = match group.allocate::<u8>(CONTROL) {
            Ok(block) => (block.span(), Arc::new(block)),
            // No one can then map this part, which costs only speed.
            Err(_) => {
                let block = Arc::new(Control::default());
                (Span::new(Arc::as_ptr(&block).cast(), CONTROL), block)
            }
        };
        // SAFETY: the block is new, and the caller vouches for the part.
        let home = Arc::new(unsafe { Home::new(part, control, owner, reductions) });

        let mut cards = vec![Card::default(); group.members.len()];
        let card = Card { size: part.len, part: Whereabouts::of(part), control: Whereabouts::of(control) };
        group.allgather(&[card], &mut cards)?;
        let may_map = group.lane.engine().prefers_shm.load(Relaxed);
        let mut mappings = Vec::new();
        let mut map = |rank: usize, card: &Card| {
            if rank == me {
                return Some((part, control));
            }
            let near = may_map && group.members[rank].node == group.members[me].node;
            let both = [near.then(|| Mapping::of_peer(card.part))??, Mapping::of_peer(card.control)?];
            let spans = (both[0].span(), both[1].span());
            mappings.extend(both);
            Some(spans)
        };
        // SAFETY: the window keeps the mappings and its home.
        let member = |(rank, card): (_, &Card)| unsafe {
            Member::new(card.size, memory.and_then(|_| map(rank, card)))
        };
        let members: Box<[_]> = cards.iter().enumerate().map(member).collect();

        let mut all_mapped = [u8::from(members.iter().all(|member| member.mapped.is_some()))];
        group.allreduce_in_place(&mut all_mapped, Op::Min)?;
        // SAFETY: the openings keep the home, which keeps the control block, and the caller vouches for the part.
        let open_gates = || unsafe {
            let service: &'static dyn Service = &*Arc::as_ptr(&home);
            let open =
                |memory, service| group.open_window(Ok(Opening { memory, service, owner: home.clone() }));
            Result::<_>::Ok(Gates { parts: open(part, Some(service))?, controls: open(control, None)? })
        };
        let engine = (all_mapped == [0]).then(open_gates).transpose()?;
        Ok(Self { engine, group, members, home, _mappings: mappings })
    }

    /// One file holds the control blocks and then the parts.
    fn shared(group: Group, bytes: usize, alignment: usize, reductions: Reductions) -> Result<Self> {
        let mut wishes = vec![[0; 2]; group.members.len()];
        group.allgather(&[[bytes, alignment]], &mut wishes)?;
        let mut end = (wishes.len() * CONTROL).next_multiple_of(rustix::param::page_size());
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
            (whole.part(offset, len), whole.part(rank * CONTROL, CONTROL))
        };
        let (part, control) = spans(group.rank().index());
        // SAFETY: the file is new, and the home keeps its mapping.
        let (members, home) = unsafe {
            let members = (0..places.len()).map(|rank| Member::new(places[rank].1, Some(spans(rank))));
            (members.collect(), Home::new(part, control, mapping.clone(), reductions).into())
        };
        Ok(Self { engine: None, group, members, home, _mappings: Vec::new() })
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
    let mapping = hand_round(group, made.and_then(io::Result::ok)).map(|file| Mapping::of_file(file, len));
    let mut failed = [if matches!(mapping, Some(Ok(_))) { u32::MAX } else { group.rank().0 }];
    group.allreduce_in_place(&mut failed, Op::Min)?;
    let mapping = mapping.transpose().map_err(Error::system("map shared memory"))?;
    mapping.filter(|_| failed == [u32::MAX]).ok_or_else(|| {
        ErrorKind::NotShared(format!("rank {} cannot map the memory of rank 0", failed[0])).into()
    })
}

/// Gives rank 0's file to the members on its host.
fn hand_round(group: &Group, file: Option<OwnedFd>) -> Option<OwnedFd> {
    let (engine, token, start) = (group.lane.engine(), group.context, Instant::now());
    if let Some(file) = file {
        for member in &group.members[1..] {
            engine.mailbox.post(Errand::Share { link: member.link, token, file: file.try_clone().ok() });
        }
        return Some(file);
    }
    loop {
        match engine.mailbox.take_shared(token) {
            Some(file) => return file,
            None if start.elapsed() > HANDOVER_LIMIT => return None,
            None if engine.sweep() => {}
            None => std::thread::sleep(start.elapsed() / 8),
        }
    }
}
