//! What any fabric must do, and what it takes to do that on shared queues.

use weft_fabric::conformance::{self, LINK, Side, noise};
use weft_fabric::{Header, LinkId};
use weft_hwtests::guest::{counter, inside};
use weft_rdma::Verbs;

use crate::{Cabled, on, rendezvous, span};

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn it_conforms_across_the_cable() {
    inside(|| {
        let packets = || ["rxe0", "rxe1"].map(|device| counter(device, "rcvd_pkts"));
        let before = packets();
        let report = conformance::run(&Cabled::new());
        assert!(report.reads_succeeded > 0 && report.reads_failed == 0, "{report:?}");
        assert_eq!((report.writes_succeeded, report.atomics_succeeded), (1005, 504));
        // The payloads of every size alone come to 24 MiB each way, and a packet holds 4 KiB.
        assert!(packets().iter().zip(before).all(|(after, before)| after - before > 6000));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn it_conforms_on_two_rails_that_it_chose_itself() {
    inside(|| {
        assert!(Verbs::is_present());
        let report = conformance::run(&Verbs::new(None).unwrap());
        assert_eq!((report.reads_failed, report.writes_succeeded, report.atomics_succeeded), (0, 1005, 504));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_long_read_is_striped_over_both_rails_and_cut_to_the_devices_limit() {
    inside(|| {
        let (mut owner, mut reader) = Side::pair(&on("rxe0, rxe1"));
        // Soft-RoCE takes at most 8 MiB in one request.
        let (mut source, mut copy) = (noise(24 << 20), vec![0; 24 << 20]);
        let packets = || ["rxe0", "rxe1"].map(|device| counter(device, "sent_pkts"));
        let before = packets();
        rendezvous(&mut owner, span(&mut source), &mut reader, span(&mut copy));
        assert!(copy == source);
        assert!(packets().iter().zip(before).all(|(after, before)| after - before >= (4 << 20) / 4096));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn frames_that_come_before_their_link_is_attached_are_kept() {
    inside(|| {
        let fabric = Cabled::new();
        let (mut a, mut b) = Side::pair(&fabric);
        let late = LinkId(9);
        let [near, far] = conformance::link(&fabric, [(&mut *a.connector, late), (&mut *b.connector, late)]);
        a.endpoint.attach(late, near);
        for number in 0..3 {
            a.endpoint.send(late, Header([number; 3]), b"early"[..].into()).unwrap();
        }
        a.transfer_bytes(LINK, &mut b, LINK, &noise(1 << 20));
        b.endpoint.attach(late, far);
        for number in 0..3 {
            let frame = b.until(&mut a, "an early frame", |side| side.inbox.frames.pop_front());
            assert_eq!(frame, (late, Header([number; 3]), b"early".into()));
        }
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn frames_that_come_while_the_link_that_theirs_replaces_is_attached_are_kept() {
    inside(|| {
        let fabric = Cabled::new();
        let (mut a, mut b) = Side::pair(&fabric);
        let remade = LinkId(9);
        a.join(&fabric, remade, &mut b, remade);
        let [near, far] =
            conformance::link(&fabric, [(&mut *a.connector, remade), (&mut *b.connector, remade)]);
        a.endpoint.detach(remade, &mut a.inbox);
        a.endpoint.attach(remade, near);
        a.endpoint.send(remade, Header([1; 3]), b"early"[..].into()).unwrap();
        a.transfer_bytes(LINK, &mut b, LINK, &noise(1 << 20));
        b.endpoint.detach(remade, &mut b.inbox);
        b.endpoint.attach(remade, far);
        let frame = b.until(&mut a, "the early frame", |side| side.inbox.frames.pop_front());
        assert_eq!(frame, (remade, Header([1; 3]), b"early".into()));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_dozen_stalled_peers_lose_nothing_and_hold_up_no_other() {
    inside(|| {
        let (mut hub, far) = (Side::open(&on("rxe0")), on("rxe1"));
        let (mut stalled, bytes) = (Side::open(&far), noise(1000));
        let links = || (10..22).map(LinkId);
        links().for_each(|link| hub.join(&far, link, &mut stalled, link));
        let mut lively = hub.add_peer(&far, LINK);
        // Brief, because Soft-RoCE counts stray timeouts during a stall against the path.
        let (start, mut accepted) = (std::time::Instant::now(), 0);
        while start.elapsed().as_secs() < 1 {
            for link in links() {
                while hub.endpoint.send(link, Header::default(), bytes[..].into()).is_some() {
                    accepted += 1;
                }
            }
            hub.poll();
        }
        hub.transfer_bytes(LINK, &mut lively, LINK, &noise(50_000));
        stalled.until(&mut hub, "every frame", |side| (side.inbox.frames.len() == accepted).then_some(()));
    });
}
