//! The ways to derive a layout from another. Each has only elements that the other has.

use super::{Axes, Layout, broadcasts_to, checked_shape};
use crate::error::{Cause, Outcome};
use std::ops::{Bound, RangeBounds};

impl Layout {
    fn size(&self, axis: usize) -> Outcome<usize> {
        self.shape
            .get(axis)
            .copied()
            .ok_or_else(|| Cause::Axis(axis as i128, self.shape.to_vec()))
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
        let (mut shape, mut strides) = (Axes::new(), Axes::new());
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            shape.push(size);
            strides.push(stride);
        }
        shape[axis] = ((end - start) as usize).div_ceil(step.unsigned_abs());
        let mut offset = self.offset;
        if start < end {
            offset += (if step > 0 { start } else { end - 1 }) as isize * strides[axis];
        }
        // This wraps only for an axis of one element, whose stride is then dropped.
        strides[axis] = strides[axis].wrapping_mul(step);
        Ok(Self::new(&shape, &strides, offset))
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
        let (shape, strides): (Axes<_>, Axes<_>) = axes
            .iter()
            .map(|&axis| (self.shape[axis], self.strides[axis]))
            .unzip();
        Ok(Self::new(&shape, &strides, self.offset))
    }

    pub fn transposed(&self) -> Self {
        let mut transposed = self.clone();
        transposed.shape.reverse();
        transposed.strides.reverse();
        transposed.tidy()
    }

    pub fn swap_axes(&self, axis: usize, other: usize) -> Outcome<Self> {
        self.size(axis).and(self.size(other))?;
        let mut swapped = self.clone();
        swapped.shape.swap(axis, other);
        swapped.strides.swap(axis, other);
        Ok(swapped.tidy())
    }

    pub fn unsqueeze(&self, axis: usize) -> Outcome<Self> {
        if axis > self.shape.len() {
            return Err(Cause::Axis(axis as i128, self.shape.to_vec()));
        }
        let mut widened = self.clone();
        widened.shape.insert(axis, 1);
        widened.strides.insert(axis, 0);
        checked_shape(&widened.shape)?;
        Ok(widened.tidy())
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
        let added = std::iter::repeat_n(0, checked_shape(shape)?.len() - self.shape.len());
        let strides: Axes<_> = added.chain(self.strides.iter().copied()).collect();
        Ok(Self::new(shape, &strides, self.offset))
    }
}
