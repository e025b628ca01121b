//! The PMIx client. Its wire protocol is private to libpmix, which is loaded only if the launcher needs it.

mod sys;

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use self::sys::{Data, Functions, Info, Proc, Status, Value};
use super::{Launcher, Protocol};
use crate::Error;
use crate::mask::with_signals_blocked;

/// Stands in for the connection that libpmix keeps to itself: it is shut down when that one is lost.
static LIFELINE: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();

struct Pmix {
    functions: Functions,
    me: Proc,
    lifeline: &'static UnixStream,
}

pub(super) fn join() -> Result<Launcher, Error> {
    let functions = Functions::load().map_err(|error| Error::PmixLibrary(error.to_string()))?;
    let pair = UnixStream::pair().map_err(Error::Connection)?;
    let me = Proc { namespace: [0; 256], rank: 0 };
    let mut client = Pmix { functions, me, lifeline: &LIFELINE.get_or_init(|| pair).0 };
    // SAFETY: the call writes one `Proc`. The thread that it starts inherits the mask.
    let status = with_signals_blocked(|| unsafe { (client.functions.init)(&mut client.me, null(), 0) });
    client.check("PMIx_Init", status)?;
    let codes = &sys::LOST_CONNECTION;
    // SAFETY: the codes and the handler last for ever. If this fails, the loss shows at the next call instead.
    unsafe {
        (client.functions.on_event)(codes.as_ptr(), codes.len(), null(), 0, on_loss, null_mut(), null_mut())
    };
    let size = client.number(sys::WHOLE_JOB, c"pmix.job.size")?.filter(|&size| client.me.rank < size);
    let size = size.ok_or_else(|| client.refusal("PMIx_Get of the job's size", sys::NOT_FOUND))?;
    Ok(Launcher::new(client.me.rank, size, Box::new(client)))
}

#[allow(clippy::too_many_arguments, reason = "libpmix decides")]
unsafe extern "C" fn on_loss(
    _handler: usize,
    _status: Status,
    _source: *mut c_void,
    _info: *mut c_void,
    _info_count: usize,
    _results: *mut c_void,
    _result_count: usize,
    handled: Option<sys::Handled>,
    context: *mut c_void,
) {
    let _ = LIFELINE.get().map(|(_, far_end)| far_end.shutdown(Shutdown::Both));
    if let Some(handled) = handled {
        // SAFETY: a handler must end by calling this with its context. It has no results to add.
        unsafe { handled(sys::SUCCESS, null_mut(), 0, null_mut(), null_mut(), context) };
    }
}

/// A value that libpmix has allocated for us.
struct Fetched(*mut Value);

impl Fetched {
    fn value(&self) -> &Value {
        // SAFETY: it is made only from the result of a successful `PMIx_Get`.
        unsafe { &*self.0 }
    }

    fn text(&self) -> Option<&CStr> {
        let Value { kind: sys::STRING, data } = self.value() else { return None };
        // SAFETY: the kind says which field is set, and a string is null or terminated.
        unsafe { (!data.string.is_null()).then(|| CStr::from_ptr(data.string)) }
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        // SAFETY: both came from `malloc`, and are the caller's to free.
        unsafe {
            libc::free(self.text().map_or(null(), CStr::as_ptr).cast_mut().cast());
            libc::free(self.0.cast());
        }
    }
}

impl Pmix {
    fn refusal(&self, request: &str, status: Status) -> Error {
        // SAFETY: the call gives a static string for any number.
        let reply = unsafe { CStr::from_ptr((self.functions.explain)(status)) };
        Error::Refused { request: request.to_owned(), reply: reply.to_string_lossy().into_owned() }
    }

    fn check(&self, request: &str, status: Status) -> Result<(), Error> {
        if status == sys::SUCCESS { Ok(()) } else { Err(self.refusal(request, status)) }
    }

    fn fetch(&self, rank: u32, key: &CStr) -> Result<Option<Fetched>, Error> {
        // Every fence collects all values, so one that the local server lacks is not worth waiting for.
        let (at_once, mut value) = (Info::flag(c"pmix.immediate"), null_mut());
        // SAFETY: the arguments outlive the call, which writes one pointer.
        match unsafe {
            (self.functions.get)(&Proc { rank, ..self.me }, key.as_ptr(), &at_once, 1, &mut value)
        } {
            sys::NOT_FOUND => Ok(None),
            status => self.check("PMIx_Get", status).map(|()| (!value.is_null()).then(|| Fetched(value))),
        }
    }

    fn number(&self, rank: u32, key: &CStr) -> Result<Option<u32>, Error> {
        let fetched = self.fetch(rank, key)?.filter(|fetched| fetched.value().kind == sys::UINT32);
        // SAFETY: the kind says which field is set.
        Ok(fetched.map(|fetched| unsafe { fetched.value().data.uint32 }))
    }

    fn text(&self, rank: u32, key: &CStr) -> Result<Option<String>, Error> {
        Ok(self.fetch(rank, key)?.and_then(|fetched| Some(fetched.text()?.to_string_lossy().into_owned())))
    }
}

fn terminated(text: &str) -> CString {
    CString::new(text).expect("keys and values are printable")
}

impl Protocol for Pmix {
    fn room(&self, length: usize) -> Result<usize, Error> {
        Ok(length)
    }

    fn put(&self, key: &str, value: &str) -> Result<(), Error> {
        let (key, text) = (terminated(key), terminated(value));
        let value = Value { kind: sys::STRING, data: Data { string: text.as_ptr() } };
        // SAFETY: the call copies both strings.
        self.check("PMIx_Put", unsafe { (self.functions.put)(sys::GLOBAL_SCOPE, key.as_ptr(), &value) })
    }

    fn get(&self, owner: u32, key: &str) -> Result<Option<String>, Error> {
        self.text(owner, &terminated(key))
    }

    fn nodes(&self, size: u32) -> Result<Option<Vec<u32>>, Error> {
        let mut numbers = HashMap::new();
        let mut number = |host| {
            let next = numbers.len() as u32;
            *numbers.entry(host).or_insert(next)
        };
        (0..size).map(|rank| Ok(self.text(rank, c"pmix.hname")?.map(&mut number))).collect()
    }

    fn program_number(&self) -> Result<Option<u32>, Error> {
        self.number(self.me.rank, c"pmix.appnum")
    }

    fn fence(&self) -> Result<(), Error> {
        // SAFETY: the call takes no arguments.
        self.check("PMIx_Commit", unsafe { (self.functions.commit)() })?;
        let (everyone, collect) = (Proc { rank: sys::WHOLE_JOB, ..self.me }, Info::flag(c"pmix.collect"));
        // SAFETY: each list has the one item that is claimed.
        self.check("PMIx_Fence", unsafe { (self.functions.fence)(&everyone, 1, &collect, 1) })
    }

    fn finalize(&self) -> Result<(), Error> {
        // SAFETY: the list is empty.
        self.check("PMIx_Finalize", unsafe { (self.functions.finalize)(null(), 0) })
    }

    fn abort(&self, code: i32) {
        // SAFETY: the message is terminated, and an empty list means the whole job.
        unsafe { (self.functions.abort)(code, c"a rank aborted the job".as_ptr(), null(), 0) };
    }
}

impl AsFd for Pmix {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }
}
