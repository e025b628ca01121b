//! Operations that every member of a group calls, in the same order.
//!
//! The algorithms are the protocol's schedules. A `Run` takes their steps at once, and a [`Plan`] keeps them.

mod barrier;
mod check;
mod failure;
mod flight;
mod host;
mod ledger;
mod plan;
mod reduce;
mod run;
mod scratch;
mod task;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use weft_fabric::Buffer;
use weft_protocol::schedule::{self, Blocks, Collective, Operator, Roster, Steps};

use self::barrier::Barrier;
use self::failure::data_tag;
use self::flight::Channel;
use self::host::Host;
pub(crate) use self::ledger::{Ledger, Stance};
pub use self::plan::Plan;
pub use self::reduce::{Number, Op, Reduce, reduction};
use self::run::Run;
pub(crate) use self::task::Running;
use crate::service::Errand;
use crate::{Group, Result};

/// Shared memory costs a file and mappings in every member, so a group's first few calls use messages instead.
const CALLS_BY_MESSAGE: u64 = 8;
/// The number of the call that sets that memory up. Others' numbers begin at 4.
const SETTING_UP: u64 = 1;
const NO_OPERATOR: Operator = Operator { element: 1, commutes: true };

/// What a group's collectives need, from the first on. In a bridge it describes our side.
pub(crate) struct State {
    roster: Roster,
    ledger: Arc<Ledger>,
    /// How much shared memory would have been worth so far.
    demand: AtomicU64,
    host: OnceLock<Option<Box<Host>>>,
    barrier: Barrier,
}

impl State {
    /// The memory shared with our neighbours, for a blocking call that counts as `weight` calls.
    #[inline(always)]
    fn host(&self, group: &Group, weight: u64) -> Option<&Host> {
        self.host.get().map_or_else(|| self.consider_sharing(group, weight), Option::as_deref)
    }

    #[cold]
    fn consider_sharing(&self, group: &Group, weight: u64) -> Option<&Host> {
        if self.demand.fetch_add(weight, Relaxed) + weight <= CALLS_BY_MESSAGE {
            return None;
        }
        let near = self.roster.neighbours();
        let channel = group.everyone().channel(SETTING_UP);
        let allgather = |bytes: &mut [u8]| {
            let all = weft_fabric::Span::new(bytes.as_mut_ptr(), bytes.len());
            // SAFETY: the bytes are borrowed.
            unsafe { Run::attempt(channel, None, None, Ok(()), |run| schedule::pool(run, near, all)) }.is_ok()
        };
        let share = || {
            (near.size > 1 && group.sides.is_none()).then(|| Host::share(group, near, allgather)).flatten()
        };
        self.host.get_or_init(|| share().map(Box::new)).as_deref()
    }
}

impl Group {
    #[inline(always)]
    fn next_call(&self, planned: bool, signature: u64) -> (&State, Channel<'_>) {
        let (state, across) = (self.collectives.get_or_init(|| self.first_call()), self.sides.is_some());
        let channel = self.everyone().channel(state.ledger.enter(planned, across, signature));
        // The two sides of a bridge may rightly have different signatures.
        (state, Channel { data: data_tag(if across { 0 } else { signature }), ..channel })
    }

    #[cold]
    fn first_call(&self) -> Box<State> {
        let (all, base) = (self.everyone(), self.everyone().rank().0 - self.rank().0);
        let nodes = all.members[base as usize..][..self.size() as usize].iter().map(|member| member.node);
        let roster = Roster::new(base, self.rank().0, nodes);
        let ledger = Arc::new(Ledger::new(all.collective_context(), self.sides.is_some().then_some(base)));
        self.lane.engine().mailbox.post_quietly(Errand::Ledger(ledger.clone()));
        Box::new(State {
            roster,
            ledger,
            demand: 0.into(),
            host: OnceLock::new(),
            barrier: Barrier::default(),
        })
    }

    #[inline(always)]
    fn schedule(
        &self,
        call: &Collective,
        steps: &mut impl Steps,
        state: &State,
        reduce: Option<&dyn Reduce>,
    ) {
        let describe = |reduce: &dyn Reduce| Operator {
            element: reduce.element_size().max(1),
            commutes: reduce.commutes(),
        };
        let op = reduce.map_or(NO_OPERATOR, describe);
        if self.sides.is_none() {
            return call.schedule(steps, &state.roster, op);
        }
        let first = if state.roster.everyone().rank(0) == 0 { self.size() } else { 0 };
        { *call }.schedule_across(steps, &state.roster, first..first + self.peers(), op);
    }
}

/// Takes part in a collective, and returns when our part is over. A reduction needs `reduce`.
///
/// # Safety
/// The inputs are readable and the outputs writable, and nothing else writes either meanwhile. They overlap only
/// as [`Collective`] allows.
#[inline(always)]
pub unsafe fn perform(group: &Group, call: &Collective, reduce: Option<&dyn Reduce>) -> Result<()> {
    // An alltoall by message would make a link between every two members.
    let weight = match call {
        Collective::Barrier => return group.barrier(),
        Collective::Alltoall { output: Blocks::Even(..), .. } => group.size().into(),
        Collective::Alltoall { .. } | Collective::Exchange { .. } | Collective::Scan { .. } => 0,
        _ => 1,
    };
    group.check(call, reduce)?;
    let (state, channel) = group.next_call(false, call.signature(group.size()));
    let host = if weight > 0 { state.host(group, weight) } else { None };
    // SAFETY: the caller's promise.
    unsafe {
        Run::attempt(
            channel,
            host,
            reduce,
            Ok(()),
            #[inline(always)]
            |run| group.schedule(call, run, state, reduce),
        )
    }
    .map_err(|failure| failure.into_error(channel))
}

pub(crate) fn buffer<T>(data: &[T]) -> Buffer {
    Buffer::contiguous(data.as_ptr().cast(), size_of_val(data))
}

pub(crate) fn buffer_mut<T>(data: &mut [T]) -> Buffer {
    Buffer::contiguous(data.as_mut_ptr().cast(), size_of_val(data))
}
