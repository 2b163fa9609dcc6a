//! What a view should be: a shape, and a function from a position to a place in the buffer.
//!
//! It has no strides to go wrong, and computes in i128, where no argument overflows.

use std::ops::Bound;
use std::rc::Rc;

/// A call of one of a view's methods.
#[derive(Clone, Debug)]
pub enum Step {
    Slice(usize, (Bound<usize>, Bound<usize>), isize),
    Index(usize, usize),
    /// The axis and the index, and whether to go on with the part after it.
    Split(usize, usize, bool),
    Flip(usize),
    Permute(Vec<usize>),
    Transpose,
    Reshape(Vec<usize>),
    Broadcast(Vec<usize>),
}

type Place = dyn Fn(&[i128]) -> i128;

#[derive(Clone)]
pub struct Model {
    pub shape: Vec<usize>,
    place: Rc<Place>,
}

/// The number of elements, unless the shape is beyond the limits.
pub fn count(shape: &[usize]) -> Option<usize> {
    let nonzero = shape.iter().map(|&size| size.max(1) as i128);
    let fits = shape.len() <= 16 && nonzero.fold(1, i128::saturating_mul) <= isize::MAX as i128;
    fits.then(|| shape.iter().product())
}

/// The position that comes `number`-th in row-major order.
fn position(shape: &[usize], mut number: i128) -> Vec<i128> {
    let mut position = vec![0; shape.len()];
    for (index, &size) in position.iter_mut().zip(shape).rev() {
        (*index, number) = (number % size as i128, number / size as i128);
    }
    position
}

fn number(shape: &[usize], position: &[i128]) -> i128 {
    let axes = shape.iter().zip(position);
    axes.fold(0, |number, (&size, index)| number * size as i128 + index)
}

fn dot(position: &[i128], strides: &[i128]) -> i128 {
    position.iter().zip(strides).map(|(a, b)| a * b).sum()
}

impl Model {
    pub fn row_major(shape: &[usize]) -> Option<Self> {
        let own = shape.to_vec();
        count(shape).map(|_| Self {
            shape: shape.to_vec(),
            place: Rc::new(move |position| number(&own, position)),
        })
    }

    pub fn strided(shape: &[usize], strides: &[isize], offset: usize) -> Option<Self> {
        let strides: Vec<_> = strides.iter().map(|&stride| stride as i128).collect();
        (count(shape).is_some() && shape.len() == strides.len()).then(|| Self {
            shape: shape.to_vec(),
            place: Rc::new(move |position| offset as i128 + dot(position, &strides)),
        })
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn place(&self, position: &[i128]) -> i128 {
        (self.place)(position)
    }

    /// The place of every element, in row-major order.
    pub fn places(&self) -> Vec<i128> {
        let place = |number| self.place(&position(&self.shape, number));
        (0..self.count() as i128).map(place).collect()
    }

    /// The lowest and the highest place, if there are elements and strides can describe them.
    pub fn ends(&self) -> Option<(i128, i128)> {
        let corner = |sign: i128| {
            let (strides, sizes) = (self.strides(), self.shape.iter());
            let far =
                |(&size, stride): (&usize, i128)| (stride * sign > 0) as i128 * (size as i128 - 1);
            self.place(&sizes.zip(strides).map(far).collect::<Vec<_>>())
        };
        (self.count() > 0).then(|| (corner(-1), corner(1)))
    }

    /// The first step along each axis.
    fn strides(&self) -> Vec<i128> {
        let origin = vec![0; self.shape.len()];
        let stride = |axis: usize| {
            let mut next = origin.clone();
            next[axis] = (self.shape[axis] > 1).into();
            self.place(&next) - self.place(&origin)
        };
        (0..origin.len()).map(stride).collect()
    }

    /// Whether strides can describe it. This visits every element.
    pub fn has_strides(&self) -> bool {
        let places = self.places();
        let strides = places.first().map_or(Vec::new(), |_| self.strides());
        let expected = |number| places[0] + dot(&position(&self.shape, number), &strides);
        (0..)
            .zip(&places)
            .all(|(number, &place)| place == expected(number))
    }

    /// A view of another shape, where `back` turns a position in it into one in this.
    fn through(&self, shape: Vec<usize>, back: impl Fn(Vec<i128>) -> Vec<i128> + 'static) -> Self {
        let inner = self.place.clone();
        Self {
            shape,
            place: Rc::new(move |position| inner(&back(position.to_vec()))),
        }
    }

    /// The view that a step gives, or nothing if it must be refused.
    pub fn after(&self, step: &Step) -> Option<Self> {
        let (old, rank) = (self.shape.clone(), self.shape.len());
        let slice = |axis, start, end, step| self.after(&Step::Slice(axis, (start, end), step));
        match step.clone() {
            Step::Slice(axis, (start, end), step) => {
                let (size, step) = (*old.get(axis)? as i128, step as i128);
                let start = match start {
                    Bound::Included(start) => start as i128,
                    Bound::Excluded(start) => start as i128 + 1,
                    Bound::Unbounded => 0,
                };
                let last = match end {
                    Bound::Included(end) => end as i128,
                    Bound::Excluded(end) => end as i128 - 1,
                    Bound::Unbounded => size - 1,
                };
                (step != 0 && start <= last + 1 && last < size).then(|| {
                    let mut shape = old;
                    shape[axis] = ((last - start).div_euclid(step.abs()) + 1) as usize;
                    self.through(shape, move |mut position| {
                        position[axis] =
                            if step > 0 { start } else { last } + position[axis] * step;
                        position
                    })
                })
            }
            Step::Index(axis, index) => (index < *old.get(axis)?).then(|| {
                self.through([&old[..axis], &old[axis + 1..]].concat(), move |position| {
                    [&position[..axis], &[index as i128], &position[axis..]].concat()
                })
            }),
            Step::Split(axis, at, false) => slice(axis, Bound::Unbounded, Bound::Excluded(at), 1),
            Step::Split(axis, at, true) => slice(axis, Bound::Included(at), Bound::Unbounded, 1),
            Step::Flip(axis) => slice(axis, Bound::Unbounded, Bound::Unbounded, -1),
            Step::Transpose => self.after(&Step::Permute((0..rank).rev().collect())),
            Step::Permute(axes) => {
                let mut sorted = axes.clone();
                sorted.sort();
                sorted.into_iter().eq(0..rank).then(|| {
                    self.through(axes.iter().map(|&axis| old[axis]).collect(), move |new| {
                        let mut position = vec![0; rank];
                        (0..rank).for_each(|axis| position[axes[axis]] = new[axis]);
                        position
                    })
                })
            }
            Step::Reshape(shape) => (count(&shape)? == self.count()).then(|| {
                self.through(shape.clone(), move |new| {
                    position(&old, number(&shape, &new))
                })
            }),
            Step::Broadcast(shape) => {
                let added = count(&shape).and(shape.len().checked_sub(rank))?;
                let fits = (0..rank).all(|axis| old[axis] == 1 || old[axis] == shape[added + axis]);
                fits.then(|| {
                    self.through(shape, move |new| {
                        (0..rank)
                            .map(|axis| new[added + axis] % old[axis] as i128)
                            .collect()
                    })
                })
            }
        }
    }
}
