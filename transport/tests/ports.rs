//! Separately started programs, and bridges within one job.

mod common;

use std::path::{Path, PathBuf};
use std::thread::{self, sleep};
use std::time::Duration;

use common::{alone, job, noise, options, own_status, plan, succeed, variant};
use weft_transport::{Across, Any, ErrorKind, Group, Job, Op, Rank, Result, Tag};

/// Everything that a bridge can do, from either side.
fn exercise(bridge: &Group, first: bool) -> Result<()> {
    let (me, size, far) = (bridge.rank().0, bridge.size(), bridge.remote_size().unwrap());
    let sends: Vec<_> =
        (0..far).map(|rank| bridge.isend(noise((me * 10 + rank).into(), 70_000), rank, 1)).collect();
    for _ in 0..far {
        let (bytes, status) = bridge.recv_vec::<u8>(Any, 1)?;
        assert!(bytes == noise((status.source.0 * 10 + me).into(), 70_000));
    }
    weft_transport::wait_all(sends)?;
    (0..20).try_for_each(|_| bridge.barrier())?;

    let mut sum = [me + 1];
    bridge.duplicate()?.allreduce_in_place(&mut sum, Op::Sum)?;
    assert_eq!(sum, [far * (far + 1) / 2]);

    let mut word = [if first && me == size - 1 { 42 } else { 0 }];
    let sender = if me == size - 1 { Across::Root } else { Across::Bystander };
    bridge.broadcast_across(&mut word, if first { sender } else { Across::From(Rank(far - 1)) })?;
    assert!(first || word == [42]);

    let merged = bridge.merge(first)?;
    assert_eq!((merged.size(), merged.rank().0), (size + far, if first { far + me } else { me }));
    let (ours, theirs) = (bridge.members(), bridge.remote_members());
    assert_eq!(merged.members(), if first { [theirs, ours] } else { [ours, theirs] }.concat());
    (0..20).try_for_each(|_| merged.barrier())?;

    let pair = bridge.split(Some(me), 0)?;
    assert_eq!(pair.as_ref().map(|pair| (pair.size(), pair.peers())), (me < far).then_some((1, 1)));
    pair.map_or(Ok(()), Group::disconnect)?;
    let mut heard = vec![u32::MAX; far as usize];
    bridge.alltoall(&vec![me; far as usize], &mut heard)?;
    assert_eq!(heard, Vec::from_iter(0..far));
    Ok(())
}

fn publish(file: &Path, name: &str) {
    std::fs::write(file.with_extension("new"), format!("{name}\r\n")).unwrap();
    std::fs::rename(file.with_extension("new"), file).unwrap();
}

fn look_up(file: &Path) -> String {
    loop {
        match std::fs::read_to_string(file) {
            Ok(name) => return name,
            Err(_) => sleep(Duration::from_millis(2)),
        }
    }
}

