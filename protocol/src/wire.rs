//! The frames that two messengers exchange.
//!
//! A short message is `Eager` and any `More`. A long one, or one out of credit, is an `Offer`, which the
//! receiver answers either by reading the sender's memory and sending `Taken`, or with `Clear`, for `Data`.

use weft_fabric::{Header, RemoteKey, WHOLE_PAYLOAD};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{ContextId, Envelope, Generation};

/// A messenger's id for one of its unfinished transfers, which the peer quotes back.
pub(crate) type Ticket = u32;
pub(crate) const NO_TICKET: Ticket = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// The start of a message, or all of it. With a ticket, the sender wants `Taken`.
    Eager { envelope: Envelope, length: usize, ticket: Ticket },
    /// The next bytes of the last `Eager`.
    More,
    /// A message that stays with its sender until it is matched. The payload is [`Offered`].
    Offer { envelope: Envelope, ticket: Ticket, exposed_in: Option<Generation>, starved: bool },
    /// Asks for the first `length` bytes of an offer.
    Clear { ticket: Ticket, reply: Ticket, length: usize },
    /// The next bytes of a cleared offer.
    Data { ticket: Ticket },
    /// The message was received, and its sender's memory is no longer read.
    Taken { ticket: Ticket },
    /// Asks for a message back, if nothing has matched it.
    Retract { envelope: Envelope, ticket: Ticket },
    /// Nothing had, and now nothing will.
    Retracted { ticket: Ticket },
    /// The receiver has finished, and will never match the message.
    Declined { ticket: Ticket },
    /// So many more bytes may be sent unasked.
    Credit { bytes: u32 },
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Offered {
    pub length: u64,
    pub key: RemoteKey,
}

/// Not a messenger's frame, but one of the replay layer below it.
pub(crate) const ACKNOWLEDGEMENT: u8 = 0;
pub(crate) const EAGER: u8 = 1;
const MORE: u8 = 2;
const OFFER: u8 = 3;
const CLEAR: u8 = 4;
const DATA: u8 = 5;
const TAKEN: u8 = 6;
const RETRACT: u8 = 7;
const RETRACTED: u8 = 8;
const DECLINED: u8 = 9;
const CREDIT: u8 = 10;
/// This kind and those above it belong to one-sided access.
pub(crate) const FIRST_WINDOW_KIND: u8 = 32;

impl Frame {
    /// The first word is the kind (8 bits), a detail (24) and a ticket (32).
    #[inline(always)]
    pub fn encode(self) -> Header {
        let header = |kind: u8, detail: usize, ticket: u32, rest: [u64; 2]| {
            Header([u64::from(kind) | (detail as u64) << 8 | u64::from(ticket) << 32, rest[0], rest[1]])
        };
        let words = |envelope: Envelope| [envelope.context.0, envelope.address];
        match self {
            Self::Eager { envelope, length, ticket } => header(EAGER, length, ticket, words(envelope)),
            Self::More => header(MORE, 0, 0, [0; 2]),
            Self::Offer { envelope, ticket, exposed_in, starved } => {
                let exposure = exposed_in.map_or(0, |Generation(number)| usize::from(number) << 2 | 1);
                header(OFFER, exposure | usize::from(starved) << 1, ticket, words(envelope))
            }
            Self::Clear { ticket, reply, length } => header(CLEAR, 0, ticket, [reply.into(), length as u64]),
            Self::Data { ticket } => header(DATA, 0, ticket, [0; 2]),
            Self::Taken { ticket } => header(TAKEN, 0, ticket, [0; 2]),
            Self::Retract { envelope, ticket } => header(RETRACT, 0, ticket, words(envelope)),
            Self::Retracted { ticket } => header(RETRACTED, 0, ticket, [0; 2]),
            Self::Declined { ticket } => header(DECLINED, 0, ticket, [0; 2]),
            Self::Credit { bytes } => header(CREDIT, 0, bytes, [0; 2]),
        }
    }

    /// The envelope, if this is all of a short message whose sender wants no answer: the commonest frame.
    #[inline(always)]
    pub fn whole_message(Header([first, context, address]): Header, length: usize) -> Option<Envelope> {
        let envelope = Envelope { context: ContextId(context), address };
        let expected = Self::Eager { envelope, length, ticket: NO_TICKET }.encode().0[0];
        (length <= WHOLE_PAYLOAD && first == expected && envelope.is_valid()).then_some(envelope)
    }

    #[inline(always)]
    pub fn decode(Header([first, second, third]): Header) -> Option<Self> {
        let (detail, ticket) = ((first as u32 >> 8) as usize, (first >> 32) as u32);
        let envelope = Some(Envelope { context: ContextId(second), address: third });
        let envelope = envelope.filter(Envelope::is_valid);
        Some(match first as u8 {
            EAGER => Self::Eager { envelope: envelope?, length: detail, ticket },
            MORE => Self::More,
            OFFER => Self::Offer {
                envelope: envelope?,
                ticket,
                exposed_in: (detail & 1 != 0).then_some(Generation((detail >> 2) as u16)),
                starved: detail & 2 != 0,
            },
            CLEAR => Self::Clear { ticket, reply: second as u32, length: third as usize },
            DATA => Self::Data { ticket },
            TAKEN => Self::Taken { ticket },
            RETRACT => Self::Retract { envelope: envelope?, ticket },
            RETRACTED => Self::Retracted { ticket },
            DECLINED => Self::Declined { ticket },
            CREDIT => Self::Credit { bytes: ticket },
            _ => return None,
        })
    }
}
