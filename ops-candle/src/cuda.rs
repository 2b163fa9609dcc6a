//! candle's memory on an NVIDIA GPU. Work is queued on candle's own stream.
//!
//! cudarc orders the uses of a slice on different streams by events. Asking for a slice's pointer
//! waits for earlier uses, and dropping the guard that comes with it records this one.

use crate::memory::{Input, Memory, Shared, strides};
use candle_core::cuda::CudaDType;
use candle_core::cuda::cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop,
};
use candle_core::{CudaDevice, CudaStorage, Error, Layout, Result, Storage, bail};
use opsmith::{Cuda, View, ViewMut};
use std::sync::Arc;

/// An element type of candle's CUDA storage.
pub trait OnCuda: CudaDType + DeviceRepr {}
impl<T: CudaDType + DeviceRepr> OnCuda for T {}

pub struct Gpu {
    candle: CudaDevice,
    stream: Arc<CudaStream>,
    device: Cuda,
}

pub struct Buffer<T> {
    slice: CudaSlice<T>,
    layout: Layout,
}

/// Whether every element of a layout is among the first `length`.
fn is_within(layout: &Layout, length: usize) -> bool {
    let mut axes = layout.dims().iter().zip(layout.stride());
    let last = axes.try_fold(layout.start_offset(), |last, (&size, &stride)| {
        last.checked_add(size.checked_sub(1)?.checked_mul(stride)?)
    });
    layout.dims().contains(&0) || last.is_some_and(|last| last < length)
}

impl Memory for Gpu {
    type Device = Cuda;
    type Storage = CudaStorage;
    type Buffer<T: Shared> = Buffer<T>;
    type Lease<'a> = SyncOnDrop<'a>;

    fn of(storage: &CudaStorage) -> Result<Self> {
        let stream = storage.device.cuda_stream();
        Ok(Self {
            candle: storage.device.clone(),
            device: Cuda::from_stream(stream.clone()).map_err(Error::wrap)?,
            stream,
        })
    }

    fn unwrap(storage: &Storage) -> Option<&CudaStorage> {
        match storage {
            Storage::Cuda(storage) => Some(storage),
            _ => None,
        }
    }

    fn wrap(storage: CudaStorage) -> Storage {
        Storage::Cuda(storage)
    }

    fn read<'a, T: Shared>(
        &'a self,
        input: &Input<'a, Self>,
    ) -> Result<(View<'a, T, Cuda>, SyncOnDrop<'a>)> {
        let (slice, layout) = (input.storage.as_cuda_slice::<T>()?, input.layout);
        if !is_within(layout, slice.len()) {
            bail!("{layout:?} leaves a buffer of {} elements", slice.len());
        }
        let (start, lease) = slice.device_ptr(&self.stream);
        let first = (start as *const T).wrapping_add(layout.start_offset());
        let strides = strides(layout)?;
        // SAFETY: the elements are within the borrowed slice. Whatever writes or frees it later
        // does so on this stream, or waits for the lease.
        let view = unsafe { View::from_raw_parts(&self.device, first, layout.dims(), strides) };
        Ok((view.map_err(Error::wrap)?, lease))
    }

    fn allocate<T: Shared>(&self, shape: &[usize]) -> Result<Buffer<T>> {
        let bytes = |bytes: usize, &size: &usize| bytes.checked_mul(size.max(1));
        if shape.iter().try_fold(size_of::<T>(), bytes).is_none() {
            bail!("the size of shape {shape:?} overflows");
        }
        let layout = Layout::contiguous(shape);
        // SAFETY: an op writes every element before candle gets the slice.
        let slice = unsafe { self.candle.alloc(layout.shape().elem_count()) }?;
        Ok(Buffer { slice, layout })
    }

    fn write<'a, T: Shared>(&'a self, buffer: &'a mut Buffer<T>) -> Result<ViewMut<'a, T, Cuda>> {
        let first = buffer.slice.device_ptr_mut(&self.stream).0 as *mut T;
        let (shape, strides) = (buffer.layout.dims(), strides(&buffer.layout)?);
        // SAFETY: the layout is the whole slice, which is new, and was allocated on this stream.
        unsafe { ViewMut::from_raw_parts(&self.device, first, shape, strides) }.map_err(Error::wrap)
    }

    fn finish<T: Shared>(&self, mut buffer: Buffer<T>) -> Result<CudaStorage> {
        // Records the write, now that it is queued.
        drop(buffer.slice.device_ptr_mut(&self.stream));
        Ok(T::wrap_cuda_slice(buffer.slice, self.candle.clone()))
    }
}
