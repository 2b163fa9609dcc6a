//! A few ops of each kind, on tensors that are large enough for the optimised loops and for threads.

use crate::Digests;
use crate::inputs::{Bits, LAYOUTS, lay, square};
use opsmith::Result;
use opsmith::prelude::*;

const SIDE: usize = 301;

/// Prints the digest of each call, in each layout.
macro_rules! calls {
    ($digests:ident, $T:ident, $a:ident $b:ident $c:ident: $($call:expr),*) => {{
        let squares = [square::<$T>(SIDE, 0)?, square(SIDE, 1)?, square(SIDE, 2)?];
        for layout in LAYOUTS {
            let ($a, $b, $c) = (lay(&squares[0], 0, layout)?, lay(&squares[1], 1, layout)?, lay(&squares[2], 2, layout)?);
            $($digests.print(&format!("{} {} {layout:?}", stringify!($call), std::any::type_name::<$T>()), &$call)?;)*
        }
        Ok(())
    }};
}

/// Values whose sums aren't NaN, so that their order shows.
fn finite<T: Float>(x: &View<T>) -> Result<Tensor<T>> {
    x.is_nan()?.select::<T>(T::default(), x.tanh()?)
}

fn floats<T: Float + Bits>(digests: &mut Digests) -> Result<()> {
    calls!(digests, T, a b c:
        a.add(&b)?, a.mul_add(&b, &c)?, a.maximum(&b)?, a.less(&b)?, a.round()?,
        a.exp()?, a.ln()?, a.sin()?, a.tanh()?, a.powf(&b)?, a.gelu_backward(&c)?,
        a.cast::<i32>()?, a.mul_backward(&b, &c)?.1, finite(&a)?.mul_backward(&b, finite(&c)?)?.1)
}

fn integers<T: Int + Bits>(digests: &mut Digests) -> Result<()> {
    calls!(digests, T, a b c: a.mul_add(&b, &c)?, a.floor_divide(&b)?, a.right_shift(&b)?, a.less(&b)?.select::<T>(&b, &c)?)
}

/// A huge angle and a signalling NaN, at each two places of a fast loop's step.
fn beside_signalling_nans(digests: &mut Digests) -> Result<()> {
    let angles = Tensor::from_fn([16, 16, 64], |at| match at[2] {
        place if place == at[0] => 1e25,
        place if place == at[1] => f32::from_bits(0x7f80_0001),
        _ => 1.0,
    })?;
    digests.print("sin beside signalling NaNs", &angles.sin()?)
}

pub fn run(digests: &mut Digests) -> Result<()> {
    beside_signalling_nans(digests)?;
    floats::<f16>(digests)?;
    floats::<bf16>(digests)?;
    floats::<f32>(digests)?;
    floats::<f64>(digests)?;
    integers::<i8>(digests)?;
    integers::<u32>(digests)?;
    integers::<i64>(digests)
}
