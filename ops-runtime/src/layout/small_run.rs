//! A small row-major shape in one word, so that a call can match its tensors with a comparison each.

use std::num::NonZeroU64;

/// The count, and below it each size after as many zeros as it has digits beyond its first, so no two shapes match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SmallRun(NonZeroU64);

const MOST_AXES: usize = 8;
const COUNT_SHIFT: u32 = 2 * SmallRun::MOST_ELEMENTS.ilog2() + MOST_AXES as u32 + 1;

impl SmallRun {
    /// Beyond this, planning is a small part of any call, and aligns its stores.
    pub const MOST_ELEMENTS: usize = 1 << 15;

    /// If the elements are few, but not none, and lie in one row-major run.
    pub fn of(shape: &[usize], strides: &[isize]) -> Option<Self> {
        if shape.len() > MOST_AXES || shape.len() != strides.len() {
            return None;
        }
        let (mut count, mut sizes) = (1, 1);
        for (&size, &stride) in shape.iter().zip(strides).rev() {
            if !(1..=Self::MOST_ELEMENTS).contains(&size)
                || size * count > Self::MOST_ELEMENTS
                || (size > 1 && stride != count as isize)
            {
                return None;
            }
            (count, sizes) = (count * size, sizes << (2 * size.ilog2() + 1) | size as u64);
        }
        NonZeroU64::new((count as u64) << COUNT_SHIFT | sizes).map(Self)
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        (self.0.get() >> COUNT_SHIFT) as usize
    }
}

#[test]
fn different_shapes_never_match() {
    let shapes: [&[usize]; 12] = [
        &[],
        &[1],
        &[1, 1],
        &[4096],
        &[1, 4096],
        &[4096, 1, 1, 1],
        &[2, 3],
        &[3, 2],
        &[6],
        &[1, 6],
        &[1 << 15, 1, 1, 1, 1, 1, 1, 1],
        &[1, 1, 1, 1, 1, 1, 1, 1 << 15],
    ];
    let run = |shape| crate::layout::Layout::row_major(shape).unwrap().small_run();
    for shape in shapes {
        assert_eq!(run(shape).unwrap().count(), shape.iter().product());
        assert!(
            shapes
                .iter()
                .all(|&other| (run(other) == run(shape)) == (other == shape))
        );
    }
    assert_eq!(
        [&[0][..], &[32_769], &[513, 64], &[1; 9]].map(run),
        [None; 4]
    );
    assert_eq!(SmallRun::of(&[2, 3], &[1, 2]), None);
}
