//! candle's memory on an NVIDIA GPU. Work is queued on candle's own stream.
//!
//! cudarc orders the uses of a slice on different streams by events. Asking for a slice's pointer
//! waits for earlier uses, and dropping the guard that comes with it records this one.

use crate::memory::{Lent, LentMut, Memory, Stored, strides};
use candle_core::cuda::CudaDType;
use candle_core::cuda::cudarc::driver::{
    CudaSlice, DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop,
};
use candle_core::{CudaDevice, Error, Layout, Result, Storage, bail};
use opsmith::{Cuda, Tensor, View, ViewMut};

/// An element type of candle's CUDA storage.
pub trait OnCuda: CudaDType + DeviceRepr {}
impl<T: CudaDType + DeviceRepr> OnCuda for T {}

/// One stream, as each library knows it.
pub struct Gpu {
    candle: CudaDevice,
    device: Cuda,
}

impl Gpu {
    /// Works on the stream of `candle`.
    pub fn new(candle: &CudaDevice) -> Result<Self> {
        Ok(Self {
            candle: candle.clone(),
            device: Cuda::from_stream(candle.cuda_stream()).map_err(Error::wrap)?,
        })
    }
}

/// Refuses a layout with an element that isn't among the first `length`.
fn check_within(layout: &Layout, length: usize) -> Result<()> {
    let mut axes = layout.dims().iter().zip(layout.stride());
    let last = axes.try_fold(layout.start_offset(), |last, (&size, &stride)| {
        last.checked_add(size.checked_sub(1)?.checked_mul(stride)?)
    });
    if !layout.dims().contains(&0) && last.is_none_or(|last| last >= length) {
        bail!("{layout:?} leaves a buffer of {length} elements");
    }
    Ok(())
}

impl Memory for Gpu {
    type Device = Cuda;

    fn device(&self) -> &Cuda {
        &self.device
    }

    fn lend<'a, T: Stored>(
        &'a self,
        storage: &'a Storage,
        layout: &'a Layout,
    ) -> Result<impl Lent<T, Cuda>> {
        let Storage::Cuda(storage) = storage else {
            bail!("expected a tensor on CUDA");
        };
        let slice = storage.as_cuda_slice::<T>()?;
        check_within(layout, slice.len())?;
        let (start, lease) = slice.device_ptr(self.device.stream());
        Ok(Leased {
            device: &self.device,
            first: (start as *const T).wrapping_add(layout.start_offset()),
            layout,
            _lease: lease,
        })
    }

    fn lend_mut<'a, T: Stored>(
        &'a self,
        storage: &'a mut Storage,
        layout: &'a Layout,
    ) -> Result<impl LentMut<T, Cuda>> {
        let Storage::Cuda(storage) = storage else {
            bail!("expected a tensor on CUDA");
        };
        let slice = storage.as_cuda_slice_mut::<T>()?;
        check_within(layout, slice.len())?;
        let (start, lease) = slice.device_ptr_mut(self.device.stream());
        Ok(Leased {
            device: &self.device,
            first: (start as *mut T).wrapping_add(layout.start_offset()),
            layout,
            _lease: lease,
        })
    }

    fn store<T: Stored>(&self, result: Tensor<T, Cuda>) -> Result<Storage> {
        let slice = CudaSlice::try_from(result).map_err(Error::wrap)?;
        Ok(Storage::Cuda(T::wrap_cuda_slice(
            slice,
            self.candle.clone(),
        )))
    }
}

/// Elements within a borrowed slice, which is borrowed exclusively if the `Pointer` is `*mut`.
struct Leased<'a, Pointer> {
    device: &'a Cuda,
    first: Pointer,
    layout: &'a Layout,
    _lease: SyncOnDrop<'a>,
}

impl<T: Stored> Lent<T, Cuda> for Leased<'_, *const T> {
    fn view(&self) -> opsmith::Result<View<'_, T, Cuda>> {
        let (shape, strides) = (self.layout.dims(), strides(self.layout));
        // SAFETY: whatever writes or frees the slice later does so on this stream, or waits for the lease.
        unsafe { View::from_raw_parts(self.device, self.first, shape, strides) }
    }
}

impl<T: Stored> LentMut<T, Cuda> for Leased<'_, *mut T> {
    fn view_mut(&mut self) -> opsmith::Result<ViewMut<'_, T, Cuda>> {
        let (shape, strides) = (self.layout.dims(), strides(self.layout));
        // SAFETY: whatever uses or frees the slice later does so on this stream, or waits for the lease.
        unsafe { ViewMut::from_raw_parts(self.device, self.first, shape, strides) }
    }
}
