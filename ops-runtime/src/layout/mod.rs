//! Shapes and strides.
//!
//! Every layout has at most [`MAX_AXES`] axes and `isize::MAX` elements. A stride that is never
//! stepped along is kept as 0, so the offsets of a layout that fits its buffer can't overflow.

mod axis_set;
mod derived;
mod positions;
mod shape;
mod small_run;

use crate::error::{Cause, Outcome};
use smallvec::SmallVec;

pub(crate) use axis_set::AxisSet;
pub(crate) use positions::advance;
pub(crate) use shape::{Axes, MAX_AXES, broadcast, broadcasts_to, checked_shape};
pub(crate) use small_run::SmallRun;

/// A layout's own, which keeps tensors and views small enough to move cheaply.
type Stored<T> = SmallVec<[T; 4]>;

/// Where each element is, counted in elements from the start of a buffer.
#[derive(Debug, Default)]
pub struct Layout {
    shape: Stored<usize>,
    strides: Stored<isize>,
    offset: isize,
    /// Every change to the shape or the strides must end in `tidy` or `new`, which set this.
    small_run: Option<SmallRun>,
}

impl Clone for Layout {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self {
            shape: copied(&self.shape),
            strides: copied(&self.strides),
            ..*self
        }
    }
}

impl Layout {
    #[inline]
    pub fn row_major(shape: &[usize]) -> Outcome<Self> {
        let mut strides = [0; MAX_AXES];
        let mut step = 1;
        for (stride, &size) in strides.iter_mut().zip(checked_shape(shape)?).rev() {
            *stride = step;
            step *= size as isize;
        }
        Ok(Self::new(shape, &strides[..shape.len()], 0))
    }

    /// A row-major layout for exactly `length` elements.
    pub fn filling(shape: &[usize], length: usize) -> Outcome<Self> {
        let layout = Self::row_major(shape)?;
        if layout.count() != length {
            return Err(Cause::Length {
                shape: shape.to_vec(),
                expected: layout.count(),
                found: length,
            });
        }
        Ok(layout)
    }

    /// A layout that stays within a buffer of `length` elements.
    #[inline(always)]
    pub fn within(
        shape: &[usize],
        strides: &[isize],
        offset: usize,
        length: usize,
    ) -> Outcome<Self> {
        let small_run = SmallRun::of(shape, strides);
        if small_run.is_none_or(|run| length.saturating_sub(offset) < run.count()) {
            check_within(shape, strides, offset, length)?;
        }
        let is_empty = small_run.is_none() && shape.contains(&0);
        let offset = if is_empty { 0 } else { offset };
        Ok(Self::with_small_run(
            shape,
            strides,
            offset as isize,
            small_run,
        ))
    }

    /// A layout around offset 0, in a buffer of unknown length whose elements have `size` bytes.
    pub fn around(shape: &[usize], strides: &[isize], size: usize) -> Outcome<Self> {
        let (below, above) = extent(shape, strides)?;
        if above - below >= isize::MAX as i128 / size as i128 {
            return Err(Cause::Span(shape.to_vec(), strides.to_vec()));
        }
        Ok(Self::new(shape, strides, 0))
    }

    #[inline(always)]
    fn new(shape: &[usize], strides: &[isize], offset: isize) -> Self {
        Self::with_small_run(shape, strides, offset, SmallRun::of(shape, strides))
    }

    /// It writes each word once, where it is to stay. Moving a layout that was just changed waits for those stores.
    #[inline(always)]
    fn with_small_run(
        shape: &[usize],
        strides: &[isize],
        offset: isize,
        small_run: Option<SmallRun>,
    ) -> Self {
        let is_empty = small_run.is_none() && shape.contains(&0);
        let stride = |axis: usize| {
            if is_empty || shape[axis] == 1 {
                0
            } else {
                strides[axis]
            }
        };
        Self {
            shape: copied(shape),
            strides: stored(shape.len(), stride),
            offset,
            small_run,
        }
    }

    #[inline]
    fn tidy(self) -> Self {
        Self::new(&self.shape, &self.strides, self.offset)
    }

    /// Refuses a layout in which two positions might be one element.
    pub fn exclusive(self) -> Outcome<Self> {
        if self.small_run.is_some() {
            return Ok(self);
        }
        let mut axes: Axes<_> = self
            .strides
            .iter()
            .map(|stride| stride.unsigned_abs())
            .zip(self.shape.clone())
            .collect();
        axes.retain(|axis| axis.1 > 1 && self.count() != 0);
        axes.sort_unstable();
        let mut spanned = 0;
        for (stride, size) in axes {
            if stride <= spanned {
                return Err(Cause::Overlap(self.shape.to_vec(), self.strides.to_vec()));
            }
            spanned += stride * (size - 1);
        }
        Ok(self)
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    #[inline]
    pub fn offset(&self) -> isize {
        self.offset
    }

    #[inline]
    pub(crate) fn small_run(&self) -> Option<SmallRun> {
        self.small_run
    }

    /// Whether the two differ only in their offsets.
    #[inline]
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self.small_run, other.small_run) {
            (None, None) => self.shape == other.shape && self.strides == other.strides,
            (own, others) => own == others,
        }
    }

    /// Whether its elements are one run, in row-major order.
    pub(crate) fn is_contiguous(&self) -> bool {
        let mut step = 1;
        let mut axes = self.shape.iter().zip(&self.strides).rev();
        self.count() == 0
            || axes.all(|(&size, &stride)| {
                let follows = size == 1 || stride == step;
                step *= size as isize;
                follows
            })
    }

    /// The same shape and strides, from the start of a buffer.
    #[inline(always)]
    pub(crate) fn rewound(&self) -> Self {
        Self {
            offset: 0,
            ..self.clone()
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.small_run
            .map_or_else(|| self.shape.iter().product(), SmallRun::count)
    }
}

/// The lowest and highest element, from the first. Sizes less one sum to less than their product.
#[inline]
fn extent(shape: &[usize], strides: &[isize]) -> Outcome<(i128, i128)> {
    if shape.len() != strides.len() {
        return Err(Cause::StrideCount(shape.to_vec(), strides.to_vec()));
    }
    if checked_shape(shape)?.contains(&0) {
        return Ok((0, 0));
    }
    let reaches = (shape.iter().zip(strides))
        .map(|(&size, &stride)| (size as isize - 1) as i128 * stride as i128);
    Ok(reaches.fold((0, 0), |(below, above), reach| {
        (below + reach.min(0), above + reach.max(0))
    }))
}

fn check_within(shape: &[usize], strides: &[isize], offset: usize, length: usize) -> Outcome<()> {
    let (below, above) = extent(shape, strides)?;
    if offset as i128 + below >= 0 && offset as i128 + above < length as i128 || shape.contains(&0)
    {
        return Ok(());
    }
    Err(Cause::OutOfBuffer {
        shape: shape.to_vec(),
        strides: strides.to_vec(),
        offset,
        length,
    })
}

/// As `from_slice`, which would call `memcpy` for these few words.
#[inline(always)]
fn copied<T: Copy + Default>(axes: &[T]) -> Stored<T> {
    stored(axes.len(), |axis| axes[axis])
}

#[inline(always)]
fn stored<T: Default>(rank: usize, item: impl Fn(usize) -> T) -> Stored<T> {
    if rank > 4 {
        return Stored::from_vec((0..rank).map(item).collect());
    }
    let item = |axis: usize| {
        if axis < rank {
            item(axis)
        } else {
            T::default()
        }
    };
    Stored::from_buf_and_len([item(0), item(1), item(2), item(3)], rank)
}
