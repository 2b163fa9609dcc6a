//! An op as source, for someone else's kernel.

use crate::error::{Cause, Error, Result};
use crate::host::float_mode;
use opsmith_lang::back::export::{self, Target};
use opsmith_lang::ir::Op;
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
