//! Pins application memory for an adapter, whichever library drives it.
//!
//! A registration outlives its transfer only if we are sure to hear when the pages behind it change: either
//! the owner has made a [`Promise`], or the kernel reports on the mapping ([`watch`]). No allocator is hooked.

mod cache;
mod changes;
pub(crate) mod limit;
mod promise;
mod watch;

pub(crate) use self::cache::Cache;
pub(crate) use self::limit::Pinned;
pub(crate) use self::promise::Promise;
use weft_fabric::Span;

/// The whole pages that `span` touches.
fn pages(span: Span) -> Span {
    let page = rustix::param::page_size();
    let address = span.address - span.address % page;
    Span { address, len: (span.address + span.len).next_multiple_of(page) - address }
}
