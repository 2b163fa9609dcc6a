//! `usize`, `isize` and optional parameters.

use opsmith::Result;
use opsmith::prelude::*;

#[op]
#[example(5, 2, Some(-1), 3 => (13, -3))]
#[example(5, 2, None, 3 => (13, 0))]
#[reference(|x, width, sign, i| (x.wrapping_mul(width).wrapping_add(i), sign.unwrap_or(0).wrapping_mul(i as isize)), ulp = 0)]
fn sized(
    x: usize,
    #[param] width: usize,
    #[param] sign: Option<isize>,
    #[index] i: usize,
) -> (usize, isize) {
    (x * width + i, sign.map_or(0, |sign| sign * i as isize))
}

#[op]
#[require(cap.is_none_or(|cap| cap > 0.0))]
#[domain(cap = 0.5..=4.0)]
fn soft_cap<T: Float>(x: T, #[param] cap: Option<T>) -> T {
    match cap {
        Some(cap) => cap * x / (cap + x.abs()),
        None => x,
    }
}

/// It makes a parameter of its callee from an input.
#[op]
#[domain(x = 0.5..=4.0, by = 0.5..=4.0)]
fn capped_by(x: f32, by: f32) -> f32 {
    soft_cap(soft_cap(x, None), (by > 1.0).then_some(by))
}

#[test]
fn tensors_of_sized_integers_are_64_bits_wide() -> Result<()> {
    let (unsigned, signed) =
        Tensor::from_vec(vec![3_u64, 4], [2])?.sized(10_usize, Some(-2_isize))?;
    assert_eq!(
        (unsigned.to_vec()?, signed.to_vec()?),
        (vec![30_u64, 41], vec![0_i64, -2])
    );
    Ok(())
}

#[test]
fn an_option_holds_what_a_parameter_may_be() -> Result<()> {
    fn generic<T: Float>(x: T, cap: Option<T>) -> Result<Vec<T>> {
        Tensor::scalar(x).soft_cap(cap)?.to_vec()
    }
    let (two, x) = (bf16::from_f32(2.0), Tensor::scalar(bf16::from_f32(2.0)));
    assert_eq!(x.soft_cap(Some(2.0))?.to_vec()?, [bf16::ONE]);
    assert_eq!(x.soft_cap(None::<f32>)?.to_vec()?, [two]);
    assert_eq!(generic(two, Some(two))?, [bf16::ONE]);
    assert_eq!(generic(3.0_f64, None)?, [3.0]);
    assert!(
        x.soft_cap(Some(-1.0))
            .unwrap_err()
            .to_string()
            .contains("cap > 0.0")
    );
    assert_eq!(
        Tensor::scalar(2.0_f32).capped_by_grad(2.0)?.1.to_vec()?,
        [0.25]
    );
    Ok(())
}

#[test]
fn a_pasted_function_takes_a_flag_and_a_value() -> Result<()> {
    let source = soft_cap::device_function::<f32>(opsmith::Target::Wgsl, "capped")?;
    assert!(
        source.contains("fn capped(x_: f32, has_cap_: bool, cap_: f32)"),
        "{source}"
    );
    Ok(())
}
