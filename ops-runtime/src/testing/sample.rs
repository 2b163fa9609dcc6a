//! Seeded arguments for the tests.

use super::Evaluator;
use super::evaluator::Point;
use crate::element::{round_to, to_number};
use fastrand::Rng;
use num_traits::AsPrimitive;
use opsmith_lang::ir::{Expr, Literal, Role};
use opsmith_lang::{DType, Number};
use std::collections::HashMap;

/// A `#[domain]`.
#[derive(Clone, Copy)]
pub struct Domain {
    arg: usize,
    start: f64,
    end: f64,
    inclusive: bool,
}

impl Domain {
    pub fn new(
        arg: usize,
        start: impl AsPrimitive<f64>,
        end: impl AsPrimitive<f64>,
        inclusive: bool,
    ) -> Self {
        Self {
            arg,
            start: start.as_(),
            end: end.as_(),
            inclusive,
        }
    }

    fn contains(&self, value: f64) -> bool {
        self.start <= value && (value < self.end || self.inclusive && value == self.end)
    }
}

/// How many extreme values each type has.
pub(super) const EXTREMES: usize = 14;

/// The tries at a value that must meet a condition.
const TRIES: usize = 10_000;
/// The first of those, which keep to the length of row that was asked for.
const TRIES_AT_LENGTH: usize = 16;

pub(super) struct Sampler<'d> {
    pub random: Rng,
    pub evaluator: &'d Evaluator,
    domains: &'d [Domain],
    /// The role and storage type of each argument.
    pub args: Vec<(Role, DType)>,
    /// Whether extreme values are ruled out, since a loop might never end on them.
    pub has_while: bool,
    /// How many it has drawn.
    pub points: usize,
    /// The leaves of each table so far, by its argument and its length.
    pub tables: HashMap<(usize, u64), [Number; 3]>,
}

impl<'d> Sampler<'d> {
    pub fn new(evaluator: &'d Evaluator, types: &[DType], domains: &'d [Domain]) -> Self {
        // A rule may have a loop that the body hasn't.
        let has_while = [evaluator.value(), evaluator.linked()]
            .iter()
            .any(|linked| linked.has(|expr| matches!(expr, Expr::While { .. })));
        Self {
            random: Rng::with_seed(0x5eed),
            evaluator,
            domains,
            args: evaluator.args(types),
            has_while,
            points: 0,
            tables: HashMap::new(),
        }
    }

    /// The type that an argument's values are exact in. A parameter isn't rounded to a narrow float.
    fn dtype(&self, arg: usize) -> DType {
        let (role, dtype) = self.args[arg];
        if role == Role::Param {
            dtype.compute()
        } else {
            dtype
        }
    }

    fn domain(&self, arg: usize) -> Option<Domain> {
        self.domains
            .iter()
            .copied()
            .find(|domain| domain.arg == arg)
    }

    /// Whether a value is one that the tests may use.
    pub fn is_in_domain(&self, arg: usize, value: Number) -> bool {
        self.domain(arg)
            .is_none_or(|domain| domain.contains(value.to_f64()))
    }

    /// A value of moderate size, or from the argument's domain.
    pub fn ordinary(&mut self, arg: usize) -> Number {
        let dtype = self.dtype(arg);
        if let Some(domain) = self.domain(arg) {
            return self.within(domain, dtype);
        }
        let (unit, sign) = (
            self.random.f64(),
            if self.random.bool() { 1.0 } else { -1.0 },
        );
        let value = match self.random.u8(..8) {
            _ if dtype == DType::Bool => sign + 1.0,
            0..=2 if dtype.is_int() => 8.0 * unit,
            _ if dtype.is_int() => {
                if dtype.is_signed() {
                    sign * 120.0 * unit
                } else {
                    256.0 * unit
                }
            }
            0 => sign * (8.0 * unit).floor() / 2.0,
            1 | 2 => unit,
            3 => sign * (12.0 * unit - 8.0).exp2(),
            _ => sign * 4.0 * unit,
        };
        round_to(dtype, to_number(value))
    }

    fn within(&mut self, domain: Domain, dtype: DType) -> Number {
        let Domain { start, end, .. } = domain;
        let name = self.evaluator.signature().args[domain.arg].name;
        assert!(
            start <= end,
            "the `#[domain]` of `{name}` in `{}` is empty",
            self.evaluator.name()
        );
        let mut value = to_number(start);
        for _ in 0..100 {
            let unit = self.random.f64();
            let drawn = match self.random.u8(..16) {
                0 => start,
                1 => end,
                // A range of many powers of ten is covered evenly by its logarithm.
                2..=8 if start > 0.0 && (end / start).is_finite() => {
                    start * (end / start).powf(unit)
                }
                _ => start.max(f64::MIN) * (1.0 - unit) + end.min(f64::MAX) * unit,
            };
            value = round_to(
                dtype,
                to_number(if dtype.is_int() { drawn.round() } else { drawn }),
            );
            if domain.contains(value.to_f64()) {
                break;
            }
        }
        // A narrow type may have nothing in the domain, and then its nearest value serves.
        value
    }

