//! `powi` and its slope, against powers that are worked out to 128 bits in integers.

use crate::common::{assert_same, on_each_isa, vector};
use opsmith::Result;
use opsmith::prelude::*;

const VALUE_ULPS: f64 = 8.0;
const SLOPE_ULPS: f64 = 16.0;

#[op]
fn variable<T: Float>(x: T, n: i64) -> T {
    x.powi(n)
}

macro_rules! literals {
    ($($n:literal)*) => {
        const LITERALS: &[i64] = &[$($n),*];

        #[op(helper)]
        fn literal<T: Float>(x: T, n: i64) -> T {
            $(if n == $n { return x.powi($n); })*
            T::NAN
        }
    };
}

literals!(-128 -12 -8 -7 -6 -5 -4 -3 -2 -1 0 1 2 3 7 8 9 1000);

#[op(helper)]
fn at_the_ends_of_types(x: f32) -> (f32, f32, f32, f32) {
    (
        x.powi(i8::MIN),
        x.powi(u8::MAX),
        x.powi(i32::MIN),
        x.powi(u64::MAX),
    )
}

/// `digits * 2^exponent`, with the top bit of `digits` set.
#[derive(Clone, Copy)]
struct Wide {
    digits: u128,
    exponent: i128,
}

impl Wide {
    fn new(digits: u128, exponent: i128) -> Self {
        let shift = digits.leading_zeros();
        Self {
            digits: digits << shift,
            exponent: exponent - i128::from(shift),
        }
    }

    fn times(self, other: Self) -> Self {
        let halves = |x: Self| (x.digits >> 64, x.digits & u128::from(u64::MAX));
        let ((a, a_low), (b, b_low)) = (halves(self), halves(other));
        let digits = a * b + ((a * b_low) >> 64) + ((a_low * b) >> 64);
        Self::new(digits, self.exponent + other.exponent + 128)
    }

    /// `|x|^n`, for a finite `x` that isn't zero.
    fn power(x: f64, n: i128) -> Self {
        let (fraction, exponent) = libm::frexp(x.abs());
        let (digits, exponent) = (libm::ldexp(fraction, 53) as u128, i128::from(exponent) - 53);
        let base = if n < 0 {
            let (high, left) = ((1 << 115) / digits, (1 << 115) % digits);
            Self::new((high << 64) + (left << 64) / digits, -exponent - 115 - 64)
        } else {
            Self::new(digits, exponent)
        };
        (0..64)
            .rev()
            .fold(Self::new(1, 0), |power, bit| match (n.abs() >> bit) & 1 {
                1 => power.times(power).times(base),
                _ => power.times(power),
            })
    }

    /// How far a magnitude is from this, in ULPs. Infinity counts as the number after the largest.
    fn error(self, found: f64, format: Format) -> f64 {
        let octave = self.exponent + 127;
        if octave >= format.octaves.into() {
            let beyond = libm::ldexp(
                self.digits as f64,
                (octave - i128::from(format.octaves)).min(9) as i32 - 127,
            );
            let short = (beyond - libm::ldexp(found, -format.octaves)).max(0.0);
            return if found.is_nan() {
                found
            } else {
                libm::ldexp(short, format.digits)
            };
        }
        let unit = (octave.max((2 - format.octaves).into()) as i32) - (format.digits - 1);
        let found = match found.is_infinite() {
            true => libm::ldexp(1.0, format.octaves - unit),
            false => libm::ldexp(found, -unit),
        };
        // In 256ths of an ULP, since an f64 has no bits to spare below one.
        let shift = (i128::from(unit) - self.exponent - 8).min(128) as u32;
        let exact = self.digits.checked_shr(shift).unwrap_or(0);
        if found.is_nan() {
            found
        } else {
            exact.abs_diff((found * 256.0) as u128) as f64 / 256.0
        }
    }
}

#[derive(Clone, Copy)]
struct Format {
    digits: i32,
    /// 2 to this overflows.
    octaves: i32,
    round: fn(f64) -> f64,
}

const SINGLE: Format = Format {
    digits: 24,
    octaves: 128,
    round: |x| f64::from(x as f32),
};
const DOUBLE: Format = Format {
    digits: 53,
    octaves: 1024,
    round: |x| x,
};

/// Bases whose powers are of every size, and crowd where those or their slopes leave the range.
fn points(exponents: &[i64], each: usize, format: Format) -> Vec<(f64, i64)> {
    let mut random = fastrand::Rng::with_seed(1);
    let (top, digits) = (f64::from(format.octaves), f64::from(format.digits));
    let mut points = Vec::new();
    for &n in exponents {
        let root = |octave: f64| (octave / (n as f64 + f64::from(n == 0))).exp2();
        let brink = (-8..=8).map(|steps| root(top) * (1.0 + f64::from(steps) * (-digits).exp2()));
        let mut bases: Vec<_> = brink.chain([2.0, 1.0001, 3000.0]).collect();
        for turn in 0..each {
            let spread = 2.0 * random.f64() - 1.0;
            let base = match turn % 8 {
                0 => ((top + digits) * spread).exp2(),
                1 => root(top + 8.0 * spread),
                2 | 3 => root(-top - digits + 2.0 * digits * spread),
                // A result just below a power of two has the narrowest ULP.
                4 => root(1.0 - 0.1 * spread.abs()),
                _ => root(top * spread),
            };
            bases.push(if random.bool() { base } else { -base });
        }
        let bases = bases.into_iter().map(format.round);
        points.extend(bases.filter(|x| x.is_finite() && *x != 0.0).map(|x| (x, n)));
    }
    points
}

