//! `call!` on ops that return their results.

use crate::oracle::{EVERY_FLOAT, F32_SUMS, assert_refused, compare, flat, values};
use candle_core::*;
use opsmith_candle::prelude::*;

#[test]
fn one_input_may_have_any_shape() -> Result<()> {
    let adapted = |x: &Tensor| call!(silu(&x));
    for shape in [&[][..], &[1], &[3, 37]] {
        compare(EVERY_FLOAT, [shape], |[x]| adapted(x), |[x]| x.silu())?;
    }
    assert_eq!(adapted(&values(&[2, 0], DType::F32)?)?.dims(), [2, 0]);
    assert_refused(
        adapted(&values(&[2], DType::I64)?),
        "silu: `x` is i64, but must be f16, bf16, f32 or f64: use `to_dtype`",
    );
    Ok(())
}

fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    call!(mul(&a, &b))
}

#[test]
fn inputs_may_have_strides_and_offsets_and_share_a_storage() -> Result<()> {
    let halves = |x: &Tensor| Ok::<_, Error>((x.narrow(1, 1, 4)?.t()?, x.narrow(1, 5, 4)?));
    compare(
        EVERY_FLOAT,
        [&[4, 9]],
        |[x]| halves(x).and_then(|(a, b)| product(&a, &b)),
        |[x]| halves(x).and_then(|(a, b)| a * b),
    )?;
    compare(
        EVERY_FLOAT,
        [&[2, 3], &[3]],
        |[a, b]| product(a, &b.broadcast_as((2, 3))?),
        |[a, b]| a.broadcast_mul(b),
    )
}

fn weighted([a, b, c, d, e, f]: [&Tensor; 6]) -> Result<Tensor> {
    #[op]
    fn weighted<T: Float>(a: T, b: T, c: T, d: T, e: T, f: T) -> T {
        (a * b + c) * d + e * f
    }
    call!(weighted::<f32>(&a, &b, &c, &d, &e, &f))
}

#[test]
fn any_number_of_inputs_broadcast_and_get_gradients() -> Result<()> {
    let composed = |[a, b, c, d, e, f]: [&Tensor; 6]| {
        let first = a.broadcast_mul(b)?.broadcast_add(c)?.broadcast_mul(d)?;
        first.broadcast_add(&e.broadcast_mul(f)?)
    };
    let shapes: [&[usize]; 6] = [&[4, 1, 5], &[3, 1], &[], &[5], &[5], &[4, 3, 5]];
    compare(F32_SUMS, shapes, weighted, composed)?;
    // One is untracked, one comes twice, and one is the result of such a call.
    let nested = |op: &dyn Fn([&Tensor; 6]) -> Result<Tensor>, [a, b, c]: [&Tensor; 3]| {
        op([a, &b.detach(), c, b, &op([c, b, a, a, b, c])?, c])
    };
    compare(
        F32_SUMS,
        [&[5]; 3],
        |x| nested(&weighted, x),
        |x| nested(&composed, x),
    )
}

#[test]
fn threads_may_run_one_graph_backward_at_once() -> Result<()> {
    let x = Var::new(&[1.0_f32], &Device::Cpu)?;
    let y = weighted([&x; 6])?;
    // It is x^3 + 2x^2, whose slope at 1 is 7.
    let check = |scale: f64| {
        for _ in 0..200 {
            let gradients = (&y * scale)?.backward()?;
            assert_eq!(flat(gradients.get(&x).unwrap())?, [7.0 * scale]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| check(2.0));
        check(3.0).and(other.join().unwrap())
    })
}

#[test]
fn each_of_several_results_has_a_gradient() -> Result<()> {
    #[op]
    fn several<T: Float>(a: T, b: T) -> (T, bool, T) {
        (a * b, a > b, a - b * b)
    }
    let adapted = |[a, b]: [&Tensor; 2]| call!(several::<f32>(&a, &b) -> (T, bool, T));
    let composed = |[a, b]: [&Tensor; 2]| Ok::<_, Error>(((a * b)?, a.gt(b)?, (a - b.sqr()?)?));
    type Results = (Tensor, Tensor, Tensor);
    let uses: [fn(Results) -> _; 3] = [
        |(first, _, _)| Ok(first),
        |(_, _, last)| Ok(last),
        |(first, mask, last)| mask.where_cond(&first, &(&first * last)?),
    ];
    for used in uses {
        compare(
            F32_SUMS,
            [&[3, 7]; 2],
            |x| used(adapted(x)?),
            |x| used(composed(x)?),
        )?;
    }
    Ok(())
}

