//! candle's memory on the CPU.

use crate::memory::{Memory, Stored, strides};
use candle_core::{Error, Layout, Result, Storage, bail};
use opsmith::{Cpu, Tensor, View, ViewMut};

/// The CPU.
pub struct Host;

impl Memory for Host {
    type Device = Cpu;
    type Lease<'a> = ();

    fn device(&self) -> &Cpu {
        &Cpu
    }

    #[inline(always)]
    fn view<'a, T: Stored>(
        &'a self,
        storage: &'a Storage,
        layout: &Layout,
    ) -> Result<(View<'a, T>, ())> {
        let Storage::Cpu(storage) = storage else {
            bail!("expected a tensor on the CPU");
        };
        let (shape, offset) = (layout.dims(), layout.start_offset());
        let view = View::from_strided(storage.as_slice()?, shape, strides(layout), offset);
        Ok((view.map_err(Error::wrap)?, ()))
    }

    fn view_mut<'a, T: Stored>(
        &'a self,
        storage: &'a mut Storage,
        layout: &Layout,
    ) -> Result<(ViewMut<'a, T>, ())> {
        let elements = match storage {
            Storage::Cpu(storage) => T::as_mut_slice(storage),
            _ => None,
        };
        let Some(elements) = elements else {
            bail!(
                "expected a tensor of {} on the CPU",
                std::any::type_name::<T>()
            );
        };
        let (shape, offset) = (layout.dims(), layout.start_offset());
        let view = ViewMut::from_strided(elements, shape, strides(layout), offset);
        Ok((view.map_err(Error::wrap)?, ()))
    }

    #[inline]
    fn store<T: Stored>(&self, result: Tensor<T>) -> Result<Storage> {
        let elements = result.into_vec().map_err(Error::wrap)?;
        Ok(Storage::Cpu(T::to_cpu_storage_owned(elements)))
    }
}
