//! Windows: making and freeing them, and what a program can ask about one.

mod access;
mod epoch;
mod hints;

use std::ffi::c_int;
use std::sync::Arc;

use weft_transport::Rank;
use weft_transport::raw::{self, Memory, Span};

pub use self::access::{Operation, Target};
use self::epoch::Epochs;
use self::hints::Hints;
use crate::attribute::{Attributes, Key, Value, predefined};
use crate::communicator::Communicator;
use crate::errhandler::Errhandler;
use crate::error::{Result, bail, error};
use crate::handle::{InfoHandle, WinHandle};
use crate::info::Info;
use crate::name::Name;
use crate::table::Table;
use crate::{abi, memory};

static CREATED: Table<WinHandle, State> = Table::new();

/// What a member that has no memory gives as its displacement unit.
const NO_MEMORY: isize = 0;
/// Parts that need not touch start on cache lines of their own, in pairs as processors fetch them.
const APART: usize = 128;

/// Where a window's memory comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Flavor {
    Create(*mut u8),
    Allocate,
    Shared,
    Dynamic,
}

pub struct State {
    raw: raw::Window,
    /// One of `MPI_WIN_FLAVOR_CREATE` and its kin.
    flavor: c_int,
    /// Each member's displacement unit.
    units: Box<[isize]>,
    epochs: Epochs,
    /// The values of `MPI_WIN_BASE` and the keys that follow it.
    facts: [Value; 5],
    pub hints: Hints,
    pub name: Name,
    pub attributes: Attributes,
    _memory: Option<Allocation>,
}

/// The address of the memory that `MPI_Win_allocate` took.
struct Allocation(usize);

impl Drop for Allocation {
    fn drop(&mut self) {
        // It fails only if the program has wrongly freed the memory itself.
        let _ = memory::release(Span { address: self.0, len: 0 }.pointer());
    }
}

/// A valid window, borrowed for one call.
#[derive(Clone, Copy)]
pub struct Window {
    pub handle: WinHandle,
    pub state: &'static State,
}

impl Window {
    #[inline(always)]
    pub fn resolve(handle: WinHandle) -> Result<Self> {
        Ok(Self { handle, state: CREATED.get(handle)? })
    }

    /// # Safety
    /// The program lends the memory of [`Flavor::Create`] until it frees the window.
    pub unsafe fn create(
        comm: Communicator,
        flavor: Flavor,
        size: isize,
        unit: isize,
        info: InfoHandle,
    ) -> Result<Self> {
        let (group, hints) = (comm.require_intra()?.group, Hints::new(Info::hints(info)?)?);
        let bytes = checked_size(size)?;
        if unit <= 0 {
            bail!(Disp, "disp_unit is {unit}, which is not positive");
        }
        if flavor == Flavor::Create(std::ptr::null_mut()) && bytes > 0 {
            bail!(Base, "base is a null pointer, but size is {size}");
        }
        let allocate = || memory::allocate(size.max(memory::SMALLEST_REGISTERED as isize), info);
        let allocation = (flavor == Flavor::Allocate)
            .then(|| allocate().map(|start| Allocation(start.expose_provenance())));
        let mut units = vec![0; comm.size()].into_boxed_slice();
        group.allgather(&[if matches!(allocation, Some(Err(_))) { NO_MEMORY } else { unit }], &mut units)?;
        let allocation = allocation.transpose()?;
        if let Some(rank) = units.iter().position(|&unit| unit == NO_MEMORY) {
            bail!(NoMem, "rank {rank} cannot allocate its part of the window");
        }

        let (flavor, memory) = match (flavor, &allocation) {
            (_, Some(Allocation(address))) => {
                (abi::WIN_FLAVOR_ALLOCATE, Memory::Own(Span { address: *address, len: bytes }))
            }
            (Flavor::Create(base), _) => (abi::WIN_FLAVOR_CREATE, Memory::Own(Span::new(base, bytes))),
            (Flavor::Shared, _) => {
                let alignment = if hints.allow_gaps() { APART } else { 1 };
                (abi::WIN_FLAVOR_SHARED, Memory::Shared { bytes, alignment })
            }
            _ => (abi::WIN_FLAVOR_DYNAMIC, Memory::Attached),
        };
        // SAFETY: the caller vouches for the program's memory, and the state keeps any other.
        let raw = unsafe { raw::Window::open(group, memory, access::reduction) }?;
        let base = Value::Address(raw.mapped(group.rank()).map_or(0, |part| part.address));
        let [size, unit, kind, model] =
            [size, unit, flavor as isize, abi::WIN_UNIFIED as isize].map(Value::integer);
        let handle = CREATED.insert(State {
            raw,
            flavor,
            units,
            epochs: Epochs::new(comm.size()),
            facts: [base, size, unit, kind, model],
            hints,
            name: Name::default(),
            attributes: Attributes::new(),
            _memory: allocation,
        })?;
        Errhandler::resolve(abi::ERRORS_ARE_FATAL)?.attach(handle)?;
        Self::resolve(handle)
    }

