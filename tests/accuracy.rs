//! Holds the standard ops to their stated errors, quickly. `tools/accuracy` is the full measurement.

#[path = "../tools/accuracy/src/bound.rs"]
mod bound;
#[path = "accuracy/fast.rs"]
mod fast;
#[path = "../tools/accuracy/src/random.rs"]
mod random;
#[path = "accuracy/special.rs"]
mod special;

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use bound::{Bound, Dtype, Exact, parts};
use opsmith::registry::{self, AnyOperand};
use opsmith::{Element, Result, Tensor, bf16, f16};
use random::Random;

const WORST: &str = include_str!("data/worst.tsv");

/// Arguments, and the true result.
type Sample = (Vec<f64>, Exact);

/// Calls an op, one of its outputs (`sincos:cos`) or a derivative (`powf:d1`), at the type `T`.
/// Parameters are taken from the first sample.
fn evaluate<T: Element>(name: &str, samples: &[Sample]) -> Result<Vec<f64>> {
    let (is_fast, op, part) = parts(name);
    let tier = if is_fast { fast::OPS } else { registry::all() };
    let op = (tier.iter().find(|each| each.name() == op)).expect("an op of that tier");
    let column = |i: usize| {
        let numbers = samples.iter().map(|sample| sample.0[i]).collect();
        Tensor::<f64>::from_vec(numbers, [samples.len()])?.cast::<T>()
    };
    let tensors = (0..op.inputs().len())
        .map(column)
        .collect::<Result<Vec<_>>>()?;
    let mut operands: Vec<AnyOperand> = tensors.iter().map(Into::into).collect();
    operands.extend(
        samples[0].0[tensors.len()..]
            .iter()
            .map(|&param| AnyOperand::from(param)),
    );
    let result = match part.strip_prefix('d') {
        Some(input) => op.grad(&operands)?.remove(input.parse().expect("an index")),
        None => op.call(&operands)?.remove(usize::from(part == "cos")),
    };
    result.downcast_ref::<T>()?.cast()?.into_vec()
}

/// A line for each sample whose result is out of bounds.
fn failures(name: &str, dtype: Dtype, samples: &[Sample]) -> Vec<String> {
    let results = match dtype {
        Dtype::F16 => evaluate::<f16>(name, samples),
        Dtype::Bf16 => evaluate::<bf16>(name, samples),
        Dtype::F32 => evaluate::<f32>(name, samples),
        Dtype::F64 => evaluate::<f64>(name, samples),
    };
    let results = results.unwrap_or_else(|error| panic!("{error}"));
    let bound = Bound::of(name, dtype);
    let describe = |((arguments, exact), result): (&Sample, f64)| {
        let (error, value) = (bound.error(arguments, result, *exact), exact.value);
        let dtype = dtype.name();
        (!bound.allows(error)).then(|| {
            format!("{name}{arguments:?} in {dtype} is {result:?}, {error:.3} ULP from {value:?}")
        })
    };
    samples.iter().zip(results).filter_map(describe).collect()
}

fn assert_none(failures: &[String]) {
    let shown = failures[..failures.len().min(40)].join("\n");
    assert!(
        failures.is_empty(),
        "{} results are out of bounds:\n{shown}",
        failures.len()
    );
}

/// Checks each row of a file whose numbers are the bits of f64s. Without a dtype, a row is in f64.
/// The row of a standard op holds for its fast one too.
fn check_table(table: &str) {
    let number = |hex: &str| f64::from_bits(u64::from_str_radix(hex, 16).expect("hex digits"));
    let check_row = |line: &str| {
        let (name, dtype, input, result, residual) = match line.split('\t').collect::<Vec<_>>()[..]
        {
            [name, input, result, residual] => (name, "f64", input, result, residual),
            [name, dtype, input, result, residual] => (name, dtype, input, result, residual),
            _ => panic!("not four or five columns: {line}"),
        };
        let dtype = Dtype::ALL.into_iter().find(|known| known.name() == dtype);
        let exact = Exact {
            value: number(result),
            residual: residual.parse().expect("a number"),
        };
        let sample = (input.split(',').map(number).collect(), exact);
        let (dtype, samples) = (dtype.expect("a float dtype"), [sample]);
        let names = std::iter::once(name.into()).chain(fast::counterpart(name));
        Vec::from_iter(names.flat_map(|name: String| failures(&name, dtype, &samples)))
    };
    assert_none(
        &table
            .lines()
            .skip(1)
            .flat_map(check_row)
            .collect::<Vec<_>>(),
    );
}

