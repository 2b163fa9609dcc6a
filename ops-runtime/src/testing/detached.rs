//! Holds each `detach!` at the value that it has at one point, as a derived gradient does. So too the error of each
//! cast to an 8-bit float, whose steps are too coarse for finite differences to see past.

use super::Evaluator;
use super::evaluator::{Evaluated, Point};
use crate::element::to_number;
use crate::kernel::numbers::Rounding;
use opsmith_lang::Number;

/// The floats that an evaluation detached, in order.
#[derive(Default)]
pub(super) struct Detached {
    held: Vec<Number>,
    /// How many this evaluation has detached so far.
    count: usize,
}

impl Detached {
    pub fn at(value: &Evaluator, point: &Point) -> Self {
        let mut detached = Self::default();
        value.interpret(point, &mut detached, false);
        detached
    }

    /// The value at another point, unless that takes another way past some `detach!`.
    pub fn evaluate(&self, value: &Evaluator, point: &Point) -> Option<Evaluated> {
        let mut again = Self {
            held: self.held.clone(),
            count: 0,
        };
        let evaluated = value.interpret(point, &mut again, false);
        evaluated.filter(|_| again.count == self.count)
    }
}

impl Rounding for &mut Detached {
    fn quantised(&mut self, exact: Number, rounded: Number) -> Number {
        if !exact.dtype.is_float() {
            return rounded;
        }
        let error = self.detached(to_number(rounded.to_f64() - exact.to_f64()));
        to_number((exact.to_f64() + error.to_f64()) as f32)
    }

    fn detached(&mut self, number: Number) -> Number {
        if !number.dtype.is_float() {
            return number;
        }
        if self.count == self.held.len() {
            self.held.push(number);
        }
        self.count += 1;
        Some(self.held[self.count - 1])
            .filter(|held| held.dtype == number.dtype)
            .unwrap_or(number)
    }
}
