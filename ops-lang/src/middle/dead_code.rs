//! Removes the statements, the slots of branches and loops, and the directions of calls that nothing needs.

use super::dependence::Flow;
use crate::ir::{Block, Call, Expr, Function, Stmt, Value};
use bumpalo::Bump;

/// Keeps what the results need. Values keep their numbers.
pub(super) fn eliminate<'a>(arena: &'a Bump, function: &Function<'a>) -> Function<'a> {
    let results = function.block.results.iter().map(|&result| (result, 1));
    let live = Flow::of(function).backward(results, |_| true);
    let pass = Pass { arena, live };
    Function {
        block: pass.block(function.block),
        ..*function
    }
}

struct Pass<'a> {
    arena: &'a Bump,
    live: Vec<u64>,
}

impl<'a> Pass<'a> {
    fn is_live(&self, value: Value) -> bool {
        self.live[value] != 0
    }

    fn block(&self, block: Block<'a>) -> Block<'a> {
        let stmts: Vec<_> = block
            .stmts
            .iter()
            .filter_map(|stmt| self.stmt(stmt))
            .collect();
        Block {
            stmts: self.arena.alloc_slice_copy(&stmts),
            ..block
        }
    }

    fn stmt(&self, stmt: &Stmt<'a>) -> Option<Stmt<'a>> {
        // A loop's slot may be needed only by its next step.
        let slots = stmt
            .expr
            .carried()
            .map_or(stmt.outs, |carried| carried.state);
        if !slots.iter().any(|&slot| self.is_live(slot)) {
            return None;
        }
        let live_slots = |values: &[Value]| -> &'a [Value] {
            let live = values
                .iter()
                .zip(slots)
                .filter(|pair| self.is_live(*pair.1));
            self.arena
                .alloc_slice_copy(&live.map(|pair| *pair.0).collect::<Vec<_>>())
        };
        let mut expr = stmt.expr.map_blocks(self.arena, |block| self.block(block));
        match &mut expr {
            Expr::Call(Call { directions: [], .. }) => return Some(*stmt),
            Expr::Call(call) => return Some(self.call(stmt, *call)),
            Expr::For { carried, .. } | Expr::While { carried, .. } => {
                carried.init = live_slots(carried.init);
                carried.state = live_slots(carried.state);
                carried.body.results = live_slots(carried.body.results);
            }
            _ => {
                expr = expr.map_blocks(self.arena, |block| Block {
                    results: live_slots(block.results),
                    ..block
                })
            }
        }
        let outs = live_slots(stmt.outs);
        Some(Stmt {
            outs,
            expr,
            ..*stmt
        })
    }

    fn call(&self, stmt: &Stmt<'a>, mut call: Call<'a>) -> Stmt<'a> {
        let (values, tangents) = stmt.outs.split_at(call.fields.len());
        let mut outs = values.to_vec();
        let mut directions = Vec::new();
        for (&seeds, tangents) in call.directions.iter().zip(tangents.chunks(values.len())) {
            if tangents.iter().any(|&tangent| self.is_live(tangent)) {
                directions.push(seeds);
                outs.extend(tangents);
            }
        }
        call.directions = self.arena.alloc_slice_copy(&directions);
        Stmt {
            outs: self.arena.alloc_slice_copy(&outs),
            expr: Expr::Call(call),
            ..*stmt
        }
    }
}
