//! A rank's side of start-up.

pub(crate) mod environment;
mod pmi1;
mod pmi2;
mod pmix;
mod seat;
mod socket;
pub(crate) mod values;

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Mutex, PoisonError};
use std::{env, fmt, process};

pub(crate) use values::MAX_KEY;
use weft_fabric::ProcessId;

use self::environment::Contact;
use crate::Error;
use crate::offspring::{INVITATION_KEY, Tidings};

/// What a process-management protocol provides: a store of short printable strings, and a barrier.
trait Protocol: AsFd + Send + Sync {
    /// How many bytes of a value of `length` bytes one `put` can carry.
    fn room(&self, length: usize) -> Result<usize, Error>;
    fn put(&self, key: &str, value: &str) -> Result<(), Error>;
    fn get(&self, owner: u32, key: &str) -> Result<Option<String>, Error>;
    fn nodes(&self, size: u32) -> Result<Option<Vec<u32>>, Error>;
    /// Whether the launcher is Weft's own, which takes [`Tidings`].
    fn is_weft(&self) -> bool {
        false
    }
    fn program_number(&self) -> Result<Option<u32>, Error>;
    fn fence(&self) -> Result<(), Error>;
    fn finalize(&self) -> Result<(), Error>;
    /// Must not wait for any other call.
    fn abort(&self, code: i32);
}

/// The connection to whatever started this process: `weft run`, `srun`, or another server of PMI-1, PMI-2 or PMIx.
///
/// Calls from several threads take turns, except for [`abort`](Self::abort).
///
/// ```
/// # fn main() -> Result<(), weft_launch::Error> {
/// if let Some(launcher) = weft_launch::Launcher::from_env()? {
///     launcher.put(&format!("address-{}", launcher.rank()), b"any bytes")?;
///     launcher.fence()?;
///     assert!(launcher.get(0, "address-0")?.is_some());
///     launcher.finalize()?;
/// }
/// # Ok(()) }
/// ```
pub struct Launcher {
    rank: u32,
    size: u32,
    protocol: Box<dyn Protocol>,
}

impl Launcher {
    fn new(rank: u32, size: u32, protocol: Box<dyn Protocol>) -> Self {
        Self { rank, size, protocol }
    }

    /// Joins the job, or returns `None` if no launcher started this process.
    ///
    /// A program started by a rank that has joined gets `None`, although it inherits the variables. If no
    /// rank has, and the launcher's socket was closed on the way, that is [`Error::Closed`].
    /// There is one connection per process, so a second call is [`Error::AlreadyJoined`].
    pub fn from_env() -> Result<Option<Self>, Error> {
        static JOINED: Mutex<bool> = Mutex::new(false);
        let mut joined = JOINED.lock().unwrap_or_else(PoisonError::into_inner);
        if *joined {
            return Err(Error::AlreadyJoined);
        }
        let Some(contact) = environment::contact()? else { return Ok(None) };
        *joined = true;
        let launcher = match contact {
            Contact::Inherited { socket, rank, size } => pmi1::Pmi1::new(socket).join(rank, size),
            Contact::Dialled { socket, id } => pmi1::join_dialled(socket, id),
            Contact::Pmix => pmix::join(),
        }?;
        Error::check_size(launcher.size.into())?;
        Ok(Some(launcher))
    }

    /// This process's rank in the job.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The number of ranks in the job.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The launcher's hint of each rank's node number. Without one, every rank is its own node.
    pub fn nodes(&self) -> Result<Vec<u32>, Error> {
        Ok(self.protocol.nodes(self.size)?.unwrap_or_else(|| (0..self.size).collect()))
    }

    /// Which of the job's programs this process runs, counted from 0, if the launcher says.
    pub fn program_number(&self) -> Result<Option<u32>, Error> {
        self.protocol.program_number()
    }

    /// What the parent gave this job to find it by, if the job is its [`Offspring`](crate::Offspring).
    pub fn invitation(&self) -> Result<Option<String>, Error> {
        // Spares every other job a request for a missing key, which Hydra passes up to its root.
        if env::var_os("PMI_SPAWNED").is_none_or(|spawned| spawned != "1") {
            return Ok(None);
        }
        Ok(self.get(0, INVITATION_KEY)?.map(|text| String::from_utf8_lossy(&text).into_owned()))
    }

    /// In a spawned job: says that it has met its parents, who know it as `job`.
    ///
    /// From then on its failure is also that of the parents' job, unless they [handle](Self::handled) it.
    pub fn adopted(&self, job: ProcessId) {
        self.tell(&Tidings::Adopted(job));
    }

    /// Says that the program was told that `job` had lost a process, and carried on.
    pub fn handled(&self, job: ProcessId) {
        self.tell(&Tidings::Handled(job));
    }

    /// Sends `tidings` if the launcher takes them, and then gives the socket that it did so on.
    pub(crate) fn tell(&self, tidings: &Tidings) -> Option<BorrowedFd<'_>> {
        self.protocol.is_weft().then(|| self.as_fd()).inspect(|socket| tidings.send(socket))
    }

    /// The launcher's local process, if it is visible from this PID namespace.
    pub fn pid(&self) -> Option<u32> {
        socket::peer_pid(self.as_fd()).filter(|&pid| pid != process::id())
    }

    /// Stores any bytes under `key`, for every rank to read after the next [`fence`](Self::fence).
    ///
    /// A key is 1 to 52 letters, digits, `-`, `_` or `.`, and is put once in a job.
    pub fn put(&self, key: &str, value: &[u8]) -> Result<(), Error> {
        values::put(&*self.protocol, key, value)
    }

    /// Sleeps until every rank has called `fence`.
    pub fn fence(&self) -> Result<(), Error> {
        self.protocol.fence()
    }

    /// What rank `owner` put under `key` before the last fence.
    pub fn get(&self, owner: u32, key: &str) -> Result<Option<Vec<u8>>, Error> {
        values::get(&*self.protocol, owner, key)
    }

    /// Tells the launcher that this rank's exit is expected. Hydra then hangs up.
    pub fn finalize(&self) -> Result<(), Error> {
        self.protocol.finalize()
    }

    /// Asks the launcher to end the job with `code`. The caller should then exit.
    pub fn abort(&self, code: i32) {
        self.protocol.abort(code);
    }
}

/// The socket, to poll for the launcher's death (`POLLRDHUP`). Do not read from it.
impl AsFd for Launcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.protocol.as_fd()
    }
}

impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").field("rank", &self.rank).field("size", &self.size).finish_non_exhaustive()
    }
}
