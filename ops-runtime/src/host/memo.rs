//! What is worked out once, and kept for as long as the process lives.

use once_cell::race::OnceBox;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// It has no lock, which a forked child could find held. So two threads may both make a value, and one is kept.
pub(crate) struct Memo<K, V>([OnceBox<Entry<K, V>>; 127]);

struct Entry<K, V> {
    key: K,
    value: V,
    next: OnceBox<Self>,
}

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    pub const fn new() -> Self {
        Self([const { OnceBox::new() }; _])
    }

    pub fn get(&self, key: &K, make: impl Fn() -> V) -> &V {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
        let mut slot = &self.0[hash as usize % self.0.len()];
        let entry = || {
            Box::new(Entry {
                key: key.clone(),
                value: make(),
                next: OnceBox::new(),
            })
        };
        loop {
            match slot.get_or_init(entry) {
                found if found.key == *key => return &found.value,
                other => slot = &other.next,
            }
        }
    }
}
