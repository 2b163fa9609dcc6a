//! Each [`Access`](opsmith_lang::ir::Access) of the IR, on values and on tangents.

use super::callable::TangentList;
use super::cast::cast;
use super::control::Bundle;
use super::directions::Directions;
use super::lane_type::for_each_tuple;
use super::lookup::Table;
use super::primitives::less_equal;
use super::tangents::{self, Tangents};
use super::{Context, LaneType, Lanes, Lanewise};
use crate::element::Scalar;
use crate::element::class::{Float, Int};

/// Picks one item of a `Whole`.
#[diagnostic::on_unimplemented(
    message = "this is a `{Whole}`, which has no such item",
    label = "expected a tuple or an array that has it",
    note = "where a call or a constant gives an `Option`, name its type before you `map` it, as in `let o: Option<T> = ..`"
)]
pub trait Key<Whole: LaneType, L: Lanes>: Copy {
    type Item: LaneType;
    fn get(self, whole: &Lanewise<Whole, L>) -> Lanewise<Self::Item, L>;
    fn set(self, whole: &mut Lanewise<Whole, L>, item: Lanewise<Self::Item, L>);
}

#[derive(Clone, Copy)]
pub struct Field<const AT: usize>;

#[derive(Clone, Copy)]
pub struct Item<const AT: usize>;

/// An index, which is clamped.
#[derive(Clone, Copy)]
pub struct Computed<I: Scalar, L: Lanes, const IS_UNIFORM: bool>(pub Lanewise<I, L>);

macro_rules! field {
    ([$($T:ident)*] $Whole:ty, $field:tt: $Field:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($T: LaneType,)* L: Lanes> Key<$Whole, L> for Field<$field> {
            type Item = $Field;

            #[inline(always)]
            fn get(self, whole: &Lanewise<$Whole, L>) -> Lanewise<$Field, L> {
                whole.register.$field
            }

            #[inline(always)]
            fn set(self, whole: &mut Lanewise<$Whole, L>, item: Lanewise<$Field, L>) {
                whole.register.$field = item;
            }
        }
    };
}

field!([T] Option<T>, 0: bool);
field!([T] Option<T>, 1: T);
field!([T] Table<T>, 0: T);
field!([T] Table<T>, 1: u32);
field!([T] Table<T>, 2: u64);

#[diagnostic::do_not_recommend]
impl<T: LaneType, L: Lanes, const N: usize, const AT: usize> Key<[T; N], L> for Item<AT> {
    type Item = T;

    #[inline(always)]
    fn get(self, whole: &Lanewise<[T; N], L>) -> Lanewise<T, L> {
        const {
            assert!(
                AT < N,
                "an op has a literal index that is outside its array"
            )
        };
        whole.register[AT]
    }

    #[inline(always)]
    fn set(self, whole: &mut Lanewise<[T; N], L>, item: Lanewise<T, L>) {
        const {
            assert!(
                AT < N,
                "an op has a literal index that is outside its array"
            )
        };
        whole.register[AT] = item;
    }
}

impl<I: Int + Scalar, L: Lanes, const IS_UNIFORM: bool> Computed<I, L, IS_UNIFORM> {
    #[inline(always)]
    fn uniform(self, length: usize) -> usize {
        self.0.lane(0).into_int().clamp(0, length as i128 - 1) as usize
    }

    #[inline(always)]
    fn at_least(self, bound: usize) -> Lanewise<bool, L> {
        less_equal(self.0.whole(bound as i128), self.0)
    }
}

