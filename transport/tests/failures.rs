//! Peers that die or finish while others still need them.

mod common;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use common::{alone, job, noise, variant};
use weft_transport::{Any, Error, ErrorKind, Group, InPlace, Job, Op};

#[test]
fn waiting_for_a_rank_that_has_finished_names_both() {
    job(3, |world| {
        (0..20).try_for_each(|_| world.barrier())?;
        if world.rank() == 1 {
            return world.send(&noise(0, 5000), 0, 1);
        }
        let named = |error: Error| {
            assert!(
                matches!(error.kind(), ErrorKind::PeerFinished { me, peer } if me.rank == world.rank().0 && peer.rank == 1),
                "{error}"
            );
        };
        named(world.recv(&mut 0_u8, 1, 0).unwrap_err());
        named(world.ssend(&0_u8, 1, 0).unwrap_err());
        named(world.barrier().unwrap_err());
        named(world.allreduce_in_place(&mut [0], Op::Sum).unwrap_err());
        named(world.start(vec![0], InPlace::Allreduce(Op::Sum.on::<i32>())).wait().unwrap_err().error);
        named(futures::executor::block_on(world.irecv(vec![0_u8], 1, 0)).unwrap_err().error);
        // What it sent is still there, and a receive that is only tested and then cancelled is no error.
        assert!(world.rank() == 2 || world.recv_vec::<u8>(1, 1)?.0 == noise(0, 5000));
        let hopeful = world.irecv(vec![0_u8], 1, 0);
        assert!(!hopeful.test());
        hopeful.cancel();
        assert!(hopeful.wait()?.1.cancelled);
        Ok(())
    });
}

#[test]
fn ranks_that_finish_with_sends_unreceived_do_not_wait_for_each_other() {
    job(2, |world| {
        drop(world.isend(noise(0, 1 << 20), common::other(world), 0));
        Ok(())
    });
}

/// Starts the current test again, with no launcher, and accepts it.
fn start_client(server: &Job) -> (Child, Group) {
    let port = server.open_port().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env("WEFT_TEST_VARIANT", port.name());
    (
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
        server.solo().accept(port.name(), 0, None).unwrap(),
    )
}

#[test]
fn a_killed_peer_fails_what_needs_it_and_nothing_else() {
    if let Some(name) = variant() {
        let job = alone();
        let server = job.world().connect(&name, 0, None).unwrap();
        (0..20).for_each(|_| server.barrier().unwrap());
        server.ssend(&noise(0, 3000), 0, 5).unwrap();
        // A child that outlives us must not hide our death.
        // SAFETY: the child only waits for its input to close, and exits.
        if unsafe { libc::fork() } == 0 {
            // SAFETY: as above.
            unsafe {
                libc::read(0, [0_u8].as_mut_ptr().cast(), 1);
                libc::_exit(0);
            }
        }
        println!("ready");
        return sleep(Duration::from_secs(600));
    }
    let server = alone();
    let mut clients = [(); 2].map(|()| start_client(&server));
    for (child, bridge) in &mut clients {
        (0..20).for_each(|_| bridge.barrier().unwrap());
        assert!(bridge.recv_vec::<u8>(0, 5).unwrap().0 == noise(0, 3000));
        assert!(
            BufReader::new(child.stdout.take().unwrap()).lines().any(|line| line.unwrap().ends_with("ready"))
        );
        let pending = [bridge.irecv(vec![0_u8], 0, 0), bridge.isend(noise(0, 1 << 20), 0, 0)];
        let wildcard = bridge.irecv(vec![0_u8], Any, Any);
        child.kill().unwrap();
        let pid = child.id();
        let named = |error: Error| assert!(error.to_string().contains(&format!("pid {pid}")), "{error}");
        named(bridge.barrier().unwrap_err());
        pending.into_iter().chain([wildcard]).for_each(|request| named(request.wait().unwrap_err().error));
        named(bridge.send(&0_u8, 0, 0).unwrap_err());
        named(bridge.try_probe(0, 0).unwrap_err());
        child.wait().unwrap();
    }
    clients.into_iter().for_each(|(_, bridge)| {
        assert!(matches!(bridge.disconnect().unwrap_err().kind(), ErrorKind::PeerLost { .. }))
    });
    server.finish().unwrap();
    assert!(matches!(server.world().recv(&mut 0_u8, 0, 0).unwrap_err().kind(), ErrorKind::Finished));
}

#[test]
fn other_traffic_does_not_keep_a_hopeless_wait_alive() {
    job(3, |world| match world.rank().0 {
        0 => {
            assert!(matches!(
                world.recv(&mut 0_u8, 1, 0).unwrap_err().kind(),
                ErrorKind::PeerFinished { .. }
            ));
            world.send(&0_u8, 2, 1)
        }
        2 => {
            let stop = world.irecv(vec![0_u8], 0, 1);
            while !stop.test() {
                world.send(&0_u8, 0, 2)?;
                sleep(Duration::from_millis(50));
            }
            Ok(())
        }
        _ => Ok(()),
    });
}

#[test]
fn a_barrier_that_lacks_a_member_fails_however_often_it_is_tried() {
    job(3, |world| {
        (0..20).try_for_each(|_| world.barrier())?;
        assert!(world.rank() == 2 || (0..5).all(|_| world.barrier().is_err()));
        Ok(())
    });
}

#[test]
fn a_wildcard_on_a_bridge_fails_once_the_other_side_has_finished() {
    let server = alone();
    let port = server.open_port().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| drop(alone().world().connect(port.name(), 0, None).unwrap()));
        let error =
            server.world().accept(port.name(), 0, None).unwrap().recv(&mut 0_u8, Any, Any).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::NoSenderLeft { .. }), "{error}");
    });
}

#[test]
fn a_rank_that_panics_in_mid_send_gives_its_reader_an_error_or_the_right_bytes() {
    const LEN: usize = 64 << 20;
    for delay in 0..8 {
        let job = std::panic::catch_unwind(|| {
            Job::threads_with(2, &common::options(), |world| {
                let sending = (world.rank() == 0).then(|| world.isend(vec![7_u8; LEN], 1, 0));
                let receiving = (world.rank() == 1).then(|| world.irecv(vec![0_u8; LEN], 0, 0));
                world.barrier()?;
                if sending.is_some() {
                    sleep(Duration::from_millis(delay));
                    std::panic::resume_unwind(Box::new("planned"));
                }
                let wrong = receiving.unwrap().wait().is_ok_and(|(bytes, _)| bytes != vec![7; LEN]);
                // The other rank's panic would hide an assertion's.
                if wrong { std::process::abort() } else { Ok(()) }
            })
        });
        assert_eq!(job.unwrap_err().downcast_ref(), Some(&"planned"));
    }
}
