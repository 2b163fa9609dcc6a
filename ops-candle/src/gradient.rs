//! A gradient that stays in candle's graph, so that its own derivative is an error and not a silent zero.

#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, Storage, Tensor, bail};
use std::sync::Mutex;

/// An op whose result has been computed already.
pub(crate) struct Gradient {
    op: &'static str,
    storage: Mutex<Option<Storage>>,
}

impl Gradient {
    /// The gradient of `op` by `arg`, as a tensor that depends on `arg`.
    pub fn attach(op: &'static str, storage: Storage, arg: &Tensor) -> Result<Tensor> {
        let storage = Mutex::new(Some(storage));
        arg.apply_op1(Self { op, storage })
    }

    fn take(&self) -> Option<Storage> {
        self.storage.lock().ok()?.take()
    }
}

impl CustomOp1 for Gradient {
    fn name(&self) -> &'static str {
        self.op
    }

    fn cpu_fwd(&self, _: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        match self.take() {
            Some(Storage::Cpu(storage)) => Ok((storage, layout.shape().clone())),
            _ => bail!("{}: its gradient is on another device", self.op),
        }
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(&self, _: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        match self.take() {
            Some(Storage::Cuda(storage)) => Ok((storage, layout.shape().clone())),
            _ => bail!("{}: its gradient is on another device", self.op),
        }
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, _: &Tensor) -> Result<Option<Tensor>> {
        bail!(
            "{}: there is no second derivative: declare its derivative as an op, or `detach` the gradient to use it as a constant",
            self.op
        )
    }
}
