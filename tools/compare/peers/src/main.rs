//! The peers that are written in Rust, and a plain copy to show what memory can do.

mod candle;
mod ndarray_add;
mod ndarray_fused;
mod ndarray_maths;
mod operands;

use ndarray::{Ix1, IxDyn};
use rayon::prelude::*;
use worker::{Case, Dtype, Forms, Library, Sample, work};

fn ndarray(case: &Case) -> Forms {
    match (case.section.as_str(), case.dtype) {
        ("maths", Dtype::F32) => ndarray_maths::prepare::<f32>(case),
        ("maths", _) => ndarray_maths::prepare::<f64>(case),
        ("fused", _) => ndarray_fused::prepare(case),
        ("small", _) => ndarray_add::small::<Ix1>(case),
        _ => ndarray_add::prepare(case),
    }
}

/// The C library's `memcpy` of the first input, one piece a thread.
fn copy(case: &Case) -> Forms {
    let (source, piece) = (
        case.values(0),
        case.count().div_ceil(rayon::current_num_threads()),
    );
    let call = move |target: &mut Vec<f32>| {
        (target.par_chunks_mut(piece).zip(source.par_chunks(piece)))
            .for_each(|(target, source)| target.copy_from_slice(source));
    };
    let samples = |target: &Vec<f32>, ()| vec![Sample::new(target.len(), |at| target[at].into())];
    vec![("existing", work(vec![0.0; case.count()], call, samples))]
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
        library("copy", copy),
    ])
}
