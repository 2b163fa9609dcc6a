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
    #[inline]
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

    #[inline(always)]
    fn unchecked(shape: &[usize], strides: &[isize]) -> Outcome<Self> {
        if shape.len() != strides.len() {
            return Err(Cause::StrideCount(shape.to_vec(), strides.to_vec()));
        }
        Ok(Self::new(copied(checked_shape(shape)?), copied(strides), 0))
    }

    #[inline(always)]
    fn new(shape: Stored<usize>, strides: Stored<isize>, offset: isize) -> Self {
        Self {
            shape,
            strides,
            offset,
            small_run: None,
        }
        .tidy()
    }

    #[inline]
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
}

/// As `from_slice`, which would call `memcpy` for these few words.
#[inline(always)]
fn copied<T: Copy + Default>(axes: &[T]) -> Stored<T> {
    let item = |axis: usize| axes.get(axis).copied().unwrap_or_default();
    match axes.len() {
        length @ ..=4 => Stored::from_buf_and_len([item(0), item(1), item(2), item(3)], length),
        _ => Stored::from_slice(axes),
    }
}
