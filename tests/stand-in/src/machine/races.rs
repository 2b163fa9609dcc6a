//! Finds data races: two accesses to a byte, one of them a write, that no barrier orders.

use std::collections::HashMap;

use super::clock::{Clock, Stamp, line_of, thread_of};
use super::shadow::Shadow;
use super::{ThreadName, positions};
use crate::program::{Access, WARP_SIZE};
use crate::ptx::{Space, quote_line};
use crate::{Code, Error, Launch, Module, Result};

pub struct Races<'a> {
    pub clock: Clock,
    module: &'a Module,
    launch: &'a Launch,
    /// The shadow holds one read of a byte. That is enough while threads run in order, since a
    /// later writer can't be the first reader. But lanes that wait for each other run again, so
    /// their other reads stay here, by address and size, until the warp's turn ends.
    lane_reads: HashMap<(u64, usize), [Stamp; WARP_SIZE]>,
    /// The sizes in `lane_reads`, which are powers of two, or-ed together.
    lane_read_sizes: usize,
}

/// Where an access to shared or global memory falls.
pub struct Site<'s> {
    pub space: Space,
    pub address: u64,
    pub shadow: &'s mut Shadow,
    pub offset: usize,
}

impl<'a> Races<'a> {
    pub fn new(module: &'a Module, launch: &'a Launch) -> Self {
        Self {
            clock: Clock::default(),
            module,
            launch,
            lane_reads: HashMap::new(),
            lane_read_sizes: 0,
        }
    }

    pub fn start_warp(&mut self) {
        self.clock.start_warp();
        self.lane_reads.clear();
        self.lane_read_sizes = 0;
    }

    #[inline(always)]
    pub fn read(&mut self, access: &Access, site: Site) -> Result {
        let (space, address) = (site.space, site.address);
        let Some((writes, reads)) = site.shadow.stamps::<false>(site.offset, access.size) else {
            return Ok(());
        };
        let (stamp, oldest) = (self.clock.stamp(access.line), self.oldest(space));
        for &mut write in writes {
            if write >= oldest && !self.clock.happens_before(write) {
                return Err(self.race(space, address, "read", "write", write));
            }
        }
        let mut among_lanes = false;
        for read in reads {
            if *read < oldest || self.clock.happens_before(*read) {
                *read = stamp;
            } else {
                among_lanes |= self.clock.is_in_this_turn(*read);
            }
        }
        if among_lanes && self.module.program.has_warp_collectives {
            self.add_lane_read(address, access.size, stamp);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, access: &Access, site: Site) -> Result {
        let (space, address) = (site.space, site.address);
        let Some((writes, reads)) = site.shadow.stamps::<true>(site.offset, access.size) else {
            return Ok(());
        };
        let (stamp, oldest) = (self.clock.stamp(access.line), self.oldest(space));
        for write in writes {
            if *write >= oldest && !self.clock.happens_before(*write) {
                return Err(self.race(space, address, "write", "write", *write));
            }
            *write = stamp;
        }
        for &mut read in reads {
            if read >= oldest && !self.clock.happens_before(read) {
                return Err(self.race(space, address, "write", "read", read));
            }
        }
        if self.lane_read_sizes != 0
            && let Some(read) = self.unordered_lane_read(address, access.size)
        {
            return Err(self.race(space, address, "write", "read", read));
        }
        Ok(())
    }

    /// The lowest stamp that counts. Each block has shared memory of its own.
    #[inline(always)]
    fn oldest(&self, space: Space) -> Stamp {
        match space {
            Space::Shared => self.clock.block_start(),
            _ => 1,
        }
    }

    #[inline(never)]
    fn add_lane_read(&mut self, address: u64, size: usize, stamp: Stamp) {
        self.lane_read_sizes |= size;
        self.lane_reads.entry((address, size)).or_default()[thread_of(stamp) % WARP_SIZE] = stamp;
    }

    #[inline(never)]
    fn unordered_lane_read(&self, address: u64, size: usize) -> Option<Stamp> {
        let sizes = (0..=self.lane_read_sizes.ilog2()).map(|shift| 1_usize << shift);
        let sizes = sizes.filter(|each| self.lane_read_sizes & each != 0);
        let overlapping = sizes.flat_map(|each| {
            let starts = address & !(each as u64 - 1)..address + size as u64;
            starts.step_by(each).map(move |start| (start, each))
        });
        let mut reads = overlapping
            .filter_map(|key| self.lane_reads.get(&key))
            .flatten()
            .copied();
        reads.find(|&read| read != 0 && !self.clock.happens_before(read))
    }

    #[cold]
    fn race(&self, space: Space, address: u64, this: &str, that: &str, stamp: Stamp) -> Error {
        let nth = |sizes, index| positions(sizes).nth(index).expect("it has run");
        let other = ThreadName {
            thread: nth(self.launch.block, thread_of(stamp)),
            block: nth(self.launch.grid, self.clock.block_of(stamp)),
        };
        Code::LaunchFailed.because(format!(
            "data race in {space:?} space at {address:#x}: no barrier orders this {this} and \
             the {that} by {other} {}",
            quote_line(&self.module.source, line_of(stamp))
        ))
    }
}
