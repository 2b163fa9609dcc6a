//! Names that clash with C++'s, with generated code's, or with each other.

use crate::common::vector;
use opsmith::prelude::*;

#[op]
#[example(1.0, 2.0, 3.0, 4.0 => 21.0)]
fn r#in<D: Float>(float: D, var: D, out: D, dy: D) -> D {
    let (int, v0, r#type, größe) = (float + var, out, dy, 2.0);
    (int + v0 + r#type) * größe + float
}

#[op]
#[grad(out = 2.0 * out)]
fn größe<T: Float>(out: T) -> T {
    out * out
}

mod first {
    #[opsmith::op]
    pub fn scale<T: opsmith::Float>(x: T) -> T {
        x * 2.0
    }
}

mod second {
    use opsmith as renamed;

    #[renamed::op(crate = renamed)]
    pub fn scale<T: renamed::Float>(x: T) -> T {
        super::first::scale(x) + 1.0
    }
}

/// Shadows the prelude's, here and in other ops.
#[op]
fn gelu<T: Float>(x: T) -> T {
    x + 100.0
}

/// Named like a macro, and like an attribute.
#[op(helper)]
fn line<T: Float>(x: T) -> T {
    cold(x)
}

#[op(helper)]
fn cold<T: Float>(x: T) -> T {
    x - 1.0
}

#[op]
fn everything<T: Float>(x: T) -> T {
    use first::scale;
    gelu(line(second::scale(scale(x)))) + opsmith::ops::gelu(0.0)
}

device_tests! {
    fn each_name_means_what_it_does_in_rust(device) {
        let x = vector(device, &[3.0_f32])?;
        assert_eq!(x.everything()?.to_vec()?, [112.0]);
        assert_eq!(x.everything_grad()?.to_vec()?, [4.0]);
        assert_eq!(x.größe_grad()?.to_vec()?, [6.0]);
        assert_eq!(x.gelu()?.to_vec()?, [103.0]);
    }
}

/// This and the next two fail to compile if a method that bodies accept has no op behind it.
#[op(helper)]
fn methods_with_short_bodies(x: f32) -> f32 {
    x.sin().cos().tanh().sin_cos().0
}

#[op(helper)]
fn other_methods(x: f32, n: i16) -> (f32, i16, bool, u32) {
    let a = x
        .abs()
        .signum()
        .recip()
        .round()
        .fract()
        .exp()
        .exp2()
        .exp_m1()
        .ln()
        .log2()
        .log10()
        .ln_1p()
        .cbrt();
    let b = a
        .tan()
        .asin()
        .acos()
        .atan()
        .sinh()
        .cosh()
        .asinh()
        .acosh()
        .atanh();
    let c = b
        .max(x)
        .min(x)
        .copysign(x)
        .powf(x)
        .hypot(x)
        .atan2(x)
        .clamp(x, x)
        .powi(n);
    let m = n
        .wrapping_rem(n)
        .pow(2)
        .wrapping_pow(2)
        .rotate_left(1)
        .rotate_right(1);
    let test =
        c.is_nan() | c.is_infinite() | c.is_finite() | c.is_sign_negative() | c.is_sign_positive();
    (
        c,
        m,
        test,
        m.leading_zeros() + m.trailing_zeros() + m.count_ones(),
    )
}

#[op(helper)]
fn methods_that_divide_or_overflow(x: f32, n: i16) -> (f32, [bool; 12], i16, u16) {
    let overflowing = [
        n.overflowing_neg(),
        n.overflowing_abs(),
        n.overflowing_add(n),
        n.overflowing_sub(n),
        n.overflowing_mul(n),
        n.overflowing_div(n),
        n.overflowing_rem(n),
        n.overflowing_div_euclid(n),
        n.overflowing_rem_euclid(n),
        n.overflowing_pow(2),
        n.overflowing_shl(2),
        n.overflowing_shr(2),
    ];
    let saturating = n
        .saturating_neg()
        .saturating_abs()
        .saturating_add(n)
        .saturating_sub(n)
        .saturating_mul(n);
    let integer = saturating
        .saturating_div(n)
        .saturating_pow(2)
        .div_ceil(n)
        .widening_mul(n)
        .1;
    let float = x.to_degrees().to_radians().div_euclid(x).rem_euclid(x);
    (
        float,
        overflowing.map(|pair| pair.1),
        integer,
        n.unsigned_abs() + n.abs_diff(n),
    )
}

#[test]
fn the_ops_above_do_use_every_method() {
    let methods = opsmith_lang::front::METHOD_OPS
        .iter()
        .flat_map(|methods| methods.1.split(' '));
    for method in methods {
        assert!(
            include_str!("names.rs").contains(&format!(".{method}(")),
            "{method}"
        );
    }
}

/// A call of any other method isn't told which types are halves.
#[test]
fn only_methods_with_short_bodies_tell_a_half_from_f32() {
    use opsmith::__private::{Anchor, Declared, Uses};
    assert!(<Anchor as methods_with_short_bodies>::__Op::USES.has(Uses::HALVES));
    assert!(!<Anchor as other_methods>::__Op::USES.has(Uses::HALVES));
}

mod shadowed {
    use super::first::*;

    fn scale<T: opsmith::Float>(x: T) -> T {
        x
    }

    #[opsmith::op(helper)]
    fn caller(x: f32) -> f32 {
        scale(x)
    }

    #[test]
    #[should_panic = "an op calls `scale`, but that name is a plain function"]
    fn a_plain_function_is_never_taken_for_the_op_that_it_shadows() {
        caller(1.0);
    }
}
