//! What `#[op]` implements for each op.

use super::loops::{AllLoops, Compiled};
use super::segments::{self, Segmented, Segments};
use super::vector_loop::Whole;
use crate::lanes::callable::Declared;
use crate::lanes::{Context, Lanes, Streamed, TypeList};
use opsmith_lang::Number;
use opsmith_lang::ir::{Op, form::Form, storage::Halves, uses::Uses};

/// The forms, as types.
pub mod form {
    use super::Form;

    pub trait Marker {
        const FORM: Form;
    }

    macro_rules! markers {
        ($($name:ident),*) => {$(
            pub enum $name {}
            impl Marker for $name {
                const FORM: Form = Form::$name;
            }
        )*};
    }

    markers!(Value, Grad, Backward);
}

/// An op, as devices see it.
pub trait Described {
    const OP: &'static Op<'static>;
    const COST: u64;
    const IS_MOSTLY_CALLS: bool = false;
    const VALUE_USES: Uses = Uses::NONE;
    const USES: Uses = Uses::NONE;
}

impl<K: Declared> Described for K {
    const OP: &'static Op<'static> = <K as Declared>::OP;
    const COST: u64 = <K as Declared>::COST;
    const IS_MOSTLY_CALLS: bool = K::SIZE.is_mostly_calls();
    const VALUE_USES: Uses = <K as Declared>::VALUE_USES;
    const USES: Uses = <K as Declared>::USES;
}

/// From an op's parameters to the text of a `#[require]` that they break.
pub type Requirements = fn(&[Number], Halves) -> Option<&'static str>;

/// One form of an op, at one choice of the types that it computes in.
pub trait Kernel<F, Types>: Described {
    type Params: TypeList;
    /// The other arguments, and then any `dy`.
    type Inputs: Streamed;
    type Outputs: Streamed;
    const CODE: Code;
    /// For a call that [is short](opsmith_lang::ir::storage::is_short), if the op has short bodies. A row op's segments
    /// choose those as they run.
    const SHORT_CODE: Code = Self::CODE;
    const UNMET: Requirements = |_, _| None;
}

/// What rustc compiles for the CPU.
#[derive(Clone, Copy)]
pub enum Code {
    Loops(&'static AllLoops),
    /// Those of a row op.
    Segments(fn() -> Segments),
}

impl Code {
    pub const fn elementwise<
        K: Elementwise<F, Types>,
        F: form::Marker,
        Types,
        const IS_SHORT: bool,
    >() -> Self {
        Self::Loops(Compiled::<Whole<K, F, Types, IS_SHORT>>::LOOPS)
    }

    pub const fn segmented<K: Segmented<Types>, F: form::Marker, Types>() -> Self {
        Self::Segments(
            const {
                match F::FORM {
                    Form::Value => segments::of::<K, Types, { segments::VALUE }>,
                    Form::Grad | Form::Backward => {
                        segments::of::<K, Types, { segments::INPUT_GRADIENTS }>
                    }
                }
            },
        )
    }
}

/// A kernel that is a function of one element.
pub trait Elementwise<F, Types>: Kernel<F, Types> {
    fn step<L: Lanes>(
        context: Context<L>,
        params: <Self::Params as TypeList>::Values<L>,
        inputs: <Self::Inputs as TypeList>::Values<L>,
    ) -> <Self::Outputs as TypeList>::Values<L>;

    /// `step` for these parameters, with what depends only on them done already.
    #[inline(always)]
    fn prepared<L: Lanes>(
        context: Context<L>,
        params: <Self::Params as TypeList>::Values<L>,
    ) -> impl Fn(<Self::Inputs as TypeList>::Values<L>) -> <Self::Outputs as TypeList>::Values<L>
    {
        #[inline(always)]
        move |inputs| Self::step(context, params, inputs)
    }
}
