use opsmith::prelude::*;

macro_rules! declare {
    ($body:expr) => {
        #[op]
        fn f(x: f32) -> f32 {
            $body
        }
    };
}

declare!(x + 1.0);

fn main() {}
