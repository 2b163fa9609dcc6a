//! Runs a grid: one block after another, in each one warp after another up to each barrier, and in
//! each warp every lane in turn up to each shuffle, vote or warp barrier.

mod block;
mod clock;
mod collective;
mod races;
mod shadow;
mod spaces;
mod thread;

use std::fmt;

use crate::program::Entry;
use crate::{Launch, Module, Result};
use block::Block;

pub fn run(module: &Module, entry: &Entry, launch: &Launch, arguments: &[&[u8]]) -> Result {
    let mut block = Block::new(module, entry, launch, arguments);
    positions(launch.grid).try_for_each(|position| block.run(position))
}

fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

/// A thread as messages name it.
struct ThreadName {
    thread: [u32; 3],
    block: [u32; 3],
}

impl fmt::Display for ThreadName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { thread, block } = self;
        write!(formatter, "thread {thread:?} of block {block:?}")
    }
}
