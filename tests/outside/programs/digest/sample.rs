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

pub fn run(digests: &mut Digests) -> Result<()> {
    floats::<f16>(digests)?;
    floats::<bf16>(digests)?;
    floats::<f32>(digests)?;
    floats::<f64>(digests)?;
    integers::<i8>(digests)?;
    integers::<u32>(digests)?;
    integers::<i64>(digests)
}
