//! Ops can be written by `macro_rules!`, and inside a function.

use opsmith::prelude::*;

macro_rules! scaled {
    ($name:ident, $ty:ty, $factor:expr) => {
        #[op]
        #[require(shift >= 0.0)]
        fn $name(x: $ty, #[param] shift: $ty) -> $ty {
            x * $factor + shift
        }
    };
}

scaled!(triple, f32, 1.0 + 2.0);

fn main() -> opsmith::Result<()> {
    #[op]
    fn local(x: f32) -> f32 {
        triple(x, 1.0)
    }

    #[op]
    fn twice(x: f32) -> f32 {
        local(local(x))
    }

    assert_eq!(Tensor::scalar(2.0).twice()?.to_vec()?, [22.0]);
    let error = Tensor::scalar(2.0).triple(-1.0).unwrap_err();
    assert_eq!(error.to_string(), "triple: requires `shift >= 0.0`, but was given shift = -1.0");
    Ok(())
}

#[allow(dead_code)]
fn a_standard_name_within_a_function() {
    #[opsmith::op]
    pub fn relu(x: f32) -> f32 {
        x
    }
}
