//! The elementwise parts of a row op, and their pullbacks.
//!
//! Within a segment the adjoint of each result goes forward from each input, as a tangent. So a loop needs no tape,
//! and tangents cancel before they meet an infinite slope, as in an elementwise op.

use crate::ir::builder::Builder;
use crate::ir::{Arg, Function, Op, Signature, Value};
use crate::middle::dependence::{Edge, Flow};
use crate::middle::differentiate::{Direction, carries_tangent, convert, derivative, sum};
use crate::middle::{dead_code, share_subexpressions};
use bumpalo::Bump;

/// Elementwise work between reductions. Its values have the numbers of the function that it was cut from.
pub struct Segment<'a> {
    /// What it computes.
    pub function: Function<'a>,
    /// The position of the function that it was cut from: 0 for the body, and then each rule.
    pub origin: usize,
    /// For each parameter that may be the same along the row, the results of calls that must then be so too.
    /// A caller could still give a `#[param]` something that varies, so this only says what a loop should expect.
    pub uniform_with: Vec<Option<Vec<Value>>>,
    /// For each result, whether nothing reads it but sums, which hand back the same adjoint at every element.
    pub is_only_summed: Vec<bool>,
    /// The positions of a parameter and of a result, wherever a derived gradient may flow between them.
    pub paths: Vec<(usize, usize)>,
}

/// One of the two functions that are compiled for a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Part {
    pub segment: usize,
    pub is_pullback: bool,
}

impl Part {
    /// What generated code knows it by.
    pub const fn number(self) -> usize {
        2 * self.segment + self.is_pullback as usize
    }
}

/// For each value of a body, whether it is on the way from an argument that has no rule to an output.
pub(super) fn wanting_adjoints(op: &Op, body: &Function) -> Vec<bool> {
    let flow = Flow::of(body);
    let passes = |edge: &Edge| carries_tangent(&op.signature, body, edge);
    let derived = derived_args(op).map(|arg| (body.params[arg], 1));
    let outputs = body.block.results.iter().map(|&result| (result, 1));
    let varied = flow.forward(derived, passes).into_iter();
    let both = varied.zip(flow.backward(outputs, passes));
    both.map(|(varied, useful)| varied & useful != 0).collect()
}

/// The arguments whose gradients are derived. A caller may want that of a parameter too.
pub fn derived_args<'o>(op: &'o Op) -> impl Iterator<Item = usize> + 'o {
    let signature = &op.signature;
    (0..signature.args.len()).filter(|&arg| {
        !op.no_grad && op.rule(arg).is_none() && signature.may_be_float(signature.args[arg].ty)
    })
}

impl<'a> Segment<'a> {
    /// Its [`paths`](Self::paths).
    pub(super) fn paths(
        signature: &Signature,
        function: Function<'a>,
        wants_adjoint: &[bool],
    ) -> Vec<(usize, usize)> {
        let flow = Flow::of(&function);
        let wanting =
            |values: &'a [Value]| (0..values.len()).filter(move |&at| wants_adjoint[values[at]]);
        let (params, results) = (function.params, function.block.results);
        let mut paths = Vec::new();
        for param in wanting(params) {
            let reached = flow.forward([(params[param], 1)], |edge| {
                carries_tangent(signature, &function, edge)
            });
            let reached = wanting(results).filter(|&result| reached[results[result]] != 0);
            paths.extend(reached.map(|result| (param, result)));
        }
        paths
    }

    /// The positions of the parameters that its pullback gives a gradient for.
    pub fn sources(&self) -> Vec<usize> {
        distinct(self.paths.iter().map(|path| path.0))
    }

    /// The positions of the results whose adjoints its pullback takes.
    pub fn targets(&self) -> Vec<usize> {
        distinct(self.paths.iter().map(|path| path.1))
    }

    /// From its parameters and the adjoints of its [targets](Self::targets), to the gradients by its
    /// [sources](Self::sources).
    pub fn pullback(&self, arena: &'a Bump, op: &Op<'a>) -> Function<'a> {
        let Function {
            params,
            block,
            types,
        } = self.function;
        let mut builder = Builder::new(arena, types);
        let targets = self.targets();
        let adjoints = builder.values(targets.iter().map(|&result| types[block.results[result]]));
        let mut terms = vec![Vec::new(); params.len()];
        for paths in self.paths.chunks(Direction::BITS as usize) {
            // A direction can name only the first arguments, so these come first.
            let moving = distinct(paths.iter().map(|path| path.0));
            let others = (0..params.len()).filter(|param| !moving.contains(param));
            let mut args: Vec<_> = moving
                .iter()
                .copied()
                .chain(others)
                .map(|param| params[param])
                .collect();
            let directions: Vec<Direction> = paths
                .iter()
                .map(|path| 1 << moving.partition_point(|&param| param < path.0))
                .collect();
            let tangents = derivative(arena, &self.as_op(arena, op, &args), &directions);
            for &(param, result) in paths {
                let adjoint = adjoints[targets.partition_point(|&target| target < result)];
                args.push(convert(&mut builder, adjoint, types[params[param]]));
            }
            let results = builder.splice(&tangents, &args);
            builder.site = 0;
            for (&(param, result), tangents) in paths
                .iter()
                .zip(results.chunks(block.results.len()).skip(1))
            {
                terms[param].push(convert(
                    &mut builder,
                    tangents[result],
                    types[params[param]],
                ));
            }
        }
        let gradients: Vec<_> = terms
            .into_iter()
            .filter_map(|terms| sum(&mut builder, terms))
            .collect();
        let function = builder.finish(&[params, &adjoints].concat(), &gradients);
        dead_code::eliminate(arena, &share_subexpressions(arena, &function))
    }

    /// An elementwise op whose body it is, with its parameters in this order.
    fn as_op(&self, arena: &'a Bump, op: &Op<'a>, params: &[Value]) -> Op<'a> {
        let arg = |&param: &Value| Arg::input("", self.function.types[param]);
        Op {
            signature: Signature {
                args: arena.alloc_slice_fill_iter(params.iter().map(arg)),
                ..op.signature
            },
            body: Function {
                params: arena.alloc_slice_copy(params),
                ..self.function
            },
            rules: &[],
            ..*op
        }
    }
}

fn distinct(positions: impl Iterator<Item = usize>) -> Vec<usize> {
    std::collections::BTreeSet::from_iter(positions)
        .into_iter()
        .collect()
}
