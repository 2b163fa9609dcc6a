//! The standard row ops, their backward passes and three fused ones, into new tensors.

use compare_ours::{inputs, returning, sample};
use opsmith::Result;
use opsmith::prelude::*;
use worker::{Case, Dtype, Forms, work};

#[op]
#[no_grad]
fn add_rms_norm<T: Float>(x: T, residual: T, weight: T, row: Row, #[param] eps: T) -> (T, T) {
    (x + residual, rms_norm(x + residual, weight, row, eps))
}

#[op]
#[no_grad]
fn masked_softmax<T: Float>(score: T, mask: T, row: Row, #[param] scale: T) -> T {
    softmax(score * scale + mask, row)
}

#[op]
#[no_grad]
fn quantised_rms_norm<T: Float>(x: T, weight: T, row: Row, #[param] eps: T) -> (i8, PerRow<T>) {
    let y = rms_norm(x, weight, row, eps);
    let scale = row.max(y.abs()) / 127.0;
    ((y / scale).round_ties_even() as i8, scale)
}

/// A call that returns several new tensors.
fn returning_all<T: Element + Into<f64>, const N: usize>(
    call: impl Fn() -> Result<[Tensor<T>; N]> + 'static,
) -> Forms {
    let samples = |_: &(), result: Result<[Tensor<T>; N]>| {
        let outputs = result.expect("the call is valid");
        outputs.iter().map(sample).collect()
    };
    vec![("new", work((), move |_| call(), samples))]
}

/// The second input as classes, which `inputs` would round to the logits' type.
fn classes(case: &Case) -> Tensor<i64> {
    let classes = case.values(1).iter().map(|&value| value as i64).collect();
    Tensor::from_vec(classes, &case.inputs[1].shape).expect("there is one for each row")
}

fn forms<T: Float + Into<f64>>(case: &Case, param: T) -> Forms {
    match case.op.as_str() {
        "softmax" => {
            let [x] = inputs::<T, 1>(case);
            returning(move || x.softmax(-1))
        }
        "softmax_backward" => {
            let [x, dy] = inputs::<T, 2>(case);
            let y = x.softmax(-1).expect("the call is valid");
            returning(move || y.softmax_pullback(&dy, -1))
        }
        "rms_norm" => {
            let [x, w] = inputs::<T, 2>(case);
            returning(move || x.rms_norm(&w, -1, param))
        }
        "rms_norm_backward" => {
            let [x, w, dy] = inputs::<T, 3>(case);
            returning_all(move || {
                let (dx, dw) = x.rms_norm_backward(&w, -1, param, &dy)?;
                Ok([dx, dw])
            })
        }
        "layer_norm" => {
            let [x, w, b] = inputs::<T, 3>(case);
            returning(move || x.layer_norm(&w, &b, -1, param))
        }
        "layer_norm_backward" => {
            let [x, w, b, dy] = inputs::<T, 4>(case);
            returning_all(move || {
                let (dx, dw, db) = x.layer_norm_backward(&w, &b, -1, param, &dy)?;
                Ok([dx, dw, db])
            })
        }
        "logsumexp" => {
            let [x] = inputs::<T, 1>(case);
            returning(move || x.logsumexp(-1))
        }
        "logsumexp_backward" => {
            let [x, dy] = inputs::<T, 2>(case);
            returning(move || x.logsumexp_backward(-1, &dy))
        }
        "cross_entropy" => {
            let ([x], target) = (inputs::<T, 1>(case), classes(case));
            returning(move || x.cross_entropy(&target, -1))
        }
        "cross_entropy_backward" => {
            let ([x, _, dy], target) = (inputs::<T, 3>(case), classes(case));
            returning(move || x.cross_entropy_backward(&target, -1, &dy))
        }
        "sum" => {
            let [x] = inputs::<T, 1>(case);
            returning(move || x.sum(0))
        }
        "add_rms_norm" => {
            let [x, residual, w] = inputs::<T, 3>(case);
            returning_all(move || Ok(x.add_rms_norm(&residual, &w, -1, param)?.into()))
        }
        "masked_softmax" => {
            let [x, mask] = inputs::<T, 2>(case);
            returning(move || x.masked_softmax(&mask, -1, param))
        }
        "quantised_rms_norm" => {
            let [x, w] = inputs::<T, 2>(case);
            let samples = |_: &(), result: Result<(Tensor<i8>, Tensor<T>)>| {
                let (bytes, scales) = result.expect("the call is valid");
                vec![sample(&bytes), sample(&scales)]
            };
            vec![(
                "new",
                work((), move |_| x.quantised_rms_norm(&w, -1, param), samples),
            )]
        }
        _ => Forms::new(),
    }
}

fn prepare(case: &Case) -> Forms {
    let param = case.params.first().map_or(0.0, |&param| param as f32);
    match case.dtype {
        Dtype::F32 => forms(case, param),
        Dtype::Bf16 => forms(case, bf16::from_f32(param)),
        _ => Forms::new(),
    }
}

fn main() -> std::process::ExitCode {
    compare_ours::main(prepare)
}
