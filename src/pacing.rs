//! Waking up for each of many short replies costs us and the server about half as much again as the statements do.
//! So while many are on their way, the runtime naps before it waits, and then takes them in together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const NAP: Duration = Duration::from_millis(1);

static STREAMS: AtomicUsize = AtomicUsize::new(0);

/// Held while many replies are on their way.
pub struct ManyReplies(());

impl ManyReplies {
    pub fn expect() -> Self {
        STREAMS.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for ManyReplies {
    fn drop(&mut self) {
        STREAMS.fetch_sub(1, Relaxed);
    }
}

/// For the runtime to call when it has nothing to do.
pub fn nap() {
    if STREAMS.load(Relaxed) > 0 {
        std::thread::sleep(NAP);
    }
}
