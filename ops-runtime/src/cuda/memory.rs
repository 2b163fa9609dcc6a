//! Device memory, allocated and freed in the order of the stream.

use super::Cuda;
use super::failure::{FREE_MEMORY, failed};
use crate::Element;
use crate::cpu::try_vec;
use crate::error::{Cause, Outcome};
use crate::tensor::memory::Address;
use cudarc::driver::sys::{CUdeviceptr, CUresult, CUstream};
use cudarc::driver::{DriverError, result as driver};
use opsmith_lang::DType;

/// `count` elements of `dtype`. An empty buffer has no allocation.
pub struct Memory {
    device: Cuda,
    pointer: CUdeviceptr,
    dtype: DType,
    count: usize,
}

impl Memory {
    pub fn allocate(device: &Cuda, dtype: DType, count: usize, zeroed: bool) -> Outcome<Self> {
        let mut memory = Self {
            device: device.clone(),
            pointer: 0,
            dtype,
            count: 0,
        };
        if count == 0 {
            return Ok(memory);
        }
        let exhausted = || {
            let device = format!("{device:?}");
            let cause = Cause::Allocation {
                count,
                dtype,
                device,
            };
            Cause::Cuda(format!("{cause}. {FREE_MEMORY}"))
        };
        let bytes = count
            .checked_mul(dtype.size())
            .filter(|&bytes| bytes <= isize::MAX as usize)
            .ok_or_else(exhausted)?;
        device.bind()?;
        // SAFETY: the stream is alive, and tensors write memory before they read it.
        let pointer = unsafe {
            if memory.is_pooled() {
                driver::malloc_async(memory.stream(), bytes)
            } else {
                driver::malloc_sync(bytes)
            }
        };
        memory.pointer = pointer.map_err(|error| {
            if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                exhausted()
            } else {
                failed("allocate")(error)
            }
        })?;
        memory.count = count;
        if zeroed {
            // SAFETY: these are the bytes that were just allocated.
            unsafe { driver::memset_d8_async(memory.pointer, 0, bytes, memory.stream()) }
                .map_err(failed("clear memory"))?;
        }
        Ok(memory)
    }

    pub fn upload<T: Element>(device: &Cuda, elements: &[T]) -> Outcome<Self> {
        // A graph would keep the address of the elements, which are about to be freed.
        device.refuse_capture("copy from the host")?;
        let memory = Self::allocate(device, T::DTYPE, elements.len(), false)?;
        if !elements.is_empty() {
            // SAFETY: the allocation has the slice's size. The driver stages pageable memory before it returns.
            unsafe { driver::memcpy_htod_async(memory.pointer, elements, memory.stream()) }
                .map_err(failed("copy to the device"))?;
        }
        Ok(memory)
    }

    pub fn read<T: Element>(&self) -> Outcome<Vec<T>> {
        assert_eq!(T::DTYPE, self.dtype);
        let mut elements = try_vec(self.count)?;
        if self.count > 0 {
            elements.resize(self.count, T::default());
            self.device.refuse_capture("copy to the host")?;
            // SAFETY: the allocation holds this many `T`, and the copy ends before they are used.
            let copied = unsafe {
                driver::memcpy_dtoh_async(&mut elements, self.pointer, self.stream())
                    .and(driver::stream::synchronize(self.stream()))
            };
            copied.map_err(failed("copy from the device"))?;
        }
        Ok(elements)
    }

    pub fn address(&self) -> Address {
        Address(std::ptr::without_provenance_mut(self.pointer as usize))
    }

    fn stream(&self) -> CUstream {
        self.device.stream.cu_stream()
    }

    fn is_pooled(&self) -> bool {
        self.device.stream.context().has_async_alloc()
    }

    fn free(&self) -> Result<(), DriverError> {
        self.device.make_current()?;
        // SAFETY: the allocation is ours, and either the free is in the order
        // of the work queued on it, or that work has ended.
        unsafe {
            if !self.device.is_on_its_thread() {
                driver::ctx::synchronize()?;
            }
            if self.is_pooled() {
                return driver::free_async(self.pointer, self.stream());
            }
            driver::stream::synchronize(self.stream())?;
            driver::free_sync(self.pointer)
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.count > 0 && super::OWNER.is_this_process() {
            // A failure here is a broken context, which the next call reports.
            let _ = self.free();
        }
    }
}
