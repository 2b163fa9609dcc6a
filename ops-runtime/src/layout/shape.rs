//! The limits on a shape, and broadcasting.

use crate::error::{Cause, Outcome};
use arrayvec::ArrayVec;

pub(crate) const MAX_AXES: usize = 16;

pub(crate) type Axes<T> = ArrayVec<T, MAX_AXES>;

/// Refuses a shape whose sizes overflow, even if one of them is 0.
pub(crate) fn checked_shape(shape: &[usize]) -> Outcome<&[usize]> {
    if shape.len() > MAX_AXES {
        return Err(Cause::TooManyAxes(shape.len(), MAX_AXES));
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
    if shape.is_empty() {
        other.iter().for_each(|&size| shape.push(size));
        return Ok(());
    }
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
