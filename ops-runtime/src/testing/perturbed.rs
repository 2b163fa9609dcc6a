//! Runs an op as a worse device might: each result that isn't exact may be an ULP off, subnormals may be flushed, and
//! the steps of a polynomial may round twice.

use crate::element::from_number;
use crate::kernel::numbers::Rounding;
use fastrand::Rng;
use opsmith_lang::{DType, Number};

pub(super) struct Perturbed {
    /// With none, results are rounded as they should be.
    random: Option<Rng>,
    flushes: bool,
    fuses_steps: bool,
}

impl Perturbed {
    /// Odd trials flush, and the first two round as they should.
    pub fn new(trial: u64) -> Self {
        Self {
            random: (trial > 1).then(|| Rng::with_seed(trial)),
            flushes: trial % 2 == 1,
            fuses_steps: trial % 4 < 2,
        }
    }
}

impl Rounding for Perturbed {
    fn operand(&self, number: Number) -> Number {
        if self.flushes { flush(number) } else { number }
    }

    fn fuses_steps(&self) -> bool {
        self.fuses_steps
    }

    fn result(&mut self, mut number: Number, is_exact: bool) -> Number {
        let is_movable = !is_exact && number.to_f64().is_normal();
        if let Some(random) = self.random.as_mut().filter(|_| is_movable) {
            number.bits = number.bits.wrapping_add_signed(random.i64(-1..=1));
        }
        self.operand(number)
    }
}

/// Zero in place of a subnormal.
pub(super) fn flush(number: Number) -> Number {
    let sign = match number.dtype {
        DType::F32 if from_number::<f32>(number).is_subnormal() => 1 << 31,
        DType::F64 if number.to_f64().is_subnormal() => 1 << 63,
        _ => return number,
    };
    Number {
        bits: number.bits & sign,
        ..number
    }
}
