//! A kernel as a value, so that the planner and the devices are compiled once for all ops.

use super::loops::{AllLoops, Compiled};
use super::overflow::ConstantCheck;
use super::{Kernel, Requirements, form};
use crate::error::Outcome;
use crate::lanes::TypeList;
use opsmith_lang::DType;
use opsmith_lang::ir::{Op, form::Form, storage::Halves, uses::Uses};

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

    /// With the CPU's loops, which are compiled only if they are `wanted`.
    pub const fn with_loops<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList>(
        wanted: bool,
    ) -> Self {
        let mut description = Self::of::<K, F, Types>();
        if wanted {
            description.loops = Some(Compiled::<K, F, Types::Computed>::LOOPS);
        }
        description
    }
}
