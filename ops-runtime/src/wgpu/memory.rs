//! Buffers. A tensor's address is only a key to its device's table of them.

use super::{Limit, OWNER, Wgpu};
use crate::Element;
use crate::cpu::buffer::{as_bytes, from_bytes};
use crate::error::{Cause, Outcome};
use crate::tensor::memory::Address;
use opsmith_lang::DType;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Table(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    buffers: HashMap<usize, wgpu::Buffer>,
    last_key: usize,
}

impl Table {
    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn insert(&self, buffer: wgpu::Buffer) -> usize {
        let mut entries = self.lock();
        let mut key = entries.last_key.wrapping_add(1);
        while entries.buffers.contains_key(&key) {
            key = key.wrapping_add(1);
        }
        entries.last_key = key;
        entries.buffers.insert(key, buffer);
        key
    }

    pub fn get(&self, address: Address) -> wgpu::Buffer {
        let buffer = self.lock().buffers.get(&address.0.addr()).cloned();
        buffer.expect("a view borrows the memory that gave it its address")
    }
}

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
        let buffer = self.device.0.buffers.lock().buffers.remove(&self.key);
        drop(buffer);
    }
}
