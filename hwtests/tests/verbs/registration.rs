//! A kept registration never gives the bytes of pages that are gone.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::{ptr, slice, thread};

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_PRIVATE, MAP_SHARED, MREMAP_FIXED, MREMAP_MAYMOVE, syscall};
use weft_fabric::conformance::{LINK, Side, noise};
use weft_fabric::{Fabric, Rights, Span};
use weft_hwtests::guest::{Calls, inside, inside_after};

use crate::{Cabled, on, pinned, read, rendezvous, span};

/// Too long to be copied through a slot.
const LEN: usize = 12 << 10;
/// Each unmap would otherwise wait for another emulated processor, which a busy machine may not be running.
const ONE_PROCESSOR: &str = "taskset 1";
const ANONYMOUS: i32 = MAP_PRIVATE | MAP_ANONYMOUS;

/// These are raw system calls, which no hook in the C library would see. An address must be the test's own.
fn map(address: usize, len: usize, flags: i32, file: i32) -> Span {
    // SAFETY: nothing refers to the memory that this replaces.
    let mapped = unsafe {
        syscall(libc::SYS_mmap, address, len, libc::PROT_READ | libc::PROT_WRITE, flags, file, 0_usize)
    };
    assert!(mapped > 0);
    Span { address: mapped as usize, len }
}

fn call(number: libc::c_long, Span { address, len }: Span, rest: [usize; 3]) {
    // SAFETY: nothing refers to the memory that this changes.
    assert!(unsafe { syscall(number, address, len, rest[0], rest[1], rest[2]) } >= 0);
}

fn unmap(pages: Span) {
    call(libc::SYS_munmap, pages, [0; 3]);
}

fn move_pages(from: Span, to: Span, flags: i32) {
    call(libc::SYS_mremap, from, [to.len, (MREMAP_MAYMOVE | MREMAP_FIXED | flags) as usize, to.address]);
}

/// Ways to put other pages at the same address.
const REPLACEMENTS: [fn(Span); 6] = [
    |pages| {
        unmap(pages);
        map(pages.address, pages.len, ANONYMOUS | libc::MAP_FIXED_NOREPLACE, -1);
    },
    |pages| _ = map(pages.address, pages.len, ANONYMOUS | MAP_FIXED, -1),
    |pages| call(libc::SYS_madvise, pages, [libc::MADV_DONTNEED as usize, 0, 0]),
    |pages| call(libc::SYS_madvise, pages.part(4096, 4096), [libc::MADV_DONTNEED as usize, 0, 0]),
    |pages| move_pages(map(0, pages.len, ANONYMOUS, -1), pages, 0),
    |pages| {
        let elsewhere = map(0, pages.len, ANONYMOUS, -1);
        move_pages(pages, elsewhere, libc::MREMAP_DONTUNMAP);
        unmap(elsewhere);
    },
];

