//! The shape of a launch, and a real device's limits on it.

use crate::program::Entry;
use crate::{Code, Result};

pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub const MAX_SHARED_BYTES: u32 = 48 << 10;

/// How a kernel is to be run.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The number of blocks along each axis.
    pub grid: [u32; 3],
    /// The number of threads in a block along each axis.
    pub block: [u32; 3],
    /// The size of the `extern __shared__` array.
    pub dynamic_shared_bytes: u32,
    /// How many steps the threads of one block may take together before they count as runaway.
    pub max_steps: u64,
    /// How many of the bytes that the launch touches in each allocation are checked for races.
    pub race_bytes: usize,
}

impl Default for Launch {
    /// One thread, with some tens of seconds' worth of steps.
    fn default() -> Self {
        Self {
            grid: [1; 3],
            block: [1; 3],
            dynamic_shared_bytes: 0,
            max_steps: 1 << 32,
            race_bytes: 16 << 20,
        }
    }
}

impl Launch {
    pub(crate) fn check(&self, entry: &Entry) -> Result {
        let Self { grid, block, .. } = *self;
        let within = |sizes: [u32; 3], limits: [u32; 3]| {
            (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]))
        };
        let max_threads = entry
            .max_threads
            .unwrap_or(u64::MAX)
            .min(MAX_THREADS.into());
        let shared_bytes = entry.static_shared_bytes + self.dynamic_shared_bytes as usize;
        let cause = if !within(grid, MAX_GRID) {
            format!("the grid {grid:?} is empty or exceeds {MAX_GRID:?}")
        } else if !within(block, MAX_BLOCK) {
            format!("the block {block:?} is empty or exceeds {MAX_BLOCK:?}")
        } else if u64::from(block.iter().product::<u32>()) > max_threads {
            format!("the block {block:?} has more than {max_threads} threads")
        } else if shared_bytes > MAX_SHARED_BYTES as usize {
            format!("{shared_bytes} bytes of shared memory exceed {MAX_SHARED_BYTES}")
        } else {
            return Ok(());
        };
        Err(Code::InvalidValue.because(cause))
    }
}
