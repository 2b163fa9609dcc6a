//! Where single elements are.

use super::{Axes, Layout};
use crate::error::{Cause, Outcome};

impl Layout {
    /// The offset of the element that has these coordinates.
    #[inline]
    pub(crate) fn offset_of(&self, position: &[usize]) -> Outcome<isize> {
        let is_inside = |(at, size): (&usize, &usize)| at < size;
        if position.len() != self.shape.len() || !position.iter().zip(&self.shape).all(is_inside) {
            return Err(Cause::Position(position.to_vec(), self.shape.to_vec()));
        }
        Ok(self.offset_inside(position))
    }

    #[inline]
    fn offset_inside(&self, position: &[usize]) -> isize {
        let steps = position.iter().zip(&self.strides);
        steps.fold(self.offset, |sum, (&at, stride)| sum + at as isize * stride)
    }

    /// The offset of each element, in row-major order.
    pub(crate) fn into_offsets(self) -> impl ExactSizeIterator<Item = isize> + Clone {
        let mut position: Axes<_> = self.shape.iter().map(|_| 0).collect();
        (0..self.count()).map(move |_| {
            let offset = self.offset_inside(&position);
            advance(&mut position, &self.shape);
            offset
        })
    }
}

/// Moves to the next position in row-major order.
#[inline]
pub(crate) fn advance(position: &mut [usize], shape: &[usize]) {
    for (at, &size) in position.iter_mut().zip(shape).rev() {
        *at += 1;
        if *at < size {
            return;
        }
        *at = 0;
    }
}
