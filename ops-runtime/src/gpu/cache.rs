//! Kernels in memory, each made once.

use crate::error::Outcome;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

pub(crate) struct Cache<K, V>(RwLock<HashMap<K, Arc<Entry<V>>>>);

/// It has its own lock, so that a thread waits only for a kernel that it needs.
struct Entry<V> {
    value: OnceLock<V>,
    making: Mutex<()>,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    /// The value for `key`, which `make` gives if it is new. A failure isn't remembered.
    pub fn get(&self, key: &K, make: impl FnOnce() -> Outcome<V>) -> Outcome<V> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = entries.get(key).and_then(|entry| entry.value.get()) {
            return Ok(value.clone());
        }
        drop(entries);
        let entry = self.entry(key);
        let _making = entry.making.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = entry.value.get() {
            return Ok(value.clone());
        }
        let value = make()?;
        Ok(entry.value.get_or_init(|| value).clone())
    }

    fn entry(&self, key: &K) -> Arc<Entry<V>> {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let empty = || {
            Arc::new(Entry {
                value: OnceLock::new(),
                making: Mutex::new(()),
            })
        };
        entries.entry(key.clone()).or_insert_with(empty).clone()
    }
}
