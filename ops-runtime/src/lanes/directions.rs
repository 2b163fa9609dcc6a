//! Sets of directions, as types, so that rustc compiles only the tangents that a call has.
//!
//! A gradient has a direction for each input. They are the leaves of a tree of pairs, in which [`Off`] stands for a
//! whole branch that has none.

/// A set of directions.
pub trait Directions: Copy {
    /// Whether the set has any.
    const ANY: bool;
    /// [`On`] if it has.
    type Any: Directions;
    type Or<Other: Directions>: Directions;
    type Left: Directions;
    type Right: Directions;
    /// A `V` for each.
    type Of<V: Copy>: Copy;

    fn branches<V: Copy>(of: Self::Of<V>) -> (Of<Self::Left, V>, Of<Self::Right, V>);
    /// That of a leaf.
    fn leaf<V: Copy>(of: Self::Of<V>) -> Option<V>;
    /// For each of these directions, combines what two other sets have for it.
    fn zip<A: Directions, B: Directions, X: Copy, Y: Copy, Z: Copy>(
        a: A::Of<X>,
        b: B::Of<Y>,
        combine: impl Fn(Option<X>, Option<Y>) -> Z + Copy,
    ) -> Self::Of<Z>;
}

/// The union.
pub type Or<A, B> = <A as Directions>::Or<B>;

type Of<D, V> = <D as Directions>::Of<V>;

/// No direction.
#[derive(Clone, Copy)]
pub enum Off {}

/// One direction.
#[derive(Clone, Copy)]
pub enum On {}

impl Directions for Off {
    const ANY: bool = false;
    type Any = Off;
    type Or<Other: Directions> = Other;
    type Left = Off;
    type Right = Off;
    type Of<V: Copy> = ();

    #[inline(always)]
    fn branches<V: Copy>((): ()) -> ((), ()) {
        ((), ())
    }

    #[inline(always)]
    fn leaf<V: Copy>((): ()) -> Option<V> {
        None
    }

    #[inline(always)]
    fn zip<A: Directions, B: Directions, X: Copy, Y: Copy, Z: Copy>(
        _: A::Of<X>,
        _: B::Of<Y>,
        _: impl Fn(Option<X>, Option<Y>) -> Z + Copy,
    ) {
    }
}

impl Directions for On {
    const ANY: bool = true;
    type Any = On;
    type Or<Other: Directions> = On;
    type Left = On;
    type Right = On;
    type Of<V: Copy> = V;

    #[inline(always)]
    fn branches<V: Copy>(value: V) -> (V, V) {
        (value, value)
    }

    #[inline(always)]
    fn leaf<V: Copy>(value: V) -> Option<V> {
        Some(value)
    }

    #[inline(always)]
    fn zip<A: Directions, B: Directions, X: Copy, Y: Copy, Z: Copy>(
        a: A::Of<X>,
        b: B::Of<Y>,
        combine: impl Fn(Option<X>, Option<Y>) -> Z + Copy,
    ) -> Z {
        combine(A::leaf(a), B::leaf(b))
    }
}

impl<Left: Directions, Right: Directions> Directions for (Left, Right) {
    const ANY: bool = Left::ANY || Right::ANY;
    type Any = Or<Left::Any, Right::Any>;
    type Or<Other: Directions> = (Or<Left, Other::Left>, Or<Right, Other::Right>);
    type Left = Left;
    type Right = Right;
    type Of<V: Copy> = (Left::Of<V>, Right::Of<V>);

    #[inline(always)]
    fn branches<V: Copy>(pair: Self::Of<V>) -> Self::Of<V> {
        pair
    }

    fn leaf<V: Copy>(_: Self::Of<V>) -> Option<V> {
        unreachable!("the sets of one gradient have one shape")
    }

    #[inline(always)]
    fn zip<A: Directions, B: Directions, X: Copy, Y: Copy, Z: Copy>(
        a: A::Of<X>,
        b: B::Of<Y>,
        combine: impl Fn(Option<X>, Option<Y>) -> Z + Copy,
    ) -> Self::Of<Z> {
        let (a, b) = (A::branches(a), B::branches(b));
        (
            Left::zip::<A::Left, B::Left, X, Y, Z>(a.0, b.0, combine),
            Right::zip::<A::Right, B::Right, X, Y, Z>(a.1, b.1, combine),
        )
    }
}
