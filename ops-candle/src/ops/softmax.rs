//! Softmax and its logarithm. candle keeps a result, so their backward passes start from that.

use crate::{call, graph};
use candle_core::shape::Dim;
use candle_core::{Result, Tensor};
use opsmith::ops::{log_softmax_pullback, softmax_pullback};

/// Softmax along `dim`, as [`candle_nn::ops::softmax`].
pub fn softmax<D: Dim>(xs: &Tensor, dim: D) -> Result<Tensor> {
    let axis = dim.to_index(xs.shape(), "softmax")? as isize;
    with_pullback(
        "softmax",
        xs,
        |xs| call!(opsmith::ops::softmax(&xs, axis)),
        move |y, dy| call!(softmax_pullback(&y, &dy, axis)),
    )
}

/// The logarithm of softmax along `dim`, as [`candle_nn::ops::log_softmax`].
pub fn log_softmax<D: Dim>(xs: &Tensor, dim: D) -> Result<Tensor> {
    let axis = dim.to_index(xs.shape(), "log_softmax")? as isize;
    with_pullback(
        "log_softmax",
        xs,
        |xs| call!(opsmith::ops::log_softmax(&xs, axis)),
        move |y, dy| call!(log_softmax_pullback(&y, &dy, axis)),
    )
}

fn with_pullback(
    op: &'static str,
    xs: &Tensor,
    forward: impl FnOnce(&Tensor) -> Result<Tensor>,
    pullback: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + Send + Sync + 'static,
) -> Result<Tensor> {
    if !xs.track_op() {
        return forward(xs);
    }
    graph::record(op, forward(&xs.detach())?, &[xs], move |y, dy| {
        Ok(vec![pullback(&y.detach(), &dy.detach())?])
    })
}
