//! Bounds the memory that a peer's unreceived messages can take.
//!
//! Every link starts with a small window. It grows when its sender runs short, out of a budget that all
//! links share, so a few busy peers get room and a thousand flooding ones cannot exhaust the receiver.

/// What a waiting message takes besides its payload: its entry, list links and hash slot.
const OVERHEAD: usize = 128;
const FIRST_WINDOW: usize = 256 << 10;
const LARGEST_WINDOW: usize = 4 << 20;
const MESSAGES_PER_WINDOW: usize = 64;
/// How much all the windows of one messenger may grow.
pub(crate) const GROWTH_BUDGET: usize = 32 << 20;
/// No longer message is sent unasked, whatever the fabric would like.
pub(crate) const EAGER_CEILING: usize = FIRST_WINDOW / 2;

/// What we may still send unasked.
pub(crate) struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(FIRST_WINDOW)
    }
}

impl Allowance {
    #[inline]
    pub fn covers(&self, length: usize) -> bool {
        length + OVERHEAD <= self.0
    }

    #[inline]
    pub fn spend(&mut self, length: usize) {
        self.0 -= length + OVERHEAD;
    }

    pub fn top_up(&mut self, bytes: u32) {
        self.0 = self.0.saturating_add(bytes as usize);
    }
}

/// What the peer may send us unasked.
pub(crate) struct Window {
    size: usize,
    /// Taken by messages that wait for a receive.
    held: usize,
    /// Free again, but the peer has not been told.
    owed: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self { size: FIRST_WINDOW, held: 0, owed: 0 }
    }
}

impl Window {
    /// Counts a message that has to wait, and says whether the peer had the credit for it.
    pub fn hold(&mut self, length: usize) -> bool {
        self.held += length + OVERHEAD;
        self.held <= self.size
    }

    pub fn unhold(&mut self, length: usize) {
        self.held -= length + OVERHEAD;
    }

    /// Counts messages as received. Returns credit to send, once there is enough to be worth a frame.
    #[inline]
    pub fn consume(&mut self, length: usize, count: usize) -> Option<u32> {
        self.owed += (length + OVERHEAD) * count;
        (self.owed >= self.size / 4).then(|| std::mem::take(&mut self.owed) as u32)
    }

    /// Offers credit to `send` before it is due, for a frame that costs nothing because others are leaving.
    #[inline]
    pub fn repay_early(&mut self, send: impl FnOnce(u32) -> bool) {
        if self.owed >= self.size / 8 && send(self.owed as u32) {
            self.owed = 0;
        }
    }

    fn grow(&mut self, budget: &mut usize) {
        let growth = self.size.min(LARGEST_WINDOW - self.size).min(*budget);
        *budget -= growth;
        (self.size, self.owed) = (self.size + growth, self.owed + growth);
    }

    /// Grows for long messages, each of which would otherwise be answered by a frame of credit.
    #[inline]
    pub fn suit(&mut self, length: usize, budget: &mut usize) {
        if length * MESSAGES_PER_WINDOW > self.size {
            self.grow(budget);
        }
    }

    /// The sender has run short. Returns all the credit that it can have.
    pub fn relieve(&mut self, budget: &mut usize) -> Option<u32> {
        self.grow(budget);
        Some(std::mem::take(&mut self.owed) as u32).filter(|&credit| credit > 0)
    }

    /// Gives the growth of a closed link back.
    pub fn close(&self, budget: &mut usize) {
        *budget += self.size - FIRST_WINDOW;
    }
}
