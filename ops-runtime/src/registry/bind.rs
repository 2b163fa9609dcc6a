//! Checks the arguments of a call by name, and finds its kernel.

use super::{AnyOperand, StandardOp};
use crate::call::argument::{Argument, Erased, Given};
use crate::element::{round_to, with_element};
use crate::error::{Cause, Outcome};
use crate::kernel::description::Description;
use crate::{Device, Element};
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::{Class, Role, Type};
use opsmith_lang::{DType, Number};

impl StandardOp {
    /// Does at run time what rustc does for a method call.
    pub(super) fn bind<'a, D: Device>(
        &self,
        form: Form,
        args: &'a [AnyOperand<'_, D>],
        dys: &'a [AnyOperand<'_, D>],
    ) -> Outcome<Bound<'a, D>> {
        let refuse = |message: String| Err(Cause::Dynamic(message));
        let signature = &self.op.signature;
        let ports = form.of(signature);
        let kernels = self.kernels[form as usize];
        if kernels.is_empty() {
            return refuse(format!(
                "`{self}` has no {}",
                if form == Form::Grad {
                    "`grad`"
                } else {
                    "`backward`"
                }
            ));
        }
        let dy_count = ports.inputs().count() - signature.args.len();
        if (args.len(), dys.len()) != (signature.args.len(), dy_count) {
            let expected = format!("{} arguments and {dy_count} `dy`", signature.args.len());
            return refuse(format!(
                "`{self}` takes {expected}, but was given {} and {}",
                args.len(),
                dys.len()
            ));
        }
        if !args
            .iter()
            .any(|arg| matches!(arg.erase(), Erased::Tensor(_)))
        {
            return refuse("at least one input must be a tensor".into());
        }

        let promotes = signature.generics == [Class::Float];
        let promote = |dtype: DType| {
            if promotes {
                with_element!(dtype, T => crate::element::dtype_of::<<T as Element>::Promoted>())
            } else {
                dtype
            }
        };
        let generic = args
            .iter()
            .zip(signature.args)
            .filter(|(_, arg)| arg.ty == Type::Param(0))
            .map(|(given, _)| given);
        let deciding = generic
            .min_by_key(|given| matches!(given.erase(), Erased::Scalar(_)))
            .expect("every standard op is generic");
        let types = [promote(deciding.dtype())];
        let Some(kernel) = kernels.iter().find(|kernel| kernel.stored == types) else {
            return refuse(format!(
                "`{self}` {} {}",
                if form == Form::Value {
                    "can't take"
                } else {
                    "has no gradient at"
                },
                types[0]
            ));
        };

        let mut bound = Vec::new();
        for (given, port) in args.iter().chain(dys).zip(ports.inputs()) {
            let dtype = port.ty.at(&types);
            let role = port.role().expect("it is an input");
            let must = |what: String| refuse(format!("`{}` must {what}", ports.name(port)));
            bound.push(Argument(match (given.erase(), role) {
                (Erased::Tensor(_), Role::Param) => return must("be a scalar".into()),
                (Erased::Tensor(place), _) if promote(place.dtype) == dtype => {
                    Given::Operand(Erased::Tensor(place))
                }
                (Erased::Tensor(place), _) => {
                    let given = place.dtype;
                    return must(format!(
                        "be a tensor of {dtype}, not of {given}: use `cast`"
                    ));
                }
                // Straight to a half, so that it is rounded once.
                (Erased::Scalar(value), Role::Input)
                    if self.op.rounds_scalars && dtype.is_half() =>
                {
                    Given::Operand(Erased::Scalar(round_to(dtype, value)))
                }
                (Erased::Scalar(value), _) => match scalar(value, dtype) {
                    Some(value) if role == Role::Param => Given::Param(value),
                    Some(value) => Given::Operand(Erased::Scalar(value)),
                    None => return must(format!("fit in {dtype}, but is {value}")),
                },
            }));
        }
        Ok(Bound {
            kernel,
            args: bound,
            outputs: ports.outputs().map(|port| port.ty.at(&types)).collect(),
        })
    }
}

pub(super) struct Bound<'a, D> {
    pub kernel: &'static Description,
    pub args: Vec<Argument<'a, D>>,
    pub outputs: Vec<DType>,
}

/// A scalar in the type that `dtype` computes in, unless that is an integer that can't hold it.
fn scalar(value: Number, dtype: DType) -> Option<Number> {
    let converted = round_to(dtype.compute(), value);
    let is_exact = if value.dtype.is_float() {
        value.to_f64().fract() == 0.0 && value.to_f64() as i128 == converted.to_int()
    } else {
        value.to_int() == converted.to_int()
    };
    (dtype.is_float() || is_exact).then_some(converted)
}
