//! The tables that the tests use. A point has a table's leaves, whose handle is its place among all of this thread's.

use super::case::{HostTensor, Item};
use super::sample::Sampler;
use super::scene::row_major_strides;
use crate::element::{from_number, round_to, to_number, with_element};
use crate::lanes::host_tables::TableItem;
use crate::lanes::lookup::{HostTable, with_tables};
use opsmith_lang::ir::TableLeaf;
use opsmith_lang::{DType, Number};
use std::cell::RefCell;

/// The lengths that points take in turn. Ordinary integers are inside the longer ones, and beyond the shorter.
const LENGTHS: [usize; 6] = [2000, 0, 300, 7, 1, 64];
/// The same, for an op that may loop over a table.
const SHORT_LENGTHS: [usize; 6] = [9, 0, 5, 3, 1, 2];
/// The tries at parameters in which the tables keep to those: first each to its own, and then all to one.
const TRIES_IN_TURN: usize = 16;

thread_local! {
    static KEPT: RefCell<Vec<HostTable<'static>>> = const { RefCell::new(Vec::new()) };
}

/// Runs an evaluation, which may read any table that this thread has kept.
pub(super) fn with_kept<R>(evaluate: impl FnOnce() -> R) -> R {
    KEPT.with_borrow(|tables| with_tables(tables, evaluate))
}

/// Keeps items of a type that bodies compute in, and gives the table's leaves.
fn keep(dtype: DType, items: impl Iterator<Item = Number>) -> [Number; 3] {
    let (table, length) = with_element!(dtype, T => {
        let items: &[T] = Vec::from_iter(items.map(from_number)).leak();
        (HostTable::new(items), items.len())
    });
    KEPT.with_borrow_mut(|tables| {
        tables.push(table);
        [
            TableLeaf::missing(dtype),
            to_number(tables.len() as u32 - 1),
            to_number(length as u64),
        ]
    })
}

/// Those of the table in a row op's example.
pub fn table_leaves<T: TableItem>(items: &[T]) -> [Number; 3] {
    let items = numbers(HostTable::new(items));
    keep(T::STORED, items.into_iter())
}

/// The items of the table whose leaves a list starts with.
pub fn table_items(leaves: &[Number]) -> impl Iterator<Item = Number> + use<> {
    let handle = leaves[TableLeaf::Handle as usize].bits as usize;
    numbers(KEPT.with_borrow(|tables| tables[handle])).into_iter()
}

fn numbers(table: HostTable) -> Vec<Number> {
    with_element!(table.dtype(), T => table.items::<T>().unwrap_or_default().iter().copied().map(to_number).collect())
}

impl Sampler<'_> {
    /// Gives each table of a point a length, for one attempt at meeting the requirements.
    pub(super) fn choose_table_lengths(&mut self, point: &mut [Number], attempt: usize) {
        let usual = if self.has_while {
            SHORT_LENGTHS
        } else {
            LENGTHS
        };
        for (nth, first) in self.evaluator.signature().tables().enumerate() {
            let length = match attempt.checked_sub(TRIES_IN_TURN) {
                None if attempt < TRIES_IN_TURN / 2 => usual[(self.points + 2 * nth) % usual.len()],
                None => usual[self.points % usual.len()],
                // One length for them all, or else a power of two for each.
                Some(later) if later % 2 == 0 => later / 2 % 1025,
                Some(_) => 1 << self.random.u32(..=12),
            };
            point[first + TableLeaf::Length as usize] = to_number(length as u64);
        }
    }

    /// Gives each the items for its length, which are drawn once.
    pub(super) fn fill_tables(&mut self, point: &mut [Number]) {
        self.points += 1;
        for first in self.evaluator.signature().tables() {
            let (dtype, length) = (
                self.args[first].1,
                point[first + TableLeaf::Length as usize].bits,
            );
            let leaves = self
                .tables
                .get(&(first, length))
                .copied()
                .unwrap_or_else(|| {
                    keep(
                        dtype.compute(),
                        (0..length).map(|_| round_to(dtype, self.ordinary(first))),
                    )
                });
            self.tables.insert((first, length), leaves);
            point[first..][..leaves.len()].copy_from_slice(&leaves);
        }
    }

    /// What a call is given for the parameter `arg` of a point.
    pub(super) fn param(&self, point: &[Number], arg: usize) -> Item {
        if self.evaluator.signature().args[arg].of_table != Some(TableLeaf::Missing) {
            return Item::Scalar(point[arg]);
        }
        // A spare item at each end shows a read out of bounds.
        let dtype = self.args[arg].1;
        let spare = [Number::from_int(dtype, 1)];
        let buffer = Vec::from_iter(
            spare
                .into_iter()
                .chain(table_items(&point[arg..]))
                .chain(spare),
        );
        let shape = match buffer.len() - 2 {
            length if length % 2 == 0 => vec![length / 2, 2],
            length => vec![length],
        };
        Item::Table(HostTensor {
            dtype,
            strides: row_major_strides(&shape),
            shape,
            offset: 1,
            buffer,
        })
    }
}
