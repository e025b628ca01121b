//! Tagged messages and collectives between processes, over the fastest fabric that joins each pair.
//!
//! A process joins its [`Job`], and talks to the members of a [`Group`]:
//!
//! ```
//! use weft_transport::Job;
//!
//! let job = Job::join()?;
//! let world = job.world();
//! let (me, size) = (world.rank().0, world.size());
//!
//! let sending = world.isend(vec![f64::from(me); 1000], (me + 1) % size, 7);
//! let mut received = [0.0_f64; 1000];
//! world.recv(&mut received, (me + size - 1) % size, 7)?;
//! sending.wait()?;
//! # Ok::<(), weft_transport::Error>(())
//! ```
//!
//! Start it with `weft run -n 4 PROGRAM`, or by itself as a job of one. [`Job::threads`] runs a job on
//! threads instead, which suits tests.
//!
//! | To | Use |
//! |---|---|
//! | wait for one message | [`Group::send`], [`Group::recv`], [`Group::probe`] |
//! | overlap, with buffers that you hand over | [`Group::isend`], [`Group::irecv`], [`Request`], [`wait_any`] |
//! | overlap, with borrowed buffers | [`Group::scope`] |
//! | use `async` | `.await` a [`Request`], under any executor |
//! | send part of an array, or several | [`View`], [`Scattered`] |
//! | reach memory without its owner calling in | [`Group::window`], [`Window`] |
//! | move the same large buffer often | [`Group::allocate`], [`Registered`] |
//! | act together | [`Group::barrier`], [`Group::broadcast`], [`Group::allreduce`], [`Group::split`] |
//! | act together while computing | [`Group::start`], [`Group::plan`] |
//! | join separately started programs | [`Port`], [`Group::connect`], [`Group::merge`] |
//! | find a program by name, or start one | [`Names`], [`Job::spawn`] |
//!
//! Every type can be shared between threads. Two messages from one sender that match the same receive
//! arrive in the order that they were sent.

mod api;
mod bootstrap;
mod bridge;
mod closable;
mod collective;
mod delivery;
mod engine;
mod error;
mod group;
mod handover;
pub mod inspect;
mod introduction;
mod job;
mod log;
mod members;
mod names;
mod peers;
mod port;
pub mod raw;
mod selection;
mod service;
mod settings;
mod spawn;
mod subgroup;
pub mod trace;
mod window;

pub use weft_fabric::{Fabric, Layout};
pub use weft_launch::Program;
pub use weft_protocol::schedule::Across;
pub use weft_protocol::{Counters, EventKind, Rank, Tag};

pub use crate::api::{
    Any, Element, Failed, InPlace, Message, Pending, Planned, Readable, Registered, Request, Scattered,
    Scope, Select, Stable, Status, Strides, View, Window, Word, Writable, test_all, test_any, test_some,
    wait_all, wait_any, wait_some,
};
pub use crate::collective::{Number, Op, Reduce, reduction};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::group::{Event, Group};
pub use crate::job::{Job, Options};
pub use crate::members::MemberId;
pub use crate::names::{Names, Publication};
pub use crate::peers::Process;
pub use crate::port::Port;
pub use crate::settings::{Declaration, Settings};