/// The elementwise ops whose bound is wider than correct rounding.
fn approximate_ops() -> impl Iterator<Item = &'static registry::StandardOp> {
    registry::all()
        .iter()
        .filter(|op| !op.is_row_op() && !Bound::of(op.name(), Dtype::F32).is_correctly_rounded())
}

#[test]
fn the_worst_inputs_that_were_measured() {
    check_table(WORST);
    for name in approximate_ops().map(|op| op.name()) {
        let is_measured = WORST
            .lines()
            .any(|line| line.split(['\t', ':']).next() == Some(name));
        assert!(is_measured, "tools/accuracy hasn't measured {name}");
    }
}

#[test]
fn f64_core_functions() {
    check_table(include_str!("data/f64_reference.tsv"));
}

#[test]
fn f64_exponential_and_hyperbolic_functions() {
    check_table(include_str!("data/f64_exponential.tsv"));
}

#[test]
fn f64_trigonometric_functions() {
    check_table(include_str!("data/f64_trigonometric.tsv"));
}

#[test]
fn f64_activations() {
    check_table(include_str!("data/f64_activation.tsv"));
}

#[test]
fn f64_special_functions() {
    check_table(include_str!("data/f64_special.tsv"));
}

/// An op's value at finite arguments, in a form that doesn't cancel. Rust's own inverse hyperbolic
/// functions lose digits, so those come from `libm`.
fn oracle(name: &str, x: f64, y: f64) -> f64 {
    let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
    let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
    let hard_sigmoid = ((x + 3.0) / 6.0).clamp(0.0, 1.0);
    let rectify = |left: f64| if x > 0.0 { x } else { left };
    match name {
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "exp10" => 10_f64.powf(x),
        "exp_m1" => x.exp_m1(),
        "ln" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "ln_1p" => x.ln_1p(),
        "powf" => x.powf(y),
        "cbrt" => x.cbrt(),
        "rsqrt" => x.sqrt().recip(),
        "hypot" => x.hypot(y),
        "sin" | "sincos:sin" => x.sin(),
        "cos" | "sincos:cos" => x.cos(),
        "tan" => x.tan(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "atan2" => x.atan2(y),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "asinh" => libm::asinh(x),
        "acosh" if x < 1.0 => f64::NAN,
        "acosh" => libm::acosh(x),
        "atanh" => libm::atanh(x),
        "erf" => libm::erf(x),
        "erfc" => libm::erfc(x),
        "erfinv" => special::erfinv(x),
        "lgamma" => libm::lgamma(x),
        "digamma" => special::digamma(x),
        "i0" => special::bessel_i(0, x),
        "i1" => special::bessel_i(1, x),
        "sinc" => special::sinc(x),
        "logit" if !(0.0..=1.0).contains(&x) => f64::NAN,
        "logit" => x.ln() - (-x).ln_1p(),
        "xlogy" if x == 0.0 => 0.0,
        "xlogy" => x * y.ln(),
        "bce_with_logits" => x.abs() * (if x > 0.0 { 1.0 - y } else { y }) + softplus(-x.abs()),
        "leaky_relu" => rectify(y * x),
        "elu" => rectify(y * x.exp_m1()),
        "celu" => rectify(y * (x / y).exp_m1()),
        "selu" => 1.050_700_987_355_480_5 * rectify(1.673_263_242_354_377_2 * x.exp_m1()),
        "sigmoid" => sigmoid(x),
        "log_sigmoid" => -softplus(-x),
        "silu" => x * sigmoid(x),
        "gelu" => x * libm::erfc(-x * FRAC_1_SQRT_2) / 2.0,
        "gelu_tanh" => x * sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))),
        "hard_sigmoid" => hard_sigmoid,
        "hard_swish" => x * hard_sigmoid,
        "softplus" => softplus(x),
        "softsign" => x / (1.0 + x.abs()),
        "mish" => x * softplus(x).tanh(),
        "logaddexp" => x.max(y) + softplus(-(x - y).abs()),
        _ => panic!("this test has no oracle for {name}"),
    }
}

