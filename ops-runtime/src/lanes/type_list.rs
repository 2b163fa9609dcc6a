//! Lists of element types, as trees of pairs, for the operands of a kernel.

use super::{Lanes, Lanewise};
use crate::element::{Compute, Element, Storage};
use opsmith_lang::{DType, MAX_OPERANDS, Number};
use std::marker::PhantomData;

/// A list of one type.
pub struct OneType<T>(PhantomData<T>);

/// A list that constants can join.
pub struct DTypes {
    items: [DType; MAX_OPERANDS],
    length: usize,
}

impl DTypes {
    const EMPTY: Self = Self {
        items: [DType::Bool; MAX_OPERANDS],
        length: 0,
    };

    const fn then(mut self, more: &[DType]) -> Self {
        let mut position = 0;
        while position < more.len() {
            self.items[self.length] = more[position];
            (self.length, position) = (self.length + 1, position + 1);
        }
        self
    }

    /// How many of them are among the `wanted`.
    pub const fn count(&self, wanted: &[DType]) -> usize {
        let (mut count, mut pair) = (0, 0);
        while pair < self.length * wanted.len() {
            count += self.items[pair / wanted.len()].is(wanted[pair % wanted.len()]) as usize;
            pair += 1;
        }
        count
    }

    pub const fn as_slice(&self) -> &[DType] {
        self.items.split_at(self.length).0
    }
}

/// A list of element types. A kernel's are all types that bodies compute in.
pub trait TypeList {
    const DTYPES: &'static DTypes;
    const LENGTH: usize = Self::DTYPES.length;
    /// The types that they are computed in.
    type Computed: TypeList;
    /// A value of each.
    type Values<L: Lanes>: Copy;

    fn splat<L: Lanes>(lanes: L, numbers: &[Number]) -> Self::Values<L>;
    fn first_lane<L: Lanes>(values: Self::Values<L>, numbers: &mut Vec<Number>);
}

impl TypeList for () {
    const DTYPES: &'static DTypes = &DTypes::EMPTY;
    type Computed = ();
    type Values<L: Lanes> = ();

    #[inline(always)]
    fn splat<L: Lanes>(_: L, _: &[Number]) {}
    fn first_lane<L: Lanes>((): (), _: &mut Vec<Number>) {}
}

impl<T: Element> TypeList for OneType<T> {
    const DTYPES: &'static DTypes = &DTypes::EMPTY.then(&[T::DTYPE]);
    type Computed = OneType<Compute<T>>;
    type Values<L: Lanes> = Lanewise<Compute<T>, L>;

    #[inline(always)]
    fn splat<L: Lanes>(lanes: L, numbers: &[Number]) -> Self::Values<L> {
        Lanewise::splat(
            lanes,
            Storage::from_number(Number {
                dtype: T::DTYPE.compute(),
                ..numbers[0]
            }),
        )
    }

    fn first_lane<L: Lanes>(value: Self::Values<L>, numbers: &mut Vec<Number>) {
        numbers.push(value.lane(0).into_number());
    }
}

impl<A: TypeList, B: TypeList> TypeList for (A, B) {
    const DTYPES: &'static DTypes = &DTypes::EMPTY
        .then(A::DTYPES.as_slice())
        .then(B::DTYPES.as_slice());
    type Computed = (A::Computed, B::Computed);
    type Values<L: Lanes> = (A::Values<L>, B::Values<L>);

    #[inline(always)]
    fn splat<L: Lanes>(lanes: L, numbers: &[Number]) -> Self::Values<L> {
        (
            A::splat(lanes, numbers),
            B::splat(lanes, &numbers[A::LENGTH..]),
        )
    }

    fn first_lane<L: Lanes>(values: Self::Values<L>, numbers: &mut Vec<Number>) {
        A::first_lane(values.0, numbers);
        B::first_lane(values.1, numbers);
    }
}
