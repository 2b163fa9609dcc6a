//! An op as source, for someone else's kernel.

use crate::error::{Cause, Error, Result};
use crate::host::float_mode;

use opsmith_lang::back::Spec;
use opsmith_lang::back::cuda;
use opsmith_lang::back::export::{self, Target};
use opsmith_lang::ir::Op;
use opsmith_lang::ir::form::Form;
use opsmith_lang::{DType, Number};

/// The op at these types as the function `name`, with its first parameters fixed at `params`.
pub fn device_function(
    op: &Op,
    types: &[DType],
    params: &[Number],
    target: Target,
    name: &str,
) -> Result<String> {
    let function = || export::function(op, types, params, target, name);
    float_mode::with_standard(function).map_err(|reason| {
        refusal(
            "device_function",
            format!("can't export `{}`: {reason}", op.name),
        )
    })
}

/// The error of the public call that is named `call`.
pub fn refusal(call: &'static str, reason: String) -> Error {
    Cause::Export(reason).during(call)
}

/// The op's kernels for tensors of these types, contiguous and strided, or else over rows.
pub fn cuda_source(op: &Op, types: &[DType]) -> String {
    if op.signature.row.is_some() {
        let kernel = || export::kernel(op, Form::Value, types, Target::Cuda, op.name);
        return float_mode::with_standard(kernel).map_or_else(
            |reason| format!("#error {reason:?}\n"),
            |kernel| kernel.source,
        );
    }
    let traversals = cuda::standalone_traversals(op);
    float_mode::with_standard(|| cuda::source(op, &Spec::plain(op, types), &traversals))
}
