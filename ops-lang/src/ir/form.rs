//! The functions that tensor calls run: an op's value, its partial derivatives, its backward pass.

use super::{Role, Signature, Type};

/// What a kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Form {
    /// The op's outputs.
    Value,
    /// The partial derivative by each float input.
    Grad,
    /// Those times `dy`, added up over the float outputs.
    Backward,
}

/// Where a method's results go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To tensors that it allocates.
    New,
    /// To the caller's memory.
    Into,
    /// Over its receiver.
    Assign,
}

impl Destination {
    /// What it adds to a method's name, after the form's own suffix.
    pub const fn suffix(self) -> &'static str {
        match self {
            Self::New => "",
            Self::Into => "_into",
            Self::Assign => "_assign",
        }
    }
}

impl Form {
    /// What it adds to an op's name, in the names of methods.
    pub const fn suffix(self) -> &'static str {
        match self {
            Self::Value => "",
            Self::Grad => "_grad",
            Self::Backward => "_backward",
        }
    }

    /// What it takes and gives, for an op that is declared so.
    #[inline]
    pub const fn of<'a>(self, declared: &'a Signature<'a>) -> FormSignature<'a> {
        FormSignature {
            form: self,
            declared,
        }
    }
}

/// The operands of one form of an op. The emitter, the runtime, the tests and the exporter all read this.
#[derive(Clone, Copy, Debug)]
pub struct FormSignature<'a> {
    form: Form,
    declared: &'a Signature<'a>,
}

/// An input or an output of a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// What it is to the op.
    pub kind: PortKind,
    /// What it is stored as.
    pub ty: Type,
    /// Whether it has one value for each row.
    pub is_per_row: bool,
}

/// What a [`Port`] is, by a position among the op's arguments or its returned values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    /// An argument, as it comes in.
    Argument(usize, Role),
    /// The `dy` of a returned value.
    Adjoint(usize),
    /// A returned value.
    Returned(usize),
    /// The gradient by an argument.
    Gradient(usize),
    /// A `&mut` argument, as it goes out.
    Updated(usize),
}

impl Port {
    /// How a call gives it, if it is an input.
    pub const fn role(self) -> Option<Role> {
        match self.kind {
            PortKind::Argument(_, role) => Some(role),
            PortKind::Adjoint(_) => Some(Role::Input),
            PortKind::Returned(_) | PortKind::Gradient(_) | PortKind::Updated(_) => None,
        }
    }
}

impl<'a> FormSignature<'a> {
    /// The op's arguments, and then any `dy`.
    #[inline]
    pub fn inputs(self) -> impl Iterator<Item = Port> + Clone + 'a {
        let takes_adjoint =
            move |port: &Port| self.form == Form::Backward && self.declared.may_be_float(port.ty);
        let adjoints = self.returned(PortKind::Adjoint).filter(takes_adjoint);
        self.arguments(|arg, role| Some(PortKind::Argument(arg, role)))
            .chain(adjoints)
    }

    /// The outputs that a call creates, or is given a place for.
    #[inline]
    pub fn results(self) -> impl Iterator<Item = Port> + Clone + 'a {
        let is_value = self.form == Form::Value;
        let gradients = self.arguments(move |arg, _| {
            (!is_value && self.declared.is_float_input(arg)).then_some(PortKind::Gradient(arg))
        });
        let returned = self.returned(PortKind::Returned).filter(move |_| is_value);
        returned.chain(gradients)
    }

    /// The [results](Self::results), and then the updated arguments.
    #[inline]
    pub fn outputs(self) -> impl Iterator<Item = Port> + Clone + 'a {
        let updated = |arg, role| (role == Role::Updated).then_some(PortKind::Updated(arg));
        self.results().chain(self.arguments(updated))
    }

    /// The inputs and then the outputs, so with an updated argument twice.
    pub fn ports(self) -> impl Iterator<Item = Port> + Clone + 'a {
        self.inputs().chain(self.outputs())
    }

    /// The inputs and then the results: the [ports](Self::ports), with each operand once.
    pub fn operands(self) -> impl Iterator<Item = Port> + Clone + 'a {
        self.inputs().chain(self.results())
    }

    /// An argument's name, or one like `dy`, `out_1` or `d_x`.
    pub fn name(self, port: Port) -> String {
        let numbered = |name: &str, position, count| match count {
            1 => name.to_string(),
            _ => format!("{name}_{position}"),
        };
        let Signature { args, returns, .. } = self.declared;
        match port.kind {
            PortKind::Argument(arg, _) | PortKind::Updated(arg) => args[arg].name.into(),
            PortKind::Gradient(arg) => format!("d_{}", args[arg].name),
            PortKind::Returned(out) => numbered("out", out, returns.len()),
            PortKind::Adjoint(out) => {
                let floats = self.declared.float_returns();
                numbered(
                    "dy",
                    floats.partition_point(|&each| each < out),
                    floats.len(),
                )
            }
        }
    }

    fn arguments(
        self,
        kind: impl Fn(usize, Role) -> Option<PortKind> + Clone + 'a,
    ) -> impl Iterator<Item = Port> + Clone + 'a {
        let args = self.declared.args.iter().enumerate();
        args.filter_map(move |(position, arg)| {
            kind(position, arg.role).map(|kind| Port {
                kind,
                ty: arg.ty,
                is_per_row: arg.is_per_row,
            })
        })
    }

    fn returned(self, kind: fn(usize) -> PortKind) -> impl Iterator<Item = Port> + Clone + 'a {
        let returns = self.declared.returns.iter().enumerate();
        returns.map(move |(out, &ty)| Port {
            kind: kind(out),
            ty,
            is_per_row: self.declared.is_per_row_output(out),
        })
    }
}
