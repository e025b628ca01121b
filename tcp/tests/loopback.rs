//! What TCP adds to the fabric contract: broken connections, bad bytes, reads and closing.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use weft_fabric::{
    Access, Action, Alarm, Endpoint, Fabric, Header, Incoming, LinkId, Offer, Peer, RemoteKey, Rights, Sink,
    Span, Token,
};
use weft_tcp::Tcp;

const PATIENCE: Duration = Duration::from_secs(60);
/// Far longer than loopback takes to deliver.
const PAUSE: Duration = Duration::from_millis(200);
const LINK: LinkId = LinkId(0);
const OTHER: LinkId = LinkId(1);
/// More than the kernel buffers for one connection that is not being read.
const HUGE: usize = 64 << 20;

#[derive(Default)]
struct Seen {
    frames: Vec<(LinkId, u64, Vec<u8>)>,
    reads: Vec<(u32, bool)>,
    breaks: Vec<io::Error>,
    impatient: bool,
    /// Where it says that every long frame goes.
    destination: Option<Span>,
}

impl Sink for Seen {
    fn frame(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> ControlFlow<()> {
        assert!(self.breaks.is_empty(), "a frame followed the break");
        let mut bytes = Vec::new();
        if self.destination.is_none() {
            bytes.resize(payload.len(), 0);
            payload.copy_to(&mut bytes);
        }
        self.frames.push((link, header.0[0], bytes));
        if self.impatient { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn destination(&mut self, _: LinkId, _: Header, _: usize) -> Option<Span> {
        self.destination
    }

    fn access_ended(&mut self, _: LinkId, Token(token): Token, succeeded: bool) {
        self.reads.push((token, succeeded));
    }

    fn broken(&mut self, _: LinkId, cause: io::Error) {
        self.breaks.push(cause);
    }
}

struct Side {
    alarm: Arc<Alarm>,
    endpoint: Box<dyn Endpoint>,
    seen: Seen,
}

fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0)
}

impl Side {
    /// An endpoint with a link on each of `streams`, whose peers claim that the path is `narrow` or not.
    fn over(streams: impl IntoIterator<Item = TcpStream>, narrow: bool) -> Self {
        let alarm = Arc::new(Alarm::new().unwrap());
        let (mut connector, mut endpoint) = Tcp.open(&alarm).unwrap();
        for (stream, link) in streams.into_iter().zip((0..).map(LinkId)) {
            let proposal = connector.propose(link, Peer { stream: Some(stream), ..Peer::default() }).unwrap();
            let offer = Offer { bytes: vec![narrow.into()], ..Offer::default() };
            endpoint.attach(link, (proposal.complete)(offer).unwrap());
        }
        Self { alarm, endpoint, seen: Seen::default() }
    }

    fn pair() -> (Self, Self) {
        let (near, far) = connection();
        (Self::over([near], false), Self::over([far], false))
    }

    /// An endpoint whose peer is a bare socket.
    fn facing_socket() -> (Self, TcpStream) {
        let (near, far) = connection();
        (Self::over([near], false), far)
    }

    fn poll(&mut self) -> bool {
        self.endpoint.poll(&mut self.seen)
    }

    fn send(&mut self, link: LinkId, number: u64, payload: &[u8]) -> Option<usize> {
        self.endpoint.send(link, Header([number, 0, 0]), payload.into())
    }

    /// Polls this side and `others` until `done` holds of this one.
    fn until(&mut self, others: &mut [&mut Side], done: impl Fn(&Seen) -> bool) {
        let start = Instant::now();
        while !done(&self.seen) {
            assert!(start.elapsed() < PATIENCE, "gave up waiting");
            self.poll();
            others.iter_mut().for_each(|other| _ = other.poll());
        }
    }

    /// Waits for the link to break, checks that it then stays silent, and returns the cause.
    fn await_break(&mut self) -> io::Error {
        self.until(&mut [], |seen| !seen.breaks.is_empty());
        assert_eq!(self.send(LINK, 0, b"late"), None);
        self.endpoint.arm();
        assert!(!self.poll() && !self.endpoint.has_output() && !self.alarm.wait(Duration::ZERO));
        self.endpoint.detach(LINK, &mut self.seen);
        assert_eq!(self.seen.breaks.len(), 1);
        self.seen.breaks.remove(0)
    }

