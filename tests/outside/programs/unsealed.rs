//! Implements each of the public traits, which rustc must refuse.

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Own;

impl std::fmt::Display for Own {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("own")
    }
}

impl opsmith::Device for Own {}

impl opsmith::Element for Own {
    type Promoted = f32;
}

pub struct Lazy;

impl opsmith::__private::Promotable<f32, opsmith::Cpu> for Lazy {}

impl opsmith::Operand<f32> for Lazy {}