    /// One of the [`EXTREMES`], unless the op or its domain rules them out.
    pub fn extreme(&mut self, arg: usize, which: usize) -> Number {
        let dtype = self.dtype(arg);
        if self.has_while || self.domain(arg).is_some() {
            return self.ordinary(arg);
        }
        if !dtype.is_float() {
            let ((least, most), bits) = (dtype.int_range(), i128::from(dtype.bits()));
            let (any, other) = (self.random.i128(..), self.random.i128(..));
            let values: [_; EXTREMES] = [
                0,
                1,
                -1,
                2,
                least,
                least + 1,
                most,
                most - 1,
                bits,
                bits - 1,
                -bits,
                most / 2 + 1,
                any,
                other,
            ];
            return Number::from_int(dtype, values[which % EXTREMES]);
        }
        let (largest, least_normal) = match dtype {
            DType::F8E4M3 | DType::F8E5M2 => {
                let format = dtype.float8().expect("it has 8 bits");
                (format.largest.into(), format.least_normal.into())
            }
            DType::F16 => (half::f16::MAX.to_f64(), half::f16::MIN_POSITIVE.to_f64()),
            DType::BF16 => (half::bf16::MAX.to_f64(), f32::MIN_POSITIVE.into()),
            DType::F32 => (f32::MAX.into(), f32::MIN_POSITIVE.into()),
            _ => (Literal::Max.at(dtype).to_f64(), f64::MIN_POSITIVE),
        };
        let (huge, tiny) = (
            largest.powf(self.random.f64()),
            least_normal.powf(self.random.f64()),
        );
        let (infinity, subnormal) = (f64::INFINITY, least_normal * 0.375);
        let values: [_; EXTREMES] = [
            0.0,
            -0.0,
            1.0,
            -1.0,
            infinity,
            -infinity,
            f64::NAN,
            largest,
            -largest,
            least_normal,
            -subnormal,
            huge,
            -huge.sqrt(),
            tiny,
        ];
        round_to(dtype, to_number(values[which % EXTREMES]))
    }

    /// A value for every argument, with parameters that meet the requirements.
    pub fn point(&mut self, extreme_params: bool) -> Vec<Number> {
        self.point_near(1, extreme_params)
    }

    /// The same, with a row of this length or as near as the requirements allow.
    pub fn point_near(&mut self, length: usize, extreme_params: bool) -> Vec<Number> {
        let (count, row) = (self.args.len(), self.evaluator.signature().row);
        let lengths = row.map_or(Vec::new(), |row| self.lengths(row, length));
        for attempt in 0..TRIES {
            let draw = |arg: usize| {
                let which = self.random.usize(..EXTREMES);
                if extreme_params && attempt < TRIES / 2 && self.args[arg].0 == Role::Param {
                    self.extreme(arg, which)
                } else {
                    self.ordinary(arg)
                }
            };
            let mut point: Vec<_> = (0..count).map(draw).collect();
            if let Some(row) = row {
                point[row] = lengths[attempt.saturating_sub(TRIES_AT_LENGTH) % lengths.len()];
            }
            self.choose_table_lengths(&mut point, attempt);
            if self.evaluator.allows(&point) {
                self.fill_tables(&mut point);
                return point;
            }
        }
        panic!(
            "no parameters that the tests drew meet the `#[require]` of `{}`: add a `#[domain]` that does",
            self.evaluator.name()
        )
    }

    /// The lengths that a requirement is likely to allow, from the nearest to the one that is `wanted`.
    fn lengths(&mut self, row: usize, wanted: usize) -> Vec<Number> {
        let drawn = self.domain(row).map(|_| self.ordinary(row).bits as usize);
        let mut lengths: Vec<_> = (1..128)
            .chain((128..=8192).step_by(128))
            .chain([wanted])
            .collect();
        lengths.retain(|&length| self.is_in_domain(row, to_number(length as u64)));
        lengths.extend(drawn);
        lengths.sort_by_key(|length| length.abs_diff(wanted));
        lengths
            .into_iter()
            .map(|length| to_number(length as u64))
            .collect()
    }

    /// Ordinary values for one element, or for a row of about this length.
    pub fn whole_point(&mut self, length: usize) -> Point {
        let signature = self.evaluator.signature();
        let mut point: Point = self
            .point_near(length, false)
            .into_iter()
            .map(|first| vec![first])
            .collect();
        let length = self.evaluator.length(&point);
        for arg in (0..signature.args.len()).filter(|&arg| signature.varies_along_row(arg)) {
            match signature.is_row(arg) {
                true => point[arg] = (0..length as u64).map(to_number).collect(),
                false => point[arg].resize_with(length, || self.ordinary(arg)),
            }
        }
        point
    }
}
