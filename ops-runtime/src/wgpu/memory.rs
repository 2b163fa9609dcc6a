//! A tensor's buffer.

use super::device::{OWNER, Wgpu};
use super::pool::Pool;
use super::queue::GRANULE;
use crate::Element;
use crate::call::memory::Address;
use crate::cpu::buffer::{as_bytes, from_bytes};
use crate::error::{Cause, Limit, Outcome};
use opsmith_lang::DType;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{MutexGuard, PoisonError};

/// `count` elements. Every buffer is bound whole, so none is larger than a binding.
pub struct Memory {
    device: Wgpu,
    key: usize,
    count: usize,
    /// Whether the program has been given the buffer, and so may keep it after this is dropped.
    is_shared: AtomicBool,
}

impl Wgpu {
    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.0.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new_buffer(&self, bytes: usize) -> Outcome<wgpu::Buffer> {
        let gpu = &self.0.gpu;
        let buffer = gpu.storage(bytes).or_else(|_| {
            self.pool().clear();
            gpu.wait(None).and_then(|()| gpu.storage(bytes))
        })?;
        self.pool().adopt(&buffer);
        Ok(buffer)
    }
}

impl Memory {
    /// Unless it is `zeroed`, it may hold what an earlier tensor did.
    pub(super) fn allocate(
        device: &Wgpu,
        dtype: DType,
        count: usize,
        zeroed: bool,
    ) -> Outcome<Self> {
        OWNER.refuse_child()?;
        if dtype == DType::F64 {
            device.require_f64()?;
        }
        let largest = device.0.largest;
        if count > largest / dtype.size() {
            return Err(device.refuse(
                Limit::Size,
                format_args!(
                    "{count} elements of {dtype} need a buffer of more than {largest} bytes"
                ),
            ));
        }
        if device.pool().needs_wait() {
            device.0.gpu.wait(None)?;
        }
        let bytes = (count * dtype.size()).max(1).next_multiple_of(GRANULE);
        let idle = device.pool().take(bytes as u64);
        let is_stale = idle.is_some();
        let buffer = idle.map_or_else(|| device.new_buffer(bytes), Ok);
        let buffer = buffer.map_err(|cause| match device.0.gpu.errors.is_lost() {
            true => cause,
            false => Cause::Allocation {
                count,
                dtype,
                device: format!("{device:?}"),
            },
        })?;
        let memory = Self {
            device: device.clone(),
            key: device.0.buffers.insert(buffer),
            count,
            is_shared: AtomicBool::new(false),
        };
        if zeroed && is_stale {
            device.0.gpu.clear(&memory.buffer())?;
        }
        Ok(memory)
    }

    pub(super) fn upload<T: Element>(device: &Wgpu, elements: &[T]) -> Outcome<Self> {
        let (memory, bytes) = (
            Self::allocate(device, T::DTYPE, elements.len(), false)?,
            as_bytes(elements),
        );
        device.0.gpu.write(&memory.buffer(), bytes)?;
        // wgpu keeps a copy of the bytes until they are on the device.
        device.pool().count_as_freed(bytes.len() as u64);
        Ok(memory)
    }

    pub(super) fn read<T: Element>(&self) -> Outcome<Vec<T>> {
        OWNER.refuse_child()?;
        let bytes = self.count * size_of::<T>();
        self.device.0.gpu.read(&self.buffer(), bytes, from_bytes)?
    }

    pub(super) fn address(&self) -> Address {
        Address(std::ptr::without_provenance_mut(self.key))
    }

    pub(super) fn buffer(&self) -> wgpu::Buffer {
        self.device.0.buffers.get(self.address())
    }

    /// The buffer, for the program.
    pub(super) fn share(&self) -> wgpu::Buffer {
        self.is_shared.store(true, Relaxed);
        self.buffer()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if OWNER.is_this_process()
            && let Some(buffer) = self.device.0.buffers.remove(self.key)
        {
            self.device
                .pool()
                .give_back(buffer, !*self.is_shared.get_mut());
        }
    }
}
