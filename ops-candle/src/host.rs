//! candle's memory on the CPU.

use crate::memory::{Input, Memory, Shared, strides};
use candle_core::{CpuStorage, Error, Result, Storage};
use opsmith::{Cpu, Tensor, View, ViewMut};

pub struct Host;

impl Memory for Host {
    type Device = Cpu;
    type Storage = CpuStorage;
    type Buffer<T: Shared> = Tensor<T>;
    type Lease<'a> = ();

    fn of(_: &CpuStorage) -> Result<Self> {
        Ok(Self)
    }

    fn unwrap(storage: &Storage) -> Option<&CpuStorage> {
        match storage {
            Storage::Cpu(storage) => Some(storage),
            _ => None,
        }
    }

    fn wrap(storage: CpuStorage) -> Storage {
        Storage::Cpu(storage)
    }

    fn read<'a, T: Shared>(&'a self, input: &Input<'a, Self>) -> Result<(View<'a, T>, ())> {
        let (elements, layout) = (input.storage.as_slice()?, input.layout);
        let view = View::from_strided(
            elements,
            layout.dims(),
            strides(layout)?,
            layout.start_offset(),
        );
        Ok((view.map_err(Error::wrap)?, ()))
    }

    fn allocate<T: Shared>(&self, shape: &[usize]) -> Result<Tensor<T>> {
        Tensor::zeros(shape).map_err(Error::wrap)
    }

    fn write<'a, T: Shared>(&'a self, buffer: &'a mut Tensor<T>) -> Result<ViewMut<'a, T>> {
        Ok(buffer.view_mut())
    }

    fn finish<T: Shared>(&self, buffer: Tensor<T>) -> Result<CpuStorage> {
        let elements = buffer.into_vec().map_err(Error::wrap)?;
        Ok(T::to_cpu_storage_owned(elements))
    }
}
