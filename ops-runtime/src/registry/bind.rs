//! Checks the arguments of a call by name, and finds its kernel.

use super::{AnyOperand, StandardOp, TYPE_NAMES, is_written, written_name};
use crate::call::argument::{Argument, Erased, Given};
use crate::element::{dtype_of, round_scalar, round_to, with_element};
use crate::error::{Cause, Outcome};
use crate::kernel::description::Description;
use crate::{Device, Element};
use opsmith_lang::ir::form::{Form, Port, PortKind};
use opsmith_lang::ir::{Arg, Class, Role, TableLeaf, Type};
use opsmith_lang::{DType, Number};

impl StandardOp {
    /// Does at run time what rustc does for a method call.
    pub(super) fn bind<'a, D: Device>(
        &self,
        form: Form,
        args: &'a [AnyOperand<'_, D>],
        dys: &'a [AnyOperand<'_, D>],
    ) -> Outcome<Bound<'a, D>> {
        let signature = &self.op.signature;
        let ports = form.of(signature);
        if self.kernels[form as usize].is_empty() {
            return refuse(format!("`{self}` has no `{}`", &form.suffix()[1..]));
        }
        let counts = (
            self.written_args().count(),
            ports.inputs().count() - signature.args.len(),
        );
        if (args.len(), dys.len()) != counts {
            let expected = format!("{} arguments and {} `dy`", counts.0, counts.1);
            return refuse(format!(
                "`{self}` takes {expected}, but was given {} and {}",
                args.len(),
                dys.len()
            ));
        }

        let (mut row, mut values) = (None, Vec::new());
        let written = ports
            .inputs()
            .filter(|&port| self.declared(port).is_none_or(is_written));
        for (given, port) in args.iter().chain(dys).zip(written) {
            let is_row = matches!(port.kind, PortKind::Argument(arg, _) if signature.is_row(arg));
            let must = |what| {
                refuse(format!(
                    "`{}` must be {what}, but is {given:?}",
                    written_name(&ports.name(port))
                ))
            };
            match (is_row, given.as_axes(), given.as_value()) {
                (true, None, _) => return must("an integer or `AnyOperand::axes`"),
                (true, axes, _) => row = axes,
                (false, _, None) => return must("a value"),
                (false, _, Some(value)) => values.push((port, value)),
            }
        }
        let own = &values[..values.len() - dys.len()];
        let is_tensor_input = |(port, value): &(Port, Erased<D>)| {
            matches!(value, Erased::Tensor(_)) && !self.is_table(*port)
        };
        if !own.iter().any(is_tensor_input) {
            return refuse("at least one input must be a tensor".into());
        }
        let kernel = self.kernel(form, own)?;

        let convert = |(port, value)| self.argument(kernel, port, value).map(Argument);
        let mut args = values
            .into_iter()
            .map(convert)
            .collect::<Outcome<Vec<_>>>()?;
        for (position, arg) in signature.args.iter().enumerate() {
            let unwritten = match (arg.of_table, row) {
                _ if arg.role == Role::Index => Some(Given::Index),
                (Some(TableLeaf::Handle | TableLeaf::Length), _) => {
                    args[position - 1].as_table().map(Given::Table)
                }
                (_, Some(axes)) if signature.is_row(position) => Some(Given::Row(axes)),
                _ => None,
            };
            args.splice(position..position, unwritten.map(Argument));
        }
        Ok(Bound {
            kernel,
            args,
            outputs: ports
                .outputs()
                .map(|port| port.ty.at(kernel.stored))
                .collect(),
        })
    }

    fn declared(&self, port: Port) -> Option<&'static Arg<'static>> {
        match port.kind {
            PortKind::Argument(arg, _) => Some(&self.op.signature.args[arg]),
            _ => None,
        }
    }

    fn is_table(&self, port: Port) -> bool {
        self.declared(port)
            .is_some_and(|arg| arg.of_table.is_some())
    }

    /// The first tensor of each type parameter decides it, or else the first scalar.
    fn kernel<D>(
        &self,
        form: Form,
        args: &[(Port, Erased<'_, D>)],
    ) -> Outcome<&'static Description> {
        let decide = |param: usize| {
            let ty = Type::Param(param);
            let given = args.iter().filter(|arg| arg.0.ty == ty).map(|arg| &arg.1);
            let deciding = given.min_by_key(|given| matches!(given, Erased::Scalar(_)));
            match deciding.expect("each type parameter has an argument") {
                Erased::Tensor(place) => self.promoted(ty, place.dtype),
                // No result has this type, so the widest will do.
                Erased::Scalar(_) if param > 0 => DType::I64,
                Erased::Scalar(value) => self.promoted(ty, value.dtype),
            }
        };
        let types: Vec<_> = (0..self.op.signature.generics.len()).map(decide).collect();
        let kernels = self.kernels[form as usize].iter();
        let at_first = kernels.filter(|kernel| kernel.stored[0] == types[0]);
        if let Some(kernel) = at_first.clone().find(|kernel| kernel.stored == types) {
            return Ok(kernel);
        }
        let offered: Vec<_> = at_first.map(|kernel| kernel.stored[1].name()).collect();
        refuse(match (&offered[..], form) {
            ([], Form::Value) => format!("`{self}` can't take {}", types[0]),
            ([], _) => format!("`{self}` has no gradient at {}", types[0]),
            _ => format!(
                "by name, `{self}` can't take {} as `{}`: `cast` it to one of {}",
                types[1],
                TYPE_NAMES[1],
                offered.join(", ")
            ),
        })
    }

    /// The dtype that an operand counts as, where it is given as a `ty`.
    fn promoted(&self, ty: Type, dtype: DType) -> DType {
        match ty.class(self.op.signature.generics) {
            Class::Float => with_element!(dtype, T => dtype_of::<<T as Element>::Promoted>()),
            _ => dtype,
        }
    }

    fn argument<'a, D>(
        &self,
        kernel: &Description,
        port: Port,
        given: Erased<'a, D>,
    ) -> Outcome<Given<'a, D>> {
        let dtype = port.ty.at(kernel.stored);
        let role = port.role().expect("it is an input");
        let name = || kernel.form.of(&self.op.signature).name(port);
        let must = |what: String| refuse(format!("`{}` must {what}", name()));
        if self.is_table(port) {
            return match given {
                Erased::Tensor(place) if place.dtype == dtype => Ok(Given::Table(place)),
                _ => must(format!("be a tensor of {dtype}, since it is a table")),
            };
        }
        Ok(match (given, role) {
            (Erased::Tensor(_), Role::Param) => return must("be a scalar".into()),
            (Erased::Tensor(place), _) if self.promoted(port.ty, place.dtype) == dtype => {
                Given::Operand(Erased::Tensor(place))
            }
            (Erased::Tensor(place), _) => {
                let given = place.dtype;
                return must(format!(
                    "be a tensor of {dtype}, not of {given}: use `cast`"
                ));
            }
            // Straight to a narrow float, so that it is rounded once.
            (Erased::Scalar(value), Role::Input)
                if self.op.rounds_scalars && dtype.is_narrow_float() =>
            {
                Given::Operand(Erased::Scalar(round_scalar(dtype, value)))
            }
            (Erased::Scalar(value), _) => match scalar(value, dtype) {
                Some(value) if role == Role::Param => Given::Param(value),
                Some(value) => Given::Operand(Erased::Scalar(value)),
                None => return must(format!("fit in {dtype}, but is {value}")),
            },
        })
    }
}

fn refuse<T>(message: String) -> Outcome<T> {
    Err(Cause::Dynamic(message))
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
