//! Operations that own their buffers.

use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use weft_protocol::Outcome;

use crate::engine::{Command, Watcher};
use crate::{Error, Result, Stable, Status, raw};

/// A future polls this often before it sleeps: some 20 µs, about what being woken would cost.
const EAGER_POLLS: u32 = 512;

/// A send or receive under way. It holds the buffer, and gives it back at the end.
///
/// A request is also a future, under any executor:
///
/// ```
/// # weft_transport::Job::threads(2, |world| futures::executor::block_on(async {
/// let other = 1 - world.rank().0;
/// let sending = world.isend(vec![world.rank().0], other, 0);
/// let receiving = world.irecv(vec![0_u32], other, 0);
/// let ((received, _status), _) = futures::try_join!(receiving, sending)?;
/// assert_eq!(received, [other]);
/// # Ok(()) })).unwrap();
/// ```
///
/// Dropping a request never waits. A send carries on; a receive is cancelled, and if a message has already
/// matched it, that message is discarded. Leaking a request leaks its buffer, and is safe.
#[must_use = "dropping a receive cancels it, and dropping a send hides its error"]
pub struct Request<B: Stable> {
    /// `MaybeUninit` because moving a `Box` would otherwise claim sole access to its contents.
    buffer: MaybeUninit<B>,
    state: State,
    receiving: bool,
    polls: u32,
    /// It has given the lane a waker, so the service thread keeps watch for it.
    depending: bool,
}

enum State {
    Started(raw::Request),
    Ended(Result<Status>),
    /// The future has given up its buffer.
    Taken,
}

/// A request's error, with its buffer.
pub struct Failed<B> {
    /// What went wrong.
    pub error: Error,
    /// The buffer. After a truncation it holds the start of the message.
    pub buffer: B,
}

impl<B: Stable> Request<B> {
    /// `begin` returns the request that it started, or the status of an operation that is already over.
    #[inline(always)]
    pub(super) fn start(
        buffer: B,
        receiving: bool,
        begin: impl FnOnce(&mut B) -> Result<Result<raw::Request, Status>>,
    ) -> Self {
        let mut buffer = MaybeUninit::new(buffer);
        // SAFETY: it was just initialised.
        let state = match begin(unsafe { buffer.assume_init_mut() }) {
            Ok(Ok(request)) => State::Started(request),
            Ok(Err(status)) => State::Ended(Ok(status)),
            Err(error) => State::Ended(Err(error)),
        };
        Self { buffer, state, receiving, polls: 0, depending: false }
    }

    #[inline(always)]
    fn raw(&self) -> Option<raw::Request> {
        if let State::Started(request) = self.state { Some(request) } else { None }
    }

    /// Whether [`Self::wait`] would return at once. It makes no progress.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.raw().is_none_or(raw::Request::is_done)
    }

    /// Makes progress, and says whether the request is done. It never waits, not even for another thread.
    #[inline(always)]
    pub fn test(&self) -> bool {
        self.raw().is_none_or(raw::Request::test)
    }

    /// Waits until it is done, and gives the buffer back.
    #[inline(always)]
    pub fn wait(self) -> Result<(B, Status), Failed<B>> {
        self.raw().into_iter().for_each(raw::Request::wait);
        ManuallyDrop::new(self).take()
    }

    /// Ends it early unless it has been matched. [`Status::cancelled`] then says which happened.
    pub fn cancel(&self) {
        self.raw().into_iter().for_each(raw::Request::cancel);
    }

    #[inline(always)]
    fn stop_depending(&mut self, request: raw::Request) {
        if std::mem::take(&mut self.depending) {
            request.lane().engine().sleepers.stop_depending();
        }
    }

    /// Ends a request that is done.
    #[inline(always)]
    fn take(&mut self) -> Result<(B, Status), Failed<B>> {
        let result = match std::mem::replace(&mut self.state, State::Taken) {
            State::Started(request) => {
                self.stop_depending(request);
                // SAFETY: this was the only copy.
                unsafe { request.complete() }
            }
            State::Ended(result) => result,
            State::Taken => panic!("a request was used after its future had finished"),
        };
        // SAFETY: the buffer is there until the state becomes `Taken`.
        let buffer = unsafe { self.buffer.assume_init_read() };
        match result {
            Ok(status) => Ok((buffer, status)),
            Err(error) => Err(Failed { error, buffer }),
        }
    }
}

impl<B: Stable> Unpin for Request<B> {}