#[test]
fn parameters_and_masks_may_come_anywhere() -> Result<()> {
    #[op]
    fn masked<T: Float>(keep: bool, #[param] scale: T, x: T, #[param] skipped: u32, id: u32) -> T {
        if keep && id != skipped {
            x * x * scale
        } else {
            0.0
        }
    }
    let ids = Tensor::arange(0_u32, 7, &Device::Cpu)?;
    compare(
        EVERY_FLOAT,
        [&[5, 7]],
        // Any byte but 0 is true.
        |[x]| {
            call!(masked(
                &(x.gt(-1.0)? * 6.0)? as bool,
                0.3,
                &x,
                3,
                &ids as u32
            ))
        },
        |[x]| {
            let keep = x.gt(-1.0)?.broadcast_mul(&ids.ne(3_u32)?)?;
            keep.where_cond(&(x.sqr()? * 0.3)?, &x.zeros_like()?)
        },
    )?;
    compare(
        F32_SUMS,
        [&[9]; 2],
        |[a, b]| call!(select::<f32>(&a.gt(b)? as bool, &a, &b)),
        |[a, b]| a.gt(b)?.where_cond(a, b),
    )
}

#[test]
fn floats_may_have_fixed_types_and_only_tracked_ones_get_gradients() -> Result<()> {
    #[op]
    fn widened(x: f16, gain: f32, #[param] offset: f64) -> f64 {
        (x as f32 * gain) as f64 + offset
    }
    let x = Tensor::new(&[f16::from_f32(60_000.0), f16::ONE], &Device::Cpu)?;
    let gain = Var::new(4.0_f32, &Device::Cpu)?;
    let y = call!(widened(&x as f16, &gain as f32, { 0.1 }) -> f64)?;
    assert_eq!(y.to_vec1::<f64>()?, [240_000.1, 4.1]);
    let gradients = y.backward()?;
    assert_eq!(gradients.get(&gain).unwrap().to_scalar::<f32>()?, 60_001.0);
    assert!(gradients.get(&x).is_none());
    Ok(())
}

#[test]
fn a_row_op_may_take_and_give_a_value_for_each_row() -> Result<()> {
    #[op]
    fn spread<T: Float>(x: T, centre: PerRow<T>, row: Row) -> PerRow<T> {
        row.sum((x - centre) * (x - centre))
    }
    let adapted = |x: &Tensor, centre: &Tensor| call!(spread::<f32>(&x, &centre, [0, -1]));
    compare(
        F32_SUMS,
        [&[2, 3, 5], &[3, 1]],
        |[x, centre]| adapted(x, centre),
        |[x, centre]| x.broadcast_sub(centre)?.sqr()?.sum_keepdim([0, 2]),
    )?;
    let x = values(&[4, 9], DType::F32)?;
    assert!(adapted(&x, &x).is_err());
    let places = call!(argmax::<f32>(&x, 1) -> i64)?;
    assert_eq!(flat(&places)?, flat(&x.argmax_keepdim(1)?)?);
    Ok(())
}

#[test]
fn an_op_may_have_no_gradient() -> Result<()> {
    #[op]
    #[no_grad]
    fn ramp<T: Float>(x: T, #[index] position: u64) -> T {
        x + position as T
    }
    let x = Var::new(&[5.0_f32, 1.0], &Device::Cpu)?;
    let y = call!(ramp::<f32>(&x))?;
    assert_eq!(y.to_vec1::<f32>()?, [5.0, 2.0]);
    assert_refused(y.backward(), "backward is not supported for ramp");
    Ok(())
}

