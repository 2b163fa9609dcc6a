//! What `#[op]` implements for a row op, and how the runtime gets its compiled segments.

use super::description::Description;
use super::loops::{AllLoops, Compiled};
use super::part_loop::Part;
use super::vector_loop::Body;
use crate::element::Scalar;
use crate::lanes::{Context, LaneType, Lanes, Lanewise, One, OneType, Streamed, TypeList};
use opsmith_lang::DType;
use std::cell::RefCell;
use std::marker::PhantomData;

// How much is asked of an op. Each asks for all that those before it do.
pub const VALUE: u8 = 0;
pub const INPUT_GRADIENTS: u8 = 1;
/// Those by its parameters too, which a caller may have made from its inputs.
pub const ALL_GRADIENTS: u8 = 2;
/// More than anything asks.
pub const NEVER: u8 = 3;

/// A row op, at one choice of the types that it computes in.
pub trait Segmented<Types> {
    /// Shows the visitor the part that it wants, or else every part and every call of a row op.
    fn visit<V: Visitor>(visitor: &V);
}

pub trait Visitor {
    type Lanes: Lanes;
    /// The one [part](opsmith_lang::middle::rows::segment::Part::number) that it wants, if it wants only one.
    const PART: Option<usize>;

    /// Is shown a part, which is compiled if so much is asked as it `NEED`s. It expects the `UNIFORM` inputs to be
    /// the same along the row, and the `SUMMED` outputs only to be summed. Both are sets of bits.
    fn segment<
        const PART: usize,
        const NEED: u8,
        const COST: u64,
        const UNIFORM: u64,
        const SUMMED: u64,
        I: Operands<Self::Lanes>,
        O: Operands<Self::Lanes>,
    >(
        &self,
        step: impl Fn(Context<Self::Lanes>, I) -> O,
    );

    /// Is shown work that is in no part. It has the parts' lanes, so that rustc finds one mistake in both, and reports it once.
    fn outside_parts(&self, _work: impl Fn(Context<Self::Lanes>)) {}

    /// The row to give a call, whose value is needed from one amount on, and its gradients from another.
    fn row<const CALL: usize, const NEED: u8, const DERIVED: u8>(&self) -> impl RowArgument {
        Row
    }
}

/// Values in a tree of pairs, which a loop can load and store.
#[diagnostic::on_unimplemented(
    message = "a row op can't keep a tuple or an array that it knows only as a call's result",
    note = "give it a variable with its type written out, as in `let pair: (T, T) = ..`"
)]
pub trait Operands<L: Lanes> {
    type Types: Streamed<Values<L> = Self>;
}

impl<L: Lanes> Operands<L> for () {
    type Types = ();
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, L: Lanes> Operands<L> for Lanewise<T, L> {
    type Types = OneType<T>;
}

#[diagnostic::do_not_recommend]
impl<L: Lanes, A: Operands<L> + Copy, B: Operands<L> + Copy> Operands<L> for (A, B) {
    type Types = (A::Types, B::Types);
}

/// Has rustc infer that a value is of the type that the witness stands for.
#[inline(always)]
pub fn tie<T: LaneType, L: Lanes>(_witness: PhantomData<T>, _: &Lanewise<T, L>) {}

/// What one row op gives another as its row.
#[diagnostic::on_unimplemented(
    message = "this argument of a row op is its row",
    label = "pass the caller's own `Row` here"
)]
pub trait RowArgument: Copy {
    /// Is told which op it was given to.
    fn record<K: Segmented<Types>, Types>(self) {}
}

/// A row that is only there to have its type checked.
#[derive(Clone, Copy)]
pub struct Row;

impl RowArgument for Row {}

/// An elementwise function as compiled code.
#[derive(Clone, Copy)]
pub struct CompiledRoutine {
    pub loops: &'static AllLoops,
    /// The types of its streams.
    pub inputs: &'static [DType],
    pub outputs: &'static [DType],
    /// Its `Body::HELD`.
    pub held: Option<u64>,
    /// Its `Body::SUMMED`.
    pub summed: u64,
    pub prefetches: bool,
}

