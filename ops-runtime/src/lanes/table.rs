//! The user's constants and tables.

use super::cast::cast;
use super::compound::Adapts;
use super::constant::{Constant, NumberConstant, ReadAs, clamped};
use super::control::Bundle;
use super::primitives::{bit_or, less, shift_left};
use super::{Context, Item, LaneType, Lanes, Lanewise, permute};
use crate::element::class::Int;
use crate::element::{Scalar, convert, to_number};
use opsmith_lang::DType;
use opsmith_lang::ir::Columns;
use std::marker::PhantomData;

/// What arithmetic on constants came to. It is read as a table of one item is.
pub struct Combined(pub f32);

impl Combined {
    #[inline(always)]
    pub fn splat<L: Lanes>(self, context: Context<L>) -> Lanewise<f32, L> {
        Lanewise::splat(context.lanes(), self.0)
    }

    pub fn columns(self) -> Columns {
        Columns::Leaf(DType::F32, vec![to_number(self.0)])
    }
}

/// A type that a table can have.
#[diagnostic::on_unimplemented(
    message = "an op can't index a constant of type `{Self}`",
    label = "expected an array or a slice"
)]
pub trait Items {
    type Item;
    fn items(&self) -> &[Self::Item];
}

impl<E, const N: usize> Items for [E; N] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        self
    }
}

impl<E, const N: usize> Items for &[E; N] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        *self
    }
}

impl<E> Items for &[E] {
    type Item = E;
    #[inline(always)]
    fn items(&self) -> &[E] {
        self
    }
}

/// Constants of type `E`, read as `T`.
pub struct Table<E: 'static, T>(&'static [E], PhantomData<T>);

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn constant<E: Constant>(value: &'static E) -> Table<E::Same, E::Held> {
    Table(E::same(std::slice::from_ref(value)), PhantomData)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn table<A: Items<Item = E>, E: Constant>(items: &'static A) -> Table<E::Same, E::Held> {
    Table(E::same(items.items()), PhantomData)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn adapt<E, From: Adapts<To>, To: LaneType>(table: Table<E, From>) -> Table<E, To> {
    Table(table.0, PhantomData)
}

impl<E, T: Scalar> Table<E, T> {
    #[inline(always)]
    pub fn is_f64(&self) -> bool {
        T::DTYPE.is(DType::F64)
    }
}

impl<E, T: LaneType> Table<E, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat<L: Lanes>(self, context: Context<L>) -> Lanewise<T, L>
    where
        E: ReadAs<T>,
    {
        self.0[0].splat(context.lanes())
    }

    /// For an index that is the same in every lane. An empty table gives zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat_item<I: Int + Scalar, L: Lanes>(self, index: Lanewise<I, L>) -> Lanewise<T, L>
    where
        E: ReadAs<T>,
    {
        match clamped(self.0, index.lane(0)) {
            Some(item) => item.splat(index.lanes),
            None => Bundle::zero(index.lanes),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn gather<I: Int + Scalar, L: Lanes>(self, index: Lanewise<I, L>) -> Lanewise<T, L>
    where
        E: ReadAs<T>,
    {
        E::gather(self.0, index)
    }

    pub fn columns(self) -> Columns
    where
        E: ReadAs<T>,
    {
        E::columns(self.0.to_vec())
    }
}

/// The item at a clamped index, or zero if there is none.
#[inline(always)]
fn number<E: NumberConstant, T: Scalar>(items: &[E], index: impl Scalar) -> T {
    match clamped(items, index) {
        Some(item) => convert(item.number()),
        None => T::default(),
    }
}

#[inline(always)]
pub(super) fn gather_numbers<E: NumberConstant, T: Scalar, I: Int + Scalar, L: Lanes>(
    items: &[E],
    index: Lanewise<I, L>,
) -> Lanewise<T, L> {
    if const { permute::capacity(L::VECTOR_BYTES) > 0 && !T::DTYPE.is(DType::Bool) }
        && (1..=permute::capacity(L::VECTOR_BYTES)).contains(&items.len())
    {
        let (zero, last) = (index.whole(0), index.whole(items.len() as i128 - 1));
        let index = cast::<u32, I, L>(
            less(index, zero).choose(zero, less(last, index).choose(last, index)),
        );
        let low = words::<0, E, T, L>(items, index);
        return if const { T::DTYPE.size() == 8 } {
            let high = cast::<u64, u32, L>(words::<32, E, T, L>(items, index));
            bit_or(cast(low), shift_left(high, index.whole::<u32>(32))).reinterpret()
        } else {
            low.reinterpret()
        };
    }
    Lanewise::build(index.lanes, |lane| number(items, index.lane(lane)))
}

/// 32 bits of the item at each index, from bit `FIRST` of what a lane holds.
#[inline(always)]
fn words<const FIRST: u32, E: NumberConstant, T: Scalar, L: Lanes>(
    items: &[E],
    index: Lanewise<u32, L>,
) -> Lanewise<u32, L> {
    index.holding(L::look_up(
        &inlined(
            #[inline(always)]
            |item| (number::<E, T>(items, item as u64).into_item().bits() >> FIRST) as u32,
        ),
        items.len(),
        index.register,
    ))
}

/// Gives a closure a place where it may have an attribute.
#[inline(always)]
fn inlined<F: Fn(usize) -> u32>(closure: F) -> F {
    closure
}
