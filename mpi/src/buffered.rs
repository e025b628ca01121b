//! Buffered sends.
//!
//! The attached buffer sets how many bytes may be on their way, but the copies are kept on the heap. So no send
//! fails for fragmentation, and the pages of a generous buffer are never touched.

use std::collections::VecDeque;
use std::sync::Mutex;

use weft_transport::raw::{self, Mode};

use crate::communicator::{Communicator, Destination};
use crate::completion::Call;
use crate::data::Readable;
use crate::error::{Error, Result, bail};
use crate::request::Request;
use crate::status::StatusOut;
use crate::{lock, point_to_point};

/// The lock is never held while waiting.
static ATTACHED: Mutex<Option<Attached>> = Mutex::new(None);

#[derive(Default)]
struct Attached {
    address: usize,
    size: usize,
    used: usize,
    leaving: VecDeque<(raw::Request, Vec<u8>)>,
    /// The first send that failed after its call had returned. Detaching reports it.
    failure: Option<Error>,
}

impl Attached {
    /// Waits for the oldest send, and gives its room back.
    fn retire_oldest(&mut self) {
        let Some((request, copy)) = self.leaving.pop_front() else { return };
        let failure = Request::Active(request).wait(StatusOut::IGNORE).err();
        self.failure = self.failure.take().or(failure);
        self.used -= copy.len();
    }

    fn retire_finished(&mut self) {
        while self.leaving.front().is_some_and(|(request, _)| request.is_done()) {
            self.retire_oldest();
        }
    }

    fn make_room(&mut self, len: usize) -> Result<()> {
        self.retire_finished();
        if len > self.size - self.used {
            raw::test_all(self.leaving.iter().map(|(request, _)| *request));
            self.leaving.make_contiguous().sort_by_cached_key(|(request, _)| !request.is_done());
            self.retire_finished();
        }
        let Self { size, used, .. } = *self;
        if len > size - used {
            bail!(
                Buffer,
                "{len} bytes do not fit in the attached buffer of {size}, of which {used} are in use"
            );
        }
        Ok(())
    }
}

pub fn attach(address: usize, size: usize) -> Result<()> {
    let mut attached = lock(&ATTACHED);
    if attached.is_some() {
        bail!(Buffer, "a buffer is attached already: call MPI_Buffer_detach first");
    }
    *attached = Some(Attached { address, size, ..Attached::default() });
    Ok(())
}

/// Waits until the messages have left, and gives the buffer's address and size. They are 0 if there is none.
pub fn detach() -> Result<(usize, usize)> {
    let mut attached = lock(&ATTACHED).take().unwrap_or_default();
    while !attached.leaving.is_empty() {
        attached.retire_oldest();
    }
    attached.failure.map_or(Ok((attached.address, attached.size)), Err)
}

/// Finishes at once, whatever the receiver does.
pub fn send(comm: Communicator, data: Readable, to: Option<Destination>) -> Result<Request> {
    if to.is_none() {
        return Ok(Request::Sent);
    }
    let Some(attached) = &mut *lock(&ATTACHED) else {
        bail!(Buffer, "no buffer is attached: call MPI_Buffer_attach first");
    };
    attached.make_room(data.len())?;
    let copy = data.copy_of(0, data.len())?;
    // SAFETY: the copy is kept until the send has finished.
    let sending =
        point_to_point::send(Call::Blocking, comm, unsafe { Readable::of(&copy) }, to, Mode::Standard)?;
    if let Some(request) = sending.active() {
        attached.used += copy.len();
        attached.leaving.push_back((request, copy));
    }
    Ok(Request::Sent)
}
