//! One-sided access to memory that the members of a group open to each other.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fmt, slice};

use weft_fabric::{Action, Buffer, Span};
use weft_protocol::{OneSided, Service, WindowId};

use crate::engine::{Command, Engine, Keepsake};
use crate::{ErrorKind, Group, Rank, Readable, Request, Result, Stable, Writable, raw};

const WORD: usize = size_of::<u64>();
/// What a member that could not allocate its part gives as its size.
const NO_PART: usize = usize::MAX;

/// Memory of which each member of a group has a part, and can reach the others' without their calling in.
///
/// ```
/// # weft_transport::Job::threads(3, |world| {
/// let (me, window) = (world.rank().0, world.window(64)?);
///
/// // Rank 0's first word hands out places in the rest of its part.
/// let place = window.fetch_add(1, 0, 0)? as usize;
/// window.put(&u64::from(me + 1), 0, 8 + 8 * place)?;
/// window.flush(0)?;
/// world.barrier()?;
///
/// let mut entries = [0_u64; 3];
/// window.get(&mut entries, 0, 8)?;
/// assert_eq!(entries.iter().sum::<u64>(), 1 + 2 + 3);
/// window.close()?;
/// # Ok(()) }).unwrap();
/// ```
///
/// Offsets are in bytes. Accesses that are under way together are unordered, and where they overlap only atomics
/// exclude each other. One that is done precedes all that this process starts later, but other processes are
/// sure to see a put only after [`Self::flush`].
///
/// Dropping a window never waits and needs no other member. Their accesses to this part then fail with
/// [`ErrorKind::WindowClosed`], and its memory is freed once none of them can reach it. A window
/// that is still open when its job finishes keeps its memory until the process ends.
pub struct Window {
    /// Its own, so that closing needs nothing of the group that made it.
    group: Group,
    id: WindowId,
    /// `None` once closing has begun.
    part: Option<Arc<Part>>,
    members: Box<[Member]>,
}

struct Member {
    size: usize,
    accessed: AtomicBool,
}

/// What this process opens to the others.
pub(crate) struct Opening {
    pub memory: Span,
    pub service: Option<&'static dyn Service>,
    /// Keeps both valid.
    pub owner: Keepsake,
}

/// This process's memory.
struct Part {
    memory: Span,
    owner: Option<Keepsake>,
    engine: &'static Engine,
}

impl Drop for Part {
    fn drop(&mut self) {
        // A finished engine could not wait for its peers to let go, and one on this host may still write.
        if self.engine.is_finished() {
            std::mem::forget(self.owner.take());
        }
    }
}

/// Eight bytes of this process's part of a window, which other members may change at any time.
///
/// It cannot add or swap, since an adapter's atomics would not exclude that. [`Window::fetch_add`] can.
#[derive(Debug)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    /// Its value.
    pub fn load(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// Sets its value.
    pub fn store(&self, value: u64) {
        self.0.store(value, Release);
    }
}

impl Group {
    /// Opens a window in which this process has `bytes` zeroed bytes. Every member calls this, each with its own size.
    pub fn window(&self, bytes: usize) -> Result<Window> {
        let memory = self.allocate::<u8>(bytes);
        let opening =
            memory.map(|memory| Opening { memory: memory.span(), service: None, owner: Arc::new(memory) });
        // SAFETY: the owner is the memory, and nothing else has it.
        unsafe { self.open_window(opening) }
    }

    /// Opens a window, or fails in every member if any has nothing to open.
    ///
    /// # Safety
    /// The memory and the service stay valid until the window is closed, or while their owner lives.
    pub(crate) unsafe fn open_window(&self, opening: Result<Opening>) -> Result<Window> {
        self.require_one_side("a window")?;
        let mut names = weft_fabric::random::<[u64; 2]>();
        self.broadcast(&mut names, 0)?;
        let (group, id) = (self.twin(names[0]), WindowId(names[1]));
        let mut window = Window { group, id, part: None, members: Box::default() };
        let opened = opening.map(|opening| window.open(opening));

        // No member learns the sizes, and so none can start an access, before every part is open.
        let mut sizes = vec![0; self.members.len()];
        window.group.allgather(&[*opened.as_ref().unwrap_or(&NO_PART)], &mut sizes)?;
        opened?;
        if let Some(rank) = sizes.iter().position(|&size| size == NO_PART) {
            return Err(
                ErrorKind::Buffer(format!("rank {rank} could not allocate its part of the window")).into()
            );
        }
        window.members =
            sizes.into_iter().map(|size| Member { size, accessed: AtomicBool::new(false) }).collect();
        Ok(window)
    }
}

