//! The function of each form.

use super::differentiate::{Direction, derivative, in_plain_arithmetic};
use super::{pullback, share_subexpressions};
use crate::ir::builder::Builder;
use crate::ir::form::Form;
use crate::ir::{Call, Expr, Function, Op, Type, Value};
use bumpalo::Bump;

/// How a form's function is written. Every choice gives the same bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Whether it holds the op's own statements, so that passes can see them, and doesn't just call the op.
    pub is_spliced: bool,
    /// Whether it takes gradients in plain arithmetic, and again by the chain rule if one isn't finite.
    /// The CPU's fast and full loops do that by themselves.
    pub is_plain: bool,
}

/// From the form's inputs to its outputs.
pub fn function<'a>(arena: &'a Bump, op: &Op<'a>, form: Form, style: Style) -> Function<'a> {
    let mut builder = Builder::new(arena, &[]);
    let params = builder.values(form.of(&op.signature).inputs().map(|port| port.ty));
    let (args, dys) = params.split_at(op.signature.args.len());
    let results = match form {
        Form::Value => evaluate(&mut builder, op, args, &[], style),
        Form::Grad | Form::Backward => pullback::gradients(&mut builder, op, args, dys, style),
    };
    share_subexpressions(arena, &builder.finish(&params, &results))
}

/// The op's outputs, and then their tangents along each argument in `seeds`, which has that tangent.
pub(super) fn evaluate<'a>(
    builder: &mut Builder<'a>,
    op: &Op<'a>,
    args: &[Value],
    seeds: &[(usize, Value)],
    style: Style,
) -> Vec<Value> {
    let arena = builder.arena;
    let signature = &op.signature;
    if style.is_spliced {
        let directions: Vec<Direction> = seeds.iter().map(|seed| 1 << seed.0).collect();
        let mut function = derivative(arena, op, &directions);
        if style.is_plain {
            function = in_plain_arithmetic(arena, function);
        }
        let args: Vec<_> = args
            .iter()
            .copied()
            .chain(seeds.iter().map(|seed| seed.1))
            .collect();
        return builder.splice(&function, &args);
    }
    let direction = |&(moving, seed): &(usize, Value)| {
        &*arena.alloc_slice_fill_with(args.len(), |arg| (arg == moving).then_some(seed))
    };
    let call = Call {
        types: arena
            .alloc_slice_fill_with(signature.generics.len(), |param| Some(Type::Param(param))),
        args: builder.list(args),
        directions: arena.alloc_slice_fill_iter(seeds.iter().map(direction)),
        is_plain: style.is_plain && !seeds.is_empty(),
        fields: builder.list(&signature.fields()),
        ..Call::default()
    };
    let outs = builder.values(signature.outputs().repeat(1 + seeds.len()));
    builder.push(&outs, Expr::Call(call));
    outs
}
