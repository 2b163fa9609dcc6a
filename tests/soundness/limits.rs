//! Ops at the limits are compiled and run. What is beyond them is in `ui/fail` and `language/fuzz.rs`.
//!
//! The ops are declared inside the tests, so that no tests of their own are compiled.
#![allow(unnameable_test_items)]

use crate::on_each_isa;
use opsmith::Result;
use opsmith::prelude::*;

/// What `std::thread::spawn` gives, and rayon's workers have.
const DEFAULT_STACK: usize = 2 << 20;

fn on_a_default_stack(check: fn() -> Result<()>) -> Result<()> {
    let thread = std::thread::Builder::new().stack_size(DEFAULT_STACK);
    thread
        .spawn(move || on_each_isa(check))
        .unwrap()
        .join()
        .unwrap()
}

/// Calls a macro with 31 names.
macro_rules! with_names {
    ($macro:ident) => {
        $macro!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0)
    };
}

/// Calls a macro with some names, and with tokens that are doubled once for each number.
macro_rules! doubled {
    ($macro:ident $names:tt [$($tokens:tt)*] [$($between:tt)*] $_copies:literal $($rest:tt)*) => {
        doubled!($macro $names [$($tokens)* $($between)* $($tokens)*] [$($between)*] $($rest)*);
    };
    ($macro:ident $names:tt [$($tokens:tt)*] $between:tt) => {
        $macro!($names $($tokens)*);
    };
}

/// The tests transpose it, so that every operand needs a buffer.
fn counting(start: usize) -> Result<Tensor<f64>> {
    Tensor::from_vec(
        (start..start + 67 * 33).map(|n| n as f64).collect(),
        [67, 33],
    )
}

#[test]
fn an_op_may_have_31_inputs_and_an_output() -> Result<()> {
    macro_rules! check {
        ($first:ident $($rest:ident)*) => {{
            #[op]
            fn alternating($first: f64, $($rest: f64),*) -> f64 {
                let mut total = $first;
                $(total = $rest - total;)*
                total
            }
            on_a_default_stack(|| {
                let mut inputs = (0..).map(counting);
                let ($first, $($rest),*) = (inputs.next().unwrap()?, $({ let $rest = inputs.next().unwrap()?; $rest }),*);
                // 30 - 29 + 28 - .. + 0 is 15.
                assert_eq!($first.t().alternating($($rest.t()),*)?.to_vec()?, counting(15)?.t().to_vec()?);

                let dy = counting(1)?;
                let ($first, $($rest),*) = $first.t().alternating_backward($($rest.t(),)* dy.t())?;
                for (gradient, sign) in [$first, $($rest),*].iter().zip([1.0, -1.0].iter().cycle()) {
                    assert!(gradient.to_vec()?.into_iter().eq(dy.t().to_vec()?.iter().map(|dy| sign * dy)));
                }
                Ok(())
            })
        }};
    }
    with_names!(check)
}

#[test]
fn an_op_may_update_32_tensors() -> Result<()> {
    macro_rules! check {
        ($($rest:ident)*) => {{
            #[op]
            fn running_sums(first: &mut f64, $($rest: &mut f64),*) {
                $(*first += *$rest; *$rest = *first;)*
            }
            on_a_default_stack(|| {
                let mut first = Tensor::<f64>::zeros([33, 67])?;
                $(let mut $rest = counting(0)?;)*
                first.running_sums($($rest.view_mut().t()),*)?;
                for (sums, terms) in [$($rest),*].iter().zip(1..) {
                    assert!(sums.to_vec()?.into_iter().eq((0..67 * 33).map(|n| f64::from(n * terms))));
                }
                Ok(())
            })
        }};
    }
    with_names!(check)
}

#[test]
fn an_expression_may_be_128_deep() -> Result<()> {
    macro_rules! declare {
        ([$x:ident] $($terms:tt)*) => {
            #[op]
            fn deep($x: f32) -> f32 {
                $($terms)*
            }
        };
    }
    doubled!(declare [x] [x] [+] 2 4 8 16 32 64 128);
    on_a_default_stack(|| {
        let x = Tensor::from_vec(vec![3.0; 67], [67])?;
        assert_eq!(x.deep()?.to_vec()?, [384.0; 67]);
        assert_eq!(x.deep_grad()?.to_vec()?, [128.0; 67]);
        Ok(())
    })
}

#[test]
fn a_body_may_have_10_000_operations() -> Result<()> {
    #[op]
    fn long(x: f32) -> f32 {
        let mut total = x;
        for _ in 0..10_000 {
            total += x;
        }
        total
    }
    on_a_default_stack(|| {
        let x = Tensor::from_vec(vec![2.0; 67], [67])?;
        assert_eq!(x.long()?.to_vec()?, [20_002.0; 67]);
        assert_eq!(x.long_grad()?.to_vec()?, [10_001.0; 67]);
        Ok(())
    })
}

/// Without optimisation every value has a place of its own on the stack, and f64's are the largest.
#[test]
fn a_backward_pass_of_512_written_out_operations_fits_a_default_stack() -> Result<()> {
    macro_rules! declare {
        ([$x:ident $y:ident] $($steps:tt)*) => {
            #[op]
            fn written_out($x: f64, #[param] $y: f64) -> f64 {
                $($steps)*
                $x
            }
        };
    }
    doubled!(declare [x y] [let x = x * y + x;] [] 2 4 8 16 32 64 128 256);
    on_a_default_stack(|| {
        let x = Tensor::from_vec(vec![3.0; 67], [67])?;
        let slope = 2.0_f64.powi(256);
        assert_eq!(
            x.written_out_backward(1.0, &x)?.to_vec()?,
            [3.0 * slope; 67]
        );
        Ok(())
    })
}

#[test]
fn a_backward_pass_through_heavy_ops_fits_a_default_stack() -> Result<()> {
    #[op]
    fn heavy(x: f64, y: f64) -> f64 {
        gelu(x.powf(y)).atan2(mish(x * y).tan())
    }
    on_a_default_stack(|| {
        // The second takes the rare branch that reduces a huge angle.
        for (x, y) in [(1.25, 0.75), (1.0, 1e22)] {
            let xs = Tensor::from_vec(vec![x; 67], [67])?;
            assert_eq!(xs.heavy(y)?.to_vec()?, [heavy(x, y); 67]);
            let (dx, dy) = xs.heavy_backward(y, 1.0)?;
            assert!(
                dx.to_vec()?
                    .iter()
                    .chain(&dy.to_vec()?)
                    .all(|slope| slope.is_finite())
            );
            if y < 1.0 {
                let slope = (heavy(x + 1e-6, y) - heavy(x - 1e-6, y)) / 2e-6;
                assert!((dx.to_vec()?[66] - slope).abs() < 1e-8);
            }
        }
        Ok(())
    })
}
