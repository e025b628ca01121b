//! What an endpoint does when its provider or its peer lets it down.

use std::process::Command;
use std::time::{Duration, Instant};

use weft_fabric::conformance::{LINK, Side, link, noise};
use weft_fabric::{Header, LinkId, Rights, Token};

use crate::{connected, on_each, on_newer_tcp, read, span};

const OTHER: LinkId = LinkId(0);

/// Polls every side until `done`, whether or not links break.
#[track_caller]
fn poll_until<const N: usize>(mut sides: [&mut Side; N], done: impl Fn(&[&mut Side; N]) -> bool) {
    let start = Instant::now();
    while !done(&sides) {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up");
        sides.iter_mut().for_each(|side| _ = side.endpoint.poll(&mut side.inbox));
    }
}

fn relink(ofi: &weft_rdma::Ofi, a: &mut Side, id: LinkId, b: &mut Side) {
    for (side, id) in [(&mut *a, id), (&mut *b, LINK)] {
        side.endpoint.detach(id, &mut side.inbox);
        side.inbox = Default::default();
    }
    a.join(ofi, id, b, LINK);
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_last_frame_that_the_provider_quietly_loses_breaks_the_link() {
    on_each(&["tcp"], |ofi| {
        let (mut a, mut b) = connected(ofi);
        assert!(Command::new("ss").args(["-Kt", "state", "established"]).output().unwrap().status.success());
        assert_eq!(a.endpoint.send(LINK, Header([7; 3]), b"lost"[..].into()), Some(4));
        poll_until([&mut a, &mut b], |sides| sides.iter().any(|side| side.inbox.broken.is_some()));
        assert!(b.inbox.frames.is_empty());
        relink(ofi, &mut a, LINK, &mut b);
        a.transfer_bytes(LINK, &mut b, LINK, &noise(100_000));
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn frames_wait_for_a_link_that_is_attached_late_and_never_reach_a_later_one() {
    on_each(&["tcp", "shm"], |ofi| {
        let (mut a, mut b) = connected(ofi);
        let send_unattached = |a: &mut Side, b: &mut Side, number| {
            let [near, far] = link(ofi, [(&mut *a.connector, OTHER), (&mut *b.connector, OTHER)]);
            a.endpoint.attach(OTHER, near);
            a.until(b, "room", |side| side.endpoint.send(OTHER, Header([number; 3]), [][..].into()));
            a.until(b, "it to leave", |side| (!side.endpoint.has_output()).then_some(()));
            a.transfer_bytes(LINK, b, LINK, b"this comes after");
            a.endpoint.detach(OTHER, &mut a.inbox);
            far
        };
        drop(send_unattached(&mut a, &mut b, 1));
        let late = send_unattached(&mut a, &mut b, 2);
        b.endpoint.attach(OTHER, late);
        b.poll();
        assert_eq!(b.inbox.frames, [(OTHER, Header([2; 3]), Vec::new())]);
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn a_read_from_a_frozen_peer_writes_nothing_after_the_detach_and_other_links_can_be_remade() {
    on_newer_tcp(|ofi| {
        let (mut reader, mut frozen) = connected(ofi);
        let mut bystander = reader.add_peer(ofi, OTHER);
        let (mut source, mut copy) = (noise(64 << 20), vec![0; 64 << 20]);
        // SAFETY: both buffers outlive the links.
        unsafe {
            let key = frozen.expose(span(&mut source), Rights::Read).unwrap();
            reader.memory().start(LINK, read(key, span(&mut copy)), Token(0));
        }
        // It answers with as much as a socket holds, and the reader then asks for more.
        frozen.poll();
        for _ in 0..200 {
            (0..50).for_each(|_| _ = reader.poll());
            std::thread::sleep(Duration::from_millis(2));
        }
        reader.endpoint.detach(LINK, &mut reader.inbox);
        copy.fill(0);
        assert!(reader.inbox.broken.is_some() && reader.inbox.accesses.is_empty());
        relink(ofi, &mut reader, OTHER, &mut bystander);
        for _ in 0..20 {
            frozen.endpoint.poll(&mut frozen.inbox);
            reader.transfer_bytes(OTHER, &mut bystander, LINK, &source[..1 << 20]);
        }
        assert!(copy.iter().all(|&byte| byte == 0) && reader.inbox.accesses.is_empty());
        drop(frozen);
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn keys_die_when_withdrawn_and_with_their_link() {
    on_newer_tcp(|ofi| {
        let (mut owner, mut reader) = connected(ofi);
        let (mut source, mut copy) = (noise(100_000), vec![0; 100_000]);
        // SAFETY: both buffers outlive the exposures and accesses.
        unsafe {
            let old = owner.expose(span(&mut source), Rights::Read).unwrap();
            relink(ofi, &mut owner, LINK, &mut reader);
            assert!(!reader.access(&mut owner, &[read(old, span(&mut copy))]));
            let withdrawn = owner.expose(span(&mut source), Rights::Read).unwrap();
            owner.memory().withdraw(LINK, withdrawn);
            reader.memory().start(LINK, read(withdrawn, span(&mut copy)), Token(0));
        }
        poll_until([&mut reader, &mut owner], |[reader, _]| !reader.inbox.accesses.is_empty());
        assert_eq!(reader.inbox.accesses, [(Token(0), false)]);
        assert!(copy.iter().all(|&byte| byte == 0));
    });
}

#[test]
#[ignore = "needs root and libfabric"]
fn peers_can_come_and_go_beyond_the_size_of_the_address_table() {
    on_each(&["shm"], |ofi| {
        let mut hub = Side::open(ofi);
        // The provider crashes if a peer within its own process closes first.
        let mut visitors = Vec::new();
        for _ in 0..300 {
            let mut visitor = hub.add_peer(ofi, OTHER);
            visitor.transfer_bytes(LINK, &mut hub, OTHER, b"hello");
            hub.transfer_bytes(OTHER, &mut visitor, LINK, b"goodbye");
            hub.endpoint.detach(OTHER, &mut hub.inbox);
            visitors.push(visitor);
        }
        drop(hub);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest and libfabric"]
fn verbs_under_rxm_closes_with_packets_unread() {
    // The C library then overwrites what is freed, so that any later use of it crashes.
    weft_hwtests::guest::inside_after("MALLOC_PERTURB_=165", || {
        let ofi = weft_rdma::Ofi::new(None, None);
        for sender_closes_first in [false, true] {
            let (mut sender, mut receiver) = connected(&ofi);
            for _ in 0..100 {
                sender.endpoint.send(LINK, Header::default(), b"unread"[..].into());
                sender.poll();
            }
            if sender_closes_first {
                drop(sender);
                poll_until([&mut receiver], |[side]| side.inbox.frames.len() > 32);
            }
            drop(receiver);
        }
    });
}
