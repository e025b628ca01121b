//! The checks that every fabric passes.
//!
//! ```
//! use weft_fabric::conformance;
//! use weft_fabric::memory::{Faults, MemoryFabric};
//!
//! let report = conformance::run(&MemoryFabric::new(Faults::default(), 4096));
//! assert!(report.reads_succeeded > 0);
//! ```

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::{
    Access, Action, Alarm, Buffer, Connector, Endpoint, Fabric, Header, Incoming, Layout, Link, LinkId,
    Outgoing, Peer, RemoteKey, RemoteMemory, Rights, Sink, Span, Token, WHOLE_PAYLOAD, barrier,
};

/// How long a check waits for something that should take microseconds.
const PATIENCE: Duration = Duration::from_secs(30);
/// What a [`Side`] calls its first link.
pub const LINK: LinkId = LinkId(3);

/// What the optional parts of the contract did, so that a caller can insist on those that it implements.
#[derive(Debug, Default)]
pub struct Report {
    /// Remote reads that delivered the right bytes.
    pub reads_succeeded: usize,
    /// Remote reads that were declined or failed, as the contract allows.
    pub reads_failed: usize,
    /// Remote writes that put the right bytes in place.
    pub writes_succeeded: usize,
    /// Remote atomics that changed their word, and returned it, as they should.
    pub atomics_succeeded: usize,
}

/// Runs every check on endpoints of `fabric` within this process.
///
/// # Panics
/// At the first breach of the contract.
pub fn run(fabric: &dyn Fabric) -> Report {
    payloads_of_every_size_arrive_whole(fabric);
    scattered_payloads_arrive_packed(fabric);
    a_full_link_loses_nothing_and_blocks_no_other(fabric);
    many_links_stay_apart(fabric);
    detaching_delivers_what_arrived(fabric);
    sleepers_are_woken_by_frames_and_by_room(fabric);
    a_garbled_offer_is_an_error(fabric);
    Report {
        writes_succeeded: writes_are_in_place_when_they_end(fabric),
        atomics_succeeded: atomics_exclude_each_other(fabric),
        ..reads_copy_exposed_memory(fabric)
    }
}

/// What each end of a new link within this process knows of the other.
fn peers(fabric: &dyn Fabric) -> [Peer; 2] {
    let streams = fabric.needs_stream().then(|| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let dialled = TcpStream::connect(listener.local_addr()?)?;
        io::Result::Ok([Some(dialled), Some(listener.accept()?.0)])
    });
    let streams = streams.transpose().expect("cannot connect over loopback").unwrap_or_default();
    streams.map(|stream| Peer { local: true, pid: Some(rustix::process::getpid()), route: None, stream })
}

/// Makes a link between two connectors of this process, as the engine would. Returns each one's end.
pub fn link(fabric: &dyn Fabric, [a, b]: [(&mut dyn Connector, LinkId); 2]) -> [Link; 2] {
    let [a_peer, b_peer] = peers(fabric);
    let a = a.0.propose(a.1, a_peer).expect("cannot propose a link");
    let b = b.0.propose(b.1, b_peer).expect("cannot propose a link");
    let waits = a.waits;
    let (a_end, b_end) = (move || (a.complete)(b.offer), move || (b.complete)(a.offer));
    let ends = if waits {
        let a_end = thread::spawn(a_end);
        let b_end = b_end();
        [a_end.join().expect("completing a link panicked"), b_end]
    } else {
        [a_end(), b_end()]
    };
    ends.map(|end| end.expect("cannot complete a link"))
}

/// What an endpoint has reported.
#[derive(Default)]
pub struct Inbox {
    /// The frames that have arrived.
    pub frames: VecDeque<(LinkId, Header, Vec<u8>)>,
    /// The accesses that have ended, and whether each succeeded.
    pub accesses: Vec<(Token, bool)>,
    /// Why a link broke.
    pub broken: Option<io::Error>,
}

