//! A process's part in a job, from joining to finishing.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::{Fabric, LinkId};
use weft_launch::Launcher;

use crate::bootstrap::{Board, Directory};
use crate::engine::{Command, Engine, LaneState};
use crate::members::{Member, Members};
use crate::selection::Selection;
use crate::service::{self, Errand, Running};
use crate::{Group, Result, Settings, delivery, log};

/// Sends unanswered after this long at the finish may never be, so receivers start turning theirs away too.
const TIME_BEFORE_DECLINING: Duration = Duration::from_millis(200);

/// Long enough to dial a peer. One that is stopped or out of reach must not hold an abort up for longer.
const TIME_TO_SPREAD_AN_ABORT: Duration = Duration::from_secs(5);

/// How to join a job.
#[derive(Clone)]
pub struct Options {
    /// Whether several threads will communicate at once. It is only a hint, and on by default.
    ///
    /// If it is on, new groups are spread over independent lanes, each of which has its own links.
    pub threaded: bool,
    /// The program's own fabrics, which `WEFT_FABRICS` can then name.
    pub fabrics: Vec<Arc<dyn Fabric>>,
    /// Settings to use instead of those in the environment.
    pub settings: Option<Settings>,
}

impl Default for Options {
    fn default() -> Self {
        Self { threaded: true, fabrics: Vec::new(), settings: None }
    }
}

/// This process's membership of a job. Dropping it is [`Job::finish`].
pub struct Job {
    world: Group,
    solo: Group,
    parent: Mutex<Option<Group>>,
    pub(crate) directory: Arc<Directory>,
    service: Mutex<Option<Running>>,
    /// A child made by `fork` has a copy of the job, but no part in it.
    pid: u32,
}

impl Job {
    /// Joins the job that a launcher started this process in, or with no launcher makes a job of one.
    pub fn join() -> Result<Self> {
        Self::join_with(Options::default())
    }

    /// [`Self::join`] with options.
    pub fn join_with(options: Options) -> Result<Self> {
        Self::start(Directory::from_env()?, options)
    }

    /// Runs a job whose ranks are threads of this process, and returns what each rank returned.
    ///
    /// ```
    /// use weft_transport::{Job, Op};
    ///
    /// let sums = Job::threads(3, |world| {
    ///     let mut sum = [0];
    ///     world.allreduce(&[world.rank().0], &mut sum, Op::Sum)?;
    ///     Ok(sum[0])
    /// })?;
    /// assert_eq!(sums, [3, 3, 3]);
    /// # Ok::<(), weft_transport::Error>(())
    /// ```
    pub fn threads<T: Send>(size: u32, rank: impl Fn(&Group) -> Result<T> + Sync) -> Result<Vec<T>> {
        Self::threads_with(size, &Options::default(), rank)
    }

