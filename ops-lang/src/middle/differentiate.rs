//! Forward derivatives: the value once, and beside it a tangent along each of several directions.
//!
//! A value has a tangent along a direction only if it moves with it and has a say in an output. What has no
//! derivative has no tangent either; [`lost_gradient`](super::lost_gradient) refuses the ops where that would matter.

use super::dependence::{Edge, EdgeKind, Flow};
use crate::ir::builder::Builder;
use crate::ir::{
    Access, Call, Derivative, Divisor, Expr, Function, Op, Primitive, Signature, Slope, Stmt, Type,
    Value,
};
use Primitive::{Add, AddTangents, CastTangent, ChainDiv, ChainMul, Neg};
use bumpalo::Bump;
use std::collections::HashSet;

/// The arguments that move along a direction, as a set of bits.
pub type Direction = u32;

/// The positions of those arguments.
pub fn moving(direction: Direction) -> impl Iterator<Item = usize> {
    (0..Direction::BITS as usize).filter(move |arg| direction >> arg & 1 == 1)
}

/// The function from an op's arguments, and for each direction the tangents of those that move, to its outputs,
/// and for each direction the tangent of each.
pub fn derivative<'a>(arena: &'a Bump, op: &Op<'a>, directions: &[Direction]) -> Function<'a> {
    let body = op.body;
    let mut forward = Forward {
        builder: Builder::new(arena, body.types),
        compounds: body.compound_types(),
        active: activity(op, directions),
        tangents: vec![vec![None; body.types.len()]; directions.len()],
    };
    let mut params = body.params.to_vec();
    let mut ruled = Vec::new();
    for (direction, &args) in directions.iter().enumerate() {
        for arg in moving(args) {
            let seed = forward.builder.value(op.signature.args[arg].ty);
            params.push(seed);
            if op.rule(arg).is_some() {
                ruled.push((direction, arg, seed));
            } else if !op.no_grad {
                forward.tangents[direction][body.params[arg]] = Some(seed);
            }
        }
    }
    forward.stmts(body.block.stmts);

    let Forward {
        mut builder,
        tangents,
        ..
    } = forward;
    let outputs = body.block.results;
    let of_outputs = |tangents: &Vec<_>| outputs.iter().map(|&out| tangents[out]).collect();
    let mut tangents: Vec<Vec<Option<Value>>> = tangents.iter().map(of_outputs).collect();
    for rule in op
        .rules
        .iter()
        .filter(|rule| ruled.iter().any(|seed| seed.1 == rule.arg))
    {
        let slopes = builder.splice(&rule.function, &[body.params, outputs].concat());
        builder.site = 0;
        for &(direction, _, seed) in ruled.iter().filter(|seed| seed.1 == rule.arg) {
            for (out, &slope) in op.signature.float_returns().into_iter().zip(&slopes) {
                let slope_type = builder.types[slope];
                let out_type = builder.types[outputs[out]];
                let seed = convert(&mut builder, seed, slope_type);
                let term = builder.uniform(ChainMul, &[seed, slope]);
                let term = convert(&mut builder, term, out_type);
                let total = &mut tangents[direction][out];
                *total = sum(&mut builder, total.iter().copied().chain([term]));
            }
        }
    }
    let mut results = outputs.to_vec();
    for (tangent, &out) in tangents.into_iter().flatten().zip(outputs.iter().cycle()) {
        results.push(tangent.unwrap_or_else(|| builder.zero(builder.types[out])));
    }
    builder.finish(&params, &results)
}

/// The same function, in which a zero doesn't win over an infinity or a NaN.
pub(super) fn in_plain_arithmetic<'a>(arena: &'a Bump, function: Function<'a>) -> Function<'a> {
    let block = function.block.map_stmts(arena, &mut |mut stmt| {
        match &mut stmt.expr {
            Expr::Primitive(primitive @ ChainMul, _) => *primitive = Primitive::Mul,
            Expr::Primitive(primitive @ ChainDiv, _) => *primitive = Primitive::Div,
            Expr::Call(call) => call.is_plain = !call.directions.is_empty(),
            _ => {}
        }
        stmt
    });
    Function { block, ..function }
}

