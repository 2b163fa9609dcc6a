//! Each cast, beside the two that go by way of f32.

use compare_ours::inputs;
use opsmith::prelude::*;
use opsmith::{F8E4M3, F8E5M2};
use worker::{Case, Forms, work};

macro_rules! each_dtype {
    ($then:ident) => {
        $then! {
            "bool" bool, "u8" u8, "i8" i8, "u16" u16, "i16" i16, "u32" u32, "i32" i32, "u64" u64, "i64" i64,
            "f8e4m3" F8E4M3, "f8e5m2" F8E5M2, "f16" f16, "bf16" bf16, "f64" f64
        }
    };
}

fn from<T: Element>(case: &Case) -> Forms {
    let [x] = inputs::<T, 1>(case);
    let mut forms = Forms::new();
    macro_rules! to {
        ($($name:literal $to:ty),*) => {$(
            let direct = |x: &mut Tensor<T>| x.cast::<$to>().expect("it fits in memory");
            let indirect = |x: &mut Tensor<T>| x.cast::<f32>().and_then(|x| x.cast::<$to>()).expect("it fits in memory");
            forms.push(($name, work(x.clone(), direct, |_, _| Vec::new())));
            forms.push((concat!($name, " by f32"), work(x.clone(), indirect, |_, _| Vec::new())));
        )*};
    }
    each_dtype!(to);
    forms
}

fn prepare(case: &Case) -> Forms {
    macro_rules! sources {
        ($($name:literal $from:ty),*) => {
            match case.name.as_str() {
                $(concat!("from_", $name) => from::<$from>(case),)*
                _ => Forms::new(),
            }
        };
    }
    each_dtype!(sources)
}

fn main() -> std::process::ExitCode {
    compare_ours::main(prepare)
}
