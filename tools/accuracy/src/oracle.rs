//! The door to the formulas in `oracle/`, which share no code with opsmith.

use std::ffi::{CString, c_char};

use crate::bound::{Dtype, Exact};

/// An entry of the C table, never read from Rust.
#[repr(C)]
struct Formula([u8; 0]);

// SAFETY: these are the signatures in oracle.c. A `&Formula` only ever comes from `oracle_find`,
// and the formulas accept any number.
unsafe extern "C" {
    fn oracle_find(name: *const c_char) -> Option<&'static Formula>;
    safe fn oracle_double(formula: &Formula, x: f64, y: f64, z: f64) -> f64;
    safe fn oracle_quad(formula: &Formula, x: f64, y: f64, z: f64, residual: &mut f64) -> f64;
}

#[derive(Clone, Copy)]
pub struct Oracle(&'static Formula);

impl Oracle {
    pub fn find(name: &str) -> Self {
        let c_name = CString::new(name).expect("an op's name has no NUL");
        // SAFETY: the string is terminated, and outlives the call.
        let formula = unsafe { oracle_find(c_name.as_ptr()) };
        Self(formula.unwrap_or_else(|| panic!("oracle/formulas.h has no formula for {name}")))
    }

    /// The value in f64, which has 29 bits to spare over f32.
    pub fn in_f64(self, [x, y, z]: [f64; 3]) -> f64 {
        oracle_double(self.0, x, y, z)
    }

    /// The value in a precision that is enough to judge `dtype`.
    pub fn exact(self, dtype: Dtype, [x, y, z]: [f64; 3]) -> Exact {
        if dtype != Dtype::F64 {
            return self.in_f64([x, y, z]).into();
        }
        let mut residual = 0.0;
        let value = oracle_quad(self.0, x, y, z, &mut residual);
        Exact { value, residual }
    }
}
