//! Bytes that know whether they have been written.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const WRITTEN: u16 = 0x100;

/// What an unwritten byte reads as where that is allowed: conspicuous as a number of any type.
const POISON: u16 = 0xcd;

/// One byte of device memory. Atomic, so that launches can share an allocation without a lock.
pub struct Cell(AtomicU16);

impl Cell {
    pub fn unwritten(count: usize) -> Box<[Self]> {
        (0..count).map(|_| Self(AtomicU16::new(POISON))).collect()
    }

    pub fn value(&self) -> u8 {
        self.0.load(Relaxed) as u8
    }

    pub fn is_written(&self) -> bool {
        self.0.load(Relaxed) & WRITTEN != 0
    }

    pub fn set(&self, value: u8) {
        self.0.store(WRITTEN | u16::from(value), Relaxed);
    }

    pub fn forget(&self) {
        self.0.store(POISON, Relaxed);
    }

    /// Copies the value, or the lack of one.
    pub fn copy_from(&self, source: &Self) {
        self.0.store(source.0.load(Relaxed), Relaxed);
    }
}

/// Reads a little-endian number, extended to 64 bits, and whether all of its bytes have been written.
#[inline]
pub fn read(cells: &[Cell], signed: bool) -> (u64, bool) {
    let (mut value, mut common) = (0, WRITTEN);
    for cell in cells.iter().rev() {
        let state = cell.0.load(Relaxed);
        value = value << 8 | u64::from(state as u8);
        common &= state;
    }
    let spare_bits = if signed { 64 - 8 * cells.len() } else { 0 };
    (
        ((value << spare_bits) as i64 >> spare_bits) as u64,
        common != 0,
    )
}

#[inline]
pub fn write(cells: &[Cell], bytes: &[u8]) {
    for (cell, &byte) in cells.iter().zip(bytes) {
        cell.set(byte);
    }
}
