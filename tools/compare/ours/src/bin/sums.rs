//! Gradients that are sums over broadcast axes, beside the same call with nothing to sum.

use compare_ours::{inputs, named, writing, zeros};
use opsmith::prelude::*;
use worker::{Case, Forms};

fn gradients(a: Tensor<f32>, b: Tensor<f32>, dy: Tensor<f32>) -> Forms {
    let outputs = [zeros::<f32>(a.shape()), zeros(b.shape())];
    writing(outputs, move |[da, db]| {
        a.mul_backward_into(&b, &dy, Some(da.view_mut()), Some(db.view_mut()))
    })
}

fn prepare(case: &Case) -> Forms {
    if case.section != "sums" {
        return Forms::new();
    }
    let [a, b, dy] = inputs::<f32, 3>(case);
    let whole = (b.broadcast_to(a.shape()).and_then(|b| b.cast())).expect("it fits in memory");
    let summed = named("summed", gradients(a.clone(), b, dy.clone()));
    (summed.chain(named("contiguous", gradients(a, whole, dy)))).collect()
}

fn main() -> std::process::ExitCode {
    compare_ours::main(prepare)
}
