//! A case's inputs and outputs, as ndarray's arrays.

use ndarray::{Array, ArrayD, Dimension};
use num_traits::AsPrimitive;
use worker::{Case, Sample, Work, work};

pub trait Number: Copy + Default + Send + Sync + Into<f64> + 'static {
    fn from_f32(value: f32) -> Self;
}

impl<T: Copy + Default + Send + Sync + Into<f64> + 'static> Number for T
where
    f32: AsPrimitive<T>,
{
    fn from_f32(value: f32) -> Self {
        value.as_()
    }
}

fn ranked<T, D: Dimension>(elements: Vec<T>, shape: &[usize]) -> Array<T, D> {
    ArrayD::from_shape_vec(shape, elements)
        .and_then(ArrayD::into_dimensionality)
        .expect("the case has this many axes")
}

/// An input, with axes of length 1 put in front until it has as many as the output.
pub fn input<T: Number, D: Dimension>(case: &Case, input: usize) -> Array<T, D> {
    let own = &case.inputs[input].shape;
    let shape = [&vec![1; case.shape.len() - own.len()], &own[..]].concat();
    let values = case.values(input).into_iter().map(T::from_f32);
    ranked(values.collect(), &shape)
}

pub fn output<T: Number, D: Dimension>(case: &Case) -> Array<T, D> {
    ranked(vec![T::default(); case.count()], &case.shape)
}

pub fn sample<T: Number, D: Dimension>(array: &Array<T, D>) -> Sample {
    let elements = array.as_slice().expect("an output is row-major");
    Sample::new(elements.len(), |position| elements[position].into())
}

/// A call that writes to `outputs`.
pub fn writing<T: Number, D: Dimension + 'static, const N: usize>(
    outputs: [Array<T, D>; N],
    call: impl Fn(&mut [Array<T, D>; N]) + 'static,
) -> (&'static str, Box<dyn Work>) {
    let samples = |outputs: &[_; N], ()| outputs.iter().map(sample).collect();
    ("existing", work(outputs, call, samples))
}

/// A call that returns a new array.
pub fn returning<T: Number, D: Dimension>(
    call: impl Fn() -> Array<T, D> + 'static,
) -> (&'static str, Box<dyn Work>) {
    (
        "new",
        work((), move |_| call(), |_, new| vec![sample(&new)]),
    )
}
