//! candle's memory on the CPU.

use crate::memory::{Lent, LentMut, Memory, Stored, strides};
use candle_core::{Error, Layout, Result, Storage, bail};
use opsmith::{Cpu, Tensor, View, ViewMut};

/// The CPU.
pub struct Host;

impl Memory for Host {
    type Device = Cpu;

    fn device(&self) -> &Cpu {
        &Cpu
    }

    #[inline(always)]
    fn lend<'a, T: Stored>(
        &'a self,
        storage: &'a Storage,
        layout: &'a Layout,
    ) -> Result<impl Lent<T, Cpu>> {
        let Storage::Cpu(storage) = storage else {
            bail!("expected a tensor on the CPU");
        };
        Ok((storage.as_slice()?, layout))
    }

    fn lend_mut<'a, T: Stored>(
        &'a self,
        storage: &'a mut Storage,
        layout: &'a Layout,
    ) -> Result<impl LentMut<T, Cpu>> {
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
        Ok((elements, layout))
    }

    #[inline]
    fn store<T: Stored>(&self, result: Tensor<T>) -> Result<Storage> {
        let elements = result.into_vec().map_err(Error::wrap)?;
        Ok(Storage::Cpu(T::to_cpu_storage_owned(elements)))
    }
}

impl<T: Stored> Lent<T, Cpu> for (&[T], &Layout) {
    #[inline]
    fn view(&self) -> opsmith::Result<View<'_, T>> {
        let (elements, layout) = self;
        View::from_strided(
            elements,
            layout.dims(),
            strides(layout),
            layout.start_offset(),
        )
    }
}

impl<T: Stored> LentMut<T, Cpu> for (&mut [T], &Layout) {
    #[inline]
    fn view_mut(&mut self) -> opsmith::Result<ViewMut<'_, T>> {
        let (elements, layout) = self;
        ViewMut::from_strided(
            elements,
            layout.dims(),
            strides(layout),
            layout.start_offset(),
        )
    }
}
