//! Shapes and strides, and the ways to derive one view's from another's.
//!
//! Every layout has at most [`MAX_AXES`] axes and `isize::MAX` elements. A stride that is never
//! stepped along is kept as 0, so the offsets of a layout that fits its buffer can't overflow.

use crate::error::{Cause, Outcome};
use crate::small_run::SmallRun;
use arrayvec::ArrayVec;
use smallvec::SmallVec;
use std::ops::{Bound, RangeBounds};

pub(crate) const MAX_AXES: usize = 16;

pub(crate) type Axes<T> = ArrayVec<T, MAX_AXES>;

/// A layout's own, which keeps tensors and views small enough to move cheaply.
type Stored<T> = SmallVec<[T; 4]>;

/// Where each element is, counted in elements from the start of a buffer.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    shape: Stored<usize>,
    strides: Stored<isize>,
    offset: isize,
    /// Every change to the shape or the strides must end in `tidy`, which sets this.
    small_run: Option<SmallRun>,
}

impl Layout {
    pub fn row_major(shape: &[usize]) -> Outcome<Self> {
        let shape = Stored::from_slice(checked_shape(shape)?);
        let mut strides = Stored::from_elem(0, shape.len());
        let mut step = 1;
        for (stride, &size) in strides.iter_mut().zip(&shape).rev() {
            *stride = step;
            step *= size as isize;
        }
        Ok(Self::new(shape, strides, 0))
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
    pub fn within(
        shape: &[usize],
        strides: &[isize],
        offset: usize,
        length: usize,
    ) -> Outcome<Self> {
        let layout = Self::unchecked(shape, strides)?;
        let (below, above) = layout.extent();
        if layout.count() == 0 {
            Ok(layout)
        } else if offset as i128 + below >= 0 && offset as i128 + above < length as i128 {
            Ok(Self {
                offset: offset as isize,
                ..layout
            })
        } else {
            Err(Cause::OutOfBuffer {
                shape: shape.to_vec(),
                strides: strides.to_vec(),
                offset,
                length,
            })
        }
    }

    /// A layout around offset 0, in a buffer of unknown length whose elements have `size` bytes.
    pub fn around(shape: &[usize], strides: &[isize], size: usize) -> Outcome<Self> {
        let layout = Self::unchecked(shape, strides)?;
        let (below, above) = layout.extent();
        if above - below >= isize::MAX as i128 / size as i128 {
            return Err(Cause::Span(shape.to_vec(), strides.to_vec()));
        }
        Ok(layout)
    }

    fn unchecked(shape: &[usize], strides: &[isize]) -> Outcome<Self> {
        if shape.len() != strides.len() {
            return Err(Cause::StrideCount(shape.to_vec(), strides.to_vec()));
        }
        Ok(Self::new(checked_shape(shape)?.into(), strides.into(), 0))
    }

    fn new(shape: Stored<usize>, strides: Stored<isize>, offset: isize) -> Self {
        Self {
            shape,
            strides,
            offset,
            small_run: None,
        }
        .tidy()
    }

    fn tidy(mut self) -> Self {
        let is_empty = self.count() == 0;
        for (stride, &size) in self.strides.iter_mut().zip(&self.shape) {
            if size == 1 || is_empty {
                *stride = 0;
            }
        }
        self.small_run = SmallRun::of(&self.shape, &self.strides);
        self
    }

    /// The lowest and highest element, from the first. Sizes less one sum to less than their product.
    fn extent(&self) -> (i128, i128) {
        let reaches = self
            .shape
            .iter()
            .zip(&self.strides)
            .map(|(&size, &stride)| (size as i128 - 1) * stride as i128);
        reaches.fold((0, 0), |(below, above), reach| {
            (below + reach.min(0), above + reach.max(0))
        })
    }

    /// Refuses a layout in which two positions might be one element.
    pub fn exclusive(self) -> Outcome<Self> {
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

    /// The same shape and strides, from the start of a buffer.
    #[inline(always)]
    pub(crate) fn rewound(&self) -> Self {
        Self {
            shape: copied(&self.shape),
            strides: copied(&self.strides),
            offset: 0,
            small_run: self.small_run,
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    fn size(&self, axis: usize) -> Outcome<usize> {
        self.shape
            .get(axis)
            .copied()
            .ok_or_else(|| Cause::Axis(axis, self.shape.to_vec()))
    }

    fn out_of_range(&self, axis: usize, range: String) -> Cause {
        Cause::Range {
            range,
            axis,
            shape: self.shape.to_vec(),
        }
    }

    pub fn slice_axis(
        &self,
        axis: usize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Outcome<Self> {
        let size = self.size(axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => size as u128,
        };
        if start > end || end > size as u128 {
            return Err(self.out_of_range(axis, format!("{start}..{end}")));
        }
        if step == 0 {
            return Err(Cause::ZeroStep);
        }
        let mut sliced = self.clone();
        sliced.shape[axis] = ((end - start) as usize).div_ceil(step.unsigned_abs());
        if start < end {
            sliced.offset += (if step > 0 { start } else { end - 1 }) as isize * self.strides[axis];
        }
        // This wraps only for an axis of one element, whose stride is then dropped.
        sliced.strides[axis] = self.strides[axis].wrapping_mul(step);
        Ok(sliced.tidy())
    }

    pub fn index_axis(&self, axis: usize, index: usize) -> Outcome<Self> {
        if index >= self.size(axis)? {
            return Err(self.out_of_range(axis, format!("index {index}")));
        }
        let mut indexed = self.clone();
        indexed.shape.remove(axis);
        indexed.offset += index as isize * indexed.strides.remove(axis);
        Ok(indexed.tidy())
    }

    pub fn split_at(&self, axis: usize, index: usize) -> Outcome<(Self, Self)> {
        Ok((
            self.slice_axis(axis, ..index, 1)?,
            self.slice_axis(axis, index.., 1)?,
        ))
    }

    pub fn permute(&self, axes: &[usize]) -> Outcome<Self> {
        let rank = self.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            return Err(Cause::Permutation(axes.to_vec(), self.shape.to_vec()));
        }
        let (shape, strides) = axes
            .iter()
            .map(|&axis| (self.shape[axis], self.strides[axis]))
            .unzip();
        Ok(Self::new(shape, strides, self.offset))
    }

    pub fn transposed(&self) -> Self {
        let mut transposed = self.clone();
        transposed.shape.reverse();
        transposed.strides.reverse();
        transposed.tidy()
    }

    /// The same elements in the same order, if strides can describe that.
    pub fn reshape(&self, shape: &[usize]) -> Outcome<Self> {
        let mut reshaped = Self {
            offset: self.offset,
            ..Self::row_major(shape)?
        };
        if reshaped.count() != self.count() {
            return Err(Cause::Reshape(self.shape.to_vec(), shape.to_vec()));
        }
        if self.count() == 0 {
            return Ok(reshaped);
        }
        // From the innermost axis out, each new axis is cut from a run of evenly spaced elements.
        let mut old = self
            .shape
            .iter()
            .zip(&self.strides)
            .rev()
            .filter(|axis| *axis.0 != 1);
        let (mut run, mut step) = (1, 0);
        for (&size, stride) in shape.iter().zip(&mut reshaped.strides).rev() {
            while run % size != 0 {
                match old.next() {
                    Some((&more, &spacing)) if run == 1 => (run, step) = (more, spacing),
                    Some((&more, &spacing)) if step.checked_mul(run as isize) == Some(spacing) => {
                        run *= more
                    }
                    _ => {
                        return Err(Cause::ReshapeStrides(
                            self.shape.to_vec(),
                            self.strides.to_vec(),
                            shape.to_vec(),
                        ));
                    }
                }
            }
            *stride = step;
            // This wraps only past the end of a run, where the next run replaces it.
            (run, step) = (run / size, step.wrapping_mul(size as isize));
        }
        Ok(reshaped.tidy())
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Outcome<Self> {
        if !broadcasts_to(&self.shape, shape) {
            return Err(Cause::BroadcastTo(self.shape.to_vec(), shape.to_vec()));
        }
        let shape = Stored::from_slice(checked_shape(shape)?);
        let added = std::iter::repeat_n(0, shape.len() - self.shape.len());
        Ok(Self::new(
            shape,
            added.chain(self.strides.clone()).collect(),
            self.offset,
        ))
    }
}

/// As `clone`, which would call `memcpy` for these few words.
#[inline(always)]
fn copied<T: Copy + Default>(axes: &Stored<T>) -> Stored<T> {
    let item = |axis: usize| axes.get(axis).copied().unwrap_or_default();
    match axes.len() {
        length @ ..=4 => Stored::from_buf_and_len([item(0), item(1), item(2), item(3)], length),
        _ => axes.clone(),
    }
}

/// Refuses a shape whose sizes overflow, even if one of them is 0.
pub(crate) fn checked_shape(shape: &[usize]) -> Outcome<&[usize]> {
    if shape.len() > MAX_AXES {
        return Err(Cause::TooManyAxes(shape.len()));
    }
    let count = shape
        .iter()
        .try_fold(1_usize, |count, &size| count.checked_mul(size.max(1)));
    match count {
        Some(count) if count <= isize::MAX as usize => Ok(shape),
        _ => Err(Cause::Overflow(shape.to_vec())),
    }
}

pub(crate) fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len()
        && from
            .iter()
            .rev()
            .zip(to.iter().rev())
            .all(|(&from, &to)| from == to || from == 1)
}

/// Widens `shape` to hold `other` too, by NumPy's rule.
pub(crate) fn broadcast(shape: &mut Axes<usize>, other: &[usize]) -> Outcome<()> {
    let sizes = shape.iter().rev().zip(other.iter().rev());
    if !sizes
        .into_iter()
        .all(|(&size, &other)| size == other || size == 1 || other == 1)
    {
        return Err(Cause::Broadcast(shape.to_vec(), other.to_vec()));
    }
    while shape.len() < other.len() {
        shape.insert(0, 1);
    }
    for (size, &other) in shape
        .iter_mut()
        .rev()
        .zip(other.iter().rev())
        .filter(|sizes| *sizes.0 == 1)
    {
        *size = other;
    }
    Ok(())
}
