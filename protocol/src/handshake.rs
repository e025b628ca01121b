//! How two processes prove to each other that they hold the listener's secret, without sending it.
//!
//! The dialler sends a [`Hello`], the listener answers with a [`Challenge`], and the dialler with a [`Proof`].

use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

const MAGIC: [u8; 4] = *b"weft";
/// Changes whenever two builds could misunderstand each other.
pub const VERSION: u32 = 1;

/// A random value used once.
pub type Nonce = [u8; 16];
/// What a dialler must know to be let in.
pub type Secret = [u8; 16];
/// Whom a dialler wants: a process or a port.
pub type Target = [u8; 16];

/// Why a handshake failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The bytes are of another protocol.
    #[error("is not Weft")]
    NotWeft,
    /// The other side has this protocol version.
    #[error("speaks version {0} of Weft's protocol, not {VERSION}")]
    Version(u32),
    /// It is not the target, or the secret is wrong.
    #[error("is another process")]
    Stranger,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Preamble {
    magic: [u8; 4],
    version: U32,
}

const PREAMBLE: Preamble = Preamble { magic: MAGIC, version: U32::new(VERSION) };

/// Reads a message of any version far enough to say what is wrong with it.
fn parse<T: FromBytes>(bytes: &[u8]) -> Result<T, Refusal> {
    match Preamble::read_from_prefix(bytes) {
        Ok((Preamble { magic: MAGIC, version }, _)) if version != VERSION => {
            Err(Refusal::Version(version.get()))
        }
        Ok((Preamble { magic: MAGIC, .. }, _)) => T::read_from_bytes(bytes).map_err(|_| Refusal::NotWeft),
        _ => Err(Refusal::NotWeft),
    }
}

/// The dialler's first message.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Hello {
    preamble: Preamble,
    /// Whom it wants.
    pub target: Target,
    nonce: Nonce,
}

/// The listener's answer, which proves who it is.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Challenge {
    preamble: Preamble,
    nonce: Nonce,
    signature: [u8; 32],
}

/// The dialler's answer, which proves that it may come in.
#[derive(Clone, Copy)]
pub struct Proof(blake3::Hash);

impl Hello {
    /// Begins a handshake.
    pub fn new(target: Target, nonce: Nonce) -> Self {
        Self { preamble: PREAMBLE, target, nonce }
    }

    /// Reads a dialler's first message.
    pub fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        parse(bytes)
    }

    fn sign(&self, role: &str, secret: &Secret, nonce: &Nonce) -> blake3::Hash {
        blake3::Hasher::new_derive_key(role).update(secret).update(self.as_bytes()).update(nonce).finalize()
    }

    /// As the listener: the challenge to send, and the proof to expect back.
    pub fn challenge(&self, secret: &Secret, nonce: Nonce) -> (Challenge, Proof) {
        let signature = self.sign("weft handshake listener", secret, &nonce).into();
        (
            Challenge { preamble: PREAMBLE, nonce, signature },
            Proof(self.sign("weft handshake dialler", secret, &nonce)),
        )
    }

    /// As the dialler: checks the listener's answer, and returns the proof to send.
    pub fn prove(&self, secret: &Secret, answer: &[u8]) -> Result<Proof, Refusal> {
        let answer: Challenge = parse(answer)?;
        let (expected, proof) = self.challenge(secret, answer.nonce);
        // `Hash` compares in constant time.
        (blake3::Hash::from(expected.signature) == answer.signature).then_some(proof).ok_or(Refusal::Stranger)
    }
}

impl Challenge {
    /// An answer that tells a dialler our version, and that we are not whom it wants.
    pub const REFUSAL: Self = Self { preamble: PREAMBLE, nonce: [0; 16], signature: [0; 32] };
}

impl Proof {
    /// What to send.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Whether a dialler's answer is this proof.
    pub fn is(&self, answer: &[u8]) -> bool {
        self.0 == *answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_secret_and_nonces_pass() {
        let hello = Hello::new([1; 16], [2; 16]);
        let (challenge, expected) = Hello::parse(hello.as_bytes()).unwrap().challenge(&[7; 16], [3; 16]);
        let proof = hello.prove(&[7; 16], challenge.as_bytes()).unwrap();
        assert!(expected.is(proof.as_bytes()));
        assert!(!expected.is(&challenge.signature), "the listener's own signature was taken as a proof");
        assert!(!hello.challenge(&[7; 16], [4; 16]).1.is(proof.as_bytes()), "an old proof was taken again");
        assert_eq!(hello.prove(&[8; 16], challenge.as_bytes()).err(), Some(Refusal::Stranger));
        assert_eq!(hello.prove(&[7; 16], Challenge::REFUSAL.as_bytes()).err(), Some(Refusal::Stranger));
    }

    #[test]
    fn no_damaged_message_gets_through() {
        use weft_fabric::fuzz::mutants;
        let (secret, hello) = ([7; 16], Hello::new([1; 16], [2; 16]));
        let (challenge, proof) = hello.challenge(&secret, [3; 16]);
        for bytes in mutants(&[hello.as_bytes()], 5000) {
            let answer = Hello::parse(&bytes).map(|hello| hello.challenge(&secret, [3; 16]).0);
            let passes = answer.is_ok_and(|answer| hello.prove(&secret, answer.as_bytes()).is_ok());
            assert_eq!(passes, bytes == hello.as_bytes());
        }
        for bytes in mutants(&[challenge.as_bytes(), proof.as_bytes()], 5000) {
            assert_eq!(hello.prove(&secret, &bytes).is_ok(), bytes == challenge.as_bytes());
            assert_eq!(proof.is(&bytes), bytes == proof.as_bytes());
        }
    }

    #[test]
    fn junk_and_other_versions_are_told_apart() {
        assert_eq!(Hello::parse(b"GET / HTTP/1.1\r\n").err(), Some(Refusal::NotWeft));
        assert_eq!(Hello::parse(b"weft\x01\0\0\0short").err(), Some(Refusal::NotWeft));
        assert_eq!(Hello::parse(b"weft\x09\0\0\0anything").err(), Some(Refusal::Version(9)));
    }
}
