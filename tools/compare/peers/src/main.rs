//! The peers that are written in Rust, and a plain copy to show what memory can do.

mod candle;
mod ndarray_add;
mod ndarray_fused;
mod ndarray_maths;
mod operands;
mod rten;

use ndarray::{Ix1, IxDyn};
use rayon::prelude::*;
use worker::{Case, Dtype, Form, Forms, Library, Sample, Work, work};

fn ndarray(case: &Case) -> Forms {
    match (case.section.as_str(), case.dtype) {
        ("maths", Dtype::F32) => ndarray_maths::prepare::<f32>(case),
        ("maths", _) => ndarray_maths::prepare::<f64>(case),
        ("fused", _) => ndarray_fused::prepare(case),
        ("small", _) => ndarray_add::small::<Ix1>(case),
        _ => ndarray_add::prepare(case),
    }
}

/// Copies the first input, one piece a thread.
fn copying(case: &Case, copy: fn(&mut [f32], &[f32])) -> Box<dyn Work> {
    let source = case.values(0);
    let piece = case.count().div_ceil(rayon::current_num_threads());
    let call = move |target: &mut Vec<f32>| {
        (target.par_chunks_mut(piece).zip(source.par_chunks(piece)))
            .for_each(|(target, source)| copy(target, source));
    };
    let samples = |target: &Vec<f32>, ()| vec![Sample::new(target.len(), |at| target[at].into())];
    work(vec![0.0; case.count()], call, samples)
}

fn copy(case: &Case) -> Forms {
    if case.form != Form::Into {
        return Forms::new();
    }
    let by_loop = |target: &mut [f32], source: &[f32]| {
        // Without this, the compiler would call `memcpy` here too.
        let one = std::hint::black_box(1.0);
        (target.iter_mut().zip(source)).for_each(|(target, source)| *target = one * source);
    };
    vec![
        ("memcpy", copying(case, <[f32]>::copy_from_slice)),
        ("loop", copying(case, by_loop)),
    ]
}

fn main() -> std::process::ExitCode {
    let library = |name, prepare| Library {
        name,
        isa: None,
        prepare,
    };
    worker::main(&[
        library("ndarray", ndarray),
        library("ndarray-dyn", ndarray_add::small::<IxDyn>),
        library("candle", candle::prepare),
        library("rten-vecmath", rten::prepare),
        library("copy", copy),
    ])
}