/// A finite f32: of any size, or where the functions bend.
fn draw(random: &mut Random) -> f64 {
    let any_size = random.between(-149.0, 127.9).exp2();
    let reach = random.pick(&[1.0, 2.0, 6.0, 20.0, 110.0, any_size, any_size]);
    Dtype::F32.round(random.between(-reach, reach))
}

#[test]
fn a_sample_of_f32() {
    const BATCHES: usize = 8;
    const BATCH: usize = 1024;
    let mut random = Random(0);
    let mut found = Vec::new();
    for op in approximate_ops() {
        let names = match op.name() {
            "sincos" => vec!["sincos:sin", "sincos:cos"],
            name => vec![name],
        };
        for name in names.repeat(BATCHES) {
            let alpha = Dtype::F32.round(random.between(0.01, 4.0));
            let mut sample = || {
                let mut arguments: Vec<f64> =
                    op.inputs().iter().map(|_| draw(&mut random)).collect();
                arguments.extend(op.params().iter().map(|_| alpha));
                let exact = oracle(name, arguments[0], arguments[arguments.len() - 1]);
                (arguments, exact.into())
            };
            let samples: Vec<Sample> = (0..BATCH).map(|_| sample()).collect();
            found.extend(failures(name, Dtype::F32, &samples));
        }
    }
    assert_none(&found);
}

/// These have coefficients of their own in each dtype, and mpmath's values hold those in f64 to 16 ULP.
#[test]
fn f32_derivatives_of_special_functions() -> Result<()> {
    let mut random = Random(0);
    let mut found = Vec::new();
    for op in "erfinv lgamma digamma i0 i1 sinc logit xlogy bce_with_logits".split(' ') {
        let inputs = opsmith::find(op).expect("a standard op").inputs().len();
        let mut sample = |_| {
            (
                Vec::from_iter((0..inputs).map(|_| draw(&mut random))),
                0.0.into(),
            )
        };
        let mut samples: Vec<Sample> = (0..4096).map(&mut sample).collect();
        for name in (0..inputs).map(|input| format!("{op}:d{input}")) {
            let slopes = evaluate::<f64>(&name, &samples)?;
            for (sample, slope) in samples.iter_mut().zip(slopes) {
                sample.1 = slope.into();
            }
            found.extend(failures(&name, Dtype::F32, &samples));
        }
    }
    assert_none(&found);
    Ok(())
}

/// The ops that have short bodies.
const SHORTENED: [&str; 7] = ["sin", "cos", "tanh", "sigmoid", "silu", "gelu", "gelu_tanh"];

fn every_half(dtype: Dtype) -> impl Iterator<Item = f64> {
    (0..=u16::MAX).map(move |bits| match dtype {
        Dtype::F16 => f16::from_bits(bits).to_f64(),
        _ => bf16::from_bits(bits).to_f64(),
    })
}

#[test]
fn short_bodies_on_every_half() {
    let mut found = Vec::new();
    for dtype in [Dtype::F16, Dtype::Bf16] {
        for name in SHORTENED {
            // At negative infinity the formulas are zero times that.
            let is_gate = name.contains("elu") || name == "silu";
            let exact = |x: f64| oracle(name, if is_gate { x.max(-1e39) } else { x }, 0.0);
            let sample = |x: f64| (vec![x], if x.is_nan() { x } else { exact(x) }.into());
            found.extend(failures(
                name,
                dtype,
                &Vec::from_iter(every_half(dtype).map(sample)),
            ));
        }
    }
    assert_none(&found);
}

