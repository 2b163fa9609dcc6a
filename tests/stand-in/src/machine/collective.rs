//! What shuffles and votes compute.

use crate::program::{Reduction, Shuffle};

/// The lanes in a mask, from the lowest.
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lane that `lane` reads, if it is in range. `bounds` packs the segment mask and the clamp.
pub fn source_lane(mode: Shuffle, lane: usize, offset: u64, bounds: u64) -> Option<usize> {
    let [offset, clamp, segment] = [offset, bounds, bounds >> 8].map(|bits| bits as usize & 31);
    let start = lane & segment;
    let limit = start | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(offset).filter(|&source| source >= limit),
        Shuffle::Down => lane + offset,
        Shuffle::Butterfly => lane ^ offset,
        Shuffle::Index => start | offset & !segment,
    };
    (source <= limit).then_some(source)
}

/// Combines predicates, each with its lane or thread.
pub fn reduce(reduction: Reduction, votes: impl Iterator<Item = (usize, bool)>) -> u64 {
    let (mut voters, mut count, mut ballot) = (0, 0, 0);
    for (lane, vote) in votes {
        voters += 1;
        count += u64::from(vote);
        ballot |= u64::from(vote).unbounded_shl(lane as u32);
    }
    match reduction {
        Reduction::All => u64::from(count == voters),
        Reduction::Any => u64::from(count != 0),
        Reduction::Uniform => u64::from(count == 0 || count == voters),
        Reduction::Ballot => ballot,
        Reduction::Count => count,
    }
}
