//! The declarations that the tests export, as rustc compiles them.

use opsmith::__private::{Anchor, Declared, Number, from_number, ir::Op, to_number};
use opsmith::ops;

/// The files that declare them.
pub const SOURCES: [&str; 8] = [
    "kernels-gen/tests/export/sources/mod.rs",
    "kernels-gen/tests/export/sources/constants.rs",
    "kernels-gen/tests/export/sources/names.rs",
    "kernels-gen/tests/export/sources/primitives.rs",
    "examples/adamw.rs",
    "examples/black_scholes.rs",
    "examples/dropout.rs",
    "examples/mandelbrot.rs",
];

/// From a kernel's inputs to its outputs, on the CPU, both in the manifest's order.
pub type Reference = fn(&[Number]) -> Vec<Number>;

pub struct Compiled {
    pub ops: Vec<&'static Op<'static>>,
    /// By the start of the kernel's file name.
    pub references: Vec<(&'static str, Reference)>,
}

macro_rules! references {
    ($($name:literal: |$($arg:ident: $ty:ty),*| $call:expr => $($out:ident)*;)*) => {
        vec![$(($name, |numbers| {
            let mut numbers = numbers.iter().copied();
            $(let $arg: $ty = from_number(numbers.next().unwrap());)*
            let ($($out),*) = $call;
            vec![$(to_number($out)),*]
        })),*]
    };
}

/// A product in the chain rule, where a zero wins over an infinity or a NaN.
fn chain(slope: f32, dy: f32) -> f32 {
    let product = slope * dy;
    if product.is_nan() && (slope == 0.0 || dy == 0.0) {
        0.0
    } else {
        product
    }
}

// Within a function, the ops' generated tests aren't run, and so their loops aren't compiled.
#[allow(unnameable_test_items, dead_code, unused_parens)]
pub fn compiled() -> Compiled {
    #[path = "sources/mod.rs"]
    mod sources;
    #[path = "../../../examples"]
    mod examples {
        pub mod adamw;
        pub mod black_scholes;
        pub mod dropout;
        pub mod mandelbrot;
    }
    use examples::{
        adamw::adamw, black_scholes::black_scholes, dropout::dropout, mandelbrot::mandelbrot,
    };
    use sources::{constants::constants, names::names, primitives::*};

    macro_rules! definitions {
        ($($op:ident)*) => { vec![$(<Anchor as $op>::__Op::OP),*] };
    }
    Compiled {
        ops: definitions!(adamw black_scholes dropout mandelbrot constants names snake floats integers casts float8s),
        references: references! {
            "snake_": |x: f32, alpha: f32| snake(x, alpha) => y;
            "dropout_": |x: f32, p: f32, seed: u64, i: u64| dropout(x, p, seed, i) => y;
            "mul_backward_": |a: f32, b: f32, dy: f32| (chain(b, dy), chain(a, dy)) => da db;
            "clip_i8": |x: i8, min: i8, max: i8| ops::clip(x, min, max) => y;
            "exp_f64": |x: f64| ops::exp(x) => y;
            "adamw_": |w: f32, m: f32, v: f32, g: f32, lr: f32, b1: f32, b2: f32, eps: f32, decay: f32, step: u32, scale: f32| {
                let (mut w, mut m, mut v) = (w, m, v);
                adamw(&mut w, &mut m, &mut v, g, lr, b1, b2, eps, decay, step, scale);
                (w, m, v)
            } => w m v;
            "mandelbrot_": |re: f32, im: f32, limit: u32| mandelbrot(re, im, limit) => steps;
            "constants_": |x: f32, i: i32| constants(x, i) => a b c d e;
            "floats_": |x: f32, y: f32| floats(x, y) => a b c d e f g h i j;
            "casts_": |x: f32, n: i64| casts(x, n) => a b c d e f g h i j k;
            "float8s_f8e4m3": |a: f32, b: f32, x: f32, n: i64| float8s(a, b, x, n) => a b c d e f;
            "select_f8e5m2": |which: bool, a: f32, b: f32| ops::select(which, a, b) => y;
            "integers_i8": |a: i8, b: i8, flag: bool| integers(a, b, flag) => a b c d e f g;
            "integers_u16": |a: u16, b: u16, flag: bool| integers(a, b, flag) => a b c d e f g;
            "integers_i32": |a: i32, b: i32, flag: bool| integers(a, b, flag) => a b c d e f g;
            "integers_i64": |a: i64, b: i64, flag: bool| integers(a, b, flag) => a b c d e f g;
        },
    }
}
