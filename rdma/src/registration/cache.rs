//! Registrations that are kept for the next transfer.

use std::io;
use std::sync::Arc;

use weft_fabric::Span;

use super::changes::Changes;
use super::limit::{Pinned, locked_memory};
use super::watch::Watch;
use super::{Promise, pages};

/// Few enough to search one by one in less time than a system call takes.
const MOST_ENTRIES: usize = 256;
/// Pinned memory cannot be swapped or moved, so no more than this is kept, besides promised memory.
const MOST_BYTES: usize = 4 << 30;

/// The registrations `R` of one endpoint with one adapter. It shares no lock with any other cache.
pub(crate) struct Cache<R> {
    /// The least recently used first.
    entries: Vec<Entry<R>>,
    changes: Changes,
    watch: Option<&'static Watch>,
    capacity: usize,
}

struct Entry<R> {
    span: Span,
    promised: bool,
    pinned: Arc<Pinned<R>>,
}

impl<R> Cache<R> {
    /// An empty cache. With `watching` off it keeps only promised memory.
    ///
    /// Turn it off if the library hides registered pages from forked children, as it must on kernels that do
    /// not copy them: a child would crash on parts of the heap that are long since used for something else.
    /// The first cache with it on starts a thread.
    pub fn new(watching: bool) -> Self {
        Self {
            entries: Vec::new(),
            changes: Changes::from_now(),
            watch: watching.then(Watch::get).flatten(),
            capacity: locked_memory().map_or(MOST_BYTES, |limit| MOST_BYTES.min(limit / 4)),
        }
    }

    /// A registration of the pages that are at `span` now, and perhaps of more.
    ///
    /// `register` makes one for a span, for the adapter to write as well if its second argument says so. It
    /// must grant peers nothing, since the registration may outlive the transfer.
    pub fn cover(
        &mut self,
        span: Span,
        writable: bool,
        register: impl Fn(Span, bool) -> io::Result<R>,
    ) -> io::Result<Arc<Pinned<R>>> {
        if let Some(found) = self.find(span) {
            return Ok(found);
        }
        let promised = Promise::around(span).and_then(|whole| self.insert(whole, true, &register));
        let kept = promised.or_else(|| {
            let pages = Some(pages(span)).filter(|pages| pages.len <= self.capacity)?;
            self.watch?.add(pages).then(|| self.insert(pages, false, &register))?
        });
        kept.map_or_else(|| self.pin(span, || register(span, writable)).map(Arc::new), Ok)
    }

    /// Calls `register` for a registration that is not kept, making room within the limit if need be.
    pub fn pin(&mut self, span: Span, register: impl Fn() -> io::Result<R>) -> io::Result<Pinned<R>> {
        let could_fit = locked_memory().is_none_or(|limit| span.len <= limit / 2);
        Pinned::new(span, &register).or_else(|error| {
            if error.kind() != io::ErrorKind::OutOfMemory || !could_fit {
                return Err(error);
            }
            self.entries.clear();
            Pinned::new(span, &register)
        })
    }

    /// Lets go of pages that the program has given up. Call it now and then.
    pub fn sweep(&mut self) {
        for changed in &mut self.changes {
            self.entries.retain(|Entry { span, .. }| {
                span.address >= changed.end || span.address + span.len <= changed.start
            });
        }
    }

    fn find(&mut self, span: Span) -> Option<Arc<Pinned<R>>> {
        let position = |entries: &[Entry<R>]| entries.iter().rposition(|entry| entry.span.contains(span));
        // The kernel is asked before the log is read, so that the log has all that the answer counted on.
        let current = position(&self.entries).is_some_and(|index| {
            !self.entries[index].promised && self.watch.is_some_and(|watch| watch.is_current(pages(span)))
        });
        self.sweep();
        let entry = self.entries.remove(position(&self.entries)?);
        let pinned = (entry.promised || current).then(|| entry.pinned.clone())?;
        self.entries.push(entry);
        Some(pinned)
    }

    fn insert(
        &mut self,
        span: Span,
        promised: bool,
        register: &impl Fn(Span, bool) -> io::Result<R>,
    ) -> Option<Arc<Pinned<R>>> {
        let pinned = Arc::new(self.pin(span, || register(span, true)).ok()?);
        self.entries.retain(|entry| !span.contains(entry.span));
        self.entries.push(Entry { span, promised, pinned: pinned.clone() });
        let watched = |entry: &Entry<R>| if entry.promised { 0 } else { entry.span.len };
        while self.entries.len() > MOST_ENTRIES
            || self.entries.iter().map(watched).sum::<usize>() > self.capacity
        {
            self.entries.remove(0);
        }
        Some(pinned)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn without_a_watch_only_promised_memory_is_kept_and_only_while_promised() {
        let (bytes, registered) = (vec![0_u8; 9000], Cell::new(0));
        let (whole, mut cache) = (Span::new(bytes.as_ptr(), bytes.len()), Cache::new(false));
        let mut cover = |offset| {
            let register = |span, _| Ok((span, registered.replace(registered.get() + 1)));
            **cache.cover(whole.part(offset, 100), false, register).unwrap()
        };
        assert_eq!([cover(0), cover(0)], [(whole.part(0, 100), 0), (whole.part(0, 100), 1)]);
        // SAFETY: `bytes` outlives the promise.
        let promise = unsafe { Promise::new(whole) };
        assert_eq!([cover(0), cover(5000)], [(whole, 2); 2]);
        drop(promise);
        assert_eq!(cover(0), (whole.part(0, 100), 3));
    }
}
