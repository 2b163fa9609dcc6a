//! Forward derivatives, along one argument at a time.
//!
//! A value that doesn't depend on the argument has no tangent at all, rather than a zero one, so
//! it costs nothing and can't turn an infinity into a NaN. What has no derivative gets no tangent
//! either; [`reach`](crate::middle::lost_gradient) refuses the ops where that would matter.

use crate::ir::builder::Builder;
use crate::ir::{Block, Call, Expr, Function, Loop, Op, Primitive, Signature, Stmt, Value};
use bumpalo::Bump;

/// The function from an op's arguments and a tangent of argument `arg` to its outputs' tangents.
pub fn tangent<'a>(arena: &'a Bump, op: &Op<'a>, arg: usize) -> Function<'a> {
    if let Some(rule) = op.rule(arg) {
        return rule.tangent;
    }
    let (body, ty) = (op.body, op.signature.args[arg].ty);
    let mut builder = Builder::new(arena, body.types);
    let seed = builder.value(Some(ty));
    let tangents = vec![None; body.types.len()];
    let mut forward = Forward {
        builder,
        signature: op.signature,
        tangents,
    };
    if !op.no_grad && op.signature.may_be_float(ty) {
        forward.tangents[body.params[arg]] = Some(seed);
        forward.stmts(body.block.stmts);
    }
    let results: Vec<_> = body
        .block
        .results
        .iter()
        .map(|&out| forward.or_zero(out))
        .collect();
    forward
        .builder
        .finish(&[body.params, &[seed]].concat(), &results)
}

/// `tangent` if `seed` is not zero, else zero: where nothing moves, a steep slope doesn't matter.
pub(crate) fn unless_still(builder: &mut Builder, seed: Value, tangent: Value) -> Value {
    let zero = builder.zero(builder.types[seed]);
    let still = builder.compare(Primitive::Eq, seed, zero);
    builder.select(still, zero, tangent)
}

struct Forward<'a> {
    builder: Builder<'a>,
    signature: Signature<'a>,
    /// The tangent of each value of the body.
    tangents: Vec<Option<Value>>,
}

impl<'a> Forward<'a> {
    fn may_be_float(&self, value: Value) -> bool {
        self.builder.types[value].is_none_or(|ty| self.signature.may_be_float(ty))
    }

    fn or_zero(&mut self, value: Value) -> Value {
        self.tangents[value].unwrap_or_else(|| self.builder.zero(self.builder.types[value]))
    }

    fn new_tangent(&mut self, value: Value) -> Value {
        let tangent = self.builder.value(self.builder.types[value]);
        self.tangents[value] = Some(tangent);
        tangent
    }

