//! Some of a shape's axes.

/// They are counted from the innermost, so that they mean the same in every shape that broadcasts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AxisSet(u32);

impl AxisSet {
    pub const EMPTY: Self = Self(0);

    /// The axes along which a shape has other than one element.
    pub fn spanned_by(shape: &[usize]) -> Self {
        let sizes = shape.iter().rev().enumerate();
        sizes
            .filter(|axis| *axis.1 != 1)
            .fold(Self::EMPTY, |set, axis| set.with(axis.0))
    }

    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    pub fn with(self, axis: usize) -> Self {
        Self(self.0 | 1 << axis)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Those of `shape` along these axes, from the innermost.
    pub fn sizes(self, shape: &[usize]) -> impl Iterator<Item = usize> {
        let sizes = shape.iter().rev().enumerate();
        sizes
            .filter(move |axis| self.contains(axis.0))
            .map(|axis| *axis.1)
    }

    /// The same shape, with 1 along these axes.
    pub fn collapse(self, shape: &[usize]) -> impl Iterator<Item = usize> {
        let axes = (0..shape.len()).rev().zip(shape);
        axes.map(move |(axis, &size)| if self.contains(axis) { 1 } else { size })
    }
}