impl CompiledRoutine {
    /// That of an elementwise kernel.
    #[inline]
    pub(crate) fn whole(loops: &'static AllLoops, description: &Description) -> Self {
        Self {
            loops,
            inputs: description.inputs,
            outputs: description.outputs,
            held: None,
            summed: 0,
            prefetches: false,
        }
    }

    pub(super) const fn of<B: Body>() -> Self {
        Self {
            loops: Compiled::<B>::LOOPS,
            inputs: B::Inputs::DTYPES.as_slice(),
            outputs: B::Outputs::DTYPES.as_slice(),
            held: B::HELD,
            summed: B::SUMMED,
            prefetches: B::PREFETCHES,
        }
    }
}

/// What has been compiled of a row op, by the numbers of its outline.
#[derive(Default)]
pub struct Segments {
    parts: Vec<(usize, CompiledRoutine)>,
    callees: Vec<(usize, fn() -> Self)>,
}

impl Segments {
    /// A part of the op that these `calls` lead to.
    pub(super) fn find(&self, calls: &[usize], part: usize) -> Option<CompiledRoutine> {
        match calls {
            [] => Some(self.parts.iter().find(|each| each.0 == part)?.1),
            [call, rest @ ..] => {
                self.callees.iter().find(|each| each.0 == *call)?.1().find(rest, part)
            }
        }
    }
}

/// Those that are needed when so much is `ASKED`.
pub(super) fn of<K: Segmented<Types>, Types, const ASKED: u8>() -> Segments {
    let collector = Collector::<K, Types, ASKED>(RefCell::default(), PhantomData);
    K::visit(&collector);
    collector.0.into_inner()
}

/// It chooses in constants, so that rustc compiles nothing that isn't asked for.
struct Collector<K, Types, const ASKED: u8>(RefCell<Segments>, PhantomData<(K, Types)>);

impl<K: Segmented<Types>, Types, const ASKED: u8> Visitor for Collector<K, Types, ASKED> {
    type Lanes = One;
    const PART: Option<usize> = None;

    fn segment<
        const PART: usize,
        const NEED: u8,
        const COST: u64,
        const UNIFORM: u64,
        const SUMMED: u64,
        I: Operands<One>,
        O: Operands<One>,
    >(
        &self,
        _: impl Fn(Context<One>, I) -> O,
    ) {
        let compiled = const {
            match ASKED >= NEED {
                true => Some(CompiledRoutine::of::<
                    Part<K, Types, PART, COST, UNIFORM, SUMMED, I::Types, O::Types>,
                >()),
                false => None,
            }
        };
        self.0
            .borrow_mut()
            .parts
            .extend(compiled.map(|compiled| (PART, compiled)));
    }

    fn outside_parts(&self, work: impl Fn(Context<One>)) {
        work(Context::ONE);
    }

    fn row<const CALL: usize, const NEED: u8, const DERIVED: u8>(&self) -> impl RowArgument {
        RecordingRow::<ASKED, NEED, DERIVED> {
            segments: &self.0,
            call: CALL,
        }
    }
}

#[derive(Clone, Copy)]
struct RecordingRow<'r, const ASKED: u8, const NEED: u8, const DERIVED: u8> {
    segments: &'r RefCell<Segments>,
    call: usize,
}

impl<const ASKED: u8, const NEED: u8, const DERIVED: u8> RowArgument
    for RecordingRow<'_, ASKED, NEED, DERIVED>
{
    fn record<K: Segmented<Types>, Types>(self) {
        let callee: Option<fn() -> Segments> = const {
            match ASKED {
                _ if ASKED >= DERIVED => Some(of::<K, Types, ALL_GRADIENTS> as fn() -> Segments),
                _ if ASKED >= NEED => Some(of::<K, Types, VALUE> as fn() -> Segments),
                _ => None,
            }
        };
        self.segments
            .borrow_mut()
            .callees
            .extend(callee.map(|callee| (self.call, callee)));
    }
}
