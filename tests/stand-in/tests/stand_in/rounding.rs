//! The stand-in's own rounding, on many inputs, against the host's arithmetic.

use std::cmp::Ordering;

use cuda_stand_in::Launch;
use half::{bf16, f16};

use crate::support::{download, kernel, launch, random_words, upload};

const BLOCKS: u32 = 20_000;

/// Pairs random words with what `body` makes of each: all of it in `d`, its halves in `r` and `s`.
/// The result is left in `r`.
fn sample(body: &str) -> Vec<(u64, u32)> {
    let inputs = random_words(BLOCKS as usize);
    let buffer = upload(&inputs);
    let body = format!(
        "mov.u32 r, %ctaid.x; mad.wide.u32 a, r, 8, a; ld.global.b64 d, [a]; mov.b64 {{r, s}}, d;
        {body}; st.global.b32 [a], r"
    );
    let shape = Launch {
        grid: [BLOCKS, 1, 1],
        ..Launch::default()
    };
    launch(&kernel("", &body), shape, buffer).unwrap();
    let results = download(buffer, inputs.len());
    inputs
        .into_iter()
        .zip(results.into_iter().map(|word| word as u32))
        .collect()
}

fn assert_matches(body: &str, expected: impl Fn(u64) -> Option<u32>) {
    for (input, actual) in sample(body) {
        assert_eq!(
            actual,
            expected(input).unwrap_or(actual),
            "{body} of {input:#x}"
        );
    }
}

fn single(bits: u64) -> Option<f32> {
    Some(f32::from_bits(bits as u32)).filter(|value| !value.is_nan())
}

#[test]
fn conversions_to_nearest_match_the_host() {
    assert_matches("cvt.rn.f32.s64 r, d", |x| Some((x as i64 as f32).to_bits()));
    assert_matches("cvt.rn.f32.u32 r, r", |x| Some((x as u32 as f32).to_bits()));
    assert_matches("cvt.rn.f32.f64 r, d", |x| {
        Some(f64::from_bits(x) as f32)
            .filter(|value| !value.is_nan())
            .map(f32::to_bits)
    });
    assert_matches("cvt.rn.f16.f32 h, r; cvt.u32.u16 r, h", |x| {
        Some(f16::from_f32(single(x)?).to_bits().into())
    });
    assert_matches("cvt.rn.bf16.f32 h, r; cvt.u32.u16 r, h", |x| {
        Some(bf16::from_f32(single(x)?).to_bits().into())
    });
}

/// `compare` orders a candidate against the true result for two inputs, exactly.
fn assert_brackets(name: &str, sources: &str, compare: fn(f64, f64, f64) -> Ordering) {
    let [down, up, zero] =
        ["rm", "rp", "rz"].map(|mode| sample(&format!("{name}.{mode}.f32 r, {sources}")));
    for ((&(input, down), &(_, up)), &(_, zero)) in down.iter().zip(&up).zip(&zero) {
        let [a, b, down, up, zero] =
            [input as u32, (input >> 32) as u32, down, up, zero].map(f32::from_bits);
        if !a.is_finite() || !b.is_finite() || name == "sqrt" && a < 0.0 {
            continue;
        }
        let order = |candidate: f32| compare(candidate.into(), a.into(), b.into());
        let case = format!("{name} of {a:e} and {b:e}: {down:e}, {up:e}, {zero:e}");
        assert!(
            order(down).is_le() && order(down.next_up()).is_gt(),
            "{case}"
        );
        assert!(order(up).is_ge() && order(up.next_down()).is_lt(), "{case}");
        assert_eq!(
            zero,
            if down.abs() < up.abs() { down } else { up },
            "{case}"
        );
    }
}

/// The product of two `f32` is exact in `f64`.
#[test]
fn directed_results_are_the_neighbours_of_the_true_one() {
    assert_brackets("mul", "r, s", |x, a, b| x.partial_cmp(&(a * b)).unwrap());
    assert_brackets("div", "r, s", |x, a, b| {
        (x * b.abs()).partial_cmp(&(a * b.signum())).unwrap()
    });
    assert_brackets("sqrt", "r", |x, a, _| {
        (x * x.abs()).partial_cmp(&a).unwrap()
    });
    // A candidate is near the larger term unless the sum is exact, so the difference is exact too.
    assert_brackets("add", "r, s", |x, a, b| {
        let (large, small) = if a.abs() > b.abs() { (a, b) } else { (b, a) };
        (x - large).partial_cmp(&small).unwrap()
    });
}
