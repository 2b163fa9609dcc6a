//! Takes the work on parameters and constants alone out of the loop over elements.
//!
//! A compiler would move plain arithmetic, but never a loop, such as that of an optimiser's `beta.powi(step)`.

use super::dependence::{Flow, Variation};
use crate::ir::form::FormSignature;
use crate::ir::{Block, Call, Expr, Function, Role, Stmt, Value};
use bumpalo::Bump;

/// A form's function, in two parts.
pub struct Hoisted<'a> {
    /// What is the same for every element.
    pub setup: &'a [Stmt<'a>],
    /// The rest, which reads the values of those.
    pub element: Block<'a>,
    /// Whether the setup calls or loops on a parameter, which a compiler might not take out of the loop by itself.
    pub is_costly: bool,
}

/// Tells whether a call is sure to end, whatever its arguments.
pub type CallEnds<'c> = &'c dyn Fn(&Call) -> bool;

/// Of the function of a form that has this signature: the op's parameters, and the rest.
pub fn params_and_inputs(
    function: &Function,
    signature: FormSignature,
) -> (Vec<Value>, Vec<Value>) {
    let mut roles = signature.inputs().map(|port| port.role());
    function
        .params
        .iter()
        .partition(|_| roles.next() == Some(Some(Role::Param)))
}

/// Splits such a function.
pub fn split<'a>(
    arena: &'a Bump,
    function: &Function<'a>,
    signature: FormSignature,
    call_ends: CallEnds,
) -> Hoisted<'a> {
    let (params, inputs) = params_and_inputs(function, signature);
    let params = params.into_iter().map(|param| (param, Variation::Call));
    let params = params.chain(inputs.into_iter().map(|input| (input, Variation::Element)));
    let mut pass = Pass {
        arena,
        call_ends,
        variations: Flow::of(function).variations(params),
        is_ready: vec![false; function.types.len()],
        setup: Vec::new(),
    };
    function
        .params
        .iter()
        .for_each(|&param| pass.is_ready[param] = true);
    let element = pass.block(function.block, true);
    let setup = &*arena.alloc_slice_copy(&pass.setup);
    let mut is_costly = false;
    Block {
        stmts: setup,
        results: &[],
    }
    .walk(&mut |stmt| {
        let may_loop = matches!(stmt.expr, Expr::Call(_)) || stmt.expr.carried().is_some();
        is_costly |= may_loop
            && stmt
                .outs
                .iter()
                .any(|&out| pass.variations[out] == Variation::Call);
    });
    Hoisted {
        setup,
        element,
        is_costly,
    }
}

struct Pass<'c, 'a> {
    arena: &'a Bump,
    call_ends: CallEnds<'c>,
    variations: Vec<Variation>,
    /// The function's parameters, and the values of the setup so far.
    is_ready: Vec<bool>,
    setup: Vec<Stmt<'a>>,
}

impl<'a> Pass<'_, 'a> {
    /// What stays of a block, which every element may or may not reach.
    fn block(&mut self, block: Block<'a>, is_reached: bool) -> Block<'a> {
        let mut kept = Vec::new();
        for stmt in block.stmts {
            let alone = stmt.alone();
            let is_fixed = |value: &Value| self.variations[*value] < Variation::Element;
            if stmt.outs.iter().all(is_fixed)
                && alone
                    .free_values()
                    .iter()
                    .all(|value| is_fixed(value) && self.is_ready[*value])
                && (is_reached || always_ends(alone, self.call_ends))
            {
                stmt.outs.iter().for_each(|&out| self.is_ready[out] = true);
                self.setup.push(*stmt);
                continue;
            }
            // The arms of a match are for other types, and a rare branch may be too costly to run for nothing.
            let mut closed = match stmt.expr {
                Expr::Match { arms, .. } => arms.len(),
                Expr::If { rare, .. } => rare.into(),
                _ => 0,
            };
            let expr = stmt
                .expr
                .map_blocks(self.arena, |inner| match closed.checked_sub(1) {
                    Some(rest) => {
                        closed = rest;
                        inner
                    }
                    None => self.block(inner, false),
                });
            kept.push(Stmt { expr, ..*stmt });
        }
        Block {
            stmts: self.arena.alloc_slice_copy(&kept),
            ..block
        }
    }
}

/// Whether it is harmless to run where the body wouldn't have.
pub(super) fn always_ends(block: Block, call_ends: CallEnds) -> bool {
    let mut ends = true;
    block.walk(&mut |stmt| match stmt.expr {
        Expr::While { .. } => ends = false,
        Expr::Call(call) => ends &= call_ends(&call),
        _ => {}
    });
    ends
}