/// Runs jobs of these sizes side by side. Each rank gets its job's number and a folder that they share.
fn side_by_side(sizes: &[u32], body: impl FnOnce(usize, Job, PathBuf) -> Result<()>) {
    if let Some(variant) = variant() {
        let (number, folder) = variant.split_once(':').unwrap();
        return body(number.parse().unwrap(), alone(), folder.into()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let plans: Vec<_> = (0..)
        .zip(sizes)
        .map(|(number, &ranks)| plan(ranks, &format!("{number}:{}", folder.path().display()), &[]))
        .collect();
    thread::scope(|scope| plans.into_iter().for_each(|plan| drop(scope.spawn(|| succeed(plan)))));
}

#[test]
fn three_jobs_connect_one_after_another_and_merge() {
    side_by_side(&[3, 2, 4], |number, job, folder| {
        let mut everyone = job.world().duplicate()?;
        for round in number.max(1)..3 {
            let (file, serving) = (folder.join(round.to_string()), number < round);
            let root = everyone.size() - 1;
            let port = (serving && everyone.rank() == root)
                .then(|| job.open_port().inspect(|port| publish(&file, port.name())))
                .transpose()?;
            let bridge = match serving {
                true => everyone.accept(port.as_ref().map_or("", |port| port.name()), root, None)?,
                false => everyone.connect(
                    &if everyone.rank() == root { look_up(&file) } else { String::new() },
                    root,
                    None,
                )?,
            };
            exercise(&bridge, serving)?;
            everyone = bridge.merge(!serving)?;
            bridge.disconnect()?;
        }
        let mut count = [1];
        everyone.allreduce_in_place(&mut count, Op::Sum)?;
        assert_eq!(count, [9]);
        Ok(())
    });
}

#[test]
fn halves_of_one_job_can_be_bridged() {
    job(5, |world| {
        let odd = world.rank().0 % 2;
        let half = world.split(Some(odd), 0)?.unwrap();
        exercise(&half.bridge(0, Some((world, Rank(1 - odd), Tag(9))))?, odd == 0)
    });
}

#[test]
fn thousands_of_connections_leave_nothing_behind() {
    side_by_side(&[1, 1], |number, job, folder| {
        let file = folder.join("port");
        let port =
            (number == 0).then(|| job.open_port().inspect(|port| publish(&file, port.name()))).transpose()?;
        let name = look_up(&file);
        let cycles = |count: u32| {
            (0..count).try_for_each(|cycle| {
                let bridge = if port.is_some() {
                    job.solo().accept(&name, 0, None)
                } else {
                    job.solo().connect(&name, 0, None)
                }?;
                // The last thing sent before hanging up must arrive too.
                bridge.send(&noise(cycle.into(), 500), 0, 0)?;
                assert!(bridge.recv_vec::<u8>(Any, 0)?.0 == noise(cycle.into(), 500));
                if cycle % 2 == 0 { bridge.disconnect() } else { Ok(()) }
            })
        };
        let usage = || {
            sleep(Duration::from_millis(500));
            let count = |folder: &str| std::fs::read_dir(folder).unwrap().count() as u64;
            [count("/proc/self/fd"), count("/proc/self/task"), own_status("RssAnon") + own_status("RssShmem")]
        };
        cycles(1000)?;
        let before = usage();
        cycles(std::env::var("WEFT_TEST_CYCLES").map_or(2000, |count| count.parse().unwrap()))?;
        let after = usage();
        assert!(
            after[0] <= before[0] + 4 && after[1] == before[1] && after[2] < before[2] + 3000,
            "{before:?} grew to {after:?}"
        );
        Ok(())
    });
}

fn port_error(result: Result<Group>) -> String {
    let error = result.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Port(_)), "{error}");
    error.to_string()
}

#[test]
fn bad_port_names_fail_in_every_member() {
    let server = alone();
    let (open, closed) = (server.open_port().unwrap(), server.open_port().unwrap().name().to_owned());
    let stale = alone().open_port().unwrap().name().to_owned();
    let name = open.name();
    assert!(
        name.len() < 256 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
    );
    let garbled = format!("{}{}{}", &name[..30], if &name[30..31] == "A" { "B" } else { "A" }, &name[31..]);
    Job::threads_with(2, &options(), |world| {
        for (name, hint) in [
            ("", "begins with"),
            (&name[..40], "cut off"),
            (&garbled, "garbled"),
            (&closed, "closed"),
            (&stale, "has ended"),
        ] {
            assert!(port_error(world.connect(name, 1, None)).contains(hint), "{hint}");
        }
        assert!(port_error(world.accept(name, 0, None)).contains("no such port"));
        assert!(port_error(world.connect(name, 0, Some(Duration::from_millis(50)))).contains("timeout"));
        Ok(())
    })
    .unwrap();
    // The client that gave up must not be mistaken for one that is waiting.
    assert!(port_error(server.world().accept(name, 0, Some(Duration::from_millis(200)))).contains("timeout"));
}

#[test]
fn closing_a_port_ends_the_waits_at_both_sides() {
    let (server, client) = (alone(), alone());
    let ports = [server.open_port().unwrap(), server.open_port().unwrap()];
    let names = [0, 1].map(|index| ports[index].name().to_owned());
    thread::scope(|scope| {
        scope.spawn(|| assert!(port_error(client.world().connect(&names[1], 0, None)).contains("closed")));
        scope.spawn(|| port_error(server.world().accept(&names[0], 0, None)));
        sleep(Duration::from_millis(200));
        drop(ports);
    });
}

#[test]
fn a_process_can_connect_to_itself() {
    let job = alone();
    let (port, copy) = (job.open_port().unwrap(), job.solo().duplicate().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| exercise(&copy.connect(port.name(), 0, None).unwrap(), false).unwrap());
        exercise(&job.solo().accept(port.name(), 0, None).unwrap(), true).unwrap();
    });
}
