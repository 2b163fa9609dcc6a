//! One call, from candle's tensors to candle's tensors.

use crate::graph;
use crate::operand::{Operand, Output, with_locks};
use crate::signature::{Context, Signature};
use candle_core::{DType, Result, Tensor};
use std::sync::Arc;

/// Takes the inputs, and then a `dy` for each float result. Gives the tracked float inputs' gradients.
type Backward = dyn Fn(Context, &mut [Operand]) -> Result<Vec<Output>> + Send + Sync;

/// Runs `forward` on the tensors, and records `backward` if candle tracks any of them.
#[inline]
pub fn call<const RESULTS: usize>(
    signature: &'static Signature,
    tensors: &[&Tensor],
    forward: impl FnOnce(Context, &mut [Operand]) -> Result<[Output; RESULTS]>,
    backward: impl Fn(Context, &mut [Operand]) -> Result<Vec<Output>> + Send + Sync + 'static,
) -> Result<[Tensor; RESULTS]> {
    let context = signature.check(tensors)?;
    let outputs = with_locks(signature, tensors, |operands| forward(context, operands))?;
    let mut results = outputs.map(|output| output.0);
    if tracked(signature, tensors).next().is_some() {
        record(signature, tensors, &mut results, Arc::new(backward))?;
    }
    Ok(results)
}

/// The tensors that get a gradient.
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
            let gradients =
                with_locks(signature, &tensors, |operands| backward(context, operands))?;
            Ok(gradients.into_iter().map(|gradient| gradient.0).collect())
        };
        *result = graph::record(signature.op, result.clone(), &parents, gradients)?;
    }
    Ok(())
}
