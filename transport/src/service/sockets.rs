//! Listening and connecting, and this host's addresses.

use std::cmp::Reverse;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::process::Pid;
use socket2::{Domain, SockAddr, Socket, TcpKeepalive, Type};
use weft_fabric::ProcessId;

use super::forks::NotInherited;
use super::message::{Locality, TcpAddresses};
use crate::Settings;
use crate::settings::Interface;

/// The kernel's limit applies.
const BACKLOG: i32 = i32::MAX;
/// A connection that is silent for this long is dead. Retransmissions during a 10 s outage reach 13 s.
const SILENCE_LIMIT: Duration = Duration::from_secs(25);
/// A card lists at most this many addresses.
const MOST_ADDRESSES: usize = 64;
/// With a process's id, the name of its Unix socket.
pub const NAME_PREFIX: &str = "weft-";

/// A descriptor that is given up when there is no other, so that a peer can be told why it gets no link.
pub struct Spare(Mutex<Option<OwnedFd>>);

impl Spare {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Some(placeholder()?).into()))
    }

    /// Says whether it was there to give up.
    pub fn give_up(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().is_some()
    }

    /// Says whether it is there now.
    pub fn take_back(&self) -> bool {
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *spare = spare.take().or_else(|| placeholder().ok());
        spare.is_some()
    }
}

fn placeholder() -> io::Result<OwnedFd> {
    Ok(eventfd(0, EventfdFlags::CLOEXEC)?)
}

/// Fails unless so many more descriptors can be opened.
pub fn require_room(count: usize) -> io::Result<()> {
    (0..count).map(|_| placeholder()).collect::<io::Result<Vec<_>>>().map(drop)
}

/// Whether descriptors have run out.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Whether a connection waits to be accepted.
pub fn has_caller(listener: &Socket) -> bool {
    poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
}

fn socket(domain: Domain) -> io::Result<NotInherited> {
    NotInherited::new(|| Socket::new(domain, Type::STREAM.nonblocking(), None))
}

/// In the abstract namespace, so that it vanishes with its process.
pub fn unix_address(id: ProcessId) -> SockAddr {
    SockAddr::unix(format!("\0{NAME_PREFIX}{id}")).expect("the name is short enough")
}

pub fn listen_unix(id: ProcessId) -> io::Result<NotInherited> {
    let socket = socket(Domain::UNIX)?;
    socket.bind(&unix_address(id))?;
    socket.listen(BACKLOG)?;
    Ok(socket)
}

/// Begins a connection.
pub fn connect(address: &SockAddr) -> io::Result<NotInherited> {
    let socket = socket(address.domain())?;
    if !address.is_unix() {
        watch_liveness(&socket)?;
    }
    match socket.connect(address) {
        Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
        _ => Ok(socket),
    }
}

/// Has the kernel find out when the other host is gone. Accepted sockets inherit this.
fn watch_liveness(socket: &Socket) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(Duration::from_secs(5)).with_interval(Duration::from_secs(2)),
    )?;
    socket.set_tcp_user_timeout(Some(SILENCE_LIMIT))
}

/// Gives up a connection for a fabric's use. A peer that leaves its window full is alive, so no limit applies.
pub fn into_fabric_stream(socket: NotInherited) -> io::Result<std::net::TcpStream> {
    socket.set_tcp_user_timeout(None)?;
    Ok(socket.try_clone()?.into())
}

