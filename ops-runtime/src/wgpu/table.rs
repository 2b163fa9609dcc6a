//! A device's buffers. A tensor's address is only a key to one.

use crate::call::memory::Address;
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

    pub fn insert(&self, buffer: wgpu::Buffer) -> usize {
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

    pub fn remove(&self, key: usize) -> Option<wgpu::Buffer> {
        self.lock().buffers.remove(&key)
    }
}
