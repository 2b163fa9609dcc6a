//! A tensor's buffer.

use super::device::{OWNER, Wgpu};
use crate::Element;
use crate::call::memory::Address;
use crate::cpu::buffer::{as_bytes, from_bytes};
use crate::error::{Cause, Limit, Outcome};
use opsmith_lang::DType;

/// `count` elements. Every buffer is bound whole, so none is larger than a binding.
pub struct Memory {
    device: Wgpu,
    key: usize,
    count: usize,
}

impl Memory {
    pub(super) fn zeroed(device: &Wgpu, dtype: DType, count: usize) -> Outcome<Self> {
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
        let buffer = device.0.gpu.storage(count * dtype.size());
        let buffer = buffer.map_err(|cause| match device.0.gpu.is_lost() {
            true => cause,
            false => Cause::Allocation {
                count,
                dtype,
                device: format!("{device:?}"),
            },
        })?;
        Ok(Self {
            device: device.clone(),
            key: device.0.buffers.insert(buffer),
            count,
        })
    }

    pub(super) fn upload<T: Element>(device: &Wgpu, elements: &[T]) -> Outcome<Self> {
        let memory = Self::zeroed(device, T::DTYPE, elements.len())?;
        device.0.gpu.write(&memory.buffer(), as_bytes(elements))?;
        Ok(memory)
    }

    pub(super) fn read<T: Element>(&self) -> Outcome<Vec<T>> {
        OWNER.refuse_child()?;
        let convert = |bytes: &[u8]| from_bytes(&bytes[..self.count * size_of::<T>()]);
        self.device.0.gpu.read(&self.buffer(), convert)?
    }

    pub(super) fn address(&self) -> Address {
        Address(std::ptr::without_provenance_mut(self.key))
    }

    fn buffer(&self) -> wgpu::Buffer {
        self.device.0.buffers.get(self.address())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !OWNER.is_this_process() {
            return;
        }
        // wgpu keeps a buffer until the work that was queued on it is done. It is freed unlocked.
        drop(self.device.0.buffers.remove(self.key));
    }
}