    fn expose(&mut self, link: LinkId, bytes: &[u8]) -> RemoteKey {
        let span = Span::new(bytes.as_ptr(), bytes.len());
        // SAFETY: every test keeps the bytes until it stops polling or ends the exposure.
        unsafe { self.endpoint.memory(link).unwrap().expose(link, span, Rights::Read) }.unwrap()
    }

    fn start_read(&mut self, key: RemoteKey, offset: usize, into: &mut [u8], token: u32) {
        let local = Span::new(into.as_mut_ptr(), into.len());
        let access = Access { key, offset, local, action: Action::Read };
        // SAFETY: every test leaves the bytes alone until the read ends or it stops polling.
        unsafe { self.endpoint.memory(LINK).unwrap().start(LINK, access, Token(token)) };
    }

    /// Whether one byte at `offset` of the exposure can be read from `owner`.
    fn can_read(&mut self, owner: &mut Side, key: RemoteKey, offset: usize) -> bool {
        let mut byte = [0];
        self.start_read(key, offset, &mut byte, 0);
        self.until(&mut [owner], |seen| !seen.reads.is_empty());
        self.seen.reads.remove(0).1
    }
}

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

fn prefix(kind: &[u8; 4], len: u32, words: [u64; 3]) -> Vec<u8> {
    [&kind[..], &len.to_le_bytes(), words.map(u64::to_ne_bytes).as_flattened()].concat()
}

fn frame(number: u64, payload: &[u8]) -> Vec<u8> {
    [prefix(b"Fram", payload.len() as u32, [number, 0, 0]), payload.into()].concat()
}

#[test]
fn bad_bytes_break_the_link_after_the_frames_before_them() {
    let bad = [
        b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".to_vec(),
        vec![0; 32],
        prefix(b"Fram", u32::MAX, [0; 3]),
        prefix(b"Data", u32::MAX, [0; 3]),
        prefix(b"Data", 1, [0; 3]),
        prefix(b"Deny", 0, [0; 3]),
        prefix(b"Read", 0, [0; 3]).repeat(100),
    ];
    for bytes in bad {
        let (mut side, mut socket) = Side::facing_socket();
        socket.write_all(&[frame(1, b"good"), bytes, frame(2, b"too late")].concat()).unwrap();
        assert_eq!(side.await_break().kind(), ErrorKind::InvalidData);
        assert_eq!(side.seen.frames, [(LINK, 1, b"good".into())]);
    }
}

#[test]
fn an_end_in_mid_frame_breaks_the_link_after_the_whole_frames() {
    let (mut side, mut socket) = Side::facing_socket();
    side.seen.impatient = true;
    socket
        .write_all(&[frame(1, b"one"), frame(2, b"two"), frame(3, b"cut off")[..35].into()].concat())
        .unwrap();
    drop(socket);
    assert_eq!(side.await_break().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(side.seen.frames.len(), 2);
}

#[test]
fn a_reset_found_by_writing_raises_no_signal_and_loses_no_frame_that_arrived() {
    // SAFETY: this only restores the default, which is what a C program has.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let (mut side, mut socket) = Side::facing_socket();
    socket.write_all(&frame(1, b"last words")).unwrap();
    drop(socket);
    while side.send(LINK, 0, b"anyone there?").is_some() {
        side.endpoint.flush();
    }
    side.await_break();
    assert_eq!(side.seen.frames.len(), 1);
}

#[test]
fn lending_pages_to_a_peer_that_has_gone_raises_no_signal() {
    // SAFETY: the default disposition needs no handler. It would end this process.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let (bytes, (mut side, mut socket)) = (pattern(HUGE), Side::facing_socket());
    let RemoteKey([exposure, ..]) = side.expose(LINK, &bytes);
    socket.write_all(&prefix(b"Read", 0, [exposure, 0, HUGE as u64])).unwrap();
    drop(socket);
    side.await_break();
}

#[test]
fn a_long_frame_is_read_straight_into_its_destination() {
    let (payload, (mut side, mut socket)) = (pattern(60_000), Side::facing_socket());
    let (mut room, bytes) = (vec![0; payload.len()], frame(1, &payload));
    side.seen.destination = Some(Span::new(room.as_mut_ptr(), room.len()));
    socket.write_all(&bytes[..1000]).unwrap();
    while !side.poll() {}
    socket.write_all(&[&bytes[1000..], &frame(2, b"")].concat()).unwrap();
    side.until(&mut [], |seen| seen.frames.len() == 2);
    assert!(room == payload);
}

#[test]
fn a_connection_reset_before_it_is_handed_over_makes_a_link_that_breaks() {
    let (mut near, far) = connection();
    drop(far);
    while near.write(b"provokes a reset").is_ok() {}
    Side::over([near], false).await_break();
}

#[test]
fn a_frame_may_arrive_a_byte_at_a_time() {
    let (mut side, mut socket) = Side::facing_socket();
    socket.set_nodelay(true).unwrap();
    for byte in frame(9, b"slowly") {
        assert!(side.seen.frames.is_empty());
        side.endpoint.arm();
        socket.write_all(&[byte]).unwrap();
        assert!(side.alarm.wait(PATIENCE) && side.poll());
    }
    assert_eq!(side.seen.frames, [(LINK, 9, b"slowly".into())]);
}

#[test]
fn small_frames_are_held_until_a_flush() {
    let (mut side, mut socket) = Side::facing_socket();
    (0..10).for_each(|number| _ = side.send(LINK, number, b"held").unwrap());
    socket.set_read_timeout(Some(PAUSE)).unwrap();
    assert!(side.endpoint.has_output() && socket.read(&mut [0]).is_err());
    side.endpoint.flush();
    assert!(!side.endpoint.has_output());
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.read_exact(&mut [0; 360]).unwrap();
}

#[test]
fn frames_left_after_a_break_are_work_for_the_next_poll() {
    let (mut side, mut socket) = Side::facing_socket();
    side.seen.impatient = true;
    socket.write_all(&frame(0, b"").repeat(50)).unwrap();
    assert!(side.alarm.wait(PATIENCE));
    for delivered in 1..=50 {
        side.endpoint.arm();
        assert!(side.poll() && side.seen.frames.len() == delivered);
    }
    assert!(!side.poll() && !side.alarm.wait(Duration::ZERO));
}

#[test]
fn a_busy_link_hides_no_other_and_still_wakes_a_sleeper() {
    let ((near, mut busy), (other, mut quiet)) = (connection(), connection());
    let mut side = Side::over([near, other], false);
    busy.set_nodelay(true).unwrap();
    let mut keep_busy = |side: &mut Side| {
        for _ in 0..100 {
            busy.write_all(&frame(0, b"")).unwrap();
            side.until(&mut [], |seen| !seen.frames.is_empty());
            side.seen.frames.clear();
        }
        (0..1000).for_each(|_| _ = side.poll());
    };
    keep_busy(&mut side);
    quiet.write_all(&frame(1, b"")).unwrap();
    thread::sleep(PAUSE);
    assert!(side.poll(), "one poll after a pause missed a frame");
    assert_eq!(side.seen.frames.pop().unwrap().0, OTHER);
    keep_busy(&mut side);
    side.endpoint.arm();
    busy.write_all(&frame(2, b"")).unwrap();
    assert!(side.alarm.wait(PATIENCE));
}

#[test]
fn a_peer_reads_only_what_is_exposed_on_its_own_link() {
    let ((near, far), (other, _unused)) = (connection(), connection());
    let (mut owner, mut reader) = (Side::over([near, other], false), Side::over([far], false));
    let bytes = pattern(100);
    let (key, foreign) = (owner.expose(LINK, &bytes), owner.expose(OTHER, &bytes));
    assert!(reader.can_read(&mut owner, key, 99));
    for (key, offset) in [(key, 100), (key, usize::MAX), (foreign, 0), (RemoteKey([u64::MAX; 3]), 0)] {
        assert!(!reader.can_read(&mut owner, key, offset));
    }
    owner.endpoint.memory(LINK).unwrap().withdraw(LINK, key);
    let successor = owner.expose(LINK, &bytes);
    assert!(!reader.can_read(&mut owner, key, 0) && reader.can_read(&mut owner, successor, 0));
}

#[test]
fn any_number_of_reads_may_wait() {
    let (mut owner, mut reader) = Side::pair();
    let (bytes, mut copy) = (pattern(5000 * 99), vec![0; 5000 * 99]);
    let key = owner.expose(LINK, &bytes);
    reader.start_read(key, 0, &mut [], 5000);
    for (index, part) in copy.chunks_mut(99).enumerate() {
        reader.start_read(key, index * 99, part, index as u32);
    }
    reader.until(&mut [&mut owner], |seen| seen.reads.len() == 5001);
    assert!(reader.seen.reads.iter().all(|&(_, succeeded)| succeeded) && copy == bytes);
}

#[test]
fn frames_overtake_a_long_read_on_wide_and_narrow_paths() {
    for narrow in [false, true] {
        let (near, far) = connection();
        let (mut owner, mut reader) = (Side::over([near], narrow), Side::over([far], narrow));
        let (bytes, mut copy) = (pattern(HUGE), vec![0; HUGE]);
        reader.start_read(owner.expose(LINK, &bytes), 0, &mut copy, 0);
        reader.endpoint.flush();
        assert!(owner.alarm.wait(PATIENCE));
        while owner.poll() {}
        assert_eq!(owner.send(LINK, 1, &bytes[..50_000]), Some(50_000));
        reader.until(&mut [&mut owner], |seen| !seen.frames.is_empty());
        assert!(reader.seen.reads.is_empty() && reader.seen.frames[0].2 == bytes[..50_000]);
        reader.until(&mut [&mut owner], |seen| !seen.reads.is_empty());
        assert!(copy == bytes);
    }
}

#[test]
fn bytes_withdrawn_in_mid_read_are_left_alone() {
    let (mut owner, mut socket) = Side::facing_socket();
    let bytes = pattern(HUGE);
    let key = owner.expose(LINK, &bytes);
    socket.write_all(&prefix(b"Read", 0, [key.0[0], 0, HUGE as u64])).unwrap();
    assert!(owner.alarm.wait(PATIENCE) && owner.poll());
    owner.endpoint.memory(LINK).unwrap().withdraw(LINK, key);
    drop(bytes);
    assert_eq!(owner.await_break().kind(), ErrorKind::InvalidData);
}

#[test]
fn frames_accepted_before_a_detach_arrive_though_the_peer_is_still_sending() {
    let (mut leaver, mut stayer) = Side::pair();
    let bytes = pattern(10_000);
    let accepted = (0..).take_while(|&number| leaver.send(LINK, number, &bytes).is_some()).count();
    leaver.endpoint.detach(LINK, &mut leaver.seen);
    assert!(leaver.endpoint.has_output());
    stayer.send(LINK, 0, b"a closed socket would answer this with a reset").unwrap();
    stayer.until(&mut [&mut leaver], |seen| !seen.breaks.is_empty());
    assert_eq!(stayer.seen.frames.len(), accepted);
    assert!(!leaver.endpoint.has_output() && leaver.seen.frames.is_empty());
}

#[test]
fn a_damaged_stream_costs_its_link_and_none_of_the_frames_before() {
    let records = [
        frame(2, &pattern(40)),
        prefix(b"Read", 0, [0, 0, 8]),
        prefix(b"Data", 8, [0; 3]),
        prefix(b"Deny", 0, [0; 3]),
    ];
    for bytes in weft_fabric::fuzz::mutants(&[records.concat()], 300) {
        let ((mut side, mut socket), exposed, mut room) = (Side::facing_socket(), pattern(16), [0; 24]);
        let key = side.expose(LINK, &exposed);
        side.start_read(key, 0, &mut room[8..16], 0);
        socket.write_all(&[frame(1, b"good"), bytes].concat()).unwrap();
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        side.await_break();
        assert_eq!(side.seen.frames[0], (LINK, 1, b"good".into()));
        assert_eq!([&room[..8], &room[16..]], [[0; 8]; 2]);
    }
}
