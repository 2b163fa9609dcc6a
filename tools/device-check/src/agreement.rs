//! How near a result must be to the CPU's.

use crate::Result;
use crate::samples::Found;

#[derive(Clone, Copy, PartialEq)]
pub enum Agreement {
    Bits,
    /// What wgpu promises for the value of a standard op.
    Tolerance,
    /// The same, relative to the largest of a result's elements, since terms may cancel in the others.
    ToleranceOfLargest,
}

impl Agreement {
    /// Whether the bits are the same. It fails if the elements don't agree.
    pub fn check(self, found: &[Found], expected: &[Found]) -> Result<bool> {
        assert_eq!(found.len(), expected.len());
        let sizes = expected.iter().filter_map(|one| Some(one.float?.0.abs()));
        let largest = match self {
            Self::ToleranceOfLargest => sizes.filter(|size| size.is_finite()).fold(0.0, f64::max),
            _ => 0.0,
        };
        let differing = found.iter().zip(expected).enumerate();
        let mut is_identical = true;
        for (at, (found, expected)) in differing.filter(|(_, pair)| pair.0.bits != pair.1.bits) {
            is_identical = false;
            let Some(((found, gap), (expected, _))) = found.float.zip(expected.float) else {
                let (found, expected) = (found.bits, expected.bits);
                return Err(format!("{found:#x} at {at}, where the CPU has {expected:#x}").into());
            };
            // A half may round the other way.
            let allowed = 1e-6 + 1e-5 * expected.abs().max(largest) + gap * expected.abs();
            let is_near = expected.is_finite() && (found - expected).abs() <= allowed;
            if self == Self::Bits || !is_near {
                return Err(format!("{found:e} at {at}, where the CPU has {expected:e}").into());
            }
        }
        Ok(is_identical)
    }
}