    /// [`Self::threads`] with options.
    pub fn threads_with<T: Send>(
        size: u32,
        options: &Options,
        rank: impl Fn(&Group) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        struct Deserter<'a>(&'a Board);
        impl Drop for Deserter<'_> {
            fn drop(&mut self) {
                self.0.desert();
            }
        }
        let board = Board::new(size);
        let run = |number| {
            let _deserter = Deserter(&board);
            let job =
                Self::start(Directory::Threads { rank: number, board: board.clone() }, options.clone())?;
            let value = rank(job.world())?;
            job.finish().map(|()| value)
        };
        thread::scope(|scope| {
            let ranks: Vec<_> = (0..size).map(|number| scope.spawn(move || run(number))).collect();
            let results: Vec<_> = ranks
                .into_iter()
                .map(|rank| rank.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect();
            results.into_iter().collect()
        })
    }

    fn start(directory: Directory, options: Options) -> Result<Self> {
        let directory = Arc::new(directory);
        let started = Self::start_in(directory.clone(), options);
        if started.is_err() && directory.launcher().is_some() {
            // Hydra kills a rank as soon as it hangs up, which would be before it had said why.
            std::mem::forget(directory);
        }
        started
    }

    fn start_in(directory: Arc<Directory>, options: Options) -> Result<Self> {
        let settings = options.settings.map_or_else(Settings::from_env, Ok)?;
        let selection = Selection::new(&settings, options.fabrics)?;
        let (service, nodes) = service::start(directory.clone(), settings, selection, options.threaded)?;
        let members = Members::new(
            (0..).zip(nodes).map(|(rank, node)| Member { link: LinkId(rank), node }),
            Vec::new(),
        );
        let [world, solo] = Group::first(service.engine, members, directory.rank());
        world.set_name("the world");
        solo.set_name("the solo group");
        let invitation = directory.launcher().map(Launcher::invitation).transpose()?.flatten();
        let parent = invitation.map(|port| world.connect(&port, 0, None)).transpose()?;
        if let Some(launcher) = directory.launcher().filter(|_| parent.is_some()) {
            launcher.adopted(service.engine.identity().job);
        }
        Ok(Self {
            world,
            solo,
            parent: parent.into(),
            directory,
            service: Mutex::new(Some(service)),
            pid: std::process::id(),
        })
    }

    /// Every process of the job.
    pub fn world(&self) -> &Group {
        &self.world
    }

    /// This process alone.
    pub fn solo(&self) -> &Group {
        &self.solo
    }

    /// The bridge to the group that [spawned](Self::spawn) this job, if one did. Only the first call gets it.
    pub fn take_parent(&self) -> Option<Group> {
        self.parent.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Which of the job's programs this process runs, counted from 0, if a launcher says.
    pub fn program_number(&self) -> Result<Option<u32>> {
        Ok(self.directory.launcher().map(Launcher::program_number).transpose()?.flatten())
    }

    /// Delivers what has been sent, tells the peers that nothing more will come, and waits for them to finish.
    ///
    /// A peer that still waits for this process gets an error. Finishing again does nothing.
    pub fn finish(&self) -> Result<()> {
        let Some(service) = self.take_service() else { return Ok(()) };
        drain(service.engine);
        service.say_goodbye();
        if let Some(launcher) = self.directory.launcher() {
            service.engine.peers.reported_jobs().into_iter().for_each(|job| launcher.handled(job));
        }
        // Until everyone has finished, a late dialler is told so rather than left to think that we died.
        let everyone = self.directory.fence();
        drop(service);
        everyone
            .and_then(|()| Ok(self.directory.launcher().map_or(Ok(()), |launcher| launcher.finalize())?))
    }

    fn take_service(&self) -> Option<Running> {
        let service = self.service.lock().unwrap_or_else(PoisonError::into_inner).take();
        if std::process::id() == self.pid {
            return service;
        }
        std::mem::forget(service);
        None
    }

    /// Ends every process of the job, with this exit code. A code that would read as success becomes 1.
    pub fn abort(&self, code: i32) -> ! {
        abort(&self.directory, code)
    }

    /// [`Self::abort`], and the same for every other job that has a member in `group`.
    pub fn abort_with(&self, group: &Group, code: i32) -> ! {
        let (engine, start) = (group.lane.engine(), Instant::now());
        let links = group.everyone().members.iter().map(|member| member.link);
        let mut foreigners: Vec<_> =
            links.filter(|&link| engine.peers.member_id(link).job.is_some()).collect();
        foreigners.iter().for_each(|&link| engine.mailbox.post(Errand::Abort(link, code)));
        while !foreigners.is_empty() && start.elapsed() < TIME_TO_SPREAD_AN_ABORT {
            thread::sleep(Duration::from_millis(5));
            foreigners.retain(|&link| {
                let note = engine.peers.note(link);
                note.loss.is_none() && !note.finished
            });
        }
        self.abort(code)
    }
}

pub(crate) fn abort(directory: &Directory, code: i32) -> ! {
    directory.launcher().into_iter().for_each(|launcher| launcher.abort(code));
    // SAFETY: this ends the process. Exit handlers are skipped, since they may try to communicate.
    unsafe { libc::_exit(if code as u8 == 0 { 1 } else { code }) }
}

/// Waits until everything sent has arrived, or never can.
fn drain(engine: &'static Engine) {
    let is_flushed = |state: &mut LaneState| {
        state.messenger.is_flushed() && state.routes.unacknowledged().next().is_none()
    };
    let mut asked = None;
    let is_over = |waited: Duration| {
        let flushed = engine.lanes.iter().all(|lane| lane.with(is_flushed));
        if !flushed
            && asked
                .is_none_or(|asked| waited - asked > delivery::pause(waited).max(Duration::from_millis(1)))
        {
            asked = Some(waited);
            let declining = waited > TIME_BEFORE_DECLINING;
            engine.open_lanes().for_each(|lane| lane.submit(Command::Drain { declining }));
        }
        flushed
    };
    delivery::wait(engine, is_over, || {
        let awaited = |state: &mut LaneState| {
            state.messenger.awaited_links().chain(state.routes.unacknowledged()).collect::<Vec<_>>()
        };
        let links: BTreeSet<_> = engine.lanes.iter().flat_map(|lane| lane.with(awaited)).collect();
        let peers: Vec<String> =
            links.into_iter().map(|link| engine.peers.note(link).process.to_string()).collect();
        Some(format!("cannot finish until what it sent is received by {}", peers.join(", ")))
    });
}

impl Drop for Job {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_flight_record();
            // The peers find this process gone, and the launcher finds that it failed.
            drop(self.take_service());
        } else if let Err(error) = self.finish() {
            log::say(&self.world.lane.engine().peers.me, error);
        }
    }
}