#[test]
fn eight_bit_floats_are_results_and_inputs() -> Result<()> {
    use opsmith::F8E4M3;
    #[op]
    fn quantise<T: Float>(x: T, scale: T) -> F8E4M3 {
        (x / scale) as F8E4M3
    }
    #[op]
    fn dequantise<T: Float>(code: F8E4M3, scale: T) -> T {
        code as T * scale
    }
    let x = Tensor::new(&[0.6_f32, 2000.0], &Device::Cpu)?;
    let scale = Var::new(2.0_f32, &Device::Cpu)?;
    let fixed = scale.detach();
    let codes = call!(quantise::<f32>(&x, &fixed) -> F8E4M3)?;
    assert_eq!(
        codes.to_dtype(DType::F32)?.to_vec1::<f32>()?,
        [0.3125, 448.0]
    );
    let y = call!(dequantise::<f32>(&codes as F8E4M3, &scale))?;
    assert_eq!(y.to_vec1::<f32>()?, [0.625, 896.0]);
    let gradients = y.backward()?;
    assert_eq!(gradients.get(&scale).unwrap().to_scalar::<f32>()?, 448.3125);
    Ok(())
}

#[test]
fn mistakes_name_the_op_and_the_cause() -> Result<()> {
    let x = values(&[2, 3], DType::F32)?;
    let half = x.to_dtype(DType::BF16)?;
    assert_refused(
        product(&x, &half),
        "mul: `b` is bf16, but must be f32, as `a` is: use `to_dtype`",
    );
    assert_refused(
        call!(select::<f32>(&x as bool, &x, &x)),
        "select: `x` is f32, but must be u8: use `to_dtype`",
    );
    let adapted = |x: &Tensor, alpha: f64| call!(celu::<f32>(&x, alpha));
    assert_refused(
        adapted(&half, 1.0),
        "celu: `x` is bf16, but must be f32: use `to_dtype`",
    );
    assert_refused(
        adapted(&x, -1.0),
        "celu: requires `alpha > 0.0`, but was given alpha = -1.0",
    );
    let error = product(&x, &x.t()?).unwrap_err().to_string();
    assert!(
        error.starts_with("mul: ") && error.contains("[2, 3] and [3, 2]"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_second_derivative_is_an_error_and_not_zero() -> Result<()> {
    let x = Var::new(&[2.0_f32], &Device::Cpu)?;
    let gradients = product(&x, &x)?.backward()?;
    let slope = gradients.get(&x).unwrap();
    let error = x.add(&slope.sqr()?)?.backward().unwrap_err().to_string();
    assert!(
        error.contains("mul: there is no second derivative"),
        "{error}"
    );
    let gradients = x.mul(&slope.detach())?.backward()?;
    assert_eq!(gradients.get(&x).unwrap().to_vec1::<f32>()?, [4.0]);
    Ok(())
}

#[test]
fn a_table_and_a_position_make_an_embedding() -> Result<()> {
    #[op]
    fn embed<T: Float>(token: u32, scale: T, #[index(-1)] at: u64, #[param] table: &[T]) -> T {
        scale * table[5 * token as u64 + at]
    }
    let tokens = Tensor::new(&[2_u32, 0, 2, 1], &Device::Cpu)?;
    let column = tokens.unsqueeze(1)?;
    let adapted =
        |scale: &Tensor, table: &Tensor| call!(embed::<f32>(&column as u32, &scale, &table as [T]));
    let table = Var::from_tensor(&values(&[4, 5], DType::F32)?)?;
    let rows = table.narrow(0, 1, 3)?;
    compare(
        F32_SUMS,
        [&[5]],
        |[scale]| adapted(scale, &rows),
        |[scale]| {
            rows.embedding(&tokens)?
                .to_dtype(scale.dtype())?
                .broadcast_mul(scale)
        },
    )?;

    let scale = Var::ones(5, DType::F32, &Device::Cpu)?;
    let gradients = adapted(&scale, &table)?.backward()?;
    assert!(gradients.get(&scale).is_some() && gradients.get(&table).is_none());
    let error = adapted(&scale, &table.t()?).unwrap_err().to_string();
    assert!(error.contains("the table `table`"), "{error}");
    Ok(())
}
