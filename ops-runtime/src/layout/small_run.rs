//! A small row-major shape in one word, so that a call can match its tensors with a comparison each.

use std::num::NonZeroU64;

/// The count, the rank and each size less one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SmallRun(NonZeroU64);

const SIZE_BITS: usize = 12;
const MOST_AXES: usize = 4;
const RANK_SHIFT: usize = SIZE_BITS * MOST_AXES;
const COUNT_SHIFT: usize = RANK_SHIFT + 3;
/// Even a costly op isn't worth threads at this size.
const MOST_ELEMENTS: usize = 1 << SIZE_BITS;

impl SmallRun {
    /// If the elements are few, but not none, and lie in one row-major run.
    pub fn of(shape: &[usize], strides: &[isize]) -> Option<Self> {
        if shape.len() > MOST_AXES {
            return None;
        }
        let (mut count, mut sizes) = (1, 0);
        for (&size, &stride) in shape.iter().zip(strides).rev() {
            if !(1..=MOST_ELEMENTS).contains(&size)
                || size * count > MOST_ELEMENTS
                || (size > 1 && stride != count as isize)
            {
                return None;
            }
            (count, sizes) = (count * size, sizes << SIZE_BITS | (size - 1) as u64);
        }
        NonZeroU64::new((count as u64) << COUNT_SHIFT | (shape.len() as u64) << RANK_SHIFT | sizes)
            .map(Self)
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        (self.0.get() >> COUNT_SHIFT) as usize
    }
}

#[test]
fn different_shapes_never_match() {
    let shapes: [&[usize]; 9] = [
        &[],
        &[1],
        &[1, 1],
        &[4096],
        &[1, 4096],
        &[4096, 1, 1, 1],
        &[2, 3],
        &[3, 2],
        &[6],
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
    assert_eq!([&[0][..], &[4097], &[65, 64], &[1; 5]].map(run), [None; 4]);
    assert_eq!(SmallRun::of(&[2, 3], &[1, 2]), None);
}
