//! Sending, receiving and probing.

use weft_fabric::Buffer;
use weft_protocol::{Mode, Outcome, Report};
use zerocopy::FromZeros;

use crate::{Element, Group, Rank, Readable, Request, Result, Stable, Tag, Writable, raw};

/// Matches every source, or every tag.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// What a receive may ask for: a [`Rank`] or [`Tag`], its number, or [`Any`].
pub trait Select<T> {
    /// The one wanted, or `None` for any.
    fn selected(self) -> Option<T>;
}

impl<T> Select<T> for Any {
    #[inline]
    fn selected(self) -> Option<T> {
        None
    }
}

impl<T: From<u32>> Select<T> for u32 {
    #[inline]
    fn selected(self) -> Option<T> {
        Some(self.into())
    }
}

impl Select<Rank> for Rank {
    #[inline]
    fn selected(self) -> Option<Rank> {
        Some(self)
    }
}

impl Select<Tag> for Tag {
    #[inline]
    fn selected(self) -> Option<Tag> {
        Some(self)
    }
}

/// Describes a message that was sent, received or found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// Its sender.
    pub source: Rank,
    /// Its tag.
    pub tag: Tag,
    /// Its length.
    pub bytes: usize,
    /// There was no message: the operation was cancelled, and the other fields mean nothing.
    pub cancelled: bool,
}

impl Status {
    #[inline(always)]
    pub(crate) fn of(report: &Report) -> Self {
        Self {
            source: report.envelope.source().unwrap_or(Rank(u32::MAX)),
            tag: report.envelope.tag().unwrap_or(Tag(u32::MAX)),
            bytes: report.stored,
            cancelled: report.outcome == Outcome::Cancelled,
        }
    }

    /// How many whole elements the message has.
    pub fn count<T: Element>(&self) -> usize {
        self.bytes / size_of::<T>().max(1)
    }
}

