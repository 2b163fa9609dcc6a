//! opsmith's `add`, at every size, layout and dtype.

use compare_ours::{inputs, returning, writing, zeros};
use opsmith::Result;
use opsmith::prelude::*;
use worker::{Case, Dtype, Form, Forms, Slicing};

fn sliced<T: Element>(tensor: &Tensor<T>, slicing: Slicing) -> Result<View<'_, T>> {
    match slicing {
        Slicing::Whole => Ok(tensor.view()),
        Slicing::Transposed => Ok(tensor.t()),
        Slicing::Step2 => tensor.slice_axis(0, .., 2),
    }
}

fn add_into<T: Num + Into<f64>>(case: &Case) -> Forms {
    let ([a, b], output) = (inputs::<T, 2>(case), [zeros::<T>(&case.shape)]);
    match (case.inputs[0].slicing, case.inputs[1].slicing) {
        (Slicing::Whole, Slicing::Whole) => writing(output, move |[out]| a.add_into(&b, out)),
        (left, right) => writing(output, move |[out]| {
            sliced(&a, left)?.add_into(sliced(&b, right)?, out)
        }),
    }
}

fn prepare(case: &Case) -> Forms {
    match (case.op.as_str(), case.form, case.dtype) {
        ("add", Form::New, Dtype::F32) => {
            let [a, b] = inputs::<f32, 2>(case);
            returning(move || a.add(&b))
        }
        ("add", Form::Assign, Dtype::F32) => {
            let [a, b] = inputs::<f32, 2>(case);
            writing([a], move |[a]| a.add_assign(&b))
        }
        ("add", Form::Into, Dtype::F32) => add_into::<f32>(case),
        ("add", Form::Into, Dtype::F16) => add_into::<f16>(case),
        ("add", Form::Into, Dtype::Bf16) => add_into::<bf16>(case),
        ("add", Form::Into, Dtype::U8) => add_into::<u8>(case),
        _ => Forms::new(),
    }
}

fn main() -> std::process::ExitCode {
    compare_ours::main(prepare)
}
