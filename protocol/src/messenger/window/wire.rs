//! The frames of one-sided access. Each names its window and stands alone.
//!
//! An origin begins with `Key` and ends with `Release`. In between it is a holder, and the target keeps its
//! memory. Once the target has said `Closed`, it ignores questions and sends nothing more for that window.

use weft_fabric::{Action, AtomicDomain, Header, Incoming, RemoteKey};

use super::WindowId;
use crate::wire::{FIRST_WINDOW_KIND, Ticket};
use crate::{Generation, Tag};

/// From an origin to a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// Asks for [`Answer::Key`].
    Key,
    /// Says where the origin's atomics would be carried out, and asks for [`Answer::Domain`].
    Domain(AtomicDomain),
    /// None of the origin's atomics is in an adapter, and it will ask before starting another.
    Recalled,
    /// The origin will never touch the memory again.
    Release,
    /// The payload goes here.
    Put { offset: usize },
    /// Asks for [`Answer::Confirmed`].
    Confirm,
    /// Asks for these bytes as [`Answer::Data`].
    Get { ticket: Ticket, offset: usize, len: usize },
    /// Asks the target's processor for an atomic, and for the old value as [`Answer::Data`].
    Atomic { ticket: Ticket, offset: usize, action: Action },
    /// The payload is the next bytes of a call of this length. Asks for the reply as [`Answer::Data`].
    Call { ticket: Ticket, len: usize },
}

/// From a target to an origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// The key on this generation of the link, if the fabric gave one.
    Key(Option<RemoteKey>, Generation),
    /// Where atomics are carried out: in an adapter until a `Recall`, or in the processor for good.
    Domain(AtomicDomain),
    /// Asks for [`Question::Recalled`].
    Recall,
    /// Asks for [`Question::Release`].
    Closed,
    /// Every earlier put is in place.
    Confirmed,
    /// The payload is the next bytes that were asked for.
    Data { ticket: Ticket },
    /// The call was not carried out.
    Refused { ticket: Ticket, reason: Tag },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    Question(Question),
    Answer(Answer),
}

impl From<Question> for Frame {
    fn from(question: Question) -> Self {
        Self::Question(question)
    }
}

impl From<Answer> for Frame {
    fn from(answer: Answer) -> Self {
        Self::Answer(answer)
    }
}

const ASK_KEY: u8 = FIRST_WINDOW_KIND;
const ASK_DOMAIN: u8 = ASK_KEY + 1;
const RECALLED: u8 = ASK_KEY + 2;
const RELEASE: u8 = ASK_KEY + 3;
const PUT: u8 = ASK_KEY + 4;
const CONFIRM: u8 = ASK_KEY + 5;
const GET: u8 = ASK_KEY + 6;
const FETCH_ADD: u8 = ASK_KEY + 7;
const COMPARE_SWAP: u8 = ASK_KEY + 8;
const KEY: u8 = ASK_KEY + 9;
const DOMAIN: u8 = ASK_KEY + 10;
const RECALL: u8 = ASK_KEY + 11;
const CLOSED: u8 = ASK_KEY + 12;
const CONFIRMED: u8 = ASK_KEY + 13;
const DATA: u8 = ASK_KEY + 14;
const CALL: u8 = ASK_KEY + 15;
const REFUSED: u8 = ASK_KEY + 16;

/// The payload of every frame that carries no application bytes.
pub(super) type Operands = [u64; 3];

pub(in crate::messenger) fn is_window_frame(header: Header) -> bool {
    header.0[0] as u8 >= FIRST_WINDOW_KIND
}

fn domain_operands(domain: AtomicDomain) -> Operands {
    match domain {
        AtomicDomain::Processor => [0; 3],
        AtomicDomain::Adapter(id) => [1, id, 0],
    }
}