    pub fn free(self) -> Result<()> {
        self.require_no_epoch()?;
        self.state.attributes.clear(self.handle)?;
        // SAFETY: a program may not free a handle that it is passing to another call.
        let state = Arc::into_inner(unsafe { CREATED.remove(self.handle) }?).expect("only the table has it");
        let closed = state.raw.close();
        if closed.is_err() {
            // A member that is still alive may yet write to it.
            std::mem::forget(state._memory);
        }
        Ok(closed?)
    }

    pub fn group(self) -> &'static weft_transport::Group {
        self.state.raw.group()
    }

    /// `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    fn member(self, rank: c_int) -> Result<Option<Rank>> {
        let size = self.state.units.len();
        match rank {
            // A negative rank becomes a huge one.
            _ if (rank as usize) < size => Ok(Some(Rank(rank as u32))),
            abi::PROC_NULL => Ok(None),
            _ => bail!(Rank, "target {rank} is not among the window's ranks, 0 to {}", size - 1),
        }
    }

    fn members(self) -> impl Iterator<Item = Rank> {
        (0..self.state.units.len() as u32).map(Rank)
    }

    /// This process's part.
    pub fn base(self) -> *mut u8 {
        self.state.raw.mapped(self.group().rank()).map_or(std::ptr::null_mut(), |part| part.pointer())
    }

    /// A member's part, which is empty if this process cannot address it, and its displacement unit.
    pub fn shared_part(self, rank: c_int) -> Result<(Span, isize)> {
        if self.state.flavor == abi::WIN_FLAVOR_DYNAMIC {
            bail!(RmaFlavor, "a dynamic window has no memory to share");
        }
        // Where parts need not touch, an empty one has no place, and programs built for MPICH expect a null pointer.
        let has_place = |part: &Span| part.len > 0 || !self.state.hints.allow_gaps();
        let part =
            |rank| self.state.raw.mapped(rank).filter(has_place).unwrap_or(Span { address: 0, len: 0 });
        let first = || self.members().find(|&rank| part(rank).len > 0).unwrap_or(Rank(0));
        let rank = self.member(rank)?.unwrap_or_else(first);
        Ok((part(rank), self.state.units[rank.0 as usize]))
    }

    /// # Safety
    /// The program lends the memory until it detaches it or frees the window.
    pub unsafe fn attach(self, base: *mut u8, size: isize) -> Result<()> {
        let memory = Span::new(base, checked_size(size)?);
        self.require_dynamic()?;
        if base.is_null() && size > 0 {
            bail!(Base, "base is a null pointer, but size is {size}");
        }
        // SAFETY: the caller's promise.
        if !unsafe { self.state.raw.attach(memory) } {
            bail!(RmaAttach, "the {size} bytes at {base:p} overlap memory that is already attached");
        }
        Ok(())
    }

    pub fn detach(self, address: usize) -> Result<()> {
        self.require_dynamic()?;
        if !self.state.raw.detach(address) {
            bail!(Base, "no memory is attached at {address:#x}");
        }
        Ok(())
    }

    fn require_dynamic(self) -> Result<()> {
        if self.state.flavor != abi::WIN_FLAVOR_DYNAMIC {
            bail!(RmaFlavor, "window {} was not made by MPI_Win_create_dynamic", self.handle);
        }
        Ok(())
    }

    pub fn attribute(self, key: c_int) -> Result<Option<Value>> {
        match predefined::key(key).filter(|&key| key >= abi::WIN_BASE) {
            Some(key) => Ok(Some(self.state.facts[(key - abi::WIN_BASE) as usize / 2].clone())),
            None => Ok(self.state.attributes.get(&Key::resolve::<WinHandle>(key)?)),
        }
    }
}

fn checked_size(size: isize) -> Result<usize> {
    size.try_into().map_err(|_| error!(Size, "size is {size}, which is negative"))
}
