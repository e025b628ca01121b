//! What a message may cost, as the kernel counts it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io;
use std::ops::ControlFlow;

use weft_fabric::conformance::{LINK, Side, noise};
use weft_fabric::{Header, Incoming, LinkId, Sink, Token};
use weft_hwtests::guest::{Calls, counter, inside};

use crate::{Cabled, pinned, rendezvous, span};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Counts frames, and allocates nothing.
struct Tally(u64);

impl Sink for Tally {
    fn frame(&mut self, _: LinkId, _: Header, _: Incoming<'_>) -> ControlFlow<()> {
        self.0 += 1;
        ControlFlow::Continue(())
    }

    fn access_ended(&mut self, _: LinkId, _: Token, _: bool) {}

    fn broken(&mut self, _: LinkId, cause: io::Error) {
        panic!("{cause}");
    }
}

/// Sends `bursts` of `each` small frames, and waits for each burst to arrive.
fn stream(from: &mut Side, to: &mut Side, bursts: u64, each: u64) {
    let mut tally = Tally(0);
    for burst in 1..=bursts {
        for _ in 0..each {
            while from.endpoint.send(LINK, Header::default(), [7; 8][..].into()).is_none() {
                from.endpoint.poll(&mut tally);
            }
        }
        while tally.0 < burst * each {
            from.endpoint.poll(&mut tally);
            to.endpoint.poll(&mut tally);
        }
    }
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_small_frame_takes_one_request_no_allocation_and_a_thirty_second_of_a_completion() {
    const FRAMES: u64 = 3200;
    inside(|| {
        let (mut a, mut b) = Side::pair(&Cabled::new());
        let requests = counter("rxe0", "rdma_sends");
        let (completions, allocations) = (Calls::to("rxe_cq_post"), ALLOCATIONS.get());
        stream(&mut a, &mut b, FRAMES, 1);
        assert_eq!(ALLOCATIONS.get(), allocations);
        assert_eq!(counter("rxe0", "rdma_sends") - requests, FRAMES);
        // Each frame also completes a receive.
        assert_eq!(completions.count(), FRAMES + FRAMES / 32);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_burst_shares_one_doorbell() {
    inside(|| {
        let (mut a, mut b) = Side::pair(&Cabled::new());
        let doorbells = Calls::to("rxe_post_send");
        stream(&mut a, &mut b, 4, 16);
        assert_eq!(doorbells.count(), 4);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_repeated_transfer_from_ordinary_memory_is_neither_copied_nor_registered_again() {
    inside(|| {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        let (mut source, mut copy) = (noise(1 << 20), vec![0; 1 << 20]);
        let (registrations, frames) = (Calls::to("rxe_reg_user_mr"), counter("rxe1", "rdma_recvs"));
        for round in 0..20 {
            source[round * 50_000] ^= 1;
            rendezvous(&mut owner, span(&mut source), &mut reader, span(&mut copy));
            assert!(copy == source);
        }
        assert_eq!((registrations.count(), counter("rxe1", "rdma_recvs")), (2, frames));
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn further_peers_pin_no_memory() {
    inside(|| {
        let fabric = Cabled::new();
        let (mut hub, mut others) = Side::pair(&fabric);
        let before = pinned();
        for link in (10..110).map(LinkId) {
            hub.join(&fabric, link, &mut others, link);
            hub.transfer_bytes(link, &mut others, link, &noise(20_000));
            others.transfer_bytes(link, &mut hub, link, &noise(8));
        }
        assert_eq!(pinned(), before);
    });
}
