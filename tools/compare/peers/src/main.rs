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

/// Reads and writes as many bytes as a fused op, with one addition for each input.
fn streaming<const INPUTS: usize, const OUTPUTS: usize>(case: &Case) -> Forms {
    let inputs: [_; INPUTS] = std::array::from_fn(|_| case.values(0));
    let piece = case.count().div_ceil(rayon::current_num_threads());
    let call = move |outputs: &mut [Vec<f32>; OUTPUTS]| {
        let mut pieces = outputs.each_mut().map(|output| output.chunks_mut(piece));
        rayon::scope(|scope| {
            for start in (0..inputs[0].len()).step_by(piece) {
                let targets =
                    (pieces.each_mut()).map(|pieces| pieces.next().expect("it is as long"));
                let sources = inputs.each_ref().map(|input| &input[start..]);
                scope.spawn(move |_| add_up(sources, targets));
            }
        });
    };
    let outputs = std::array::from_fn(|_| vec![0.0; case.count()]);
    vec![("loop", work(outputs, call, |_, ()| Vec::new()))]
}

fn add_up<const INPUTS: usize, const OUTPUTS: usize>(
    sources: [&[f32]; INPUTS],
    targets: [&mut [f32]; OUTPUTS],
) {
    let count = targets[0].len();
    let sources = sources.map(|source| &source[..count]);
    let mut targets = targets.map(|target| &mut target[..count]);
    for at in 0..count {
        let sum = sources.iter().map(|source| source[at]).sum();
        targets.iter_mut().for_each(|target| target[at] = sum);
    }
}

fn copy(case: &Case) -> Forms {
    match case.op.as_str() {
        "snake" => return streaming::<1, 1>(case),
        "snake_backward" | "swiglu" => return streaming::<2, 1>(case),
        "swiglu_backward" => return streaming::<3, 2>(case),
        _ => {}
    }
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
