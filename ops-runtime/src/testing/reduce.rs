//! The reductions, written as [`Reduction`] defines them. No device runs this.

use crate::kernel::numbers::{Rounding, apply};
use opsmith_lang::ir::{Primitive, Reduction};
use opsmith_lang::{DType, Number};

pub(super) fn reduce(
    reduction: Reduction,
    terms: &[Number],
    dtype: DType,
    rounding: &mut impl Rounding,
) -> Number {
    match terms {
        [] => reduction.of_nothing(dtype),
        [only] => *only,
        _ => {
            let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
            let left = reduce(reduction, left, dtype, rounding);
            let right = reduce(reduction, right, dtype, rounding);
            match reduction {
                Reduction::Sum => apply(Primitive::Add, &[left, right], dtype, rounding),
                _ if left.to_f64().is_nan() => left,
                _ if right.to_f64().is_nan() => right,
                _ if is_below(left, right) == matches!(reduction, Reduction::Max) => right,
                _ => left,
            }
        }
    }
}

/// -0 is below +0.
fn is_below(a: Number, b: Number) -> bool {
    match a.dtype.is_float() {
        true => a.to_f64().total_cmp(&b.to_f64()).is_lt(),
        false => a.to_int() < b.to_int(),
    }
}