impl Sink for Inbox {
    fn frame(&mut self, link: LinkId, header: Header, payload: Incoming<'_>) -> ControlFlow<()> {
        let mut bytes = vec![0; payload.len()];
        payload.copy_to(&mut bytes);
        self.frames.push_back((link, header, bytes));
        if self.frames.len().is_multiple_of(5) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn access_ended(&mut self, _: LinkId, token: Token, succeeded: bool) {
        self.accesses.push((token, succeeded));
    }

    fn broken(&mut self, _: LinkId, cause: io::Error) {
        self.broken = Some(cause);
    }
}

/// An endpoint under test. A fabric's own tests can use it too. Its methods panic if anything goes wrong.
pub struct Side {
    alarm: Arc<Alarm>,
    /// What makes its links.
    pub connector: Box<dyn Connector>,
    /// The endpoint itself.
    pub endpoint: Box<dyn Endpoint>,
    /// What it has reported.
    pub inbox: Inbox,
    /// The longest payload that must be taken whole.
    unsplit: usize,
}

impl Side {
    /// An endpoint with no links.
    pub fn open(fabric: &dyn Fabric) -> Self {
        let alarm = Arc::new(Alarm::new().expect("cannot make an alarm"));
        let (connector, endpoint) = fabric.open(&alarm).expect("cannot open an endpoint");
        Self { alarm, connector, endpoint, inbox: Inbox::default(), unsplit: WHOLE_PAYLOAD }
    }

    /// A new endpoint, which knows this one as [`LINK`].
    pub fn add_peer(&mut self, fabric: &dyn Fabric, link: LinkId) -> Self {
        let mut peer = Self::open(fabric);
        self.join(fabric, link, &mut peer, LINK);
        peer
    }

    /// Makes a link to `peer`, which knows it as `back`.
    pub fn join(&mut self, fabric: &dyn Fabric, link: LinkId, peer: &mut Side, back: LinkId) {
        let [near, far] = self::link(fabric, [(&mut *self.connector, link), (&mut *peer.connector, back)]);
        self.unsplit = near.terms.replay_unit.unwrap_or(WHOLE_PAYLOAD);
        peer.unsplit = self.unsplit;
        self.endpoint.attach(link, near);
        peer.endpoint.attach(back, far);
    }

    /// Two endpoints that know each other as [`LINK`].
    pub fn pair(fabric: &dyn Fabric) -> (Self, Self) {
        let mut first = Self::open(fabric);
        let second = first.add_peer(fabric, LINK);
        (first, second)
    }

    /// Polls once, and says whether there was any work.
    pub fn poll(&mut self) -> bool {
        let worked = self.endpoint.poll(&mut self.inbox);
        assert!(self.inbox.broken.is_none(), "a link broke: {:?}", self.inbox.broken);
        worked
    }

    /// Polls both sides until `attempt` succeeds.
    pub fn until<T>(
        &mut self,
        peer: &mut Side,
        what: &str,
        mut attempt: impl FnMut(&mut Side) -> Option<T>,
    ) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = attempt(self) {
                return value;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
            self.poll();
            peer.poll();
        }
    }

    /// Sleeps as the engine does, but with no timer to cover for a lost wake-up, until `attempt` succeeds.
    pub fn sleep_until<T>(&mut self, what: &str, mut attempt: impl FnMut(&mut Side) -> Option<T>) -> T {
        loop {
            if let Some(value) = attempt(self) {
                return value;
            }
            self.endpoint.arm();
            barrier::heavy();
            let worked = self.poll();
            if let Some(value) = attempt(self) {
                return value;
            }
            assert!(worked || self.alarm.wait(PATIENCE), "slept through {what}");
        }
    }

    /// Sends all of `buffer` and checks that `peer` gets `expected`, in the pieces that were accepted.
    fn transfer(
        &mut self,
        link: LinkId,
        peer: &mut Side,
        arrives_on: LinkId,
        buffer: Buffer,
        expected: &[u8],
    ) {
        let (mut pieces, mut sent) = (Vec::new(), 0);
        while sent < buffer.len() || pieces.is_empty() {
            // SAFETY: every caller passes a buffer that it holds throughout.
            let rest = unsafe { Outgoing::new(buffer, sent) };
            let taken = self.until(peer, "room", |side| side.endpoint.send(link, numbered(sent), rest));
            assert!(
                (rest.len().min(self.unsplit)..=rest.len()).contains(&taken),
                "took {taken} of {}",
                rest.len()
            );
            pieces.push(sent..sent + taken);
            sent += taken;
        }
        for piece in pieces {
            let (link, header, bytes) = peer.until(self, "a frame", |side| side.inbox.frames.pop_front());
            assert_eq!((link, header), (arrives_on, numbered(piece.start)));
            assert!(bytes == expected[piece.clone()], "bytes {piece:?} of {} are wrong", expected.len());
        }
    }

