//! Finds a value that must be the same along a row, and may not be.
//!
//! That depends on callees, which a macro can't see. So it writes a function's data flow as a [`Graph`], and rustc
//! evaluates the `const fn`s here against the callees' own [`Summary`].

use super::varying::varying_params;
use crate::MAX_OPERANDS;
use crate::ir::{Expr, Field, Function, Signature, Value};
use crate::middle::dependence::{EdgeKind, Flow};
use std::collections::HashSet;

/// What a value may vary with: a bit for each argument, and this one if it is made from something that is declared to.
const ALWAYS: u64 = 1 << MAX_OPERANDS;

/// What a caller needs to know of an op.
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    signature: &'a Signature<'a>,
    /// What each output may vary with.
    outputs: [u64; MAX_OPERANDS],
    /// The arguments that must be uniform.
    uniform: u64,
}

impl<'a> Summary<'a> {
    /// That of an op with no row. Giving it one is reported as a type error.
    pub const fn elementwise(signature: &'a Signature<'a>) -> Self {
        Self {
            signature,
            outputs: [0; MAX_OPERANDS],
            uniform: 0,
        }
    }

    /// Whether an output is the same along the row, unless a `#[param]` isn't.
    pub const fn is_uniform(&self, output: Field) -> bool {
        self.outputs[output.position(self.signature) % MAX_OPERANDS] & ALWAYS == 0
    }
}

/// One value has a say in another, unless a callee, an argument and an output are given, and the callee says not.
pub type Edge = (Value, Value, Option<(usize, usize, Field)>);

/// A value that must be uniform, unless a callee and an argument are given, and the callee says not.
pub type Demand = (Value, Option<(usize, usize)>);

/// The data flow of a body or a rule, in which argument `n` is node `n`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Graph<'a> {
    pub signature: &'a Signature<'a>,
    /// The parameters that are declared to vary.
    pub varying: &'a [Value],
    pub edges: &'a [Edge],
    pub demands: &'a [Demand],
    pub callees: &'a [&'a Summary<'a>],
}

/// The [`varying`](Graph::varying) and the [`edges`](Graph::edges) of a function.
pub fn flow(signature: &Signature, function: &Function) -> (Vec<Value>, Vec<Edge>) {
    let (mut reduced, mut called) = (HashSet::<Value>::new(), HashSet::<Value>::new());
    function.block.walk(&mut |stmt| match stmt.expr {
        _ if !stmt.expr.spans_row() => {}
        Expr::Call(_) => called.extend(stmt.outs),
        _ => reduced.extend(stmt.outs),
    });
    let edges = Flow::of(function)
        .edges
        .into_iter()
        .filter(|edge| !reduced.contains(&edge.to));
    let edges = edges.map(|edge| match edge.kind {
        EdgeKind::Call {
            callee, arg, field, ..
        } if called.contains(&edge.to) => (edge.from, edge.to, Some((callee, arg, field))),
        _ => (edge.from, edge.to, None),
    });
    (varying_params(signature, function), edges.collect())
}

impl<'a> Graph<'a> {
    /// The position of the first demand that isn't met.
    pub const fn unmet<const NODES: usize>(&self) -> Option<usize> {
        let nodes = self.spread::<NODES>();
        let mut position = 0;
        while position < self.demands.len() {
            if self.demanded(&nodes, position) & ALWAYS != 0 {
                return Some(position);
            }
            position += 1;
        }
        None
    }

    /// Summarises a body, given the node of each output and whether it counts as varying whatever it is made from.
    pub const fn summary<const NODES: usize>(
        &self,
        outputs: &[(Value, bool)],
        per_row: u64,
    ) -> Summary<'a> {
        let nodes = self.spread::<NODES>();
        let mut summary = Summary::elementwise(self.signature);
        let mut position = 0;
        while position < outputs.len() {
            let (node, varies) = outputs[position];
            // A `PerRow` that isn't uniform is this op's error, and not its callers' too.
            if per_row >> position & 1 == 0 {
                summary.outputs[position] = nodes[node] | if varies { ALWAYS } else { 0 };
            }
            position += 1;
        }
        let mut arg = 0;
        while arg < self.signature.args.len() {
            summary.uniform |= (self.signature.args[arg].is_per_row as u64) << arg;
            arg += 1;
        }
        let mut demand = 0;
        while demand < self.demands.len() {
            summary.uniform |= self.demanded(&nodes, demand) & !ALWAYS;
            demand += 1;
        }
        summary
    }

    /// What the value of a demand may vary with, if the demand stands.
    const fn demanded(&self, nodes: &[u64], position: usize) -> u64 {
        match self.demands[position] {
            (_, Some((callee, arg)))
                if self.callees[callee].uniform >> (arg % MAX_OPERANDS) & 1 == 0 =>
            {
                0
            }
            (node, _) => nodes[node],
        }
    }

    const fn spread<const NODES: usize>(&self) -> [u64; NODES] {
        let mut nodes = [0; NODES];
        let mut position = 0;
        while position < self.signature.args.len() {
            nodes[position] = 1 << position;
            position += 1;
        }
        position = 0;
        while position < self.varying.len() {
            nodes[self.varying[position]] = ALWAYS;
            position += 1;
        }
        let mut has_grown = true;
        while has_grown {
            has_grown = false;
            position = 0;
            while position < self.edges.len() {
                let (from, to, through) = self.edges[position];
                let added = match through {
                    Some((callee, arg, field)) => {
                        let callee = self.callees[callee];
                        // A call that doesn't fit its callee is reported as a type error.
                        let output =
                            callee.outputs[field.position(callee.signature) % MAX_OPERANDS];
                        (output & ALWAYS)
                            | if output >> (arg % MAX_OPERANDS) & 1 == 1 {
                                nodes[from]
                            } else {
                                0
                            }
                    }
                    None => nodes[from],
                };
                has_grown |= added & !nodes[to] != 0;
                nodes[to] |= added;
                position += 1;
            }
        }
        nodes
    }
}
