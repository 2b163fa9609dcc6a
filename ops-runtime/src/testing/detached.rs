//! Holds each `detach!` at the value that it has at one point, as a derived gradient does.

use super::Evaluator;
use super::evaluator::{Evaluated, Point};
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