/// Listens on one port for every address that the settings allow.
pub fn listen_tcp(settings: &Settings) -> io::Result<(Vec<NotInherited>, TcpAddresses)> {
    let hosts = own_addresses(settings.interfaces.as_deref())?;
    let ports = settings.ports.clone().unwrap_or(0..=0);
    // An unnamed port may be free on one address and not on the next, so it gets several tries too.
    for port in ports.clone().chain(std::iter::repeat_n(0, if settings.ports.is_none() { 16 } else { 0 })) {
        let listening = match settings.interfaces {
            Some(_) => listen_on_all(&hosts, port),
            None => {
                listen_on_all(&[Ipv6Addr::UNSPECIFIED.into()], port).or_else(|error| match error.kind() {
                    io::ErrorKind::AddrInUse => Err(error),
                    // This kernel has no IPv6.
                    _ => listen_on_all(&[Ipv4Addr::UNSPECIFIED.into()], port),
                })
            }
        };
        match listening {
            Ok((listeners, port)) => return Ok((listeners, TcpAddresses { port, hosts })),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
            Err(error) => return Err(error),
        }
    }
    let problem = format!(
        "every port in WEFT_PORTS={}-{} is taken; each process needs one",
        ports.start(),
        ports.end()
    );
    Err(io::Error::new(io::ErrorKind::AddrInUse, problem))
}

fn listen_on_all(hosts: &[IpAddr], mut port: u16) -> io::Result<(Vec<NotInherited>, u16)> {
    let mut listeners = Vec::new();
    for &host in hosts {
        let address = SocketAddr::new(host, port);
        let socket = socket(Domain::for_address(address))?;
        if host.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.set_reuse_address(true)?;
        watch_liveness(&socket)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        port = socket.local_addr()?.as_socket().map_or(port, |bound| bound.port());
        listeners.push(socket);
    }
    Ok((listeners, port))
}

/// This host's addresses: those of faster interfaces first, and loopback last.
fn own_addresses(allowed: Option<&[Interface]>) -> io::Result<Vec<IpAddr>> {
    let all = if_addrs::get_if_addrs()?;
    let is_allowed = |interface: &&if_addrs::Interface| {
        let matches = |wanted: &Interface| match wanted {
            Interface::Named(name) => *name == interface.name,
            Interface::Range(range) => range.contains(&interface.ip()),
        };
        // An IPv6 link-local address means nothing without the dialler's own interface.
        !(interface.is_link_local() && interface.ip().is_ipv6())
            && allowed.is_none_or(|allowed| allowed.iter().any(matches))
    };
    let mut usable: Vec<_> = all.iter().filter(is_allowed).collect();
    if usable.is_empty() && allowed.is_some() {
        let present: Vec<String> =
            all.iter().map(|interface| format!("{} {}", interface.name, interface.ip())).collect();
        return Err(io::Error::other(format!("WEFT_INTERFACES matches none of {}", present.join(", "))));
    }
    usable.sort_by_cached_key(|interface| {
        (interface.is_loopback(), Reverse(megabits(&interface.name)), interface.ip().is_ipv6())
    });
    Ok(usable.into_iter().map(if_addrs::Interface::ip).take(MOST_ADDRESSES).collect())
}

fn megabits(interface: &str) -> Option<u32> {
    std::fs::read_to_string(format!("/sys/class/net/{interface}/speed")).ok()?.trim().parse().ok()
}

/// The boot and the network namespace, which together are the scope of an abstract socket's name.
pub fn locality() -> Locality {
    let boot = std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    // Where that cannot be told, assume nothing in common with anyone.
    let namespace = rustix::fs::stat("/proc/thread-self/ns/net")
        .map_or_else(|_| weft_fabric::random(), |stat| stat.st_ino);
    let mut locality = Locality::default();
    blake3::Hasher::new().update(&boot).update(&namespace.to_le_bytes()).finalize_xof().fill(&mut locality);
    locality
}

/// For a Unix socket to a process of our own user: its pid, if we can see it.
pub fn same_user(socket: &Socket) -> Option<Option<Pid>> {
    let mut credentials = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&credentials) as libc::socklen_t;
    // SAFETY: the pointers are to a `ucred` and its length. rustix's wrapper cannot represent an unseen pid.
    let status = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut credentials).cast(),
            &mut length,
        )
    };
    let unix = socket.domain().is_ok_and(|domain| domain == Domain::UNIX);
    (unix && status == 0 && credentials.uid == rustix::process::geteuid().as_raw())
        .then(|| Pid::from_raw(credentials.pid))
}
