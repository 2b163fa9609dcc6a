//! The objects behind handles. No handle is given out twice, so a stale one is always caught.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Handle;
use crate::{Code, Error, Result};

/// Above the numbers of the built-in streams, the contexts and the pools.
static NEXT: AtomicUsize = AtomicUsize::new(0x1000);

pub struct Handles<T> {
    kind: &'static str,
    objects: Mutex<BTreeMap<Handle, T>>,
}

impl<T: Clone> Handles<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self {
            kind,
            objects: Mutex::new(BTreeMap::new()),
        }
    }

    pub fn insert(&self, object: T) -> Handle {
        let handle = NEXT.fetch_add(1, Relaxed);
        self.objects.lock().unwrap().insert(handle, object);
        handle
    }

    /// Returns a copy, so that no lock is held while it is used.
    pub fn get(&self, handle: Handle) -> Result<T> {
        self.update(handle, |object| object.clone())
    }

    pub fn update<R>(&self, handle: Handle, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut objects = self.objects.lock().unwrap();
        objects
            .get_mut(&handle)
            .map(change)
            .ok_or_else(|| self.unknown(handle))
    }

    pub fn remove(&self, handle: Handle) -> Result<T> {
        self.objects
            .lock()
            .unwrap()
            .remove(&handle)
            .ok_or_else(|| self.unknown(handle))
    }

    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.objects
            .lock()
            .unwrap()
            .retain(|_, object| keep(object));
    }

    fn unknown(&self, handle: Handle) -> Error {
        Code::InvalidHandle.because(format!("{handle:#x} is not a live {}", self.kind))
    }
}
