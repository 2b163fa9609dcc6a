//! Puts a result that has been computed already into candle's graph.

#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::{
    CpuStorage, CustomOp1, CustomOp2, CustomOp3, DType, Error, Layout, Result, Shape, Storage,
    StorageRef, Tensor, bail,
};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

/// From a result and its gradient to the gradient of each parent.
type Gradients = dyn Fn(&Tensor, &Tensor) -> Result<Vec<Tensor>> + Send + Sync;

/// `result`, as a tensor that depends on `parents`. Its storage is taken, as is each gradient's, so
/// nothing else may use those.
pub(crate) fn record(
    op: &'static str,
    result: Tensor,
    parents: &[&Tensor],
    gradients: impl Fn(&Tensor, &Tensor) -> Result<Vec<Tensor>> + Send + Sync + 'static,
) -> Result<Tensor> {
    let kept: Vec<_> = parents.iter().map(|&parent| parent.clone()).collect();
    // A gradient stays in the graph, so that its own derivative is an error and not a silent zero.
    let refuse = move |_: &Tensor, _: &Tensor| {
        bail!(
            "{op}: there is no second derivative: declare its derivative as an op, or `detach` the gradient to use it as a constant"
        )
    };
    let guarded = move |result: &Tensor, dy: &Tensor| {
        let guard = |(gradient, parent)| attach(op, gradient, &[parent], Box::new(refuse));
        let gradients = gradients(result, dy)?;
        gradients.into_iter().zip(&kept).map(guard).collect()
    };
    attach(op, result, parents, Box::new(guarded))
}

fn attach(
    op: &'static str,
    result: Tensor,
    parents: &[&Tensor],
    gradients: Box<Gradients>,
) -> Result<Tensor> {
    match *parents {
        [] => Ok(result),
        [a] => a.apply_op1(Node::new(op, result, gradients)),
        [a, b] => a.apply_op2(b, Node::new(op, result, gradients)),
        [a, b, c] => a.apply_op3(b, c, Node::new(op, result, gradients)),
        [a, b, ..] => {
            let (relay, gradients) = relay(op, &parents[2..], gradients)?;
            attach(op, result, &[a, b, &relay], gradients)
        }
    }
}

/// A node has at most three parents, so a scalar that depends on the `rest` stands in for them.
///
/// candle visits it after its one child, on the same thread. The child computes every gradient,
/// and leaves those of the `rest` for it to hand on.
fn relay(
    op: &'static str,
    rest: &[&Tensor],
    gradients: Box<Gradients>,
) -> Result<(Tensor, Box<Gradients>)> {
    let sent = Arc::new(Mutex::new(HashMap::<ThreadId, Vec<Tensor>>::new()));
    let received = sent.clone();
    let zero = |like: &Tensor| Tensor::zeros((), DType::F32, like.device());
    let receive =
        move |_: &Tensor, _: &Tensor| match locked(&received).remove(&thread::current().id()) {
            Some(gradients) => Ok(gradients),
            None => bail!("{op}: only its result has a backward pass"),
        };
    let send = move |result: &Tensor, dy: &Tensor| {
        let mut own = gradients(result, dy)?;
        locked(&sent).insert(thread::current().id(), own.split_off(2));
        own.push(zero(dy)?);
        Ok(own)
    };
    let relay = attach(op, zero(rest[0])?, rest, Box::new(receive))?;
    Ok((relay, Box::new(send)))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A custom op whose forward pass only hands its result over.
struct Node {
    op: &'static str,
    result: Mutex<Option<(Storage, Shape)>>,
    gradients: Box<Gradients>,
}

impl Node {
    fn new(op: &'static str, result: Tensor, gradients: Box<Gradients>) -> Self {
        let lock = StorageRef::rwlock(&result.storage_and_layout().0);
        let empty = Storage::Cpu(CpuStorage::U8(Vec::new()));
        let storage = std::mem::replace(&mut *lock.write(), empty);
        Self {
            op,
            result: Mutex::new(Some((storage, result.shape().clone()))),
            gradients,
        }
    }

    fn misplaced(&self) -> Error {
        Error::msg(format!("{}: its result is on another device", self.op))
    }
}

macro_rules! arities {
    ($($custom:ident($($parent:ident),*) -> $gradients:ty;)*) => {$(
        // The parents' names only count them.
        #[allow(unused_variables, unused_parens, clippy::double_parens)]
        impl $custom for Node {
            fn name(&self) -> &'static str {
                self.op
            }

            fn cpu_fwd(&self, $($parent: &CpuStorage, _: &Layout),*) -> Result<(CpuStorage, Shape)> {
                match locked(&self.result).take() {
                    Some((Storage::Cpu(storage), shape)) => Ok((storage, shape)),
                    _ => Err(self.misplaced()),
                }
            }

            #[cfg(feature = "cuda")]
            fn cuda_fwd(&self, $($parent: &CudaStorage, _: &Layout),*) -> Result<(CudaStorage, Shape)> {
                match locked(&self.result).take() {
                    Some((Storage::Cuda(storage), shape)) => Ok((storage, shape)),
                    _ => Err(self.misplaced()),
                }
            }

            fn bwd(&self, $($parent: &Tensor,)* result: &Tensor, dy: &Tensor) -> Result<$gradients> {
                let mut gradients = (self.gradients)(result, dy)?.into_iter();
                $(let $parent = gradients.next();)*
                Ok(($($parent),*))
            }
        }
    )*};
}

arities! {
    CustomOp1(a) -> Option<Tensor>;
    CustomOp2(a, b) -> (Option<Tensor>, Option<Tensor>);
    CustomOp3(a, b, c) -> (Option<Tensor>, Option<Tensor>, Option<Tensor>);
}
