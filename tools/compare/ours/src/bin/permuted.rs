//! opsmith's `relu`, on views whose axes are out of order.

use compare_ours::{inputs, writing, zeros};
use opsmith::prelude::*;
use worker::{Case, Dtype, Forms};

fn relu_into<T: Num + Into<f64>>(case: &Case) -> Forms {
    let ([x], input) = (inputs::<T, 1>(case), case.inputs[0].clone());
    let step = if input.is_reversed { -1 } else { 1 };
    writing([zeros::<T>(&case.shape)], move |[out]| {
        let viewed = x.view().permute(&input.axes[..])?;
        viewed
            .slice_axis(input.axes.len() - 1, .., step)?
            .relu_into(out)
    })
}

fn main() -> std::process::ExitCode {
    compare_ours::main(|case| match case.dtype {
        Dtype::U8 => relu_into::<u8>(case),
        _ => relu_into::<f32>(case),
    })
}
