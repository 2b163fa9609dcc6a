//! A declaration, with what it refers to.

use super::form::Form;
use super::storage::TypeArguments;
use super::{Class, Function, Kind, Role, Signature, Type};
use crate::{DType, Number};

/// A whole declaration.
#[derive(Clone, Copy, Debug)]
pub struct Op<'a> {
    /// Its name, which need not be unique.
    pub name: &'a str,
    /// Its arguments and results.
    pub signature: Signature<'a>,
    /// From the arguments to the [outputs](Signature::outputs).
    pub body: Function<'a>,
    /// The partial derivatives that were written by hand.
    pub rules: &'a [Rule<'a>],
    /// The text of each `#[require]`.
    pub requirements: &'a [&'a str],
    /// From the parameters to whether each of those holds.
    pub requirements_hold: Function<'a>,
    /// Whether it is marked `#[no_grad]`.
    pub no_grad: bool,
    /// Whether it is marked `#[round_scalars]`.
    pub rounds_scalars: bool,
    /// The ops that it calls. They are functions so that two ops' rules can call each other.
    pub callees: &'a [fn() -> &'static Op<'static>],
    /// By [`Call::number`](super::Call::number).
    pub type_arguments: &'a [TypeArguments],
    /// The constants and tables that it names, once for each use.
    pub constants: &'a [Constant],
    /// Its loops that have a reduction or a row op's call in them.
    pub row_loops: &'a [RowLoop],
}

/// A `for` that linking unrolls.
#[derive(Clone, Copy, Debug)]
pub struct RowLoop {
    /// That of its statement.
    pub site: usize,
    /// The lowest and the highest value of its counter.
    pub bounds: (i128, i128),
}

/// A `const` of the user's, or a table.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// Whether an f64 is rounded to the float type that it needs, as a literal is.
    pub adapts: bool,
    /// Its values.
    pub columns: fn() -> Columns,
}

impl Constant {
    /// The type and the values of one leaf of its items.
    pub fn read(&self, leaf: usize) -> (DType, Vec<Number>) {
        (self.columns)().into_leaves().swap_remove(leaf)
    }
}

/// The items of a table, or the one item of a constant, leaf by leaf.
#[allow(missing_docs)]
pub enum Columns {
    Leaf(DType, Vec<Number>),
    Compound(Kind, Vec<Columns>),
}

impl Columns {
    fn into_leaves(self) -> Vec<(DType, Vec<Number>)> {
        match self {
            Self::Leaf(dtype, numbers) => vec![(dtype, numbers)],
            Self::Compound(_, items) => items.into_iter().flat_map(Self::into_leaves).collect(),
        }
    }
}

impl<'a> Op<'a> {
    /// One of its [`callees`](Self::callees).
    pub fn callee(&self, index: usize) -> &'static Op<'static> {
        self.callees[index]()
    }

    /// Its body, its rules and its requirements.
    pub fn functions(&self) -> impl Iterator<Item = &Function<'a>> {
        let rules = self.rules.iter().map(|rule| &rule.function);
        [&self.body]
            .into_iter()
            .chain(rules)
            .chain([&self.requirements_hold])
    }

    /// The forms that it has, or would have if it weren't a helper.
    pub fn forms(&self) -> &'static [Form] {
        let signature = &self.signature;
        let updates = signature.with_role(Role::Updated).next().is_some();
        match signature.float_returns().len() {
            _ if updates || self.no_grad || signature.float_inputs().is_empty() => &[Form::Value],
            0 => &[Form::Value],
            1 if signature.row.is_none() => &[Form::Value, Form::Grad, Form::Backward],
            _ => &[Form::Value, Form::Backward],
        }
    }

    /// The class of a type parameter in one form: gradients are taken at float types.
    pub fn class(&self, param: usize, form: Form) -> Class {
        let backward = Form::Backward.of(&self.signature);
        let adjoints = backward.inputs().skip(self.signature.args.len());
        let mut differentiated = backward.outputs().chain(adjoints);
        if form != Form::Value && differentiated.any(|port| port.ty == Type::Param(param)) {
            Class::Float
        } else {
            self.signature.generics[param]
        }
    }

    /// The hand-written derivative for an argument, if there is one.
    pub fn rule(&self, arg: usize) -> Option<&'a Rule<'a>> {
        self.rules.iter().find(|rule| rule.arg == arg)
    }
}

/// A `#[grad]`, or a row op's `#[backward]`, for one argument.
#[derive(Clone, Copy, Debug)]
pub struct Rule<'a> {
    /// The argument's position.
    pub arg: usize,
    /// Whether it is exempt from finite differences.
    pub surrogate: bool,
    /// From the arguments and the returned values, to the slope of each returned float. A row op's takes each `dy`
    /// too, and gives the gradient.
    pub function: Function<'a>,
}
