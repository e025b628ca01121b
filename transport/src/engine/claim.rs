//! Exclusive access that is tried for and never waited for.
//!
//! A thread that cannot get in leaves a command instead. Every claim begins by running the commands left,
//! and every release looks for more, so none is stranded and none is overtaken by a later call.
//!
//! A thread that claims many times in a row is given a bias, and then claims with plain stores. Another
//! thread takes the bias away with a barrier that interrupts the holder.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::stack::Stack;
use super::sync::{self, AtomicBool, AtomicUsize, UnsafeCell, fence};

/// How many threads can ever be given the bias, plus one: no thread has seat 0.
const SEATS: usize = 8;
const UNBIASED: usize = 0;

/// State that commands can be left for.
pub trait Obeys {
    type Command;
    fn obey(&mut self, command: Self::Command);
}

/// Guarded by `locked`.
#[derive(Default)]
struct History {
    /// A seat that has lost the bias but may still be inside.
    leaving: usize,
    last_thread: usize,
    streak: u32,
    /// A seat is one thread's for good, because a thread that has lost the bias may still write `inside` late.
    seated: [usize; SEATS],
}

#[repr(C)]
pub struct Claimable<T: Obeys> {
    /// The favoured thread's id, with its seat in the low bits.
    bias: AtomicUsize,
    commands: Stack<T::Command>,
    /// For each seat, whether its thread holds a claim by way of the bias.
    inside: [AtomicBool; SEATS],
    locked: AtomicBool,
    history: UnsafeCell<History>,
    value: UnsafeCell<T>,
}

// SAFETY: the cells are reached only by the one thread that holds a claim or the lock.
unsafe impl<T: Obeys<Command: Send> + Send> Sync for Claimable<T> {}

impl<T: Obeys> Claimable<T> {
    pub fn new(value: T) -> Self {
        Self {
            bias: AtomicUsize::new(UNBIASED),
            commands: Stack::default(),
            inside: Default::default(),
            locked: AtomicBool::new(false),
            history: UnsafeCell::new(History::default()),
            value: UnsafeCell::new(value),
        }
    }

    /// Leaves a command. The caller then calls [`Self::try_claim`], and if that fails the holder will run it.
    pub fn leave(&self, command: T::Command) {
        self.commands.push(command);
        fence(SeqCst);
    }

    /// Whether a thread other than this one has the bias, so that a claim would interrupt it.
    pub fn favours_another_thread(&self) -> bool {
        let bias = self.bias.load(Relaxed);
        bias != UNBIASED && bias ^ sync::thread_id() >= SEATS
    }

    /// Claims the state, unless some thread has it.
    #[inline(always)]
    pub fn try_claim(&self) -> Option<Claim<'_, T>> {
        let bias = self.bias.load(Relaxed);
        let claim = Claim { claimable: self, bias: if self.enter(bias) { bias } else { self.lock()? } };
        if !self.commands.is_empty() {
            // SAFETY: we hold the claim.
            self.obey_commands(unsafe { &mut *self.value.get() });
        }
        Some(claim)
    }

    #[cold]
    fn obey_commands(&self, value: &mut T) {
        self.commands.take().for_each(|command| value.obey(command));
    }

    #[inline(always)]
    fn enter(&self, bias: usize) -> bool {
        let Some(inside) = self.inside.get(bias ^ sync::thread_id()).filter(|inside| !inside.load(Relaxed))
        else {
            return false;
        };
        inside.store(true, Relaxed);
        // Pairs with `interrupt_threads` in `lock`: it sees us inside, or we see that the bias has gone.
        sync::light_barrier();
        let biased = self.bias.load(Relaxed) == bias;
        if !biased {
            inside.store(false, Release);
            full_fence();
        }
        biased
    }

    #[cold]
    #[inline(never)]
    fn lock(&self) -> Option<usize> {
        loop {
            // Acquire: pairs with `unlock`.
            if self.locked.load(Relaxed)
                || self.locked.compare_exchange(false, true, Acquire, Relaxed).is_err()
            {
                return None;
            }
            // SAFETY: we hold the lock.
            let history = unsafe { &mut *self.history.get() };
            let biased = self.bias.load(Relaxed);
            if biased != UNBIASED {
                self.bias.store(UNBIASED, Relaxed);
                sync::interrupt_threads();
                (history.leaving, history.streak) = (biased % SEATS, 0);
            }
            let leaving = &self.inside[history.leaving];
            // Acquire: pairs with the biased release.
            if !leaving.load(Acquire) {
                history.leaving = UNBIASED;
                return Some(UNBIASED);
            }
            self.unlock();
            // If it has left meanwhile, it may have found the lock taken and be counting on us.
            if leaving.load(Relaxed) {
                return None;
            }
        }
    }

    fn unlock(&self) {
        self.locked.store(false, Release);
        fence(SeqCst);
    }

    #[cold]
    #[inline(never)]
    fn release_lock(&self) {
        // SAFETY: we hold the lock.
        let (history, me) = (unsafe { &mut *self.history.get() }, sync::thread_id());
        history.streak = if history.last_thread == me { history.streak.saturating_add(1) } else { 1 };
        history.last_thread = me;
        if history.streak == sync::STREAK_FOR_BIAS
            && sync::can_interrupt_threads()
            && let Some(seat) = (1..SEATS).find(|&seat| [me, 0].contains(&history.seated[seat]))
        {
            history.seated[seat] = me;
            self.bias.store(me | seat, Relaxed);
        }
        self.unlock();
    }
}

#[cold]
fn full_fence() {
    fence(SeqCst);
}

/// Exclusive access. End it with [`Claim::release`]; dropping it is for unwinding.
pub struct Claim<'a, T: Obeys> {
    claimable: &'a Claimable<T>,
    /// `UNBIASED` if it holds the lock.
    bias: usize,
}

impl<T: Obeys> Claim<'_, T> {
    /// Lets go, and says whether a command was left meanwhile. If so, the caller must try to claim again.
    #[inline(always)]
    #[must_use]
    pub fn release(self) -> bool {
        let commands = &self.claimable.commands;
        drop(self);
        !commands.is_empty()
    }
}

impl<T: Obeys> Drop for Claim<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.bias == UNBIASED {
            return self.claimable.release_lock();
        }
        // Release: pairs with `lock`.
        self.claimable.inside[self.bias % SEATS].store(false, Release);
        sync::light_barrier();
        if self.claimable.bias.load(Relaxed) != self.bias {
            full_fence();
        }
    }
}

impl<T: Obeys> Deref for Claim<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a claim is exclusive.
        unsafe { &*self.claimable.value.get() }
    }
}

impl<T: Obeys> DerefMut for Claim<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: a claim is exclusive.
        unsafe { &mut *self.claimable.value.get() }
    }
}
