//! Makes constants keep their values, once the types are settled.
//!
//! A literal takes the type that it needs, which may be too narrow for it. Each statement where that
//! would change the answer is put under a `Match` on the type, with the right answer in another arm.

mod floats;
mod integers;

use super::Lowerer;
use crate::ir::{Block, Class, Expr, Stmt, Subject, Value};
use std::collections::HashSet;
use syn::Result;

impl Lowerer<'_, '_> {
    /// Rewrites the function. It gives the literals that are only ever combined in f64.
    pub fn keep_constants(&mut self, results: &[Value]) -> Result<HashSet<Value>> {
        let combined = floats::combine(self, results)?;
        integers::keep_exact(self, results);
        Ok(combined)
    }
}

/// A pass that replaces statements.
trait Rewrite<'a: 'd, 'd> {
    fn lowerer(&mut self) -> &mut Lowerer<'a, 'd>;

    /// Is shown a statement before its blocks.
    fn enter(&mut self, _: &Stmt<'a>) {}

    /// Adds what stands for a statement, whose blocks have been rewritten, to the open block.
    fn stmt(&mut self, stmt: Stmt<'a>);

    fn function(&mut self) {
        let stmts = self.lowerer().builder.end();
        self.stmts(&stmts);
    }

    /// Opens a block, and rewrites statements into it.
    fn stmts(&mut self, stmts: &[Stmt<'a>]) {
        self.lowerer().builder.begin();
        for stmt in stmts {
            self.enter(stmt);
            let arena = self.lowerer().builder.arena;
            let expr = stmt.expr.map_blocks(arena, |block| self.block(block));
            self.lowerer().builder.site = stmt.site;
            self.stmt(Stmt { expr, ..*stmt });
        }
    }

    fn block(&mut self, block: Block<'a>) -> Block<'a> {
        self.stmts(block.stmts);
        self.lowerer().builder.end_block(block.results)
    }
}

/// Gives the value of one arm, in a block of its own.
type Arm<'r, 'a, 'd> = (Class, &'r dyn Fn(&mut Lowerer<'a, 'd>) -> Value);

impl<'a, 'd> Lowerer<'a, 'd> {
    /// Defines `out` by the first arm that has the type of `subject`.
    fn by_type_of(&mut self, subject: Value, out: Value, arms: &[Arm<'_, 'a, 'd>]) {
        let lower = |(class, value): &Arm<'_, 'a, 'd>| {
            self.builder.begin();
            let value = value(self);
            (*class, self.builder.end_block(&[value]))
        };
        let arms: Vec<_> = arms.iter().map(lower).collect();
        let (subject, arms) = (Subject::TypeOf(subject), self.builder.list(&arms));
        self.builder.push(&[out], Expr::Match { subject, arms });
    }

    /// A statement's one value, under a new name.
    fn again(&mut self, stmt: &Stmt<'a>) -> Value {
        self.builder
            .define(self.builder.types[stmt.outs[0]], stmt.expr)
    }

    /// The name of the method of numbers that a statement calls.
    fn method_called(&self, stmt: &Stmt) -> Option<&str> {
        match stmt.expr {
            Expr::Call(call) => self.tables.callees[call.callee?].method.as_deref(),
            _ => None,
        }
    }
}
