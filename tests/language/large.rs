//! Ops so large that their calls aren't inlined, or their bodies are cut into pieces.

use crate::common::{assert_close, on_each_isa};
use opsmith::Result;
use opsmith::prelude::*;

#[op(helper)]
fn step<T: Float>(y: T, x: T) -> T {
    (0.5 * y).sin() + x
}

macro_rules! twice {
    ($($name:ident = $half:ident),*) => {$(
        #[op(helper)]
        fn $name<T: Float>(y: T, x: T) -> T {
            $half($half(y, x), x)
        }
    )*};
}

twice!(
    steps_2 = step,
    steps_4 = steps_2,
    steps_8 = steps_4,
    steps_16 = steps_8
);

macro_rules! long {
    ($($value:literal)*) => {
        #[op]
        fn long_body(x: f64, c: f64) -> f64 {
            let (mut y, first) = (x, x * c);
            $(y = (y * x + c * $value) * 0.5 + c; y = y * x - first; y = (y + c) * x * 0.25;)*
            y + first
        }

        /// The same in plain Rust, with its slope by `x`.
        fn by_hand(x: f64, c: f64) -> (f64, f64) {
            let (mut y, mut slope, first) = (x, 1.0, x * c);
            $(
                (y, slope) = ((y * x + c * $value) * 0.5 + c, (slope * x + y) * 0.5);
                (y, slope) = (y * x - first, slope * x + y - c);
                (y, slope) = ((y + c) * x * 0.25, (slope * x + y + c) * 0.25);
            )*
            (y + first, slope + c)
        }
    };
}

/// The last is an angle that takes `sin`'s rare branch.
fn inputs() -> Vec<f64> {
    (0..99)
        .map(|at| 0.01 * f64::from(at))
        .chain([1e22])
        .collect()
}

// Inside a function an op has no generated tests, which would take long here.
#[test]
#[allow(unnameable_test_items)]
fn calls_that_are_not_inlined_give_the_same() -> Result<()> {
    #[op]
    fn many_calls(y: f64, x: f64) -> f64 {
        steps_16(y, x)
    }
    let by_hand = |mut y: f64| {
        let mut slopes = (1.0, 0.0);
        for _ in 0..16 {
            let slope = 0.5 * (0.5 * y).cos();
            (y, slopes) = (
                (0.5 * y).sin() + 0.3,
                (slopes.0 * slope, slopes.1 * slope + 1.0),
            );
        }
        (y, slopes)
    };
    let (values, (by_y, by_x)): (Vec<_>, (Vec<_>, Vec<_>)) =
        inputs().into_iter().map(by_hand).unzip();
    let y = Tensor::from_vec(inputs(), [100])?;
    on_each_isa(|| {
        assert_close(&y.many_calls(0.3)?.to_vec()?, &values, 1e-14);
        let (dy, dx) = y.many_calls_grad(0.3)?;
        assert_close(&dy.to_vec()?, &by_y, 1e-13);
        assert_close(&dx.to_vec()?, &by_x, 1e-13);
        Ok(())
    })
}

#[test]
#[allow(unnameable_test_items)]
fn a_body_in_pieces_gives_the_same() -> Result<()> {
    long!(1.0 2.0 3.0 4.0 5.0 6.0 7.0 8.0 9.0 10.0 11.0 12.0 13.0 14.0 15.0 16.0 17.0 18.0 19.0 20.0
        21.0 22.0 23.0 24.0 25.0 26.0 27.0 28.0 29.0 30.0);
    let (values, slopes): (Vec<_>, Vec<_>) =
        inputs()[..99].iter().map(|&x| by_hand(x, 0.3)).unzip();
    let x = Tensor::from_vec(inputs()[..99].to_vec(), [99])?;
    on_each_isa(|| {
        assert_eq!(x.long_body(0.3)?.to_vec()?, values);
        assert_close(&x.long_body_grad(0.3)?.0.to_vec()?, &slopes, 1e-13);
        Ok(())
    })
}