/// Fills `from` afresh, and checks that just that arrives.
#[track_caller]
fn send_and_check((owner, reader): &mut (Side, Side), from: Span, into: Span, round: usize) {
    // SAFETY: both are mapped, and no transfer is under way.
    let words =
        |pages: Span| unsafe { slice::from_raw_parts_mut(pages.pointer().cast::<usize>(), pages.len / 8) };
    words(from).fill(round + 1);
    rendezvous(owner, from, reader, into);
    assert!(words(into) == words(from), "round {round} delivered stale bytes");
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn pages_that_are_replaced_in_any_way_are_never_stale() {
    const ROUNDS: usize = 10_000;
    inside_after(ONE_PROCESSOR, || {
        let mut sides = Side::pair(&Cabled::new());
        let buffers = [(); 2].map(|()| map(0, LEN, ANONYMOUS, -1));
        let registrations = Calls::to("rxe_reg_user_mr");
        for round in 0..ROUNDS {
            REPLACEMENTS[round / 2 % REPLACEMENTS.len()](buffers[round % 2]);
            send_and_check(&mut sides, buffers[0], buffers[1], round);
        }
        // Otherwise nothing was kept, and nothing could have been stale.
        assert!(registrations.count() < 2 * ROUNDS as u64);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_trimmed_heap_is_never_stale() {
    inside_after(ONE_PROCESSOR, || {
        let (mut sides, into) = (Side::pair(&Cabled::new()), map(0, LEN, ANONYMOUS, -1));
        for round in 0..100 {
            // SAFETY: the block is used only until it is freed.
            unsafe {
                let block = libc::malloc(8 * LEN);
                send_and_check(&mut sides, Span::new(block.cast(), 8 * LEN).part(4 * LEN, LEN), into, round);
                libc::free(block);
                libc::malloc_trim(0);
                // Only the main thread's arena moves the break, and that thread is asleep.
                let top = libc::sbrk(2 * LEN as isize).cast::<u8>();
                send_and_check(&mut sides, Span::new(top, 2 * LEN).part(LEN, LEN), into, !round / 2);
                libc::sbrk(-2 * LEN as isize);
            }
        }
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn an_address_that_another_thread_has_only_just_freed_is_never_stale() {
    inside(|| {
        let (mut sides, into) = (Side::pair(&Cabled::new()), map(0, LEN, ANONYMOUS, -1));
        let (from, reader) = (map(0, LEN, ANONYMOUS, -1), Span { len: 8, ..into });
        for round in 0..100 {
            send_and_check(&mut sides, from, into, round);
            thread::scope(|scope| {
                scope.spawn(|| map(from.address, LEN, ANONYMOUS | MAP_FIXED, -1));
                // The new pages can be used before the call that brought them returns.
                // SAFETY: the address is mapped throughout.
                while unsafe { from.pointer().cast::<usize>().read_volatile() } != 0 {}
                send_and_check(&mut sides, from.part(0, 8), reader, !round / 2);
            });
        }
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_segment_that_is_attached_over_a_buffers_end_is_never_stale() {
    inside(|| {
        let (mut sides, [from, into]) =
            (Side::pair(&Cabled::new()), [(); 2].map(|()| map(0, LEN, ANONYMOUS, -1)));
        for (round, buffer) in [from, into].into_iter().enumerate() {
            send_and_check(&mut sides, from, into, 2 * round);
            // SAFETY: nothing refers to the page that this replaces.
            unsafe {
                let segment = libc::shmget(libc::IPC_PRIVATE, 4096, 0o600);
                let last_page = buffer.part(LEN - 4096, 4096).pointer().cast();
                assert_eq!(libc::shmat(segment, last_page, libc::SHM_REMAP), last_page);
                libc::shmctl(segment, libc::IPC_RMID, ptr::null_mut());
            }
            send_and_check(&mut sides, from, into, 2 * round + 1);
        }
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_file_that_loses_its_pages_with_no_unmap_is_never_stale() {
    inside(|| {
        let (mut sides, into) = (Side::pair(&Cabled::new()), map(0, LEN, ANONYMOUS, -1));
        let file = File::from(rustix::fs::memfd_create("pages", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
        for sharing in [MAP_SHARED, MAP_PRIVATE] {
            let from = map(0, LEN, sharing, file.as_raw_fd());
            for round in 0..5 {
                file.set_len(0).and_then(|()| file.set_len(LEN as u64)).unwrap();
                send_and_check(&mut sides, from, into, round);
            }
        }
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn registered_memory_of_any_kind_is_pinned_once_and_only_while_registered() {
    inside(|| {
        let mut sides = Side::pair(&Cabled::new());
        let whole = map(0, 20 * LEN, MAP_SHARED | MAP_ANONYMOUS, -1);
        let (before, registrations) = (pinned(), Calls::to("rxe_reg_user_mr"));
        // SAFETY: it stays mapped.
        let guard = unsafe { on("rxe0").register(whole) };
        for round in 0..19 {
            send_and_check(&mut sides, whole.part(round * LEN, LEN), whole.part(19 * LEN, LEN), round);
        }
        assert_eq!(registrations.count(), 2);
        drop(guard);
        map(whole.address, whole.len, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1);
        send_and_check(&mut sides, whole.part(0, LEN), whole.part(LEN, LEN), 0);
        assert_eq!(pinned(), before);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn freed_memory_is_unpinned_and_a_watched_mapping_can_still_grow() {
    inside(|| {
        let mut sides = Side::pair(&Cabled::new());
        let (before, whole) = (pinned(), map(0, 4 * LEN, ANONYMOUS, -1));
        send_and_check(&mut sides, whole.part(LEN, LEN), whole.part(2 * LEN, LEN), 0);
        assert_eq!(pinned(), before + 2 * LEN);
        move_pages(whole, map(0, 8 * LEN, ANONYMOUS, -1), 0);
        sides.0.until(&mut sides.1, "unpinning", |side| {
            (0..1000).for_each(|_| _ = side.poll());
            (pinned() <= before + LEN).then_some(())
        });
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn read_only_memory_can_be_sent() {
    static CONSTANT: [u8; LEN] = [0x5A; LEN];
    inside(|| {
        let ((mut owner, mut reader), mut copy) = (Side::pair(&Cabled::new()), vec![0; LEN]);
        rendezvous(&mut owner, Span::new(CONSTANT.as_ptr(), LEN), &mut reader, span(&mut copy));
        assert!(copy == CONSTANT);
    });
}

#[test]
#[ignore = "needs a Soft-RoCE guest"]
fn a_forked_child_sees_the_buffers_and_disturbs_no_transfer() {
    inside(|| {
        let (mut owner, mut reader) = Side::pair(&Cabled::new());
        let (mut source, mut copy) = (noise(1 << 20), vec![0; 1 << 20]);
        for round in 0..5 {
            // SAFETY: both buffers outlive the transfer. The child only reads, and leaves at once.
            unsafe {
                let (key, expected) =
                    (owner.expose(span(&mut source), Rights::Read).unwrap(), source.clone());
                let child = libc::fork();
                if child == 0 {
                    libc::_exit(i32::from(source != expected));
                }
                assert!(Command::new("true").status().unwrap().success());
                // This would go to a copy of the page, which the adapter does not see, if the child shared it.
                source[round << 12] ^= 0xff;
                assert!(reader.access(&mut owner, &[read(key, span(&mut copy))]) && copy == source);
                owner.memory().withdraw(LINK, key);
                let mut status = -1;
                libc::waitpid(child, ptr::from_mut(&mut status), 0);
                assert_eq!(status, 0);
            }
            owner.transfer_bytes(LINK, &mut reader, LINK, &noise(20_000));
        }
    });
}
