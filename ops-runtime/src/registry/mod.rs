//! Calls by name, on tensors whose element types are known only at run time.

mod any;
#[doc(hidden)]
pub mod table;

use crate::argument::{Argument, Destination, Given, Target};
use crate::call::run_described;
use crate::element::{round_to, with_element};
use crate::error::{Cause, During, Outcome};
use crate::kernel::Description;
use crate::operand::Erased;
use crate::{Device, Element, Result};
use opsmith_lang::form::Form;
use opsmith_lang::ir::{Class, Op, Role, Type};
use opsmith_lang::{DType, Number};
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
        self.op.signature.returns.len()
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

    /// Does at run time what rustc does for a method call.
    fn bind<'a, D: Device>(
        &self,
        form: Form,
        args: &'a [AnyOperand<'_, D>],
        dys: &'a [AnyOperand<'_, D>],
    ) -> Outcome<Bound<'a, D>> {
        let refuse = |message: String| Err(Cause::Dynamic(message));
        let (signature, kernels) = (&self.op.signature, self.kernels[form as usize]);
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
        let dy_types = form.extra_inputs(signature);
        if (args.len(), dys.len()) != (signature.args.len(), dy_types.len()) {
            let expected = format!(
                "{} arguments and {} `dy`",
                signature.args.len(),
                dy_types.len()
            );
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
        let Some(kernel) = kernels
            .iter()
            .find(|kernel| kernel.types == [types[0].compute()])
        else {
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

        let declared = signature
            .args
            .iter()
            .map(|arg| (arg.name, arg.role, arg.ty));
        let expected = declared.chain(dy_types.into_iter().map(|ty| ("dy", Role::Input, ty)));
        let mut bound = Vec::new();
        for (given, (name, role, ty)) in args.iter().chain(dys).zip(expected) {
            let dtype = ty.at(&types);
            bound.push(Argument(match (given.erase(), role) {
                (Erased::Tensor(_), Role::Param) => {
                    return refuse(format!("`{name}` must be a scalar"));
                }
                (Erased::Tensor(place), _) if promote(place.dtype) == dtype => {
                    Given::Operand(Erased::Tensor(place))
                }
                (Erased::Tensor(place), _) => {
                    return refuse(format!(
                        "`{name}` must be a tensor of {dtype}, not of {}: use `cast`",
                        place.dtype
                    ));
                }
                (Erased::Scalar(value), _) => match scalar(value, dtype) {
                    Some(value) if role == Role::Param => Given::Param(value),
                    Some(value) => Given::Operand(Erased::Scalar(value)),
                    None => return refuse(format!("`{name}` must fit in {dtype}, but is {value}")),
                },
            }));
        }
        Ok(Bound {
            kernel,
            args: bound,
            outputs: form
                .outputs(signature)
                .iter()
                .map(|ty| ty.at(&types))
                .collect(),
        })
    }
}

struct Bound<'a, D> {
    kernel: &'static Description,
    args: Vec<Argument<'a, D>>,
    outputs: Vec<DType>,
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