    /// Sends `bytes` on `link`, and checks that `peer` gets them.
    pub fn transfer_bytes(&mut self, link: LinkId, peer: &mut Side, arrives_on: LinkId, bytes: &[u8]) {
        self.transfer(link, peer, arrives_on, Buffer::contiguous(bytes.as_ptr(), bytes.len()), bytes);
    }

    /// Exposes `span` on [`LINK`], if the fabric can.
    ///
    /// # Safety
    /// As for [`crate::RemoteMemory::expose`].
    pub unsafe fn expose(&mut self, span: Span, rights: Rights) -> Option<RemoteKey> {
        // SAFETY: the caller's promise.
        unsafe { self.endpoint.memory(LINK)?.expose(LINK, span, rights) }
    }

    /// The fabric's remote memory for [`LINK`], which it must have.
    pub fn memory(&mut self) -> &mut dyn RemoteMemory {
        self.endpoint.memory(LINK).expect("the link has no remote memory")
    }

    /// Starts all of `accesses` on [`LINK`], waits for them to end, and says whether all succeeded.
    ///
    /// # Safety
    /// Their local memory is valid and otherwise unused.
    pub unsafe fn access(&mut self, owner: &mut Side, accesses: &[Access]) -> bool {
        for (index, &access) in (0..).zip(accesses) {
            // SAFETY: the caller's promise, which holds until we return.
            unsafe { self.memory().start(LINK, access, Token(index)) };
        }
        self.until(owner, "accesses", |side| (side.inbox.accesses.len() == accesses.len()).then_some(()));
        self.inbox.accesses.drain(..).all(|(_, succeeded)| succeeded)
    }
}

fn numbered(number: usize) -> Header {
    Header([number as u64, u64::MAX, !(number as u64)])
}

/// Bytes that depend only on their number.
pub fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

fn payloads_of_every_size_arrive_whole(fabric: &dyn Fabric) {
    let (mut a, mut b) = Side::pair(fabric);
    for len in (0..300).chain((9..=22).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1])) {
        a.transfer_bytes(LINK, &mut b, LINK, &noise(len));
        b.transfer_bytes(LINK, &mut a, LINK, &noise(len + 1)[1..]);
    }
}

fn scattered_payloads_arrive_packed(fabric: &dyn Fabric) {
    let (mut a, mut b) = Side::pair(fabric);
    for count in [2, 11, 100_000] {
        let bytes = noise(count * 7);
        let layout = Layout::bytes(3).with_extent(7);
        let packed: Vec<u8> = bytes.chunks(7).flat_map(|element| &element[..3]).copied().collect();
        a.transfer(LINK, &mut b, LINK, Buffer::laid_out(bytes.as_ptr(), &layout, count), &packed);
    }
}

fn a_full_link_loses_nothing_and_blocks_no_other(fabric: &dyn Fabric) {
    for len in [8, 16 << 10] {
        let (mut a, mut absent) = Side::pair(fabric);
        let mut present = a.add_peer(fabric, LinkId(0));
        let (bytes, mut accepted, mut refusals) = (noise(len), Vec::new(), 0);
        while refusals < 100 {
            match a.endpoint.send(LINK, numbered(accepted.len()), bytes[..].into()) {
                Some(taken) => accepted.push(taken),
                None => refusals += 1,
            }
            a.poll();
            assert!(accepted.len() * (len + size_of::<Header>()) < 1 << 30, "the link buffers without bound");
        }
        a.transfer_bytes(LinkId(0), &mut present, LINK, &noise(3 << 20));
        for (number, taken) in accepted.into_iter().enumerate() {
            let frame = absent.until(&mut a, "a frame", |side| side.inbox.frames.pop_front());
            assert!(frame == (LINK, numbered(number), bytes[..taken].to_vec()), "frame {number} is wrong");
        }
        a.transfer_bytes(LINK, &mut absent, LINK, &bytes);
    }
}

