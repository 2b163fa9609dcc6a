//! Tables that are given at run time, in lanes.

use super::host_tables::with_table;
use super::primitives::{less, not_equal};
use super::{Lanes, Lanewise, MAX_LANES};
use crate::element::{Element, Scalar, convert, with_element};
use opsmith_lang::ir::TableLeaf;
use std::marker::PhantomData;

pub use super::host_tables::{HostTable, with_tables};

/// What a lane holds of a `&[T]` that passes between ops: its [leaves](TableLeaf).
#[derive(Clone, Copy)]
pub struct Table<T>(PhantomData<T>);

/// The first leaf of a table, in a call of a row op. That takes leaves one by one, and so can't otherwise tell it from a tuple.
pub struct AsTable<V>(pub V);

/// What is read beyond the end of a table.
#[inline(always)]
pub fn missing<T: Scalar>() -> T {
    T::from_number(TableLeaf::missing(T::DTYPE))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn look_up<T: Scalar, L: Lanes>(
    missing: Lanewise<T, L>,
    handle: Lanewise<u32, L>,
    index: Lanewise<u64, L>,
) -> Lanewise<T, L> {
    let (lanes, first) = (index.lanes, handle.lane(0));
    let is_one_table = !L::any(not_equal(handle, Lanewise::splat(lanes, first)).register);
    with_table(
        first,
        #[inline(always)]
        |table| match table.and_then(HostTable::items::<T>) {
            Some(items) if is_one_table => {
                let is_inside = less(index, Lanewise::splat(lanes, items.len() as u64));
                let nearest = |lane| items[(index.lane(lane) as usize).min(items.len() - 1)];
                is_inside.choose(Lanewise::build(lanes, nearest), missing)
            }
            _ => {
                let (mut places, mut items) = ([(0, 0); MAX_LANES], [T::default(); MAX_LANES]);
                for lane in 0..L::COUNT {
                    (places[lane], items[lane]) =
                        ((handle.lane(lane), index.lane(lane)), missing.lane(lane));
                }
                gather(&places[..L::COUNT], &mut items);
                Lanewise::build(lanes, |lane| items[lane])
            }
        },
    )
}

/// Reads the item for each handle and index that has one, however its table is stored. The other `items` stay.
#[inline(never)]
pub(crate) fn gather<T: Element>(places: &[(u32, u64)], items: &mut [T]) {
    let mut items = items.iter_mut();
    for run in places.chunk_by(|a, b| a.0 == b.0) {
        with_table(run[0].0, |table| {
            let table = table.unwrap_or(HostTable::new::<T>(&[]));
            with_element!(table.dtype(), Stored => {
                let stored = table.items::<Stored>().unwrap_or_default();
                for (&(_, index), item) in run.iter().zip(&mut items) {
                    let found = usize::try_from(index).ok().and_then(|index| stored.get(index));
                    *item = found.map_or(*item, |&found| convert(found));
                }
            })
        });
    }
}
