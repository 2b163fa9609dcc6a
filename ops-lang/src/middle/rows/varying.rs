//! What may make a value differ along a row, so far as a macro can tell.

use crate::ir::builder::Builder;
use crate::ir::{Block, Expr, Function, Primitive, Role, Signature, Stmt, Value};
use crate::middle::dead_code;
use crate::middle::dependence::Flow;
use bumpalo::Bump;
use std::collections::{BTreeMap, HashSet};

/// In an order in which a value comes no earlier than those that it is made from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Varying {
    /// It does only if one of so many `sources` does: a parameter, which another op may give anything, or a row op's result.
    With { count: usize, sources: Vec<Value> },
    /// It is made from something that is declared to.
    Always,
}

/// The parameters of a row op's body or rule that are declared to differ along the row.
pub(super) fn varying_params(signature: &Signature, function: &Function) -> Vec<Value> {
    let args = (0..signature.args.len()).map(|arg| signature.varies_along_row(arg));
    let outputs = (0..signature.returns.len()).chain(signature.float_returns());
    let varies = args.chain(outputs.map(|out| !signature.is_per_row_output(out)));
    let params = function.params.iter().zip(varies);
    params
        .filter(|param| param.1)
        .map(|param| *param.0)
        .collect()
}

/// That of each value.
pub(super) fn classify(signature: &Signature, function: &Function) -> Vec<Varying> {
    let params = signature
        .with_role(Role::Param)
        .filter(|&arg| !signature.is_row(arg));
    let mut sources: Vec<_> = params.map(|arg| function.params[arg]).collect();
    let mut across = HashSet::<Value>::new();
    function.block.walk(&mut |stmt| {
        if stmt.expr.spans_row() {
            across.extend(stmt.outs);
            sources.extend(
                stmt.outs
                    .iter()
                    .filter(|_| matches!(stmt.expr, Expr::Call(_))),
            );
        }
    });
    let flow = Flow::of(function);
    let spread = |from: Vec<(Value, u64)>| flow.forward(from, |edge| !across.contains(&edge.to));
    let mut reaching = vec![Vec::new(); function.types.len()];
    for some in sources.chunks(u64::BITS as usize) {
        let bits = || {
            some.iter()
                .zip(0..)
                .map(|(&source, bit)| (source, 1 << bit))
        };
        for (reaching, set) in reaching.iter_mut().zip(spread(bits().collect())) {
            reaching.extend(
                bits()
                    .filter(|source| set & source.1 != 0)
                    .map(|source| source.0),
            );
        }
    }
    let declared = varying_params(signature, function).into_iter();
    let always = spread(declared.map(|param| (param, 1)).collect());
    let varying = |(sources, always): (Vec<Value>, u64)| match always {
        0 => Varying::With {
            count: sources.len(),
            sources,
        },
        _ => Varying::Always,
    };
    reaching.into_iter().zip(always).map(varying).collect()
}

/// The same function, in which a branch or a loop with no reduction is repeated for each way that its results vary.
/// A segment is only as uniform as its least uniform input, so each statement must have one way.
pub(super) fn separate<'a>(
    arena: &'a Bump,
    signature: &Signature,
    function: &Function<'a>,
) -> Function<'a> {
    let mut pass = Pass {
        builder: Builder::new(arena, function.types),
        function,
        varying: classify(signature, function),
    };
    pass.stmts(function.block);
    pass.builder.finish(function.params, function.block.results)
}

struct Pass<'p, 'a> {
    builder: Builder<'a>,
    function: &'p Function<'a>,
    varying: Vec<Varying>,
}

impl<'a> Pass<'_, 'a> {
    fn stmts(&mut self, block: Block<'a>) {
        for stmt in block.stmts {
            if stmt.alone().first_across_row().is_none() {
                self.elementwise(stmt);
                continue;
            }
            let expr = stmt.expr.map_blocks(self.builder.arena, |inner| {
                self.builder.begin();
                self.stmts(inner);
                self.builder.end_block(inner.results)
            });
            self.builder.copy(Stmt { expr, ..*stmt });
        }
    }

    fn elementwise(&mut self, stmt: &'a Stmt<'a>) {
        let mut ways = BTreeMap::<_, Vec<_>>::new();
        for &out in stmt.outs {
            ways.entry(&self.varying[out]).or_default().push(out);
        }
        if ways.len() < 2 {
            return self.builder.copy(*stmt);
        }
        let builder = &mut self.builder;
        for outs in ways.into_values() {
            let block = Block {
                results: builder.list(&outs),
                ..stmt.alone()
            };
            let part = Function {
                params: builder.list(&block.free_values()),
                block,
                ..*self.function
            };
            let results = builder.splice(&dead_code::eliminate(builder.arena, &part), part.params);
            builder.site = stmt.site;
            for (out, result) in outs.into_iter().zip(results) {
                builder.push(
                    &[out],
                    Expr::Primitive(Primitive::Cast, builder.list(&[result])),
                );
            }
        }
    }
}
