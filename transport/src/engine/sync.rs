//! What the lock-free modules are built from. The model-checking tests substitute their own.

pub use std::cell::UnsafeCell;
use std::sync::LazyLock;
pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, fence};
use std::time::Duration;

use rustix::thread::{MembarrierCommand, futex, membarrier};
pub use weft_fabric::barrier::light as light_barrier;

/// Taking a bias away costs about as much as this many locked claims.
pub const STREAK_FOR_BIAS: u32 = 256;

/// A number that no other living thread has: a multiple of 8, and never 0.
#[inline(always)]
pub fn thread_id() -> usize {
    let pointer: usize;
    // SAFETY: this reads the thread pointer, which the ABI fixes. A thread-local would cost a call in a library.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
    }
    pointer
}

/// Whether [`interrupt_threads`] works. The first call is much quicker while there is only one thread.
pub fn can_interrupt_threads() -> bool {
    static REGISTERED: LazyLock<bool> =
        LazyLock::new(|| membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok());
    *REGISTERED
}

/// Makes every running thread of this process execute a full fence.
pub fn interrupt_threads() {
    if membarrier(MembarrierCommand::PrivateExpedited).is_err() {
        // A seccomp filter has come since registration. Timer ticks fence each thread, and so does time.
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sleeps while `word` is `seen`, for at most `limit`.
pub fn sleep_on(word: &AtomicU32, seen: u32, limit: Duration) {
    let _ = futex::wait(word, futex::Flags::PRIVATE, seen, futex::Timespec::try_from(limit).ok().as_ref());
}

/// Wakes all who sleep on `word`.
pub fn wake_all(word: &AtomicU32) {
    let _ = futex::wake(word, futex::Flags::PRIVATE, i32::MAX as u32);
}

thread_local! {
    static OWN_THREAD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Marks this thread as Weft's own.
pub fn adopt_thread() {
    OWN_THREAD.set(true);
}

/// Whether this thread is Weft's own, and not the application's.
pub fn is_own_thread() -> bool {
    OWN_THREAD.get()
}
