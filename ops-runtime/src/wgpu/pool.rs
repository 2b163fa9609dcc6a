//! The buffers of dropped tensors, for later ones. wgpu would have to allocate and clear a new buffer.
//!
//! The queue runs in order, so a buffer can be taken again while work on it is still waiting.

use std::collections::VecDeque;

/// What the pool may hold beyond as much again as is in use. Freed memory, too, is waited for when there is so much.
const SPARE_BYTES: u64 = 256 << 20;
/// With no more buffers than this, a search is quick.
const MOST_BUFFERS: usize = 256;

#[derive(Default)]
pub(super) struct Pool {
    /// From the one that has been idle longest.
    idle: VecDeque<wgpu::Buffer>,
    idle_bytes: u64,
    used_bytes: u64,
    /// What has been let go since the last wait. Queued work may still hold it.
    freed_bytes: u64,
}

impl Pool {
    /// An idle buffer, if any has these bytes and at most an eighth more.
    pub fn take(&mut self, bytes: u64) -> Option<wgpu::Buffer> {
        let suits = |buffer: &wgpu::Buffer| (bytes..=bytes + bytes / 8).contains(&buffer.size());
        let buffer = self.idle.remove(self.idle.iter().rposition(suits)?)?;
        self.idle_bytes -= buffer.size();
        self.adopt(&buffer);
        Some(buffer)
    }

    /// Counts a new buffer as in use.
    pub fn adopt(&mut self, buffer: &wgpu::Buffer) {
        self.used_bytes += buffer.size();
    }

    /// Takes back a buffer. One that a program may still hold can't be reused.
    pub fn give_back(&mut self, buffer: wgpu::Buffer, is_reusable: bool) {
        self.used_bytes -= buffer.size();
        if is_reusable {
            self.idle_bytes += buffer.size();
            self.idle.push_back(buffer);
        } else {
            self.freed_bytes += buffer.size();
        }
        while self.idle_bytes > self.used_bytes + SPARE_BYTES || self.idle.len() > MOST_BUFFERS {
            self.free_oldest();
        }
    }

    /// Notes other memory that queued work holds.
    pub fn count_as_freed(&mut self, bytes: u64) {
        self.freed_bytes += bytes;
    }

    pub fn clear(&mut self) {
        while !self.idle.is_empty() {
            self.free_oldest();
        }
    }

    fn free_oldest(&mut self) {
        let bytes = self.idle.pop_front().map_or(0, |buffer| buffer.size());
        self.idle_bytes -= bytes;
        self.freed_bytes += bytes;
    }

    /// Whether to wait for the queued work before allocating more. The caller then must.
    pub fn needs_wait(&mut self) -> bool {
        let is_needed = self.freed_bytes > SPARE_BYTES;
        if is_needed {
            self.freed_bytes = 0;
        }
        is_needed
    }
}
