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
use opsmith_lang::ir::{Arg, Op, Role, TableLeaf, Type};
use std::fmt;

pub use any::{AnyOperand, AnyOutput, AnyTensor};

/// What the standard ops call their type parameters.
const TYPE_NAMES: [&str; 2] = ["T", "I"];

/// A standard op. It prints as its signature: `clip<T: Num>(x: T, #[param] min: T, #[param] max: T) -> T`.
///
/// Its calls take a value for each argument, in order, and follow the rules of the op's methods.
/// But a scalar may have any type: it is rounded to a float, and must be exact as an integer.
/// A row op takes its [axes](AnyOperand::axes) between its inputs and its parameters.
/// A table is a tensor, and an index is left out.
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

    /// The names of the arguments that are tables.
    pub fn tables(&self) -> Vec<&'static str> {
        let signature = &self.op.signature;
        signature
            .tables()
            .map(|arg| signature.args[arg].name)
            .collect()
    }

    /// How many results it has.
    pub fn output_count(&self) -> usize {
        Form::Value.of(&self.op.signature).results().count()
    }

    /// Whether it takes axes, after its inputs. Such an op has no [`grad`](Self::grad).
    pub fn is_row_op(&self) -> bool {
        self.op.signature.row.is_some()
    }

    /// Whether there is an input at this position that has size 1 along the row's axes.
    pub fn is_per_row_input(&self, input: usize) -> bool {
        self.op
            .signature
            .args
            .get(input)
            .is_some_and(|arg| arg.is_per_row)
    }

    /// The same of a result, and so of its `dy`.
    pub fn is_per_row_output(&self, output: usize) -> bool {
        self.op.signature.is_per_row_output(output)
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
        let signature = &self.op.signature;
        let args = signature
            .with_role(role)
            .filter(|&arg| !signature.is_row(arg) && signature.args[arg].of_table.is_none());
        args.map(|arg| signature.args[arg].name).collect()
    }

    /// The arguments that a call gives, each with its position in the signature, where a row is two and a table three.
    fn written_args(&self) -> impl Iterator<Item = (usize, &'static Arg<'static>)> {
        let args = self.op.signature.args.iter().enumerate();
        args.filter(|arg| is_written(arg.1))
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

/// Whether a call gives something for it.
fn is_written(arg: &Arg) -> bool {
    arg.role != Role::Index && matches!(arg.of_table, None | Some(TableLeaf::Missing))
}

/// An argument's name as it was written. A signature knows a row by its length.
fn written_name(name: &str) -> &str {
    name.trim_end_matches(".len()")
}

impl fmt::Display for StandardOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signature = &self.op.signature;
        let spell = |ty: Type, is_per_row: bool| {
            let name = match ty {
                Type::Param(param) => TYPE_NAMES[param],
                concrete => concrete.at(&[]).name(),
            };
            match is_per_row {
                true => format!("PerRow<{name}>"),
                false => name.into(),
            }
        };
        let generics = TYPE_NAMES.iter().zip(signature.generics);
        let generics: Vec<_> = generics
            .map(|(name, class)| format!("{name}: {class:?}"))
            .collect();
        let args = self.written_args().map(|(position, arg)| {
            let (name, ty) = (arg.name, spell(arg.ty, arg.is_per_row));
            match arg.role {
                _ if signature.is_row(position) => format!("{}: Row", written_name(name)),
                Role::Param if arg.of_table.is_some() => format!("#[param] {name}: &[{ty}]"),
                Role::Param => format!("#[param] {name}: {ty}"),
                _ => format!("{name}: {ty}"),
            }
        });
        let results = Form::Value.of(signature).results();
        let results: Vec<_> = results
            .map(|port| spell(port.ty, port.is_per_row))
            .collect();
        let returns = match &results[..] {
            [only] => only.clone(),
            several => format!("({})", several.join(", ")),
        };
        write!(
            f,
            "{}<{}>({}) -> {returns}",
            self.name(),
            generics.join(", "),
            args.collect::<Vec<_>>().join(", ")
        )
    }
}

impl fmt::Debug for StandardOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