impl Window {
    /// Gives the part's size.
    fn open(&mut self, Opening { memory, service, owner }: Opening) -> usize {
        let (lane, engine) = (self.group.lane, self.group.lane.engine());
        lane.submit(Command::OpenWindow(self.id, memory, service));
        self.part = Some(Arc::new(Part { memory, owner: Some(owner), engine }));
        // The service thread answers the other members whenever the application is away.
        if engine.sleepers.depend() {
            engine.mailbox.call();
        }
        memory.len
    }

    /// The size in bytes of a member's part.
    pub fn size(&self, member: impl Into<Rank>) -> Result<usize> {
        let rank = member.into();
        self.group.link(rank).map(|_| self.members[rank.index()].size)
    }

    /// The whole words of this process's part. For bytes, put to and get from its own rank.
    ///
    /// ```
    /// # weft_transport::Job::threads(2, |world| {
    /// let window = world.window(8)?;
    /// window.put(&7_u64, 1 - world.rank().0, 0)?;
    /// while window.words()[0].load() != 7 {
    ///     std::thread::yield_now();
    /// }
    /// window.close()
    /// # }).unwrap();
    /// ```
    pub fn words(&self) -> &[Word] {
        let span = self.part.as_ref().expect("it is open").memory;
        // SAFETY: the memory is page-aligned, lives as long as the window, and is never borrowed as plain bytes.
        unsafe { slice::from_raw_parts(span.pointer().cast(), span.len / WORD) }
    }

    /// Checks and starts an access, or with no action a flush.
    ///
    /// # Safety
    /// `buffer` stays valid for the action and otherwise unused until the request is done.
    pub(crate) unsafe fn start(
        &self,
        action: Option<Action>,
        buffer: Buffer,
        rank: Rank,
        offset: usize,
    ) -> Result<raw::Request> {
        let (size, len) = (self.size(rank)?, buffer.len());
        if offset.checked_add(len).is_none_or(|end| end > size) {
            return Err(ErrorKind::OutOfRange { rank, offset, len, size }.into());
        }
        if action.is_some_and(Action::is_atomic) && !offset.is_multiple_of(WORD) {
            return Err(ErrorKind::Misaligned { rank, offset }.into());
        }
        self.submit(action, None, buffer, rank, offset)
    }

    /// Starts a call to a member's service, whose reply fills `buffer` from packed position `offset` on.
    ///
    /// # Safety
    /// As for [`Self::start`], and `call` stays readable and unchanged for as long.
    pub(crate) unsafe fn call(
        &self,
        call: Span,
        buffer: Buffer,
        rank: Rank,
        offset: usize,
    ) -> Result<raw::Request> {
        self.submit(Some(Action::Read), Some(call), buffer, rank, offset)
    }

    fn submit(
        &self,
        action: Option<Action>,
        call: Option<Span>,
        buffer: Buffer,
        rank: Rank,
        offset: usize,
    ) -> Result<raw::Request> {
        let (link, accessed) = (self.group.link(rank)?, &self.members[rank.index()].accessed);
        if action.is_some() && !accessed.load(Relaxed) {
            accessed.store(true, Relaxed);
        }
        let access = OneSided { window: self.id, link, rank, offset, buffer, action, call };
        Ok(raw::Request(self.group.lane.start(Some(link), |slot| Command::Access(access, slot))))
    }

    /// # Safety
    /// `buffer` is valid for the action and otherwise unused.
    unsafe fn perform(&self, action: Action, buffer: Buffer, rank: Rank, offset: usize) -> Result<()> {
        // SAFETY: the caller's promise lasts until the request, which is ours alone, is complete.
        unsafe { self.start(Some(action), buffer, rank, offset)?.complete().map(drop) }
    }

    /// Copies `data` to `offset` in a member's part, and returns when `data` can be reused.
    pub fn put(&self, data: &(impl Readable + ?Sized), to: impl Into<Rank>, offset: usize) -> Result<()> {
        // SAFETY: the data is borrowed.
        unsafe { self.perform(Action::Write, data.describe(), to.into(), offset) }
    }

    /// Fills `buffer` from `offset` in a member's part.
    pub fn get(
        &self,
        buffer: &mut (impl Writable + ?Sized),
        from: impl Into<Rank>,
        offset: usize,
    ) -> Result<()> {
        // SAFETY: the buffer is borrowed exclusively.
        unsafe { self.perform(Action::Read, buffer.describe_mut(), from.into(), offset) }
    }

