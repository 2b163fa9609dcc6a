//! `add` in ndarray.

use crate::operands::{Number, input, output, returning, writing};
use half::{bf16, f16};
use ndarray::{Array, ArrayView, Axis, Dimension, Ix1, Ix2, Slice, Zip};
use std::ops::Add;
use worker::{Case, Dtype, Form, Forms, Slicing};

/// On one thread, with the number of axes known when compiling or not, as `D` has it.
pub fn small<D: Dimension + 'static>(case: &Case) -> Forms {
    let [a, b] = [0, 1].map(|index| input::<f32, D>(case, index));
    vec![match case.form {
        Form::New => returning(move || &a + &b),
        Form::Assign => writing([a], move |[a]| *a += &b),
        Form::Into => writing([output::<f32, D>(case)], move |[out]| {
            (Zip::from(out).and(&a).and(&b)).for_each(|out, &a, &b| *out = a + b);
        }),
    }]
}

fn sliced<T, D: Dimension>(array: &Array<T, D>, slicing: Slicing) -> ArrayView<'_, T, D> {
    match slicing {
        Slicing::Whole => array.view(),
        Slicing::Transposed => array.t(),
        Slicing::Step2 => array.slice_axis(Axis(0), Slice::new(0, None, 2)),
    }
}

fn parallel<T: Number + Add<Output = T>, D: Dimension + Copy + 'static>(case: &Case) -> Forms {
    let [a, b] = [0, 1].map(|index| input::<T, D>(case, index));
    let (left, right) = (case.inputs[0].slicing, case.inputs[1].slicing);
    vec![match case.form {
        Form::New => returning(move || Zip::from(&a).and(&b).par_map_collect(|&a, &b| a + b)),
        Form::Assign => writing([a], move |[a]| {
            Zip::from(a).and(&b).par_for_each(|a, &b| *a = *a + b);
        }),
        Form::Into => writing([output::<T, D>(case)], move |[out]| {
            (Zip::from(out).and(sliced(&a, left)))
                .and_broadcast(sliced(&b, right))
                .par_for_each(|out, &a, &b| *out = a + b);
        }),
    }]
}

pub fn prepare(case: &Case) -> Forms {
    match (case.op.as_str(), case.dtype, case.shape.len()) {
        ("add", Dtype::F32, 1) => parallel::<f32, Ix1>(case),
        ("add", Dtype::F32, 2) => parallel::<f32, Ix2>(case),
        ("add", Dtype::F16, 1) => parallel::<f16, Ix1>(case),
        ("add", Dtype::Bf16, 1) => parallel::<bf16, Ix1>(case),
        ("add", Dtype::U8, 1) => parallel::<u8, Ix1>(case),
        _ => Forms::new(),
    }
}
