//! Calls by name, on tensors whose element types are known only at run time.

mod any;
mod bind;
#[doc(hidden)]
pub mod table;

use crate::call::argument::{Destination, Target};
use crate::call::run::run_described;
use crate::error::{Cause, During};
use crate::kernel::description::Description;
use crate::{Device, Result};
use opsmith_lang::DType;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::{Op, Role, Type};
use std::fmt;

pub use any::{AnyOperand, AnyOutput, AnyTensor};

/// A standard op. It prints as its signature: `clip<T: Num>(x: T, #[param] min: T, #[param] max: T) -> T`.
///
/// Its calls take a value for each argument, in order, and follow the rules of the op's methods.
/// But a scalar may have any type: it is rounded to a float, and must be exact as an integer.
pub struct StandardOp {
    op: &'static Op<'static>,
    /// For each form, a kernel for each type that the op computes in.
    kernels: [&'static [Description]; 3],
}

impl StandardOp {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.op.name
    }

    /// The names of the arguments that may be tensors, which come first.
    pub fn inputs(&self) -> Vec<&'static str> {
        self.names(Role::Input)
    }

    /// The names of the arguments that must be scalars.
    pub fn params(&self) -> Vec<&'static str> {
        self.names(Role::Param)
    }

    /// How many results it has.
    pub fn output_count(&self) -> usize {
        Form::Value.of(&self.op.signature).results().count()
    }

    /// Whether [`backward`](Self::backward) works, at float types.
    pub fn is_differentiable(&self) -> bool {
        !self.kernels[Form::Backward as usize].is_empty()
    }

    /// Applies it, into new tensors.
    pub fn call<D: Device>(&self, args: &[AnyOperand<'_, D>]) -> Result<Vec<AnyTensor<D>>> {
        self.run_new(Form::Value, args, &[])
    }

    /// Applies it, into existing memory.
    pub fn call_into<D: Device>(
        &self,
        args: &[AnyOperand<'_, D>],
        outputs: &mut [AnyOutput<'_, D>],
    ) -> Result<()> {
        let bound = self.bind(Form::Value, args, &[]).during(self.name())?;
        let given: Vec<_> = outputs.iter().map(|output| output.place().dtype).collect();
        if given != bound.outputs {
            let list = |dtypes: &[DType]| {
                dtypes
                    .iter()
                    .map(|dtype| dtype.name())
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            return Err(Cause::Dynamic(format!(
                "the results are [{}], but the outputs are [{}]",
                list(&bound.outputs),
                list(&given)
            ))
            .during(self.name()));
        }
        let mut targets: Vec<_> = outputs
            .iter()
            .map(|output| Target(Destination::Existing(output.place())))
            .collect();
        run_described(self.name(), bound.kernel, &bound.args, &mut targets)
    }

    /// The partial derivative by each float input, as the op's `_grad` gives.
    pub fn grad<D: Device>(&self, args: &[AnyOperand<'_, D>]) -> Result<Vec<AnyTensor<D>>> {
        self.run_new(Form::Grad, args, &[])
    }

    /// The gradient of each float input, given one `dy` for each result, as the op's `_backward` gives.
    pub fn backward<D: Device>(
        &self,
        args: &[AnyOperand<'_, D>],
        dys: &[AnyOperand<'_, D>],
    ) -> Result<Vec<AnyTensor<D>>> {
        self.run_new(Form::Backward, args, dys)
    }

    fn names(&self, role: Role) -> Vec<&'static str> {
        self.op
            .signature
            .with_role(role)
            .map(|arg| self.op.signature.args[arg].name)
            .collect()
    }

    fn run_new<D: Device>(
        &self,
        form: Form,
        args: &[AnyOperand<'_, D>],
        dys: &[AnyOperand<'_, D>],
    ) -> Result<Vec<AnyTensor<D>>> {
        let bound = self.bind(form, args, dys).during(self.name())?;
        let mut results: Vec<_> = bound
            .outputs
            .iter()
            .map(|&dtype| any::fresh::<D>(dtype))
            .collect();
        run_described(
            self.name(),
            bound.kernel,
            &bound.args,
            &mut results
                .iter_mut()
                .map(|result| result.target())
                .collect::<Vec<_>>(),
        )?;
        Ok(results.into_iter().map(|result| result.finish()).collect())
    }
}

impl fmt::Display for StandardOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = &self.op.signature;
        let name = |ty: &Type| {
            if let Type::Concrete(dtype) = ty {
                dtype.name()
            } else {
                "T"
            }
        };
        let args = signature.args.iter().map(|arg| {
            format!(
                "{}{}: {}",
                if arg.role == Role::Param {
                    "#[param] "
                } else {
                    ""
                },
                arg.name,
                name(&arg.ty)
            )
        });
        let returns = signature
            .returns
            .iter()
            .map(name)
            .collect::<Vec<_>>()
            .join(", ");
        let returns = if self.output_count() == 1 {
            returns
        } else {
            format!("({returns})")
        };
        write!(
            f,
            "{}<T: {:?}>({}) -> {returns}",
            self.name(),
            signature.generics[0],
            args.collect::<Vec<_>>().join(", ")
        )
    }
}

impl fmt::Debug for StandardOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