fn many_links_stay_apart(fabric: &dyn Fabric) {
    let mut hub = Side::open(fabric);
    let links = || (0..20).map(|index| LinkId(index * 16));
    let mut spokes: Vec<Side> = links().map(|link| hub.add_peer(fabric, link)).collect();
    for _ in 0..3 {
        for (link, spoke) in links().zip(&mut spokes) {
            spoke.transfer_bytes(LINK, &mut hub, link, &noise(link.index()));
            hub.transfer_bytes(link, spoke, LINK, &noise(link.index() + 1));
        }
        // Long enough for a fabric to decide that its links are quiet.
        (0..50_000).for_each(|_| _ = hub.poll());
        assert!(hub.inbox.frames.is_empty(), "a frame arrived that was never sent");
    }
}

fn detaching_delivers_what_arrived(fabric: &dyn Fabric) {
    let (mut a, mut b) = Side::pair(fabric);
    a.transfer_bytes(LINK, &mut b, LINK, b"first");
    let mut nobody = Side::open(fabric);
    for number in 0..10 {
        a.until(&mut nobody, "room", |side| side.endpoint.send(LINK, numbered(number), b"last"[..].into()));
    }
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(200) {
        a.poll();
    }
    b.endpoint.detach(LINK, &mut b.inbox);
    let headers: Vec<Header> = b.inbox.frames.drain(..).map(|(_, header, _)| header).collect();
    assert_eq!(headers, (0..10).map(numbered).collect::<Vec<_>>());
    b.poll();
    assert!(b.inbox.frames.is_empty(), "a frame arrived on a detached link");
}

fn sleepers_are_woken_by_frames_and_by_room(fabric: &dyn Fabric) {
    const FRAMES: usize = 3000;
    let pause = || thread::sleep(Duration::from_millis(30));
    for len in [8, 16 << 10] {
        let (mut a, mut b) = Side::pair(fabric);
        thread::scope(|scope| {
            scope.spawn(|| {
                pause();
                let bytes = noise(len);
                for number in 0..FRAMES {
                    a.sleep_until("room", |side| {
                        side.endpoint.send(LINK, numbered(number), bytes[..].into())
                    });
                }
                a.sleep_until("the reply", |side| side.inbox.frames.pop_front());
            });
            for number in 0..FRAMES {
                let (_, header, _) = b.sleep_until("a frame", |side| side.inbox.frames.pop_front());
                assert_eq!(header, numbered(number));
                if number % 1000 == 0 {
                    pause();
                }
            }
            b.sleep_until("room", |side| side.endpoint.send(LINK, numbered(0), [][..].into()));
            b.sleep_until("the reply to leave", |side| (!side.endpoint.has_output()).then_some(()));
        });
    }
}

fn a_garbled_offer_is_an_error(fabric: &dyn Fabric) {
    let mut side = Side::open(fabric);
    let [peer, _other_end] = peers(fabric);
    let proposal = side.connector.propose(LINK, peer).expect("cannot propose a link");
    let mut garbled = proposal.offer;
    if garbled.bytes.pop().is_some() {
        assert!((proposal.complete)(garbled).is_err(), "a cut-off offer was accepted");
    }
}

fn reads_copy_exposed_memory(fabric: &dyn Fabric) -> Report {
    let (mut owner, mut reader) = Side::pair(fabric);
    let mut report = Report::default();
    let sources: Vec<Vec<u8>> = [1, 4096, 70_001, 1 << 20, (5 << 20) + 3].map(noise).into();
    // The second round reads less than was exposed, from an offset.
    for shortfall in [0, 1] {
        let mut started = Vec::new();
        for source in sources.iter().filter(|source| source.len() > shortfall) {
            let Some(memory) = owner.endpoint.memory(LINK) else { return report };
            // SAFETY: `sources` outlives the exposure.
            let Some(key) =
                (unsafe { memory.expose(LINK, Span::new(source.as_ptr(), source.len()), Rights::Read) })
            else {
                report.reads_failed += 1;
                continue;
            };
            let mut copy = vec![0xAB_u8; source.len() + 1];
            let (into, token) =
                (Span::new(copy.as_mut_ptr(), source.len() - shortfall), Token(started.len() as u32));
            let memory = reader.endpoint.memory(LINK).expect("only one end of a link has remote memory");
            // SAFETY: `copy` is left alone until the read ends.
            unsafe {
                memory.start(
                    LINK,
                    Access { key, offset: shortfall, local: into, action: Action::Read },
                    token,
                )
            };
            started.push((source, key, copy, into.len));
        }
        reader.until(&mut owner, "reads", |side| (side.inbox.accesses.len() == started.len()).then_some(()));
        for (Token(index), succeeded) in std::mem::take(&mut reader.inbox.accesses) {
            let (source, key, copy, len) = &started[index as usize];
            assert!(!succeeded || copy[..*len] == source[shortfall..], "a read of {len} bytes is wrong");
            assert!(copy[*len..].iter().all(|&byte| byte == 0xAB), "a read of {len} bytes overran");
            owner.endpoint.memory(LINK).expect("remote memory vanished").withdraw(LINK, *key);
            *(if succeeded { &mut report.reads_succeeded } else { &mut report.reads_failed }) += 1;
        }
        owner.transfer_bytes(LINK, &mut reader, LINK, b"frames still work");
    }
    report
}

