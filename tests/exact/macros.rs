//! Ops that a `macro_rules!` declares.

use crate::common::vector;
use opsmith::prelude::*;

macro_rules! with_own_names {
    ($name:ident, $x:ident, $slope:expr, $body:expr) => {
        #[op]
        #[grad($x = $slope)]
        fn $name($x: f32, x: f32) -> f32 {
            let relu = 100.0;
            let mut t = 10.0;
            for i in 0..2_u32 {
                t += i as f32;
            }
            relu + t + x + $body
        }
    };
}
with_own_names!(namesakes, x, 2.0 * x + 0.0 * out, {
    let (t, i) = (x, x);
    t * i + relu(-1.0)
});

macro_rules! with_constants {
    ($name:ident, $sum:expr, $negative:expr, $steps:expr, $range:expr) => {
        #[op]
        #[example(8.0 / $sum => 1.0 / $sum + 3.875 * $sum)]
        #[domain(x = $range)]
        fn $name(x: f32) -> f32 {
            const SCALE: f32 = 1.0 / $sum;
            const SIZE: f32 = $negative.abs();
            let mut y = x * SCALE;
            for _ in 0..2 * $steps {
                y += SIZE;
            }
            y + 3.25
        }
    };
}
with_constants!(grouped, 1.0 + 3.0, -2.0_f32, 1 + 2, -1.0..1.0);

device_tests! {
    fn each_macro_has_its_own_variables(device) {
        let x = vector(device, &[3.0_f32])?;
        assert_eq!(x.namesakes(1000.0)?.to_vec()?, [1120.0]);
        let (by_callers, by_macros) = x.namesakes_grad(1000.0)?;
        assert_eq!((by_callers.to_vec()?, by_macros.to_vec()?), (vec![6.0], vec![1.0]));
    }

    fn an_expression_keeps_its_grouping(device) {
        assert_eq!(vector(device, &[8.0_f32])?.grouped()?.to_vec()?, [17.25]);
    }
}