#[diagnostic::do_not_recommend]
impl<T: LaneType, I: Int + Scalar, L: Lanes, const N: usize, const IS_UNIFORM: bool> Key<[T; N], L>
    for Computed<I, L, IS_UNIFORM>
{
    type Item = T;

    #[inline(always)]
    fn get(self, whole: &Lanewise<[T; N], L>) -> Lanewise<T, L> {
        if IS_UNIFORM {
            return whole.register[self.uniform(N)];
        }
        let mut chosen = whole.register[0];
        for position in 1..N {
            chosen = Bundle::select(self.at_least(position), whole.register[position], chosen);
        }
        chosen
    }

    #[inline(always)]
    fn set(self, whole: &mut Lanewise<[T; N], L>, item: Lanewise<T, L>) {
        let items = &mut whole.register;
        if IS_UNIFORM {
            return items[self.uniform(N)] = item;
        }
        let mut pending = item;
        for position in (1..N).rev() {
            let is_reached = self.at_least(position);
            items[position] = Bundle::select(is_reached, pending, items[position]);
            pending = Bundle::select(is_reached, items[position - 1], item);
        }
        items[0] = pending;
    }
}

#[inline(always)]
pub fn expect<W: LaneType, L: Lanes>(whole: Lanewise<W, L>) -> Lanewise<W, L> {
    whole
}