type Call<T> = fn(&Tensor<T>, &Tensor<i64>) -> Result<[Tensor<T>; 2]>;

fn check<T: Float>(exponents: &[i64], each: usize, format: Format, call: Call<T>) -> Result<()> {
    let points = points(exponents, each, format);
    assert!(points.len() > exponents.len() * each / 2);
    let (x, n): (Vec<_>, Vec<_>) = points.iter().copied().unzip();
    let [values, slopes] = call(&vector(&Cpu, &x)?.cast::<T>()?, &vector(&Cpu, &n)?)?;
    let (values, slopes) = (
        values.cast::<f64>()?.to_vec()?,
        slopes.cast::<f64>()?.to_vec()?,
    );
    let mut worst = [0.0_f64; 2];
    for ((&(x, n), value), slope) in points.iter().zip(values).zip(slopes) {
        let error = Wide::power(x, n.into()).error(value.abs(), format);
        let is_negative = x < 0.0 && n % 2 != 0;
        assert!(
            error <= VALUE_ULPS && value.is_sign_negative() == is_negative,
            "{x:?}^{n} is {value:?}, {error} ULP off"
        );
        worst[0] = worst[0].max(error);
        if n == 0 {
            assert_eq!(slope, 0.0);
            continue;
        }
        let exact = Wide::power(x, i128::from(n) - 1).times(Wide::new(n.unsigned_abs().into(), 0));
        let error = exact.error(slope.abs(), format);
        let is_negative = (n < 0) != (x < 0.0 && n % 2 == 0);
        assert!(
            error <= SLOPE_ULPS && (slope == 0.0 || (slope < 0.0) == is_negative),
            "the slope of {x:?}^{n} is {slope:?}, {error} ULP off"
        );
        worst[1] = worst[1].max(error);
    }
    println!(
        "{} points, and the largest errors are {worst:?} ULP",
        points.len()
    );
    Ok(())
}

#[test]
fn a_variable_exponent_of_any_size() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    let large = (6..63).flat_map(|bits| {
        [1, -1].map(|sign| sign * random.i64(1 << bits..=i64::MAX >> (62 - bits)))
    });
    let exponents: Vec<_> = (-40..=40)
        .chain(large)
        .chain([i64::MIN, i64::MAX])
        .collect();
    check::<f32>(&exponents, 200, SINGLE, |x, n| {
        Ok([x.variable(n)?, x.variable_grad(n)?])
    })?;
    check::<f64>(&exponents, 200, DOUBLE, |x, n| {
        Ok([x.variable(n)?, x.variable_grad(n)?])
    })
}

#[test]
#[allow(unnameable_test_items)]
fn a_literal_exponent() -> Result<()> {
    // In a function it has no generated tests, which would take minutes.
    #[op]
    fn of_literal<T: Float>(x: T, n: i64) -> T {
        literal(x, n)
    }

    check::<f32>(LITERALS, 1000, SINGLE, |x, n| {
        Ok([x.of_literal(n)?, x.of_literal_grad(n)?])
    })?;
    check::<f64>(LITERALS, 1000, DOUBLE, |x, n| {
        Ok([x.of_literal(n)?, x.of_literal_grad(n)?])
    })
}

#[test]
fn zeros_infinities_and_nans_are_as_in_c() -> Result<()> {
    let bases = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    let x = vector(&Cpu, &bases)?;
    on_each_isa(|| {
        for &n in LITERALS.iter().chain(&[-33, 33]) {
            let expected = bases.map(|x| libm::powf(x, n as f32));
            assert_same(&x.variable(n)?.to_vec()?, &expected);
            if LITERALS.contains(&n) {
                assert_same(&bases.map(|x| literal(x, n)), &expected);
            }
            // Adding zero takes the sign off a zero.
            let slope = |x: f32| {
                if n == 0 {
                    0.0
                } else {
                    n as f32 * libm::powf(x, n as f32 - 1.0) + 0.0
                }
            };
            assert_same(&x.variable_grad(n)?.add(0.0)?.to_vec()?, &bases.map(slope));
        }
        Ok(())
    })
}

#[test]
fn an_exponent_at_the_end_of_its_type() {
    let infinity = f32::INFINITY;
    assert_eq!(
        at_the_ends_of_types(2.0),
        (2.938736e-39, infinity, 0.0, infinity)
    );
    assert_eq!(at_the_ends_of_types(-1.0), (1.0, -1.0, 1.0, -1.0));
}
