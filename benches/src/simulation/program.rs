//! One member's schedule, reduced to what takes time.

use weft_fabric::Span;
use weft_protocol::schedule::{Stage, Step, Steps};

#[derive(Clone, Copy)]
pub enum Action {
    Send {
        to: u32,
        bytes: usize,
    },
    Receive {
        from: u32,
    },
    Wait,
    /// Copy or combine.
    Work {
        bytes: usize,
    },
    /// Show this round's post on the node's stage.
    Post {
        round: u32,
    },
    /// Wait for the post of the node's member number `seat`.
    Read {
        seat: u32,
        round: u32,
    },
}

#[derive(Default)]
pub struct Program {
    pub actions: Vec<Action>,
    staged: bool,
    round: u32,
    allotted: usize,
}

impl Program {
    /// For a member that shares a stage with the others on its node.
    pub fn staged() -> Self {
        Self { staged: true, ..Self::default() }
    }
}

impl Steps for Program {
    type Stage = Self;

    fn take(&mut self, step: Step) {
        self.actions.push(match step {
            Step::Send(to, data) => Action::Send { to, bytes: data.len() },
            Step::Receive(from, _) => Action::Receive { from },
            Step::Wait => Action::Wait,
            Step::Copy(from, _) => Action::Work { bytes: from.len() },
            Step::Combine(_, _, into) => Action::Work { bytes: into.len },
        });
    }

    /// A schedule never touches memory, so addresses need only differ.
    fn scratch(&mut self, len: usize) -> Span {
        self.allotted += len + 1;
        Span { address: self.allotted - len, len }
    }

    fn stage(&mut self) -> Option<&mut Self> {
        self.staged.then_some(self)
    }
}

impl Stage for Program {
    fn open(&mut self, _: u64) {}

    fn room(&mut self, len: usize) -> Span {
        self.scratch(len)
    }

    fn post(&mut self) {
        self.actions.push(Action::Post { round: self.round });
    }

    fn read(&mut self, seat: u32, len: usize) -> Span {
        self.actions.push(Action::Read { seat, round: self.round });
        self.scratch(len)
    }

    fn recall(&mut self, _: u32, len: usize) -> Span {
        self.scratch(len)
    }

    fn turn(&mut self) {
        self.round += 1;
    }

    fn close(&mut self) {
        self.turn();
    }
}
