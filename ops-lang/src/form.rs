//! The functions that tensor calls run: an op's value, its partial derivatives, its backward pass.

use crate::builder::Builder;
use crate::ir::{Call, Expr, Field, Function, Literal, Primitive, Role, Signature, Type, Value};
use bumpalo::Bump;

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

    /// The types of the values that it takes after the op's own arguments.
    pub fn extra_inputs(self, signature: &Signature) -> Vec<Type> {
        match self {
            Self::Backward => signature
                .float_returns()
                .iter()
                .map(|&out| signature.returns[out])
                .collect(),
            Self::Value | Self::Grad => Vec::new(),
        }
    }

    /// The types of the values that it gives.
    pub fn outputs(self, signature: &Signature) -> Vec<Type> {
        match self {
            Self::Value => signature.outputs(),
            Self::Grad | Self::Backward => signature
                .float_inputs()
                .iter()
                .map(|&arg| signature.args[arg].ty)
                .collect(),
        }
    }

    /// The function itself, which calls the op that has this signature.
    pub fn function<'a>(self, arena: &'a Bump, signature: &Signature) -> Function<'a> {
        let mut builder = Builder::new(arena, &[]);
        let args = builder.values(signature.args.iter().map(|arg| arg.ty));
        let dys = builder.values(self.extra_inputs(signature));
        let results = match self {
            Self::Value => call_self(&mut builder, signature, &args, None),
            Self::Grad | Self::Backward => {
                let inputs = signature.float_inputs().into_iter();
                inputs
                    .map(|arg| gradient(&mut builder, signature, &args, arg, &dys))
                    .collect()
            }
        };
        builder.finish(&[args, dys].concat(), &results)
    }
}

fn gradient(
    builder: &mut Builder,
    signature: &Signature,
    args: &[Value],
    arg: usize,
    dys: &[Value],
) -> Value {
    let ty = Some(signature.args[arg].ty);
    let one = builder.define(ty, Expr::Literal(Literal::Int(1)));
    let partials = call_self(builder, signature, args, Some((arg, one)));
    let mut total = None;
    for (position, out) in signature.float_returns().into_iter().enumerate() {
        let term = match dys.get(position) {
            Some(&dy) => builder.uniform(Primitive::Mul, &[partials[out], dy]),
            None => partials[out],
        };
        let term = builder.primitive(ty, Primitive::CastTangent, &[term]);
        total = Some(total.map_or(term, |total| {
            builder.uniform(Primitive::Add, &[total, term])
        }));
    }
    total.unwrap_or_else(|| builder.zero(ty))
}

/// Calls the op that is being built, and gives all of its outputs.
pub(crate) fn call_self(
    builder: &mut Builder,
    signature: &Signature,
    args: &[Value],
    along: Option<(usize, Value)>,
) -> Vec<Value> {
    let mut fields: Vec<_> = match signature.returns.len() {
        1 => vec![Field::Whole],
        count => (0..count).map(Field::Item).collect(),
    };
    fields.extend(signature.with_role(Role::Updated).map(Field::Updated));
    let types: Vec<_> = (0..signature.generics.len())
        .map(|index| Some(Type::Param(index)))
        .collect();
    let outs = builder.values(signature.outputs());
    let (types, args, fields) = (
        builder.list(&types),
        builder.list(args),
        builder.list(&fields),
    );
    builder.push(
        &outs,
        Expr::Call(Call {
            callee: None,
            number: None,
            types,
            args,
            along,
            fields,
        }),
    );
    outs
}
