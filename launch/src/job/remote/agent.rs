//! The launcher's deputy on another host. It starts that host's ranks, and decides nothing.
//!
//! When its channel ends, or it is killed, so are they.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rustix::event::{PollFd, PollFlags};
use rustix::stdio::{stdin, stdout};

use super::tunnel::{Kind, Tunnel};
use super::{Instruction, Report};
use crate::Error;
use crate::job::crew::{Crew, Ends, Input, SETTING_UP, Watcher, make_room_for_descriptors};
use crate::job::pinning::Pins;
use crate::job::process::Process;
use crate::job::readable::{Readable, sleep};
use crate::job::server::socket_pair;
use crate::job::signals::Signals;

/// Only a write shows sshd that the launcher's end has gone, so the agent never stays silent for longer.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

struct Agent {
    processes: BTreeMap<usize, Process>,
    pins: Pins,
    exits: Readable,
    tunnel: Tunnel,
}

pub(in crate::job) fn serve() -> io::Result<()> {
    let signals = Signals::intercept()?;
    let tunnel = Tunnel::new(stdin().try_clone_to_owned()?, stdout().try_clone_to_owned()?)?;
    let mut agent =
        Agent { processes: BTreeMap::new(), pins: Pins::default(), exits: Readable::new()?, tunnel };
    match agent.run(&signals) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
        other => other,
    }
}

impl Agent {
    fn run(&mut self, signals: &Signals) -> io::Result<()> {
        let mut next_sign = Instant::now() + LONGEST_SILENCE;
        loop {
            if Instant::now() >= next_sign {
                self.tunnel.say(&Report::Alive);
                next_sign = Instant::now() + LONGEST_SILENCE;
            }
            while let Some(instruction) = self.tunnel.next_word()? {
                match instruction {
                    Instruction::Start { crew, folder, has_input } => {
                        let report = self.start(&crew, folder.as_ref(), has_input);
                        self.tunnel.say(&report.unwrap_or_else(|error| Report::Failed(error.into())));
                    }
                    Instruction::Signal(number) => self.signal(number.try_into()?),
                    Instruction::CloseOutput => {
                        for &rank in self.processes.keys() {
                            self.tunnel.cut_off(rank, Kind::Stdout);
                            self.tunnel.cut_off(rank, Kind::Stderr);
                        }
                    }
                    Instruction::Dismiss { success } => {
                        return self
                            .processes
                            .values_mut()
                            .filter(|_| success)
                            .try_for_each(Process::release);
                    }
                }
            }
            // Slurm signals a step's task, which here is the agent.
            while let Some(received) = signals.next() {
                self.signal(received.signal);
            }
            for rank in self.exits.ready()? {
                self.exits.remove(&self.processes[&rank]);
                self.tunnel.catch_up(rank, Kind::Requests);
                self.tunnel.say(&Report::Exited(rank, self.processes[&rank].exit_failure()?));
            }
            let (tunnel, exits, flags) = (&self.tunnel, &self.exits, PollFlags::IN);
            sleep(
                &mut [PollFd::new(tunnel, flags), PollFd::new(exits, flags), PollFd::new(signals, flags)],
                Some(next_sign),
            )?;
        }
    }

    fn start(&mut self, crew: &Crew, folder: &Path, has_input: bool) -> Result<Report, Error> {
        if let Err(source) = std::env::set_current_dir(folder)
            && !crew.ranks.iter().all(|&(_, program)| crew.programs[program].has_absolute_folder())
        {
            return Err(Error::Folder { folder: folder.into(), source });
        }
        make_room_for_descriptors(crew.ranks.len() as u64)?;
        let input = if has_input { self.input().map_err(Error::during(SETTING_UP))? } else { Input::Nothing };
        self.pins = crew.start(input, self)?;
        Ok(Report::Started(self.processes.iter().map(|(&rank, process)| (rank, process.pid())).collect()))
    }

    fn input(&mut self) -> io::Result<Input<'static>> {
        let (reader, writer) = io::pipe()?;
        self.tunnel.deliver_to(0, Kind::Stdin, writer.into())?;
        Ok(Input::Pipe(reader.into()))
    }

    fn output(&mut self, rank: usize, kind: Kind) -> io::Result<io::PipeWriter> {
        let (reader, writer) = io::pipe()?;
        self.tunnel.send_from(rank, kind, reader.into()).map(|()| writer)
    }

    fn signal(&self, signal: Signal) {
        self.processes.values().for_each(|process| process.signal(signal));
    }
}

impl Watcher for Agent {
    fn connect(&mut self, rank: usize) -> io::Result<Ends> {
        let (socket, pmi) = socket_pair()?;
        self.tunnel.deliver_to(rank, Kind::Replies, socket.try_clone()?.into())?;
        self.tunnel.send_from(rank, Kind::Requests, socket.into())?;
        Ok(Ends {
            pmi,
            stdout: self.output(rank, Kind::Stdout)?.into(),
            stderr: self.output(rank, Kind::Stderr)?.into(),
        })
    }

    fn adopt(&mut self, rank: usize, process: Process) -> io::Result<()> {
        self.exits.add(&process, rank)?;
        self.processes.insert(rank, process);
        Ok(())
    }
}