/// For each value of the body, the directions along which it has a tangent, as a set of bits.
fn activity(op: &Op, directions: &[Direction]) -> Vec<u64> {
    let body = op.body;
    let flow = Flow::of(&op.body);
    let passes = |edge: &Edge| carries_tangent(&op.signature, &body, edge);
    let seeds = directions
        .iter()
        .enumerate()
        .flat_map(|(direction, &args)| {
            let derived = moving(args).filter(|&arg| !op.no_grad && op.rule(arg).is_none());
            derived.map(move |arg| (body.params[arg], 1 << direction))
        });
    let varied = flow.forward(seeds, passes);
    let useful = flow.backward(
        body.block.results.iter().map(|&out| (out, u64::MAX)),
        passes,
    );
    varied
        .iter()
        .zip(useful)
        .map(|(varied, useful)| varied & useful)
        .collect()
}

/// Whether a derivative goes along an edge of one of the op's functions.
pub(super) fn carries_tangent(signature: &Signature, function: &Function, edge: &Edge) -> bool {
    matches!(edge.kind, EdgeKind::Smooth | EdgeKind::Call { .. })
        && signature.may_be_float(function.types[edge.to])
}

/// A direction, and a position among a statement's values.
type Slot = (usize, usize);

struct Forward<'a> {
    builder: Builder<'a>,
    compounds: HashSet<Type>,
    active: Vec<u64>,
    /// By direction, and then by the body's value.
    tangents: Vec<Vec<Option<Value>>>,
}

