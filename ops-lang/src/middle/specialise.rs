//! Rewrites a function at known dtypes, so that no backend meets a `Match`, a compound or a primitive of tangents.

use super::flatten::flatten;
use super::type_variables::Bindings;
use crate::DType;
use crate::ir::builder::Builder;
use crate::ir::storage::Halves;
use crate::ir::{Block, Call, Expr, Function, Literal, Op, Primitive, Type, Value};
use Primitive::*;
use bumpalo::Bump;
use std::collections::HashMap;

/// Values keep their numbers. A value that stands for another is a cast of it, which changes nothing.
pub(super) fn specialise<'a>(
    arena: &'a Bump,
    op: &Op,
    function: &Function<'a>,
    params: &[DType],
    is_short: bool,
    keeps_detach: bool,
) -> Function<'a> {
    let bindings = Bindings::of(op, params);
    let function = &flatten(arena, op, &bindings.structures, function);
    let concrete = |&ty: &Type| bindings.dtype(ty).map_or(ty, Type::Concrete);
    let types: Vec<_> = function.types.iter().map(concrete).collect();
    let mut pass = Pass {
        builder: Builder::new(arena, &types),
        op,
        params,
        is_short,
        keeps_detach,
        numbers: HashMap::new(),
    };
    pass.stmts(function.block);
    pass.builder.finish(function.params, function.block.results)
}

struct Pass<'p, 'a> {
    builder: Builder<'a>,
    op: &'p Op<'p>,
    params: &'p [DType],
    is_short: bool,
    keeps_detach: bool,
    /// The first call that gives its callee these halves. Others take its number, so that they can be shared.
    numbers: HashMap<Halves, usize>,
}

impl<'a> Pass<'_, 'a> {
    fn dtype(&self, value: Value) -> DType {
        self.builder.types[value].at(&[])
    }

    fn stmts(&mut self, block: Block<'a>) {
        for stmt in block.stmts {
            let results = match stmt.expr {
                Expr::Match { subject, arms } => {
                    let dtype =
                        subject.dtype(self.params, self.is_short, |value| self.dtype(value));
                    let arm = arms
                        .iter()
                        .find(|arm| arm.0.contains(dtype))
                        .expect("the arms cover every dtype")
                        .1;
                    self.stmts(arm);
                    arm.results.to_vec()
                }
                Expr::Primitive(Detach, operand) if !self.keeps_detach => operand.to_vec(),
                Expr::Primitive(
                    primitive @ (ChainMul | ChainDiv | AddTangents | CastTangent),
                    operands,
                ) => {
                    vec![self.on_tangents(primitive, operands, stmt.outs[0])]
                }
                Expr::Call(
                    mut call @ Call {
                        number: Some(number),
                        ..
                    },
                ) => {
                    let halves = Halves::of(self.params).passed(&self.op.type_arguments[number]);
                    call.number = Some(*self.numbers.entry(halves).or_insert(number));
                    self.builder.push(stmt.outs, Expr::Call(call));
                    continue;
                }
                expr => {
                    let expr = expr.map_blocks(self.builder.arena, |inner| {
                        self.builder.begin();
                        self.stmts(inner);
                        self.builder.end_block(inner.results)
                    });
                    self.builder.push(stmt.outs, expr);
                    continue;
                }
            };
            for (&out, result) in stmt.outs.iter().zip(results) {
                let copy = Expr::Primitive(Cast, self.builder.list(&[result]));
                self.builder.push(&[out], copy);
            }
        }
    }

    fn on_tangents(&mut self, primitive: Primitive, operands: &[Value], out: Value) -> Value {
        let has_floats = self.dtype(operands[0]).is_float() && self.dtype(out).is_float();
        let ty = self.builder.types[out];
        let builder = &mut self.builder;
        let (arithmetic, absorbing) = match primitive {
            _ if !has_floats => return builder.zero(ty),
            CastTangent => return builder.primitive(ty, Cast, operands),
            AddTangents => return builder.uniform(Add, operands),
            ChainMul => (Mul, vec![Literal::Zero]),
            _ => (
                Div,
                [1.0, -1.0]
                    .map(|sign: f32| {
                        Literal::Float(sign * f32::INFINITY, f64::from(sign) * f64::INFINITY)
                    })
                    .to_vec(),
            ),
        };
        let plain = builder.uniform(arithmetic, operands);
        let zero = builder.zero(ty);
        let mut has_zero = builder.compare(Eq, operands[0], zero);
        for literal in absorbing {
            let value = builder.literal(ty, literal);
            let is_zero_slope = builder.compare(Eq, operands[1], value);
            has_zero = builder.uniform(Or, &[has_zero, is_zero_slope]);
        }
        let is_nan = builder.compare(Ne, plain, plain);
        let zero_wins = builder.uniform(And, &[is_nan, has_zero]);
        builder.select(zero_wins, zero, plain)
    }
}
