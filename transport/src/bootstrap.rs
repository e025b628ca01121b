//! How the ranks of a job find each other.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rustix::process::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;
use weft_launch::Launcher;

use crate::{Error, Result};

/// A store of values that every rank can read after a fence.
pub enum Directory {
    Launcher(Launcher),
    /// The ranks are threads of this process. One with no launcher is a job of one such rank.
    Threads {
        rank: u32,
        board: Arc<Board>,
    },
}

pub struct Board {
    size: u32,
    state: Mutex<BoardState>,
    changed: Condvar,
}

#[derive(Default)]
struct BoardState {
    values: HashMap<String, Vec<u8>>,
    arrivals: u64,
    deserted: bool,
}

impl Board {
    pub fn new(size: u32) -> Arc<Self> {
        Arc::new(Self { size, state: Mutex::default(), changed: Condvar::new() })
    }

    fn state(&self) -> std::sync::MutexGuard<'_, BoardState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A rank will come to no more fences.
    pub fn desert(&self) {
        self.state().deserted = true;
        self.changed.notify_all();
    }

    fn fence(&self) -> std::io::Result<()> {
        let mut state = self.state();
        state.arrivals += 1;
        let full = state.arrivals.next_multiple_of(self.size.into());
        self.changed.notify_all();
        let waited = self.changed.wait_while(state, |state| state.arrivals < full && !state.deserted);
        let met = waited.unwrap_or_else(PoisonError::into_inner).arrivals >= full;
        met.then_some(()).ok_or_else(|| std::io::Error::other("one of them has failed"))
    }
}

impl Directory {
    pub fn from_env() -> Result<Self> {
        Ok(Launcher::from_env()?
            .map_or_else(|| Self::Threads { rank: 0, board: Board::new(1) }, Self::Launcher))
    }

    pub fn launcher(&self) -> Option<&Launcher> {
        if let Self::Launcher(launcher) = self { Some(launcher) } else { None }
    }

    pub fn launcher_pid(&self) -> Option<Pid> {
        Pid::from_raw(self.launcher()?.pid()?.try_into().ok()?)
    }

    pub fn rank(&self) -> u32 {
        match self {
            Self::Launcher(launcher) => launcher.rank(),
            Self::Threads { rank, .. } => *rank,
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Launcher(launcher) => launcher.size(),
            Self::Threads { board, .. } => board.size,
        }
    }

    /// The launcher's idea of each rank's host.
    pub fn nodes(&self) -> Result<Vec<u32>> {
        Ok(self.launcher().map_or_else(|| Ok(vec![0; self.size() as usize]), Launcher::nodes)?)
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let bytes = postcard::to_vec(value).expect("plain data always serialises");
        match self {
            Self::Launcher(launcher) => launcher.put(key, &bytes)?,
            Self::Threads { board, .. } => drop(board.state().values.insert(key.to_owned(), bytes)),
        }
        Ok(())
    }

    /// What rank `owner` has put under `key`.
    pub fn get<T: DeserializeOwned>(&self, owner: u32, key: &str) -> Result<T> {
        let bytes = match self {
            Self::Launcher(launcher) => launcher.get(owner, key)?,
            Self::Threads { board, .. } => board.state().values.get(key).cloned(),
        };
        bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).ok_or_else(|| {
            let problem =
                format!("{key} is missing or unreadable; does every rank run the same version of Weft?");
            Error::system("look up a rank")(std::io::Error::other(problem))
        })
    }

    pub fn fence(&self) -> Result<()> {
        match self {
            Self::Launcher(launcher) => Ok(launcher.fence()?),
            Self::Threads { board, .. } => board.fence().map_err(Error::system("wait for the other ranks")),
        }
    }
}