#[inline(always)]
pub fn expect_tangents<W: LaneType, D: Directions, L: Lanes>(
    whole: Tangents<W, D, L>,
) -> Tangents<W, D, L> {
    whole
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn get<W: LaneType, K: Key<W, L>, L: Lanes>(
    key: K,
    whole: Lanewise<W, L>,
) -> Lanewise<K::Item, L> {
    key.get(&whole)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn set<W: LaneType, K: Key<W, L>, L: Lanes>(
    key: K,
    mut whole: Lanewise<W, L>,
    item: Lanewise<K::Item, L>,
) -> Lanewise<W, L> {
    key.set(&mut whole, item);
    whole
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn get_tangents<W: LaneType, K: Key<W, L>, D: Directions, L: Lanes>(
    key: K,
    whole: Tangents<W, D, L>,
) -> Tangents<K::Item, D, L> {
    whole.map(
        #[inline(always)]
        |whole| key.get(whole),
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn set_tangents<W: LaneType, K: Key<W, L>, D: Directions, L: Lanes>(
    key: K,
    mut whole: Tangents<W, D, L>,
    item: Tangents<K::Item, D, L>,
) -> Tangents<W, D, L> {
    whole.update(
        &item,
        #[inline(always)]
        |whole, &item| key.set(whole, item),
    );
    whole
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn length<T: LaneType, L: Lanes, const N: usize>(
    array: Lanewise<[T; N], L>,
) -> Lanewise<u64, L> {
    Lanewise::splat(array.lanes, N as u64)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn zeros<T: LaneType, U: LaneType, L: Lanes, const N: usize>(
    array: Lanewise<[T; N], L>,
) -> Lanewise<[U; N], L> {
    Bundle::zero(array.lanes)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn zeroed<W: LaneType, L: Lanes>(whole: Lanewise<W, L>) -> Lanewise<W, L> {
    Bundle::zero(whole.lanes)
}

/// Part of a constant, of type `Self`, can stand where a `To` is needed.
#[diagnostic::on_unimplemented(
    message = "expected `{To}`, found a constant of type `{Self}`",
    label = "convert it with `as {To}`",
    note = "only an `f64` constant takes the float type that it needs"
)]
pub trait Adapts<To: LaneType>: LaneType {
    fn adapt<L: Lanes>(value: Lanewise<Self, L>) -> Lanewise<To, L>;
}

macro_rules! adapting_numbers {
    ($([$($generics:tt)*] $From:ty => $To:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Adapts<$To> for $From {
            #[inline(always)]
            fn adapt<L: Lanes>(value: Lanewise<Self, L>) -> Lanewise<$To, L> {
                cast(value)
            }
        }
    )*};
    ($($rigid:ident)*) => {
        adapting_numbers!($([] $rigid => $rigid),*);
    };
}

adapting_numbers!([T: Float + Scalar] f64 => T);
adapting_numbers!(f32 i8 i16 i32 i64 u8 u16 u32 u64 bool);

#[diagnostic::do_not_recommend]
impl<From: Adapts<To>, To: LaneType, const N: usize> Adapts<[To; N]> for [From; N] {
    #[inline(always)]
    fn adapt<L: Lanes>(value: Lanewise<Self, L>) -> Lanewise<[To; N], L> {
        let mut adapted: Lanewise<[To; N], L> = zeros(value);
        for item in 0..N {
            adapted.register[item] = From::adapt(value.register[item]);
        }
        adapted
    }
}

#[diagnostic::do_not_recommend]
impl<From: Adapts<To>, To: LaneType> Adapts<Option<To>> for Option<From> {
    #[inline(always)]
    fn adapt<L: Lanes>(value: Lanewise<Self, L>) -> Lanewise<Option<To>, L> {
        value.holding((value.register.0, From::adapt(value.register.1)))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn adapt<From: Adapts<To>, To: LaneType, L: Lanes>(
    value: Lanewise<From, L>,
) -> Lanewise<To, L> {
    From::adapt(value)
}

/// What a call returns: one value, or a tuple of them.
pub trait Returned<L: Lanes> {
    type Whole: LaneType;
    fn whole(self, context: Context<L>) -> Lanewise<Self::Whole, L>;
    /// Given a list of those of each value.
    fn tangents<D: Directions>(
        context: Context<L>,
        list: impl TangentList<L>,
    ) -> Tangents<Self::Whole, D, L>;
}

impl<T: LaneType, L: Lanes> Returned<L> for Lanewise<T, L> {
    type Whole = T;

    #[inline(always)]
    fn whole(self, _: Context<L>) -> Self {
        self
    }

    #[inline(always)]
    fn tangents<D: Directions>(
        context: Context<L>,
        list: impl TangentList<L>,
    ) -> Tangents<T, D, L> {
        tangents::widen(list.first(context))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn whole<R: Returned<L>, L: Lanes>(context: Context<L>, returned: R) -> Lanewise<R::Whole, L> {
    returned.whole(context)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn whole_tangents<R: Returned<L>, D: Directions, L: Lanes>(
    context: Context<L>,
    list: impl TangentList<L>,
    _: R,
) -> Tangents<R::Whole, D, L> {
    R::tangents(context, list)
}

macro_rules! tuple {
    (@fields $types:tt $Whole:ty, $($field:tt $T:ident)*) => {
        $(field!($types $Whole, $field: $T);)*
    };
    ($($field:tt $T:ident $U:ident)*) => {
        tuple!(@fields [$($T)*] ($($T,)*), $($field $T)*);

        #[diagnostic::do_not_recommend]
        impl<$($T: Adapts<$U>, $U: LaneType),*> Adapts<($($U,)*)> for ($($T,)*) {
            #[inline(always)]
            fn adapt<L: Lanes>(value: Lanewise<Self, L>) -> Lanewise<($($U,)*), L> {
                value.holding(($($T::adapt(value.register.$field),)*))
            }
        }

        #[allow(unused_variables)]
        impl<$($T: LaneType,)* L: Lanes> Returned<L> for ($(Lanewise<$T, L>,)*) {
            type Whole = ($($T,)*);

            #[inline(always)]
            fn whole(self, context: Context<L>) -> Lanewise<Self::Whole, L> {
                Lanewise { lanes: context.lanes(), register: self }
            }

            #[inline(always)]
            fn tangents<D: Directions>(context: Context<L>, list: impl TangentList<L>) -> Tangents<Self::Whole, D, L> {
                let whole: Tangents<Self::Whole, D, L> = Bundle::zero(context.lanes());
                $(
                    let whole = set_tangents(Field::<$field>, whole, tangents::widen(list.first::<$T>(context)));
                    let list = list.rest();
                )*
                whole
            }
        }
    };
}

for_each_tuple!(tuple);
