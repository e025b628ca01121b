//! Shared memory where containers and sandboxes take things away.

mod common;

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use common::{noise, other, plan, rank, succeed, swap_noise, variant};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use weft_transport::{Group, Result};

fn swap_many_sizes(world: &Group) -> Result<()> {
    [8, 5000, 100_000, 16 << 20, 100_000, 16 << 20, 100_000]
        .into_iter()
        .try_for_each(|len| swap_noise(world, len))?;
    assert_eq!(world.fabric(other(world))?.unwrap(), "shm");
    Ok(())
}

fn direct_reads(world: &Group) -> u64 {
    world.counters(other(world)).unwrap().direct_reads
}

/// Makes these system calls fail in every thread.
fn deny(calls: &[libc::c_long], errno: i32) {
    let instruction =
        |code: u32, jt: usize, k: u32| libc::sock_filter { code: code as u16, jt: jt as u8, jf: 0, k };
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    filter.extend(
        calls.iter().enumerate().map(|(index, &call)| {
            instruction(libc::BPF_JMP | libc::BPF_JEQ, calls.len() - index, call as u32)
        }),
    );
    filter.extend(
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_ERRNO | errno as u32]
            .map(|verdict| instruction(libc::BPF_RET, 0, verdict)),
    );
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the program is well formed and outlives the call.
    let status = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_TSYNC,
            &program,
        )
    };
    assert_eq!(status, 0, "cannot install a seccomp filter: {}", std::io::Error::last_os_error());
}

const ATTACH: [libc::c_long; 2] = [libc::SYS_process_vm_readv, libc::SYS_process_vm_writev];

fn in_each_variant(variants: &[&str], body: impl FnOnce(&str)) {
    match variant() {
        Some(variant) => body(&variant),
        None => variants
            .iter()
            .for_each(|variant| drop(succeed(plan(2, variant, &[]).env("WEFT_FABRICS", "shm")))),
    }
}

#[test]
fn messages_arrive_when_attach_and_membarrier_are_denied_from_the_start() {
    in_each_variant(&["EPERM", "ENOSYS"], |errno| {
        deny(
            &[ATTACH[0], ATTACH[1], libc::SYS_membarrier],
            if errno == "EPERM" { libc::EPERM } else { libc::ENOSYS },
        );
        rank(|world| swap_many_sizes(world).inspect(|()| assert_eq!(direct_reads(world), 0)));
    });
}

#[test]
fn messages_arrive_when_attach_is_taken_away_later() {
    in_each_variant(&["both", "reads", "writes", "one side", "undumpable"], |what| {
        rank(|world| {
            swap_noise(world, 8)?;
            match what {
                "both" => deny(&[ATTACH[0], ATTACH[1], libc::SYS_membarrier], libc::EPERM),
                "reads" => deny(&ATTACH[..1], libc::EPERM),
                "writes" => deny(&ATTACH[1..], libc::EPERM),
                _ if world.rank() == 1 => {}
                "one side" => deny(&ATTACH, libc::EPERM),
                _ => set_dumpable_behavior(DumpableBehavior::NotDumpable).unwrap(),
            }
            world.barrier()?;
            // One way at a time first, so that the sender is free to help.
            for sender in [0, 1] {
                if world.rank() == sender {
                    world.send(&noise(0, 16 << 20), other(world), 0)?;
                } else {
                    assert!(world.recv_vec::<u8>(sender, 0)?.0 == noise(0, 16 << 20));
                }
            }
            swap_many_sizes(world)
        });
    });
}

#[test]
fn mappable_memory_is_read_directly_even_without_attach() {
    in_each_variant(&[""], |_| {
        deny(&ATTACH, libc::EPERM);
        rank(|world| {
            let (mut memory, bytes) = (world.allocate::<u8>(3 << 20)?, noise(0, (3 << 20) - 5));
            memory[5..].copy_from_slice(&bytes);
            let sending = world.isend(&Box::leak(Box::new(memory))[5..], other(world), 0);
            assert!(world.recv_vec::<u8>(other(world), 0)?.0 == bytes);
            sending.wait()?;
            assert_eq!(direct_reads(world), 1);
            Ok(())
        });
    });
}

const NAMESPACES: &[&str] = &["unshare", "--user", "--map-root-user"];

#[test]
#[ignore = "needs util-linux, and permission to make user namespaces"]
fn ranks_in_their_own_namespaces_share_memory_and_never_copy_from_themselves() {
    if variant().is_some() {
        return rank(swap_many_sizes);
    }
    // With randomisation off, two processes that are both pid 1 also have their buffers at the same addresses.
    for extra in [
        &[][..],
        &["--ipc"],
        &["--pid", "--fork"],
        &["--pid", "--fork", "--ipc", "--mount-proc", "setarch", "-R"],
    ] {
        succeed(plan(2, "", &[NAMESPACES, extra].concat()).env("WEFT_FABRICS", "shm"));
    }
}

#[test]
#[ignore = "needs util-linux, and permission to make user namespaces"]
fn the_state_of_dev_shm_does_not_matter() {
    if variant().is_some() {
        return rank(|world| {
            let (input, mut output) = (vec![world.rank().0; 16 << 16], vec![0; 16 << 16]);
            world.alltoall(&input, &mut output)?;
            assert!(
                (0..).zip(output.chunks(1 << 16)).all(|(rank, block)| block.iter().all(|&word| word == rank))
            );
            Ok(())
        });
    }
    for mount in ["-o size=1m tmpfs /dev/shm", "-o ro tmpfs /dev/shm", "tmpfs /dev"] {
        let script = format!("mount -t tmpfs {mount} && exec \"$@\"");
        succeed(
            plan(16, "", &[NAMESPACES, &["--mount", "sh", "-c", &script, "sh"]].concat())
                .env("WEFT_FABRICS", "shm"),
        );
    }
}

#[test]
fn killed_jobs_leave_nothing_behind() {
    if variant().is_some() {
        return rank(|world| {
            loop {
                swap_noise(world, 200_000)?;
                world.barrier()?;
            }
        });
    }
    let names = || -> BTreeSet<_> {
        std::fs::read_dir("/dev/shm").into_iter().flatten().map(|entry| entry.unwrap().file_name()).collect()
    };
    let segments = || std::fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default();
    let (before, folder) = ((names(), segments()), tempfile::tempdir().unwrap());
    for moment in 1..=60 {
        let limit = format!("{}", f64::from(moment) * 0.0005);
        let job =
            plan(2, "", &["timeout", "--foreground", "-s", "KILL", &limit]).env("TMPDIR", folder.path());
        assert!(!job.timeout(Duration::from_secs(60)).output().unwrap().0.success());
    }
    assert_eq!((names(), segments()), before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn children_disturb_no_transfer() {
    common::job(2, |world| {
        let receiving = world.irecv(vec![0_u8; 32 << 20], other(world), 9);
        let sending = world.isend(noise(0, 32 << 20), other(world), 9);
        assert!(Command::new("true").status().unwrap().success());
        // SAFETY: the child only exits.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(0),
                child => assert_eq!(libc::waitpid(child, &mut 0, 0), child),
            }
        }
        assert!(receiving.wait()?.0 == noise(0, 32 << 20));
        sending.wait()?;
        swap_noise(world, 100)
    });
}