impl Frame {
    /// The header's words are the kind (8 bits) below a small number (the top 32), the window, and an offset.
    pub fn encode(self, window: WindowId) -> (Header, Operands) {
        let (kind, number, offset, operands) = match self {
            Self::Question(question) => match question {
                Question::Key => (ASK_KEY, 0, 0, [0; 3]),
                Question::Domain(domain) => (ASK_DOMAIN, 0, 0, domain_operands(domain)),
                Question::Recalled => (RECALLED, 0, 0, [0; 3]),
                Question::Release => (RELEASE, 0, 0, [0; 3]),
                Question::Put { offset } => (PUT, 0, offset, [0; 3]),
                Question::Call { ticket, len } => (CALL, ticket, len, [0; 3]),
                Question::Confirm => (CONFIRM, 0, 0, [0; 3]),
                Question::Get { ticket, offset, len } => (GET, ticket, offset, [len as u64, 0, 0]),
                Question::Atomic { ticket, offset, action } => match action {
                    Action::FetchAdd(addend) => (FETCH_ADD, ticket, offset, [addend, 0, 0]),
                    Action::CompareSwap { expected, new } => {
                        (COMPARE_SWAP, ticket, offset, [expected, new, 0])
                    }
                    Action::Read | Action::Write => unreachable!("a copy was sent as an atomic"),
                },
            },
            Self::Answer(answer) => match answer {
                Answer::Key(key, Generation(number)) => {
                    (KEY, u32::from(number) << 1 | u32::from(key.is_some()), 0, key.unwrap_or_default().0)
                }
                Answer::Domain(domain) => (DOMAIN, 0, 0, domain_operands(domain)),
                Answer::Recall => (RECALL, 0, 0, [0; 3]),
                Answer::Closed => (CLOSED, 0, 0, [0; 3]),
                Answer::Confirmed => (CONFIRMED, 0, 0, [0; 3]),
                Answer::Refused { ticket, reason } => (REFUSED, ticket, reason.0 as usize, [0; 3]),
                Answer::Data { ticket } => (DATA, ticket, 0, [0; 3]),
            },
        };
        (Header([u64::from(kind) | u64::from(number) << 32, window.0, offset as u64]), operands)
    }

    pub fn decode(Header([word, window, offset]): Header, payload: Incoming<'_>) -> Option<(WindowId, Self)> {
        let (kind, number, offset) = (word as u8, (word >> 32) as u32, offset as usize);
        let operands @ [first, second, _]: Operands =
            if matches!(kind, PUT | DATA | CALL) { [0; 3] } else { payload.read()? };
        let domain = if first == 0 { AtomicDomain::Processor } else { AtomicDomain::Adapter(second) };
        let atomic = |action| Question::Atomic { ticket: number, offset, action };
        let frame = match kind {
            ASK_KEY => Question::Key.into(),
            ASK_DOMAIN => Question::Domain(domain).into(),
            RECALLED => Question::Recalled.into(),
            RELEASE => Question::Release.into(),
            PUT => Question::Put { offset }.into(),
            CONFIRM => Question::Confirm.into(),
            GET => Question::Get { ticket: number, offset, len: first as usize }.into(),
            FETCH_ADD => atomic(Action::FetchAdd(first)).into(),
            COMPARE_SWAP => atomic(Action::CompareSwap { expected: first, new: second }).into(),
            KEY => Answer::Key(
                (number & 1 != 0).then_some(RemoteKey(operands)),
                Generation((number >> 1) as u16),
            )
            .into(),
            DOMAIN => Answer::Domain(domain).into(),
            RECALL => Answer::Recall.into(),
            CLOSED => Answer::Closed.into(),
            CONFIRMED => Answer::Confirmed.into(),
            DATA => Answer::Data { ticket: number }.into(),
            CALL => Question::Call { ticket: number, len: offset }.into(),
            REFUSED => Answer::Refused { ticket: number, reason: Tag(offset as u32) }.into(),
            _ => return None,
        };
        Some((WindowId(window), frame))
    }
}