fn writes_are_in_place_when_they_end(fabric: &dyn Fabric) -> usize {
    let (mut owner, mut writer) = Side::pair(fabric);
    let mut succeeded = 0;
    // Each is written as so many pieces at once, with a byte left alone at each end.
    for (len, pieces) in [(1, 1), (100, 1), (4096, 1), (70_001, 1), ((5 << 20) + 3, 1), (300_000, 1000)] {
        let (source, mut target) = (noise(len), vec![0xAB_u8; len + 2]);
        // SAFETY: `target` outlives the exposure.
        let exposed = unsafe { owner.expose(Span::new(target.as_mut_ptr(), target.len()), Rights::All) };
        let Some(key) = exposed else { continue };
        let write = |(index, piece): (usize, &[u8])| {
            let local = Span::new(piece.as_ptr(), piece.len());
            Access { key, offset: 1 + index * piece.len(), local, action: Action::Write }
        };
        let writes: Vec<Access> = source.chunks(len / pieces).enumerate().map(write).collect();
        // SAFETY: `source` outlives the writes.
        if writer.memory().abilities(LINK, key).writes && unsafe { writer.access(&mut owner, &writes) } {
            assert!(target[1..=len] == source, "a write of {len} bytes is wrong");
            assert_eq!([target[0], target[len + 1]], [0xAB; 2], "a write of {len} bytes overran");
            succeeded += pieces;
        }
        owner.memory().withdraw(LINK, key);
    }
    succeeded
}

fn atomics_exclude_each_other(fabric: &dyn Fabric) -> usize {
    // The carry crosses several bytes, so a fabric that has their order wrong fails.
    const FIRST: u64 = 0x0102_0304_05ff_ff80;
    const ADDITIONS: u64 = 500;
    let (mut owner, mut user) = Side::pair(fabric);
    let mut words = [7, FIRST, 7];
    // SAFETY: `words` outlives the exposure.
    let exposed =
        unsafe { owner.expose(Span::new(words.as_mut_ptr().cast(), size_of_val(&words)), Rights::All) };
    let Some(key) = exposed else { return 0 };
    let has_atomics = user.memory().abilities(LINK, key).atomics.is_some();
    let mut apply = |actions: &[Action]| {
        let mut olds = vec![0_u64; actions.len()];
        let access = |(old, &action): (&mut u64, _)| Access {
            key,
            offset: 8,
            local: Span::new(std::ptr::from_mut(old).cast(), 8),
            action,
        };
        let accesses: Vec<Access> = olds.iter_mut().zip(actions).map(access).collect();
        // SAFETY: `olds` outlives the accesses.
        assert!(unsafe { user.access(&mut owner, &accesses) }, "an atomic failed on a healthy link");
        olds.sort_unstable();
        olds
    };
    if has_atomics {
        let sum = FIRST + ADDITIONS;
        assert_eq!(apply(&[Action::FetchAdd(1); ADDITIONS as usize]), Vec::from_iter(FIRST..sum));
        assert_eq!(apply(&[Action::CompareSwap { expected: FIRST, new: 1 }]), [sum]);
        assert_eq!(apply(&[Action::CompareSwap { expected: sum, new: 5 }; 2]), [5, sum]);
        assert_eq!(apply(&[Action::FetchAdd(u64::MAX)]), [5]);
        assert_eq!(words, [7, 4, 7]);
    }
    owner.memory().withdraw(LINK, key);
    if has_atomics { ADDITIONS as usize + 4 } else { 0 }
}