impl<B: Stable> Future for Request<B> {
    type Output = Result<(B, Status), Failed<B>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(request) = self.raw().filter(|request| !request.test()) else {
            return Poll::Ready(self.take());
        };
        let (lane, waker) = (request.lane(), context.waker());
        let hopeless = request.is_stranded() || lane.engine().is_finished();
        if hopeless {
            request.end_early(Outcome::PeerFinished);
        }
        if hopeless || self.polls < EAGER_POLLS {
            self.polls += 1;
            waker.wake_by_ref();
        } else {
            if !std::mem::replace(&mut self.depending, true) && lane.engine().sleepers.depend() {
                lane.engine().mailbox.call();
            }
            lane.submit(Command::Watch {
                slot: request.0,
                life: request.0.life(),
                watcher: Watcher::Task(waker.clone()),
            });
        }
        Poll::Pending
    }
}

impl<B: Stable> Drop for Request<B> {
    fn drop(&mut self) {
        let Some(request) = self.raw().filter(|request| !request.is_done()) else {
            if !matches!(self.state, State::Taken) {
                drop(self.take());
            }
            return;
        };
        self.stop_depending(request);
        if self.receiving {
            request.cancel();
        }
        let buffer = Parked(std::mem::replace(&mut self.buffer, MaybeUninit::uninit()));
        // SAFETY: the request is ours, and is not used again.
        unsafe {
            request.keep(Arc::new(Mutex::new(buffer)));
            request.detach();
        }
    }
}

/// The buffer of a request that was dropped before it was done.
struct Parked<B>(MaybeUninit<B>);

impl<B> Drop for Parked<B> {
    fn drop(&mut self) {
        // SAFETY: it was initialised, and the operation is over.
        unsafe { self.0.assume_init_drop() }
    }
}

impl<B> From<Failed<B>> for Error {
    fn from(failed: Failed<B>) -> Self {
        failed.error
    }
}

impl<B> fmt::Display for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<B> fmt::Debug for Failed<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<B> std::error::Error for Failed<B> {}

fn started<B: Stable>(requests: &[Request<B>]) -> impl Iterator<Item = raw::Request> + Clone {
    requests.iter().filter_map(Request::raw)
}

/// The position of a request that is done, if one is after making progress.
pub fn test_any<B: Stable>(requests: &[Request<B>]) -> Option<usize> {
    requests.iter().position(Request::is_done).or_else(|| raw::test_any(started(requests)))
}

/// The positions of the requests that are done after making progress.
pub fn test_some<B: Stable>(requests: &[Request<B>]) -> Vec<usize> {
    test_all(requests);
    (0..requests.len()).filter(|&index| requests[index].is_done()).collect()
}

/// Whether every request is done after making progress.
pub fn test_all<B: Stable>(requests: &[Request<B>]) -> bool {
    raw::test_all(started(requests))
}

/// Waits until a request is done, and returns its position. `None` if there are none.
///
/// ```
/// # weft_transport::Job::threads(3, |world| {
/// if world.rank() == 0 {
///     let mut requests: Vec<_> = (1..3).map(|rank| world.irecv(vec![0_u32], rank, 0)).collect();
///     while let Some(index) = weft_transport::wait_any(&requests) {
///         let (received, status) = requests.swap_remove(index).wait()?;
///         assert_eq!(status.source, received[0]);
///     }
/// } else {
///     world.send(&world.rank().0, 0, 0)?;
/// }
/// # Ok(()) }).unwrap();
/// ```
pub fn wait_any<B: Stable>(requests: &[Request<B>]) -> Option<usize> {
    requests.iter().position(Request::is_done).or_else(|| raw::wait_any(started(requests)))
}

/// Waits until a request is done, and returns the positions of all that are.
pub fn wait_some<B: Stable>(requests: &[Request<B>]) -> Vec<usize> {
    wait_any(requests);
    test_some(requests)
}

/// Waits for every request, and returns their buffers and statuses in order.
///
/// At the first error the rest are dropped. To keep every buffer, wait for each in turn: that is no slower.
pub fn wait_all<B: Stable>(requests: impl IntoIterator<Item = Request<B>>) -> Result<Vec<(B, Status)>> {
    // An iterator may start its requests as it goes, and all must start before the first is waited for.
    let requests: Vec<_> = requests.into_iter().collect();
    requests.into_iter().map(|request| Ok(request.wait()?)).collect()
}
