//! Sets of directions, as types, so that rustc compiles only the tangents that a call has.
//!
//! A gradient has a direction for each input. They are the leaves of a tree of pairs, in which [`Off`] stands for a
//! whole branch that has none. Every choice here is a constant's, since branches would slow LLVM before it folded them.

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

    fn branches<V: Copy>(_: &Self::Of<V>) -> Branches<'_, Self, V> {
        unreachable!("the sets of one gradient have one shape")
    }

    fn leaf<V: Copy>(_: &Self::Of<V>) -> &V {
        unreachable!("the sets of one gradient have one shape")
    }

    fn map<V: Copy, W: Copy>(of: &Self::Of<V>, map: impl Fn(&V) -> W + Copy) -> Self::Of<W>;

    /// For each of these directions: what `both` makes of what two other sets have, or what one has, or `neither`.
    fn merge<A: Directions, B: Directions, V: Copy>(
        a: &A::Of<V>,
        b: &B::Of<V>,
        both: impl Fn(&V, &V) -> V + Copy,
        neither: impl Fn() -> V + Copy,
    ) -> Self::Of<V>;

    fn update<V: Copy, W: Copy>(
        of: &mut Self::Of<V>,
        with: &Self::Of<W>,
        update: impl Fn(&mut V, &W) + Copy,
    );
}

/// The union.
pub type Or<A, B> = <A as Directions>::Or<B>;

type Of<D, V> = <D as Directions>::Of<V>;

type Branches<'b, D, V> = (
    &'b Of<<D as Directions>::Left, V>,
    &'b Of<<D as Directions>::Right, V>,
);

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
    fn branches<V: Copy>((): &()) -> (&(), &()) {
        (&(), &())
    }

    #[inline(always)]
    fn map<V: Copy, W: Copy>((): &(), _: impl Fn(&V) -> W + Copy) {}

    #[inline(always)]
    fn merge<A: Directions, B: Directions, V: Copy>(
        _: &A::Of<V>,
        _: &B::Of<V>,
        _: impl Fn(&V, &V) -> V + Copy,
        _: impl Fn() -> V + Copy,
    ) {
    }

    #[inline(always)]
    fn update<V: Copy, W: Copy>((): &mut (), (): &(), _: impl Fn(&mut V, &W) + Copy) {}
}

impl Directions for On {
    const ANY: bool = true;
    type Any = On;
    type Or<Other: Directions> = On;
    type Left = On;
    type Right = On;
    type Of<V: Copy> = V;

    #[inline(always)]
    fn leaf<V: Copy>(value: &V) -> &V {
        value
    }

    #[inline(always)]
    fn map<V: Copy, W: Copy>(value: &V, map: impl Fn(&V) -> W + Copy) -> W {
        map(value)
    }

    #[inline(always)]
    fn merge<A: Directions, B: Directions, V: Copy>(
        a: &A::Of<V>,
        b: &B::Of<V>,
        both: impl Fn(&V, &V) -> V + Copy,
        neither: impl Fn() -> V + Copy,
    ) -> V {
        if const { A::ANY && B::ANY } {
            both(A::leaf(a), B::leaf(b))
        } else if const { A::ANY } {
            *A::leaf(a)
        } else if const { B::ANY } {
            *B::leaf(b)
        } else {
            neither()
        }
    }

    #[inline(always)]
    fn update<V: Copy, W: Copy>(value: &mut V, with: &W, update: impl Fn(&mut V, &W) + Copy) {
        update(value, with);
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
    fn branches<V: Copy>((left, right): &Self::Of<V>) -> (&Left::Of<V>, &Right::Of<V>) {
        (left, right)
    }

    #[inline(always)]
    fn map<V: Copy, W: Copy>(
        (left, right): &Self::Of<V>,
        map: impl Fn(&V) -> W + Copy,
    ) -> Self::Of<W> {
        (Left::map(left, map), Right::map(right, map))
    }

    #[inline(always)]
    fn merge<A: Directions, B: Directions, V: Copy>(
        a: &A::Of<V>,
        b: &B::Of<V>,
        both: impl Fn(&V, &V) -> V + Copy,
        neither: impl Fn() -> V + Copy,
    ) -> Self::Of<V> {
        let (a, b) = (A::branches(a), B::branches(b));
        (
            Left::merge::<A::Left, B::Left, V>(a.0, b.0, both, neither),
            Right::merge::<A::Right, B::Right, V>(a.1, b.1, both, neither),
        )
    }

    #[inline(always)]
    fn update<V: Copy, W: Copy>(
        of: &mut Self::Of<V>,
        with: &Self::Of<W>,
        update: impl Fn(&mut V, &W) + Copy,
    ) {
        Left::update(&mut of.0, &with.0, update);
        Right::update(&mut of.1, &with.1, update);
    }
}
