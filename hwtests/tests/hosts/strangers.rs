//! Bad input on a rank's listening port costs that connection and nothing else.

use std::io::{self, ErrorKind, Write};
use std::net::TcpStream;

use weft_hwtests::rig::{Host, Job};
use weft_protocol::handshake::{Hello, VERSION};
use zerocopy::IntoBytes;

use crate::ranks::{Cues, PATIENCE, Ranks, converse, direct, noise, pause, two_hosts};

/// A message of the control stream: its length, its number of descriptors, then its bytes.
fn message(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// The id of the one rank on `host`, which is in the name of its Unix socket.
fn rank_id(host: &Host) -> [u8; 16] {
    let sockets = host.shell("ss -Hxl");
    let (_, name) = sockets.split_once("@weft-").expect("no rank listens");
    u128::from_str_radix(&name[..32], 16).unwrap().to_le_bytes()
}

/// Waits for the rank to close `stream`, and says how many bytes it sent first.
fn await_close(mut stream: TcpStream) -> usize {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut answer = Vec::new();
    let ending = io::copy(&mut stream, &mut answer).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(ErrorKind::ConnectionReset)), "{ending:?}");
    answer.len()
}

#[test]
#[ignore = "needs root"]
fn junk_silence_and_wrong_credentials_are_turned_away() {
    let ranks = Ranks::running(|world| pause(world).and_then(|()| converse(world)));
    let (_network, a, b) = two_hosts();
    direct(ranks.on([&a, &b]), Job::succeed, |cues| {
        cues.wait("ready");
        let hello = Hello::new(rank_id(&b), [1; 16]);
        let mut other_version = hello.as_bytes().to_vec();
        other_version[4..8].copy_from_slice(&(VERSION + 1).to_le_bytes());
        let inputs = [
            Vec::new(),
            vec![40],
            b"GET / HTTP/1.1\r\n\r\n".into(),
            noise(0, 1 << 20),
            vec![0xFF; 1 << 20],
            vec![0; 1 << 20],
            message(&other_version),
            message(Hello::new([7; 16], [1; 16]).as_bytes()),
            message(hello.as_bytes()),
            [message(hello.as_bytes()), message(&[9; 32]), message(&[0; 100])].concat(),
        ];
        let address = (b.ipv4(), b.listening_ports()[0]);
        let streams = inputs.map(|input| {
            let mut stream = a.within(|| TcpStream::connect(address)).unwrap();
            // The rank may hang up before it has been sent everything.
            let _ = stream.write_all(&input);
            stream
        });
        let longest_answer = streams.map(await_close).into_iter().max();
        cues.give("go");
        assert!(longest_answer < Some(100), "a stranger got further than the challenge");
    });
}

#[test]
#[ignore = "needs root"]
fn a_crowd_of_silent_connections_is_bounded_and_keeps_no_rank_out() {
    const CROWD: usize = 600;
    let ranks = Ranks::running(|world| {
        let cues = Cues::get();
        cues.give(&format!("listening-{}", world.rank()));
        cues.wait("go");
        converse(world)?;
        assert!(std::fs::read_dir("/proc/self/fd").unwrap().count() < CROWD / 2);
        Ok(())
    });
    let (_network, a, b) = two_hosts();
    // So that it is the crowded rank that has to accept.
    a.block_inbound(None);
    let mut crowd = Vec::new();
    direct(ranks.on([&a, &b]), Job::succeed, |cues| {
        cues.wait("listening-1");
        let address = (b.ipv4(), b.listening_ports()[0]);
        crowd = a.within(|| (0..CROWD).map(|_| TcpStream::connect(address).unwrap()).collect());
        cues.give("go");
    });
}
