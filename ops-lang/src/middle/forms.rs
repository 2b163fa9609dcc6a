//! The function of each form.

use crate::ir::builder::Builder;
use crate::ir::form::Form;
use crate::ir::{Call, Expr, Field, Function, Literal, Primitive, Role, Signature, Type, Value};
use bumpalo::Bump;

/// A function that calls the op that has this signature.
pub fn function<'a>(arena: &'a Bump, signature: &Signature, form: Form) -> Function<'a> {
    let mut builder = Builder::new(arena, &[]);
    let params = builder.values(form.of(signature).inputs().map(|port| port.ty));
    let (args, dys) = params.split_at(signature.args.len());
    let results = match form {
        Form::Value => call_self(&mut builder, signature, args, None),
        Form::Grad | Form::Backward => {
            let inputs = signature.float_inputs().into_iter();
            inputs
                .map(|arg| gradient(&mut builder, signature, args, arg, dys))
                .collect()
        }
    };
    builder.finish(&params, &results)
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
