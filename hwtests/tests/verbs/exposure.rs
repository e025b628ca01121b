//! A peer reaches only what was exposed to it, and only while it is.

use weft_fabric::conformance::{LINK, Side, noise};
use weft_fabric::{Access, Action, LinkId, RemoteKey, Rights, Token};
use weft_hwtests::guest::inside;

use crate::{Cabled, read, rendezvous, span};

const LEN: usize = 64 << 10;

/// Tries an access that the owner's adapter must refuse, which costs the link.
#[track_caller]
fn assert_refused(intruder: &mut Side, link: LinkId, key: RemoteKey, action: Action) {
    let mut local = vec![0xEE; LEN];
    let access = Access { action, ..read(key, span(&mut local)) };
    // SAFETY: `local` outlives the access.
    unsafe { intruder.endpoint.memory(link).unwrap().start(link, access, Token(1)) };
    while intruder.inbox.accesses.is_empty() {
        intruder.endpoint.poll(&mut intruder.inbox);
    }
    assert_eq!(intruder.inbox.accesses, [(Token(1), false)]);
    let cause = intruder.inbox.broken.take().expect("the adapter was not asked").to_string();
    assert!(cause.contains("remote access error") && local == [0xEE; LEN], "{cause}");
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_key_dies_with_its_exposure_although_the_registration_is_kept() {
    inside(|| {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        let mut source = noise(LEN);
        rendezvous(&mut owner, span(&mut source), &mut reader, span(&mut [0; LEN]));
        // SAFETY: `source` outlives the exposure.
        let key = unsafe { owner.expose(span(&mut source), Rights::Read) }.unwrap();
        owner.memory().withdraw(LINK, key);
        assert_refused(&mut reader, LINK, key, Action::Read);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn memory_exposed_for_reading_cannot_be_written() {
    inside(|| {
        let (mut owner, mut writer) = Side::pair(&Cabled::new());
        let mut source = noise(LEN);
        // SAFETY: `source` outlives the link.
        let key = unsafe { owner.expose(span(&mut source), Rights::Read) }.unwrap();
        assert_refused(&mut writer, LINK, key, Action::Write);
        assert!(source == noise(LEN));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_key_works_on_no_other_link() {
    inside(|| {
        let (fabric, other) = (Cabled::new(), LinkId(0));
        let (mut owner, mut reader) = Side::pair(&fabric);
        owner.join(&fabric, other, &mut reader, other);
        let mut bytes = noise(2 * LEN);
        let (secret, public) = bytes.split_at_mut(LEN);
        // SAFETY: the bytes outlive the links.
        let (mut key, permitted) = unsafe {
            let permitted = owner.memory().expose(other, span(public), Rights::Read);
            (owner.expose(span(secret), Rights::Read).unwrap(), permitted.unwrap())
        };
        // The last word names the link, which gets the key past the reader's own check.
        key.0[2] = permitted.0[2];
        assert_refused(&mut reader, other, key, Action::Read);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_key_from_an_earlier_link_and_a_misaligned_atomic_fail_and_break_nothing() {
    inside(|| {
        let fabric = Cabled::new();
        let (mut owner, mut reader) = Side::pair(&fabric);
        let (mut source, mut copy) = (noise(LEN), vec![0; LEN]);
        // SAFETY: both buffers outlive the links.
        unsafe {
            let key = owner.expose(span(&mut source), Rights::All).unwrap();
            let misaligned =
                Access { key, offset: 4, local: span(&mut copy[..8]), action: Action::FetchAdd(1) };
            assert!(!reader.access(&mut owner, &[misaligned]));
            [&mut owner, &mut reader]
                .into_iter()
                .for_each(|side| side.endpoint.detach(LINK, &mut side.inbox));
            owner.join(&fabric, LINK, &mut reader, LINK);
            assert!(!reader.access(&mut owner, &[read(key, span(&mut copy))]));
            owner.memory().withdraw(LINK, key);
        }
        rendezvous(&mut owner, span(&mut source), &mut reader, span(&mut copy));
        assert!(copy == noise(LEN));
    });
}
