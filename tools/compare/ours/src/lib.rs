//! What opsmith's workers share. An op's loops are compiled where it is called, so each section is
//! a binary of its own, and a filtered run builds only those that it needs.

use opsmith::{Cpu, Element, Result, Tensor, View};
use std::process::ExitCode;
use worker::{Case, Forms, Library, Sample, Work, work};

pub fn main(prepare: fn(&Case) -> Forms) -> ExitCode {
    let isa = Cpu::instruction_set().expect("OPSMITH_ISA names an instruction set");
    worker::main(&[Library {
        name: "opsmith",
        isa: Some(isa),
        prepare,
    }])
}

/// A case's first inputs, in memory that opsmith has allocated.
pub fn inputs<T: Element, const N: usize>(case: &Case) -> [Tensor<T>; N] {
    std::array::from_fn(|input| {
        View::from_slice(&case.values(input), &case.inputs[input].shape)
            .and_then(|values| values.cast())
            .expect("the input fits in memory")
    })
}

pub fn zeros<T: Element>(shape: &[usize]) -> Tensor<T> {
    Tensor::zeros(shape).expect("the output fits in memory")
}

pub fn sample<T: Element + Into<f64>>(tensor: &Tensor<T>) -> Sample {
    let count = tensor.shape().iter().product();
    let element = |position| (tensor.view().reshape([count])?.index_axis(0, position)?).to_vec();
    Sample::new(count, |position| {
        element(position).expect("it is within the tensor")[0].into()
    })
}

/// A call that writes to `outputs`.
pub fn writing<T: Element + Into<f64>, const N: usize>(
    outputs: [Tensor<T>; N],
    call: impl Fn(&mut [Tensor<T>; N]) -> Result<()> + 'static,
) -> Forms {
    let samples = |outputs: &[Tensor<T>; N], result: Result<()>| {
        result.expect("the call is valid");
        outputs.iter().map(sample).collect()
    };
    vec![("existing", work(outputs, call, samples))]
}

/// A call that returns a new tensor.
pub fn returning<T: Element + Into<f64>>(call: impl Fn() -> Result<Tensor<T>> + 'static) -> Forms {
    let samples = |_: &(), result: Result<_>| vec![sample(&result.expect("the call is valid"))];
    vec![("new", work((), move |_| call(), samples))]
}

/// A call, as one of several that a case compares with each other.
pub fn named(
    name: &'static str,
    call: Forms,
) -> impl Iterator<Item = (&'static str, Box<dyn Work>)> {
    call.into_iter().map(move |(_, work)| (name, work))
}
