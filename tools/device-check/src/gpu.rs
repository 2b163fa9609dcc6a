//! What the check needs of a device beyond its ops.

use crate::report::Report;
use crate::{Options, Result, huge};
use opsmith::{Cuda, Device, Element, Tensor, Wgpu};

pub trait Gpu: Device {
    /// Whether it promises the CPU's bits, and not only a tolerance.
    const HAS_THE_CPUS_BITS: bool;

    /// The card, and the software that drives it.
    fn describe(&self) -> Result<String>;

    /// The number by which PyTorch knows it, if PyTorch can use it.
    fn ordinal(&self) -> Option<usize>;

    /// Waits for the queued work.
    fn wait(&self) -> Result;

    /// Queues the driver's own copy.
    fn copy<T: Element>(&self, from: &Tensor<T, Self>, to: &mut Tensor<T, Self>) -> Result;

    fn check_huge(&self, _: &Options, _: &mut Report) -> Result {
        Ok(())
    }
}

impl Gpu for Cuda {
    const HAS_THE_CPUS_BITS: bool = true;

    fn describe(&self) -> Result<String> {
        let context = self.stream().context();
        let (name, (major, minor)) = (context.name()?, context.compute_capability()?);
        let software = opsmith::__private::testing::describe_cuda(self)?;
        Ok(format!("CUDA: {name}, sm_{major}{minor}, with {software}"))
    }

    fn ordinal(&self) -> Option<usize> {
        Some(self.stream().context().ordinal())
    }

    fn wait(&self) -> Result {
        Ok(self.stream().synchronize()?)
    }

    fn copy<T: Element>(&self, from: &Tensor<T, Self>, to: &mut Tensor<T, Self>) -> Result {
        Ok(self.stream().memcpy_dtod(from, to)?)
    }

    fn check_huge(&self, options: &Options, report: &mut Report) -> Result {
        huge::run(self, options, report)
    }
}

impl Gpu for Wgpu {
    const HAS_THE_CPUS_BITS: bool = false;

    fn describe(&self) -> Result<String> {
        let info = self.device().adapter_info();
        Ok(format!(
            "wgpu: {}, through {:?}, with the driver {} {}",
            info.name, info.backend, info.driver, info.driver_info
        ))
    }

    fn ordinal(&self) -> Option<usize> {
        None
    }

    fn wait(&self) -> Result {
        Ok(self.synchronize()?)
    }

    fn copy<T: Element>(&self, from: &Tensor<T, Self>, to: &mut Tensor<T, Self>) -> Result {
        let bytes = from.shape().iter().product::<usize>() * size_of::<T>();
        let mut encoder = self.device().create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&from.into(), 0, &(&*to).into(), 0, bytes as u64);
        self.queue().submit([encoder.finish()]);
        Ok(())
    }
}