impl<'a> Forward<'a> {
    fn stmts(&mut self, stmts: &[Stmt<'a>]) {
        for stmt in stmts {
            self.builder.site = stmt.site;
            let slots = self.active_slots(
                stmt.expr
                    .carried()
                    .map_or(stmt.outs, |carried| carried.state),
            );
            match stmt.expr {
                _ if slots.is_empty() => self.builder.copy(*stmt),
                Expr::Primitive(primitive, operands) => {
                    self.builder.copy(*stmt);
                    for (direction, _) in slots {
                        let tangent = self.primitive(direction, primitive, operands, stmt.outs[0]);
                        self.tangents[direction][stmt.outs[0]] = tangent;
                    }
                }
                Expr::Compound(access, operands) => {
                    self.builder.copy(*stmt);
                    for (direction, _) in slots {
                        self.access(direction, access, operands, stmt.outs[0]);
                    }
                }
                Expr::Call(call) => self.call(stmt.outs, call, &slots),
                _ => self.with_blocks(stmt, &slots),
            }
        }
    }

    fn active_slots(&self, values: &[Value]) -> Vec<Slot> {
        let slots = (0..self.tangents.len())
            .flat_map(|direction| (0..values.len()).map(move |slot| (direction, slot)));
        slots
            .filter(|&(direction, slot)| self.active[values[slot]] >> direction & 1 == 1)
            .collect()
    }

    fn primitive(
        &mut self,
        direction: usize,
        primitive: Primitive,
        operands: &[Value],
        out: Value,
    ) -> Option<Value> {
        let builder = &mut self.builder;
        let tangents = &self.tangents[direction];
        let (slopes, divisor) = match primitive.derivative() {
            Derivative::Sum(slopes) => (slopes, None),
            Derivative::Quotient(slopes, divisor) => (slopes, Some(divisor)),
            Derivative::Converted => {
                let ty = builder.types[out];
                return tangents[operands[0]].map(|tangent| convert(builder, tangent, ty));
            }
            Derivative::Reduced => unreachable!("no segment has a reduction"),
            Derivative::Flat | Derivative::Bitwise | Derivative::Lost | Derivative::Linear => {
                return None;
            }
        };
        let term = |(&operand, slope): (&Value, &Slope)| {
            let tangent = tangents[operand]?;
            Some(match *slope {
                Slope::One => tangent,
                Slope::MinusOne => builder.uniform(Neg, &[tangent]),
                Slope::Operand(other) => builder.uniform(ChainMul, &[tangent, operands[other]]),
                Slope::MinusResult => {
                    let product = builder.uniform(ChainMul, &[tangent, out]);
                    builder.uniform(Neg, &[product])
                }
            })
        };
        let terms: Vec<_> = operands.iter().zip(slopes).filter_map(term).collect();
        let total = sum(builder, terms)?;
        let divisor = match divisor {
            None => return Some(total),
            Some(Divisor::SecondOperand) => operands[1],
            Some(Divisor::TwiceResult) => builder.uniform(Add, &[out, out]),
        };
        Some(builder.uniform(ChainDiv, &[total, divisor]))
    }

    /// The tangent of a compound is the compound of its tangents.
    fn access(&mut self, direction: usize, access: Access, operands: &[Value], out: Value) {
        let mut operands = operands.to_vec();
        for moved in &mut operands[..access.moved()] {
            *moved = self.tangent_or_zero(direction, *moved);
        }
        let tangent = self.new_tangent(direction, out);
        let operands = self.builder.list(&operands);
        self.builder
            .push(&[tangent], Expr::Compound(access, operands));
    }

    /// Asks the callee for its values and its tangents together.
    fn call(&mut self, values: &[Value], call: Call<'a>, slots: &[Slot]) {
        let mut outs = values.to_vec();
        let mut directions = Vec::new();
        for slots in slots.chunk_by(|a, b| a.0 == b.0) {
            let tangents = &mut self.tangents[slots[0].0];
            let seeds: Vec<_> = call.args.iter().map(|&arg| tangents[arg]).collect();
            let results = self.builder.values_like(values);
            for &(_, slot) in slots {
                tangents[values[slot]] = Some(results[slot]);
            }
            directions.push(self.builder.list(&seeds));
            outs.extend(results);
        }
        let directions = self.builder.list(&directions);
        self.builder
            .push(&outs, Expr::Call(Call { directions, ..call }));
    }

    /// A branch or a loop hands its tangents on with its values.
    fn with_blocks(&mut self, stmt: &Stmt<'a>, slots: &[Slot]) {
        let mut expr = stmt.expr;
        if let Expr::For { carried, .. } | Expr::While { carried, .. } = &mut expr {
            carried.init = self.extend(carried.init, slots, Self::tangent_or_zero);
            carried.state = self.extend(carried.state, slots, Self::new_tangent);
        }
        let mut is_condition = matches!(expr, Expr::While { .. });
        let expr = expr.map_blocks(self.builder.arena, |block| {
            if std::mem::take(&mut is_condition) {
                return block;
            }
            self.builder.begin();
            self.stmts(block.stmts);
            self.builder.site = stmt.site;
            let results = self.extend(block.results, slots, Self::tangent_or_zero);
            self.builder.end_block(results)
        });
        let outs = self.extend(stmt.outs, slots, Self::new_tangent);
        self.builder.push(outs, expr);
    }

    /// `values`, followed by a tangent for each of the `slots`.
    fn extend(
        &mut self,
        values: &[Value],
        slots: &[Slot],
        tangent: fn(&mut Self, usize, Value) -> Value,
    ) -> &'a [Value] {
        let tangents = slots
            .iter()
            .map(|&(direction, slot)| tangent(self, direction, values[slot]));
        let all: Vec<_> = values.iter().copied().chain(tangents).collect();
        self.builder.list(&all)
    }

    fn tangent_or_zero(&mut self, direction: usize, value: Value) -> Value {
        let ty = self.builder.types[value];
        self.tangents[direction][value].unwrap_or_else(|| match self.compounds.contains(&ty) {
            true => {
                let zeroed = Expr::Compound(Access::Zeroed, self.builder.list(&[value]));
                self.builder.define(ty, zeroed)
            }
            false => self.builder.zero(ty),
        })
    }

    fn new_tangent(&mut self, direction: usize, value: Value) -> Value {
        let tangent = self.builder.value(self.builder.types[value]);
        self.tangents[direction][value] = Some(tangent);
        tangent
    }
}

pub(super) fn sum(
    builder: &mut Builder,
    tangents: impl IntoIterator<Item = Value>,
) -> Option<Value> {
    let add = |total, term| builder.uniform(AddTangents, &[total, term]);
    tangents.into_iter().reduce(add)
}

pub(super) fn convert(builder: &mut Builder, tangent: Value, ty: Type) -> Value {
    match builder.types[tangent] == ty.compute() {
        true => tangent,
        false => builder.primitive(ty, CastTangent, &[tangent]),
    }
}
