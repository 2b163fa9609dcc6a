//! The data flow of a body, from which [`crate::middle::lost_gradient`] works out whether a gradient is lost.

use super::declaration::Declaration;
use super::lower::Lowered;
use super::mistake;
use crate::ir::{Expr, Primitive, Value};
use crate::middle::dependence::{Edge, EdgeKind, Flow};
use std::collections::BTreeMap;

pub(super) struct GradientFlow {
    pub nodes: usize,
    pub edges: Vec<Edge>,
    /// The node of each output, and whether it may be a float.
    pub outputs: Vec<(Value, bool)>,
    /// The arguments that have a `#[grad]`, as a set of bits.
    pub ruled: u32,
    /// Those that have no gradient by declaration.
    pub opaque: u32,
    /// Each input that could lose its derivative, with the error for each site where it could.
    pub hazards: Vec<(usize, BTreeMap<usize, syn::Error>)>,
}

impl GradientFlow {
    pub fn of(declaration: &Declaration, lowered: &Lowered) -> Self {
        let (op, signature) = (&lowered.op, &lowered.op.signature);
        let mut edges = Flow::of(&op.body).edges;
        edges.retain(|edge| edge.kind != EdgeKind::Flat);
        for edge in &mut edges {
            if edge.kind == EdgeKind::Smooth && !signature.may_be_float(op.body.types[edge.to]) {
                edge.kind = EdgeKind::Integer;
            }
        }
        let outputs = op.body.block.results.iter().zip(signature.outputs());
        let mask = |wanted: &dyn Fn(usize) -> bool| {
            (0..signature.args.len())
                .filter(|&arg| wanted(arg))
                .map(|arg| 1_u32 << arg)
                .sum()
        };
        let has_gradient = !declaration.helper && op.forms().len() > 1;
        Self {
            nodes: op.body.types.len(),
            edges,
            outputs: outputs
                .map(|(&node, ty)| (node, signature.may_be_float(ty)))
                .collect(),
            ruled: mask(&|arg| op.rule(arg).is_some()),
            opaque: mask(&|arg| op.no_grad && signature.may_be_float(signature.args[arg].ty)),
            hazards: signature
                .float_inputs()
                .into_iter()
                .filter(|&arg| has_gradient && op.rule(arg).is_none())
                .map(|arg| (arg, losses(lowered, arg, declaration.rule_name())))
                .filter(|hazard| !hazard.1.is_empty())
                .collect(),
        }
    }
}

fn losses(lowered: &Lowered, arg: usize, rule: &str) -> BTreeMap<usize, syn::Error> {
    let mut errors = BTreeMap::new();
    lowered.op.body.block.walk(&mut |stmt| {
        let cause = match stmt.expr {
            Expr::Primitive(Primitive::ToBits, _) => "`to_bits`",
            Expr::Call(_) => "this call",
            _ => return,
        };
        let (span, name) = (
            lowered.tables.sites[stmt.site].span,
            lowered.op.signature.args[arg].name,
        );
        errors.insert(stmt.site, mistake::lost_gradient(span, name, cause, rule));
    });
    errors
}
