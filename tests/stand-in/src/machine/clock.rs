//! Which earlier accesses of a launch happen before what the running thread does now.

use super::collective::lanes;
use crate::program::WARP_SIZE;

/// An access, as its time, its thread and its line of PTX, from the top bits down. Zero is none.
pub type Stamp = u64;

const LINE_BITS: u32 = 21;
const THREAD_BITS: u32 = 10;
const TICK: Stamp = 1 << (LINE_BITS + THREAD_BITS);

pub fn thread_of(stamp: Stamp) -> usize {
    ((stamp % TICK) >> LINE_BITS) as usize
}

pub fn line_of(stamp: Stamp) -> usize {
    stamp as usize % (1 << LINE_BITS)
}

/// Ticks whenever a warp gets its turn or passes a warp barrier. Blocks, the phases between their
/// barriers and the turns of warps don't interleave, so each of them is a range of stamps.
#[derive(Default)]
pub struct Clock {
    now: Stamp,
    thread: usize,
    block_start: Stamp,
    phase_start: Stamp,
    turn_start: Stamp,
    /// Only to name the block of a stamp.
    block_starts: Vec<Stamp>,
    /// A vector clock for each lane: the time before which another lane's accesses are ordered.
    /// What earlier turns left is older than any stamp that it is compared with.
    known: Box<[[Stamp; WARP_SIZE]; WARP_SIZE]>,
}

impl Clock {
    pub fn start_block(&mut self) {
        self.pass_block_barrier();
        self.block_start = self.phase_start;
        self.block_starts.push(self.block_start);
    }

    pub fn pass_block_barrier(&mut self) {
        self.phase_start = self.now + TICK;
    }

    pub fn start_warp(&mut self) {
        self.now += TICK;
        self.turn_start = self.now;
    }

    pub fn pass_warp_barrier(&mut self, mask: u32) {
        self.now += TICK;
        let mut joined = [0; WARP_SIZE];
        for lane in lanes(mask) {
            joined = std::array::from_fn(|other| joined[other].max(self.known[lane][other]));
            joined[lane] = self.now;
        }
        lanes(mask).for_each(|lane| self.known[lane] = joined);
    }

    pub fn switch_to(&mut self, thread: usize) {
        self.thread = thread;
    }

    #[inline]
    pub fn stamp(&self, line: usize) -> Stamp {
        self.now | (self.thread << LINE_BITS | line_of(line as Stamp)) as Stamp
    }

    pub fn block_start(&self) -> Stamp {
        self.block_start
    }

    #[inline]
    pub fn is_in_this_turn(&self, stamp: Stamp) -> bool {
        stamp >= self.turn_start
    }

    #[inline]
    pub fn happens_before(&self, stamp: Stamp) -> bool {
        if stamp < self.phase_start {
            return stamp >= self.block_start;
        }
        let other = thread_of(stamp);
        other == self.thread
            || self.is_in_this_turn(stamp)
                && stamp < self.known[self.thread % WARP_SIZE][other % WARP_SIZE]
    }

    /// How many blocks ran before that of a stamp.
    pub fn block_of(&self, stamp: Stamp) -> usize {
        self.block_starts.partition_point(|&start| start <= stamp) - 1
    }
}
