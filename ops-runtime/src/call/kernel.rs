//! What `#[op]` implements for each op.

use crate::Device;
use crate::call::overflow::ConstantCheck;
use crate::cpu::loops::{AllLoops, Compiled};
use crate::error::Outcome;
use crate::host::float_mode;
use crate::lanes::callable::Declared;
use crate::lanes::{Context, Lanes, TypeList};
use opsmith_lang::back::Spec;
use opsmith_lang::back::cuda::{self, Traversal};
use opsmith_lang::ir::Op;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::storage::Halves;
use opsmith_lang::ir::uses::Uses;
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

/// An op, as devices see it.
pub trait Described {
    const OP: &'static Op<'static>;
    const COST: u64;
    const VALUE_USES: Uses = Uses::NONE;
    const USES: Uses = Uses::NONE;
}

impl<K: Declared> Described for K {
    const OP: &'static Op<'static> = <K as Declared>::OP;
    const COST: u64 = <K as Declared>::COST;
    const VALUE_USES: Uses = <K as Declared>::VALUE_USES;
    const USES: Uses = <K as Declared>::USES;
}

/// From an op's parameters to the text of a `#[require]` that they break.
pub type Requirements = fn(&[Number], Halves) -> Option<&'static str>;

/// One form of an op, at one choice of the types that it computes in.
pub trait Kernel<F, Types>: Described {
    type Params: TypeList;
    /// The other arguments, and then any `dy`.
    type Inputs: TypeList;
    type Outputs: TypeList;
    const UNMET: Requirements = |_, _| None;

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

/// A [`Kernel`], with its types left to run time.
#[derive(Clone, Copy)]
pub struct Description {
    pub op: &'static Op<'static>,
    pub form: Form,
    pub cost: u64,
    pub unmet: Requirements,
    pub constants: &'static Option<ConstantCheck>,
    /// The dtype of each type parameter, as it is stored.
    pub stored: &'static [DType],
    /// The same, but with f32 for a half unless the op tells them apart, so that they share a kernel.
    pub types: &'static [DType],
    /// Those of `types`.
    pub halves: Halves,
    pub inputs: &'static [DType],
    pub outputs: &'static [DType],
    pub loops: Option<&'static AllLoops>,
}

impl Description {
    /// For tensors of these `Types`.
    pub const fn of<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList>() -> Self {
        let types = match K::USES.has(Uses::HALVES) {
            true => Types::DTYPES.as_slice(),
            false => Types::Computed::DTYPES.as_slice(),
        };
        Self {
            op: K::OP,
            form: F::FORM,
            cost: K::COST,
            unmet: K::UNMET,
            constants: const { &ConstantCheck::of::<K, Types::Computed>(F::FORM) },
            stored: Types::DTYPES.as_slice(),
            types,
            halves: Halves::of(types),
            inputs: K::Inputs::DTYPES.as_slice(),
            outputs: K::Outputs::DTYPES.as_slice(),
            loops: None,
        }
    }

    /// Whether the op can run at these types.
    #[inline(always)]
    pub(crate) fn check_constants(&self) -> Outcome<()> {
        self.constants.as_ref().map_or(Ok(()), ConstantCheck::run)
    }

    /// With the code that `D` needs to run it.
    pub const fn on<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList, D: Device>()
    -> Self {
        Self {
            loops: if D::RUNS_LOOPS {
                Some(Compiled::<K, F, Types::Computed>::LOOPS)
            } else {
                None
            },
            ..Self::of::<K, F, Types>()
        }
    }
}

/// The op's kernels for tensors of these types, contiguous and strided.
pub fn cuda_source(op: &Op, types: &[DType]) -> String {
    let strided = Traversal::Strided {
        axes: crate::tensor::layout::MAX_AXES,
        wide: true,
    };
    let traversals = [Traversal::Contiguous, strided];
    float_mode::with_standard(|| cuda::source(op, &Spec::plain(op, types), &traversals))
}
