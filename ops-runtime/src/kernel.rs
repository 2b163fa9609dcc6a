//! What `#[op]` implements for each op.

use crate::Device;
use crate::cpu::loops::{AllLoops, Compiled};
use crate::element::Scalar;
use crate::lanes::cast::cast_tangent;
use crate::lanes::{Context, Lanes, Lanewise, Row};
use opsmith_lang::back::Spec;
use opsmith_lang::back::cuda::{self, Traversal};
use opsmith_lang::form::Form;
use opsmith_lang::ir::Op;
use opsmith_lang::reach::Summary;
use opsmith_lang::{DType, Number};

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

/// An op, as other ops see it.
pub trait Declared {
    const OP: &'static Op<'static>;
    const SUMMARY: &'static Summary<'static>;
    /// Roughly how many vector instructions its value takes.
    const COST: u64;
    /// Has a method `call`, with the op's own type parameters and arguments.
    type Callable<L: Lanes, M>;
    fn callable<L: Lanes, M>(context: Context<L>, mode: M) -> Self::Callable<L, M>;
}

/// An op, as devices see it.
pub trait Described {
    const OP: &'static Op<'static>;
    const COST: u64;
}

impl<K: Declared> Described for K {
    const OP: &'static Op<'static> = <K as Declared>::OP;
    const COST: u64 = <K as Declared>::COST;
}

/// From an op's parameters to the text of a `#[require]` that they break.
pub type Requirements = fn(&[Number]) -> Option<&'static str>;

/// One form of an op, at one choice of the types that it computes in.
pub trait Kernel<F, Types>: Described {
    type Params: Row;
    /// The other arguments, and then any `dy`.
    type Inputs: Row;
    type Outputs: Row;
    const UNMET: Requirements = |_| None;

    fn step<L: Lanes>(
        context: Context<L>,
        params: <Self::Params as Row>::Values<L>,
        inputs: <Self::Inputs as Row>::Values<L>,
    ) -> <Self::Outputs as Row>::Values<L>;

    /// `step` for these parameters, with what depends only on them done already.
    #[inline(always)]
    fn prepared<L: Lanes>(
        context: Context<L>,
        params: <Self::Params as Row>::Values<L>,
    ) -> impl Fn(<Self::Inputs as Row>::Values<L>) -> <Self::Outputs as Row>::Values<L> {
        #[inline(always)]
        move |inputs| Self::step(context, params, inputs)
    }
}

/// A [`Kernel`], with its types left to run time.
#[derive(Clone, Copy)]
pub struct Description {
    pub op: &'static Op<'static>,
    pub form: Form,
    pub cost: u64,
    pub unmet: Requirements,
    pub types: &'static [DType],
    pub inputs: &'static [DType],
    pub outputs: &'static [DType],
    pub loops: Option<&'static AllLoops>,
}

impl Description {
    pub const fn of<K: Kernel<F, Types>, F: form::Marker, Types: Row>() -> Self {
        Self {
            op: K::OP,
            form: F::FORM,
            cost: K::COST,
            unmet: K::UNMET,
            types: Types::DTYPES.as_slice(),
            inputs: K::Inputs::DTYPES.as_slice(),
            outputs: K::Outputs::DTYPES.as_slice(),
            loops: None,
        }
    }

    /// With the code that `D` needs to run it.
    pub const fn on<K: Kernel<F, Types>, F: form::Marker, Types: Row, D: Device>() -> Self {
        Self {
            loops: if D::RUNS_LOOPS {
                Some(Compiled::<K, F, Types>::LOOPS)
            } else {
                None
            },
            ..Self::of::<K, F, Types>()
        }
    }
}

/// What a call from one op to another asks for.
pub trait Mode<L: Lanes> {
    const IS_PRIMAL: bool = false;
    /// The argument that has a tangent.
    const ALONG: usize = usize::MAX;
    fn seed<T: Scalar>(self, context: Context<L>) -> Lanewise<T, L>;
}

/// Asks for the outputs.
pub struct Primal;

/// Asks for the outputs' tangents, given that of argument `ARG`.
pub struct Along<const ARG: usize, S: Scalar, L: Lanes>(pub Lanewise<S, L>);

impl<L: Lanes> Mode<L> for Primal {
    const IS_PRIMAL: bool = true;

    fn seed<T: Scalar>(self, context: Context<L>) -> Lanewise<T, L> {
        Lanewise::splat(context.lanes(), T::default())
    }
}

impl<const ARG: usize, S: Scalar, L: Lanes> Mode<L> for Along<ARG, S, L> {
    const ALONG: usize = ARG;

    #[inline(always)]
    fn seed<T: Scalar>(self, _: Context<L>) -> Lanewise<T, L> {
        cast_tangent(self.0)
    }
}

/// A `&mut` argument of a call between ops.
pub struct Mut<V>(pub V);

/// A callee's path, resolved to its op.
pub trait Resolved {
    type Op: Declared;
}

/// What a callee resolves to when it isn't an op. Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "an op can only call other ops, and no op here has this name",
    label = "not an op",
    note = "put `#[op(helper)]` on a plain function, or import an op with `use`"
)]
pub trait NotAnOp {
    type __Op: Declared;
}

/// The op's kernels for tensors of these types, contiguous and strided.
pub fn cuda_source(op: &Op, types: &[DType]) -> String {
    let strided = Traversal::Strided {
        axes: crate::layout::MAX_AXES,
        wide: true,
    };
    cuda::source(
        op,
        &Spec::plain(op, types),
        &[Traversal::Contiguous, strided],
    )
}
