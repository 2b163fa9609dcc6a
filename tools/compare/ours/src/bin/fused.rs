//! Ops that a user would declare, and their backward passes.

#[path = "../../../../../examples/adamw.rs"]
#[expect(dead_code, reason = "the example has a `main`")]
mod optimiser;

use compare_ours::{inputs, writing, zeros};
use opsmith::prelude::*;
use optimiser::adamw;
use worker::{Case, Forms};

#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

fn prepare(case: &Case) -> Forms {
    macro_rules! forward {
        ($into:ident) => {{
            let [a, b] = inputs::<f32, 2>(case);
            writing([zeros::<f32>(&case.shape)], move |[out]| a.$into(&b, out))
        }};
    }
    macro_rules! backward {
        ($into:ident) => {{
            let [a, b, dy] = inputs::<f32, 3>(case);
            writing(
                [zeros::<f32>(a.shape()), zeros(b.shape())],
                move |[da, db]| a.$into(&b, &dy, Some(da.view_mut()), Some(db.view_mut())),
            )
        }};
    }
    match (case.op.as_str(), &case.params[..]) {
        ("snake", _) => forward!(snake_into),
        ("swiglu", _) => forward!(swiglu_into),
        ("snake_backward", _) => backward!(snake_backward_into),
        ("swiglu_backward", _) => backward!(swiglu_backward_into),
        ("adamw", &[lr, beta1, beta2, eps, decay, step, scale]) => {
            let [w, m, v, g] = inputs::<f32, 4>(case);
            let [lr, beta1, beta2, eps, decay, scale] =
                [lr, beta1, beta2, eps, decay, scale].map(|param| param as f32);
            writing([w, m, v], move |[w, m, v]| {
                w.adamw(m, v, &g, lr, beta1, beta2, eps, decay, step as u32, scale)
            })
        }
        _ => Forms::new(),
    }
}

fn main() -> std::process::ExitCode {
    compare_ours::main(prepare)
}
