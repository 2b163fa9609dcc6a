//! A kernel as a value, so that the planner and the devices are compiled once for all ops.

use super::link_check::{LinkCheck, describe_params};
use super::{Code, Described, Kernel, Requirements, form};
use crate::error::{Cause, Outcome};
use crate::lanes::TypeList;
use opsmith_lang::ir::storage::{Halves, is_short};
use opsmith_lang::ir::{Op, form::Form, uses::Uses};
use opsmith_lang::{DType, Number};

/// A [`Kernel`], with its types left to run time.
#[derive(Clone, Copy)]
pub struct Description {
    pub op: &'static Op<'static>,
    pub form: Form,
    pub cost: u64,
    unmet: Requirements,
    link_check: &'static Option<LinkCheck>,
    /// The dtype of each type parameter, as it is stored.
    pub stored: &'static [DType],
    /// The same, but with f32 for a half unless the op tells them apart, so that they share a kernel.
    pub types: &'static [DType],
    /// Those of `types`.
    pub halves: Halves,
    pub inputs: &'static [DType],
    pub outputs: &'static [DType],
    pub code: Option<Code>,
}

impl Description {
    /// For tensors of these `Types`.
    pub const fn of<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList>() -> Self {
        let types = types::<K, Types>();
        let mut halves = Halves::of(types);
        halves.is_short =
            K::USES.has(Uses::SHORT_BODIES) && is_short(&K::OP.signature, F::FORM, types);
        Self {
            op: K::OP,
            form: F::FORM,
            cost: K::COST,
            unmet: K::UNMET,
            link_check: const { &LinkCheck::of::<K>(F::FORM, self::types::<K, Types>()) },
            stored: Types::DTYPES.as_slice(),
            types,
            halves,
            inputs: K::Inputs::DTYPES.as_slice(),
            outputs: K::Outputs::DTYPES.as_slice(),
            code: None,
        }
    }

    /// Whether the op can run at these types.
    #[inline(always)]
    pub(crate) fn check_constants(&self) -> Outcome<()> {
        self.link_check
            .as_ref()
            .map_or(Ok(()), LinkCheck::constants)
    }

    /// Whether the parameters meet each `#[require]` of the op, and of the ops that it calls.
    #[inline(always)]
    pub(crate) fn check_requirements(&self, params: &[Number]) -> Outcome<()> {
        if let Some(condition) = (self.unmet)(params, self.halves) {
            let given = describe_params(self.op, params.iter().copied().map(Some));
            return Err(Cause::Requirement { condition, given });
        }
        self.link_check
            .as_ref()
            .map_or(Ok(()), |check| check.callee_requirements(params))
    }

    /// With the CPU's loops, which are compiled only if they are `wanted`.
    pub const fn with_loops<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList>(
        wanted: bool,
    ) -> Self {
        let mut description = Self::of::<K, F, Types>();
        if wanted {
            description.code = Some(match description.halves.is_short {
                true => K::SHORT_CODE,
                false => K::CODE,
            });
        }
        description
    }
}

const fn types<K: Described, Types: TypeList>() -> &'static [DType] {
    match K::USES.has(Uses::HALVES) {
        true => Types::DTYPES.as_slice(),
        false => Types::Computed::DTYPES.as_slice(),
    }
}