impl Group {
    /// Sends a message, and returns when `data` can be reused. That may be before it is received, or only then.
    #[inline]
    pub fn send(
        &self,
        data: &(impl Readable + ?Sized),
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Result<()> {
        self.send_and_wait(data, to.into(), tag.into(), Mode::Standard)
    }

    /// Sends a message, and returns when a receive has matched it.
    pub fn ssend(
        &self,
        data: &(impl Readable + ?Sized),
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Result<()> {
        self.send_and_wait(data, to.into(), tag.into(), Mode::Synchronous)
    }

    #[inline(always)]
    fn send_and_wait(&self, data: &(impl Readable + ?Sized), to: Rank, tag: Tag, mode: Mode) -> Result<()> {
        // SAFETY: the data is borrowed until the request, which is ours alone, is complete.
        unsafe {
            raw::send_now(self, data.describe(), to, tag, mode)?
                .map_or(Ok(()), |request| request.complete().map(drop))
        }
    }

    /// Receives a message into the start of `buffer`. A longer message is [`crate::ErrorKind::Truncated`].
    ///
    /// ```
    /// use weft_transport::Any;
    /// # weft_transport::Job::threads(2, |world| {
    /// if world.rank() == 0 {
    ///     world.send(&[1_u32, 2, 3], 1, 7)?;
    /// } else {
    ///     let mut buffer = [0_u32; 10];
    ///     let status = world.recv(&mut buffer, Any, Any)?;
    ///     assert_eq!((status.source.0, status.tag.0, status.count::<u32>()), (0, 7, 3));
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    #[inline]
    pub fn recv(
        &self,
        buffer: &mut (impl Writable + ?Sized),
        from: impl Select<Rank>,
        tag: impl Select<Tag>,
    ) -> Result<Status> {
        // SAFETY: the buffer is borrowed until the request, which is ours alone, is complete.
        unsafe { raw::recv(self, buffer.describe_mut(), from.selected(), tag.selected())?.complete() }
    }

    /// Receives a message of any length into a new vector.
    pub fn recv_vec<T: Element>(
        &self,
        from: impl Select<Rank>,
        tag: impl Select<Tag>,
    ) -> Result<(Vec<T>, Status)> {
        self.matched_probe(from, tag)?.recv_vec()
    }

    /// Starts sending `data`, which the request holds until it is done. Waiting reports any error.
    #[inline(always)]
    pub fn isend<B: Readable + Stable>(
        &self,
        data: B,
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Request<B> {
        self.start_send(data, to.into(), tag.into(), Mode::Standard)
    }

    /// Like [`Self::isend`], but the request is done only when a receive has matched the message.
    pub fn issend<B: Readable + Stable>(
        &self,
        data: B,
        to: impl Into<Rank>,
        tag: impl Into<Tag>,
    ) -> Request<B> {
        self.start_send(data, to.into(), tag.into(), Mode::Synchronous)
    }

    #[inline(always)]
    fn start_send<B: Readable + Stable>(&self, data: B, to: Rank, tag: Tag, mode: Mode) -> Request<B> {
        Request::start(
            data,
            false,
            #[inline(always)]
            |data| {
                let buffer = data.describe();
                // SAFETY: the request keeps the data, in place and untouched, until the send is done.
                let started = unsafe { raw::send(self, buffer, to, tag, mode) }?;
                Ok(started.ok_or(Status { source: self.rank(), tag, bytes: buffer.len(), cancelled: false }))
            },
        )
    }

    /// Starts receiving into `buffer`, which the request holds until it is done. Waiting reports any error.
    #[inline(always)]
    pub fn irecv<B: Writable + Stable>(
        &self,
        buffer: B,
        from: impl Select<Rank>,
        tag: impl Select<Tag>,
    ) -> Request<B> {
        Request::start(
            buffer,
            true,
            #[inline(always)]
            |buffer| {
                // SAFETY: the request keeps the buffer, in place and untouched, until the receive is done.
                unsafe { raw::recv(self, buffer.describe_mut(), from.selected(), tag.selected()) }.map(Ok)
            },
        )
    }

    /// Waits for a message, and describes it without receiving it.
    pub fn probe(&self, from: impl Select<Rank>, tag: impl Select<Tag>) -> Result<Status> {
        raw::probe(self, from.selected(), tag.selected())
    }

    /// Describes a message without receiving it, if one has arrived.
    pub fn try_probe(&self, from: impl Select<Rank>, tag: impl Select<Tag>) -> Result<Option<Status>> {
        raw::try_probe(self, from.selected(), tag.selected())
    }

    /// Waits for a message and sets it aside, so that no other thread can receive it.
    pub fn matched_probe(&self, from: impl Select<Rank>, tag: impl Select<Tag>) -> Result<Message> {
        raw::matched_probe(self, from.selected(), tag.selected()).map(Message::new)
    }

    /// Sets a message aside, if one has arrived.
    pub fn try_matched_probe(
        &self,
        from: impl Select<Rank>,
        tag: impl Select<Tag>,
    ) -> Result<Option<Message>> {
        Ok(raw::try_matched_probe(self, from.selected(), tag.selected())?.map(Message::new))
    }
}

/// A message that only its holder can receive. Dropping it discards the message.
#[must_use = "dropping a message discards it"]
pub struct Message {
    status: Status,
    raw: Option<raw::Message>,
}

impl Message {
    fn new((status, raw): (Status, raw::Message)) -> Self {
        Self { status, raw: Some(raw) }
    }

    /// Its source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    unsafe fn start(&mut self, buffer: Buffer) -> raw::Request {
        // SAFETY: the caller vouches for the buffer.
        unsafe { self.raw.take().expect("a message is received once").recv(buffer) }
    }

    /// Receives it.
    pub fn recv(mut self, buffer: &mut (impl Writable + ?Sized)) -> Result<Status> {
        // SAFETY: the buffer is borrowed until the request, which is ours alone, is complete.
        unsafe { self.start(buffer.describe_mut()).complete() }
    }

    /// Receives it into a new vector. Bytes after the last whole element make it [`crate::ErrorKind::Truncated`].
    pub fn recv_vec<T: Element>(self) -> Result<(Vec<T>, Status)> {
        let mut elements = Vec::new();
        let count = self.status.count::<T>();
        elements
            .try_reserve_exact(count)
            .map_err(|_| crate::Error::system("hold a message")(std::io::ErrorKind::OutOfMemory.into()))?;
        elements.resize(count, FromZeros::new_zeroed());
        self.recv(&mut elements).map(|status| (elements, status))
    }

    /// Starts receiving it.
    pub fn irecv<B: Writable + Stable>(mut self, buffer: B) -> Request<B> {
        // SAFETY: the request keeps the buffer, in place and untouched, until the receive is done.
        Request::start(buffer, true, |buffer| Ok(Ok(unsafe { self.start(buffer.describe_mut()) })))
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if self.raw.is_some() {
            // SAFETY: there is no buffer, and the request is ours alone.
            unsafe { self.start(Buffer::EMPTY).detach() };
        }
    }
}