    /// Starts a [`Self::put`]. The request holds `data` until it is done, and cannot be cancelled.
    pub fn iput<B: Readable + Stable>(&self, data: B, to: impl Into<Rank>, offset: usize) -> Request<B> {
        // SAFETY: the request keeps the data, in place and untouched, until the access is done.
        Request::start(data, false, |data| unsafe {
            self.start(Some(Action::Write), data.describe(), to.into(), offset).map(Ok)
        })
    }

    /// Starts a [`Self::get`]. The request holds `buffer` until it is done, and cannot be cancelled.
    ///
    /// ```
    /// # weft_transport::Job::threads(3, |world| {
    /// let window = world.window(8)?;
    /// window.words()[0].store(world.rank().0.into());
    /// world.barrier()?;
    /// let gets = (0..3).map(|rank| window.iget(vec![0_u64], rank, 0));
    /// for (value, status) in weft_transport::wait_all(gets)? {
    ///     assert_eq!(status.source, value[0] as u32);
    /// }
    /// window.close()
    /// # }).unwrap();
    /// ```
    pub fn iget<B: Writable + Stable>(&self, buffer: B, from: impl Into<Rank>, offset: usize) -> Request<B> {
        // SAFETY: the request keeps the buffer, in place and untouched, until the access is done.
        Request::start(buffer, false, |buffer| unsafe {
            self.start(Some(Action::Read), buffer.describe_mut(), from.into(), offset).map(Ok)
        })
    }

    fn atomic(&self, action: Action, rank: Rank, offset: usize) -> Result<u64> {
        let mut old = 0_u64;
        // SAFETY: `old` is ours.
        unsafe { self.perform(action, old.describe_mut(), rank, offset) }?;
        Ok(old)
    }

    /// Adds to the word at `offset`, a multiple of 8, in a member's part. Wraps, and returns the old value.
    ///
    /// If a link breaks while an adapter has the atomic, the error is [`ErrorKind::OutcomeUnknown`].
    pub fn fetch_add(&self, addend: u64, at: impl Into<Rank>, offset: usize) -> Result<u64> {
        self.atomic(Action::FetchAdd(addend), at.into(), offset)
    }

    /// Sets a word to `new` if it is `expected`, and returns the old value. Otherwise like [`Self::fetch_add`].
    pub fn compare_swap(&self, expected: u64, new: u64, at: impl Into<Rank>, offset: usize) -> Result<u64> {
        self.atomic(Action::CompareSwap { expected, new }, at.into(), offset)
    }

    /// Waits until every access that this process has started on a member's part has taken effect.
    pub fn flush(&self, member: impl Into<Rank>) -> Result<()> {
        self.flush_each([member.into()].into_iter())
    }

    /// Flushes every member at once.
    pub fn flush_all(&self) -> Result<()> {
        let accessed = (0..).zip(&self.members).filter(|(_, member)| member.accessed.load(Relaxed));
        self.flush_each(accessed.map(|(rank, _)| Rank(rank)))
    }

    pub(crate) fn flush_each(&self, ranks: impl Iterator<Item = Rank>) -> Result<()> {
        // SAFETY: a flush has no buffer.
        let started = ranks.map(|rank| unsafe { self.start(None, Buffer::EMPTY, rank, 0) });
        let started: smallvec::SmallVec<_, 8> = started.collect();
        // SAFETY: each request is ours alone.
        let results = started.into_iter().map(|request| unsafe { request?.complete() }.map(drop));
        // Every request has to be ended, also after an error.
        results.reduce(Result::and).unwrap_or(Ok(()))
    }

    /// Flushes, waits for the other members to do so, and frees this part. Every member calls this.
    pub fn close(mut self) -> Result<()> {
        // The others are not left waiting if the flush fails. After any failure, dropping takes over.
        self.flush_all().and(self.group.barrier())?;
        // SAFETY: the request is ours alone.
        self.begin_closing().map_or(Ok(()), |request| unsafe { request.complete() }.map(drop))
    }

    /// Returns a request that keeps the memory until no member can reach it.
    fn begin_closing(&mut self) -> Option<raw::Request> {
        let (part, lane) = (self.part.take()?, self.group.lane);
        let request = raw::Request(lane.start(None, |slot| Command::CloseWindow(self.id, slot)));
        // SAFETY: the request is ours.
        unsafe { request.keep(part) };
        lane.engine().sleepers.stop_depending();
        Some(request)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the request is ours alone.
        self.begin_closing().into_iter().for_each(|request| unsafe { request.detach() });
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Window").field("group", &self.group).finish_non_exhaustive()
    }
}
