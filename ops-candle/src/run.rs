//! One call, from candle's tensors to candle's tensors.

use crate::graph;
use crate::operand::{Operand, Output, lock};
use crate::signature::{Context, Signature};
use candle_core::{DType, Result, Tensor};
use std::sync::Arc;

/// Takes the inputs, and then a `dy` for each float result. Gives the tracked float inputs' gradients.
type Backward = dyn Fn(Context, &mut [Operand]) -> Result<Vec<Output>> + Send + Sync;

/// Runs `forward` on the tensors, and records `backward` if candle tracks any of them.
#[inline]
pub fn call<const INPUTS: usize, const RESULTS: usize>(
    signature: &'static Signature,
    tensors: &[&Tensor; INPUTS],
    forward: impl FnOnce(Context, &mut [Operand]) -> Result<[Output; RESULTS]>,
    backward: impl Fn(Context, &mut [Operand]) -> Result<Vec<Output>> + Send + Sync + 'static,
) -> Result<[Tensor; RESULTS]> {
    let context = signature.check(tensors)?;
    let mut operands =
        std::array::from_fn::<_, INPUTS, _>(|input| Operand::unlocked(tensors[input]));
    lock(signature, &mut operands)?;
    let mut results = forward(context, &mut operands)?.map(|output| output.0);
    drop(operands);
    if tracked(signature, tensors).next().is_some() {
        record(signature, tensors, &mut results, Arc::new(backward))?;
    }
    Ok(results)
}

/// The tensors that get a gradient.
#[inline]
fn tracked<'a>(signature: &Signature, tensors: &[&'a Tensor]) -> impl Iterator<Item = &'a Tensor> {
    let inputs = signature.inputs.iter().zip(tensors);
    inputs
        .filter(|(input, tensor)| !input.is_table && tensor.track_op() && tensor.dtype().is_float())
        .map(|(_, &tensor)| tensor)
}

/// A node of candle's has one result. A backward pass is linear in its `dy`s, so each float result
/// gets a node that runs it with the others at zero, and candle adds them up.
fn record(
    signature: &'static Signature,
    tensors: &[&Tensor],
    results: &mut [Tensor],
    backward: Arc<Backward>,
) -> Result<()> {
    let parents: Vec<_> = tracked(signature, tensors).collect();
    let dtypes: Vec<_> = results
        .iter()
        .map(Tensor::dtype)
        .filter(DType::is_float)
        .collect();
    let floats = results.iter_mut().filter(|y| y.dtype().is_float());
    for (own, result) in floats.enumerate() {
        let inputs: Vec<_> = tensors.iter().map(|&tensor| tensor.clone()).collect();
        let (dtypes, backward) = (dtypes.clone(), backward.clone());
        let gradients = move |_: &Tensor, dy: &Tensor| {
            let dy_of = |(position, &dtype)| match position == own {
                true => Ok(dy.clone()),
                false => Tensor::zeros((), dtype, dy.device()),
            };
            let dys: Vec<_> = dtypes
                .iter()
                .enumerate()
                .map(dy_of)
                .collect::<Result<_>>()?;
            let tensors: Vec<_> = inputs.iter().chain(&dys).collect();
            let context = signature.check(&tensors)?;
            let mut operands: Vec<_> = tensors.into_iter().map(Operand::unlocked).collect();
            lock(signature, &mut operands)?;
            let gradients = backward(context, &mut operands)?;
            Ok(gradients.into_iter().map(|gradient| gradient.0).collect())
        };
        *result = graph::record(signature.op, result.clone(), &parents, gradients)?;
    }
    Ok(())
}
