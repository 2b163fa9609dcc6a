//! Each way to name an op or a constant.

use self::first::{self as renamed, OFFSET as SHIFT};
use super::constants::STEPS;
use opsmith::ops::tanh as squash;
use opsmith::prelude::*;
use outer::*;

mod first {
    pub const OFFSET: f64 = 0.5;

    #[opsmith::op]
    pub fn scale<T: opsmith::Float>(x: T) -> T {
        x * 2.0
    }
}

mod second {
    use opsmith as other;

    const OFFSET: f64 = 0.25;

    #[other::op(helper, crate = other)]
    pub fn scale<T: other::Float>(x: T) -> T {
        super::first::scale(x.abs()) + OFFSET + super::super::AT_THE_TOP as T
    }
}

mod outer {
    pub use inner::*;

    mod inner {
        use opsmith::prelude::*;

        /// It is private, so no glob brings it in place of the prelude's.
        #[op(helper)]
        fn relu<T: Float>(x: T) -> T {
            x + 7.0
        }

        #[op(helper)]
        pub fn order<T: Float>(low: &mut T, high: &mut T) {
            (*low, *high) = (min(*low, *high), relu(max(*low, *high)));
        }
    }
}

/// Shadows the prelude's.
#[op(helper)]
fn gelu<T: Float>(x: T) -> T {
    x + 100.0
}

// Their rules name each other, which is not recursion.
#[op(helper)]
#[grad(x = even(x))]
fn odd<T: Float>(x: T) -> T {
    T::from_bits(x.sinh().to_bits())
}

#[op(helper)]
#[grad(x = odd(x))]
fn even<T: Float>(x: T) -> T {
    x.cosh()
}

#[op]
pub fn names<T: Float>(mut x: T, mut y: T) -> T {
    use second::scale;
    order(&mut x, &mut y);
    let inner = {
        use renamed::scale;
        scale(x) + SHIFT
    };
    gelu(scale(inner)) + ::opsmith::ops::gelu(y) * squash(relu::<T>(y)) + odd(x).powi(STEPS as i32)
}
