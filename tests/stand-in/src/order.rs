//! Whether the uses of an allocation on different streams are ordered, by vector clocks.

use std::collections::HashMap;
use std::hash::Hash;

use crate::{Code, Result};

/// For each stream, how much of its work is known to have come before.
pub type Clock<S> = HashMap<S, u64>;

pub struct Order<S> {
    streams: HashMap<S, Clock<S>>,
    /// What the host has waited for.
    finished: Clock<S>,
    /// For each allocation, the stream that used it last, and when.
    last_uses: HashMap<u64, (S, u64)>,
}

impl<S> Default for Order<S> {
    fn default() -> Self {
        Self {
            streams: HashMap::new(),
            finished: Clock::new(),
            last_uses: HashMap::new(),
        }
    }
}

fn merge<S: Copy + Eq + Hash>(clock: &mut Clock<S>, other: &Clock<S>) {
    for (&stream, &time) in other {
        let known = clock.entry(stream).or_default();
        *known = time.max(*known);
    }
}

impl<S: Copy + Eq + Hash> Order<S> {
    /// Notes a piece of work. Even two reads must be ordered.
    pub fn work(&mut self, stream: S, allocations: &[u64]) -> Result {
        let clock = self.streams.entry(stream).or_default();
        merge(clock, &self.finished);
        *clock.entry(stream).or_default() += 1;
        for &allocation in allocations {
            let last = self.last_uses.insert(allocation, (stream, clock[&stream]));
            if last.is_some_and(|(other, time)| clock.get(&other) < Some(&time)) {
                return Err(Code::IllegalState.because(format!(
                    "nothing orders this use of {allocation:#x} after its last, on another stream"
                )));
            }
        }
        Ok(())
    }

    pub fn now(&self, stream: S) -> Clock<S> {
        self.streams.get(&stream).cloned().unwrap_or_default()
    }

    pub fn stream_waits(&mut self, stream: S, until: &Clock<S>) {
        merge(self.streams.entry(stream).or_default(), until);
    }

    pub fn host_waits(&mut self, until: &Clock<S>) {
        merge(&mut self.finished, until);
    }

    pub fn host_waits_for_all(&mut self) {
        for clock in self.streams.values() {
            merge(&mut self.finished, clock);
        }
    }
}