    fn stmts(&mut self, stmts: &[Stmt<'a>]) {
        for stmt in stmts {
            self.builder.site = stmt.site;
            match stmt.expr {
                Expr::If {
                    condition,
                    rare,
                    then,
                    otherwise,
                } => {
                    let (outs, blocks) = self.alternatives(stmt, &[then, otherwise]);
                    let (then, otherwise) = (blocks[0], blocks[1]);
                    self.builder.push(
                        &outs,
                        Expr::If {
                            condition,
                            rare,
                            then,
                            otherwise,
                        },
                    );
                }
                Expr::Match { subject, arms } => {
                    let (outs, blocks) = self.alternatives(stmt, &stmt.expr.blocks());
                    let arms: Vec<_> = arms.iter().map(|arm| arm.0).zip(blocks).collect();
                    let arms = self.builder.list(&arms);
                    self.builder.push(&outs, Expr::Match { subject, arms });
                }
                Expr::For {
                    range,
                    counter,
                    carried,
                } => {
                    let (outs, carried) = self.counted_loop(stmt, carried);
                    self.builder.push(
                        &outs,
                        Expr::For {
                            range,
                            counter,
                            carried,
                        },
                    );
                }
                Expr::Call(call) => {
                    self.builder.push(stmt.outs, stmt.expr);
                    self.call(stmt.outs, call);
                }
                Expr::Primitive(primitive, operands) => {
                    self.builder.push(stmt.outs, stmt.expr);
                    let out = stmt.outs[0];
                    if self.may_be_float(out) {
                        self.tangents[out] = self.primitive(primitive, operands, out);
                    }
                }
                Expr::Literal(_) | Expr::Constant { .. } | Expr::While { .. } => {
                    self.builder.push(stmt.outs, stmt.expr);
                }
            }
        }
    }

    /// The table of derivatives.
    fn primitive(&mut self, primitive: Primitive, x: &[Value], out: Value) -> Option<Value> {
        use Primitive::*;
        let t: Vec<_> = x.iter().map(|&operand| self.tangents[operand]).collect();
        let b = &mut self.builder;
        let times = |b: &mut Builder, tangent: Option<Value>, factor| {
            tangent.map(|tangent| b.uniform(Mul, &[tangent, factor]))
        };
        match primitive {
            Add => sum(b, Add, &t),
            Sub => difference(b, t[0], t[1]),
            Neg => difference(b, None, t[0]),
            Mul | MulAdd => {
                let terms = [
                    times(b, t[0], x[1]),
                    times(b, t[1], x[0]),
                    t.get(2).and_then(|&t| t),
                ];
                sum(b, Add, &terms)
            }
            Div => {
                let shrinkage = times(b, t[1], out);
                difference(b, t[0], shrinkage).map(|top| b.uniform(Div, &[top, x[1]]))
            }
            Sqrt => t[0].map(|seed| {
                let twice = b.uniform(Add, &[out, out]);
                let slope = b.uniform(Div, &[seed, twice]);
                unless_still(b, seed, slope)
            }),
            Cast | RoundF16 | RoundBF16 => {
                t[0].map(|t| b.primitive(b.types[out], CastTangent, &[t]))
            }
            Floor | Ceil | Trunc | RoundTiesEven | And | Or | Xor | Not | Shl | Shr | Eq | Ne
            | Lt | Le | ToBits | FromBits | AddTangents | CastTangent => None,
        }
    }

    /// Adds up what the callee's own derivative gives for each moving argument.
    fn call(&mut self, outs: &[Value], call: Call<'a>) {
        if !outs.iter().any(|&out| self.may_be_float(out)) {
            return;
        }
        for (position, &arg) in call.args.iter().enumerate() {
            let Some(seed) = self.tangents[arg] else {
                continue;
            };
            let b = &mut self.builder;
            let parts: Vec<_> = outs.iter().map(|&out| b.value(b.types[out])).collect();
            b.push(
                &parts,
                Expr::Call(Call {
                    along: Some((position, seed)),
                    ..call
                }),
            );
            for (&out, part) in outs.iter().zip(parts) {
                self.tangents[out] =
                    sum(b, Primitive::AddTangents, &[self.tangents[out], Some(part)]);
            }
        }
    }

    /// Differentiates blocks of which one is taken, so that its tangents are taken with it.
    fn alternatives(&mut self, stmt: &Stmt, blocks: &[Block<'a>]) -> (Vec<Value>, Vec<Block<'a>>) {
        let mut bodies = Vec::new();
        for block in blocks {
            self.builder.begin();
            self.stmts(block.stmts);
            bodies.push(self.builder.end());
        }
        self.builder.site = stmt.site;
        let moves = |&slot: &usize| {
            blocks
                .iter()
                .any(|b| self.tangents[b.results[slot]].is_some())
        };
        let moving: Vec<_> = (0..stmt.outs.len()).filter(moves).collect();
        let mut extended = Vec::new();
        for (block, body) in blocks.iter().zip(bodies) {
            self.builder.open.push(body);
            let results = self.extend(block.results, &moving, Self::or_zero);
            extended.push(self.builder.end_block(&results));
        }
        (self.extend(stmt.outs, &moving, Self::new_tangent), extended)
    }

    fn counted_loop(&mut self, stmt: &Stmt, carried: Loop<'a>) -> (Vec<Value>, Loop<'a>) {
        let moving = self.moving_state(carried);
        let init = self.extend(carried.init, &moving, Self::or_zero);
        let state = self.extend(carried.state, &moving, Self::new_tangent);
        self.builder.begin();
        self.stmts(carried.body.stmts);
        self.builder.site = stmt.site;
        let next = self.extend(carried.body.results, &moving, Self::or_zero);
        let body = self.builder.end_block(&next);
        let (init, state) = (self.builder.list(&init), self.builder.list(&state));
        (
            self.extend(stmt.outs, &moving, Self::new_tangent),
            Loop { init, state, body },
        )
    }

    /// The slots of a loop's state that may have a tangent at some step.
    fn moving_state(&self, carried: Loop<'a>) -> Vec<usize> {
        let mut moves: Vec<_> = self.tangents.iter().map(Option::is_some).collect();
        let mut edges = Vec::new();
        crate::middle::lost_gradient::carry(carried, &[], &mut |from, to| edges.push((from, to)));
        carried.body.walk(&mut |stmt| {
            crate::middle::lost_gradient::edges(stmt, &mut |from, to, _| edges.push((from, to)))
        });
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(from, to) in &edges {
                if moves[from] && !moves[to] && self.may_be_float(to) {
                    (moves[to], changed) = (true, true);
                }
            }
        }
        (0..carried.state.len())
            .filter(|&slot| moves[carried.state[slot]])
            .collect()
    }

    /// `values`, followed by a tangent for each that is in one of the `slots`.
    fn extend(
        &mut self,
        values: &[Value],
        slots: &[usize],
        tangent: fn(&mut Self, Value) -> Value,
    ) -> Vec<Value> {
        let tangents = slots.iter().map(|&slot| tangent(self, values[slot]));
        values.iter().copied().chain(tangents).collect()
    }
}

fn sum(builder: &mut Builder, add: Primitive, terms: &[Option<Value>]) -> Option<Value> {
    terms
        .iter()
        .flatten()
        .copied()
        .reduce(|total, term| builder.uniform(add, &[total, term]))
}

fn difference(builder: &mut Builder, left: Option<Value>, right: Option<Value>) -> Option<Value> {
    match (left, right) {
        (Some(left), Some(right)) => Some(builder.uniform(Primitive::Sub, &[left, right])),
        (None, Some(right)) => Some(builder.uniform(Primitive::Neg, &[right])),
        (left, None) => left,
    }
}