/// The derivatives in f64 are other code, which mpmath's values hold to 16 ULP.
#[test]
fn short_derivatives_on_every_half() -> Result<()> {
    type Evaluate = fn(&str, &[Sample]) -> Result<Vec<f64>>;
    let halves: [(_, Evaluate); 2] = [
        (Dtype::F16, evaluate::<f16>),
        (Dtype::Bf16, evaluate::<bf16>),
    ];
    let mut found = Vec::new();
    for (dtype, in_half) in halves {
        let samples = Vec::from_iter(every_half(dtype).map(|x| (vec![x], 0.0.into())));
        for name in SHORTENED.map(|name| format!("{name}:d0")) {
            let pairs = in_half(&name, &samples)?
                .into_iter()
                .zip(evaluate::<f64>(&name, &samples)?);
            for (x, (result, exact)) in every_half(dtype).zip(pairs) {
                // Terms cancel beside the roots of the gates' derivatives.
                let least = if (-1.5..-0.5).contains(&x) {
                    2e-7
                } else {
                    1e-35
                };
                let is_close = (result - exact).abs() <= dtype.ulp(exact).max(least);
                if !(is_close || result.is_nan() && exact.is_nan()) {
                    found.push(format!(
                        "{name}({x:e}) in {dtype:?} is {result:e}, not {exact:e}"
                    ));
                }
            }
        }
    }
    assert_none(&found);
    Ok(())
}

#[test]
fn selu_overflows_only_where_its_true_value_does() {
    let last_finite = 3.238_622_1e38_f32;
    let samples = [last_finite, last_finite.next_up()]
        .map(f64::from)
        .map(|x| (vec![x], oracle("selu", x, 0.0).into()));
    assert_none(&failures("selu", Dtype::F32, &samples));
}

/// A measure that passed everything would hide every fault.
#[test]
fn the_measure_refuses_wrong_results() {
    let allows = |name, dtype, result, value, residual| {
        let bound = Bound::of(name, dtype);
        bound.allows(bound.error(&[], result, Exact { value, residual }))
    };
    let (single, double) = (Dtype::F32, Dtype::F64);
    let ulp = f64::from(f32::EPSILON);
    assert!(allows("exp", single, 1.0 + ulp, 1.0, 0.0));
    assert!(!allows("exp", single, 1.0 + 2.0 * ulp, 1.0, 0.0));
    assert!(!allows("add", single, 1.0 + ulp, 1.0 + ulp / 2.0, 0.0));
    assert!(!allows("exp", single, f64::NAN, 1.0, 0.0));
    assert!(!allows("exp", single, 1.0, f64::NAN, 0.0));
    assert!(!allows("exp", single, f32::MAX.into(), 1e39, 0.0));
    assert!(!allows("sin", single, 0.0, -0.0, 0.0));
    assert!(allows("gelu", single, -0.0, -0.9e-35, 0.0));
    assert!(!allows("gelu", single, -0.0, -1.1e-35, 0.0));
    assert!(allows("exp", double, 1.5_f64.next_up(), 1.5, 0.1));
    assert!(!allows("exp", double, 1.5_f64.next_up(), 1.5, -0.1));
    // Only a negative argument has the ULP of 1, and then only up to the bound.
    let lgamma_allows = |x: f64, error: f64| {
        let bound = Bound::of("lgamma", single);
        bound.allows(bound.error(&[x], 0.001 + error, 0.001.into()))
    };
    assert!(lgamma_allows(-2.456, 3.0 * ulp));
    assert!(!lgamma_allows(-2.456, 5.0 * ulp));
    assert!(!lgamma_allows(2.002, ulp));
    // Just below a power of two, a ULP is half as wide.
    assert!(!allows(
        "exp",
        double,
        1_f64.next_down().next_down(),
        1.0,
        -0.1
    ));
}
