//! Assembles a function, statement by statement.

use crate::ir::{Block, Expr, Function, Literal, Primitive, Stmt, Type, Value};
use bumpalo::Bump;

pub(crate) struct Builder<'a> {
    pub arena: &'a Bump,
    pub types: Vec<Type>,
    /// The blocks under construction, outermost first.
    pub open: Vec<Vec<Stmt<'a>>>,
    /// The site that new statements get.
    pub site: usize,
}

impl<'a> Builder<'a> {
    /// A builder in which values with these types already exist.
    pub fn new(arena: &'a Bump, types: &[Type]) -> Self {
        Self {
            arena,
            types: types.to_vec(),
            open: vec![Vec::new()],
            site: 0,
        }
    }

    pub fn list<T: Copy>(&self, items: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// A new value. With no type, it has a variable of its own number.
    pub fn value(&mut self, ty: impl Into<Option<Type>>) -> Value {
        let value = self.types.len();
        self.types
            .push(ty.into().map_or(Type::Variable(value), Type::compute));
        value
    }

    pub fn values(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        types.into_iter().map(|ty| self.value(ty)).collect()
    }

    /// New values with the types of these.
    pub fn values_like(&mut self, models: &[Value]) -> Vec<Value> {
        let like = |&model: &Value| self.value(self.types[model]);
        models.iter().map(like).collect()
    }

    pub fn push(&mut self, outs: &[Value], expr: Expr<'a>) {
        self.copy(Stmt {
            outs: self.list(outs),
            expr,
            site: self.site,
        });
    }

    pub fn copy(&mut self, stmt: Stmt<'a>) {
        self.open
            .last_mut()
            .expect("the outermost block stays open")
            .push(stmt);
    }

    pub fn define(&mut self, ty: impl Into<Option<Type>>, expr: Expr<'a>) -> Value {
        let out = self.value(ty);
        self.push(&[out], expr);
        out
    }

    pub fn literal(&mut self, ty: Type, literal: Literal) -> Value {
        self.define(ty, Expr::Literal(literal))
    }

    pub fn zero(&mut self, ty: impl Into<Option<Type>>) -> Value {
        self.define(ty, Expr::Literal(Literal::Zero))
    }

    pub fn primitive(
        &mut self,
        ty: impl Into<Option<Type>>,
        primitive: Primitive,
        operands: &[Value],
    ) -> Value {
        self.define(ty, Expr::Primitive(primitive, self.list(operands)))
    }

    /// A primitive whose result has the type of its first operand.
    pub fn uniform(&mut self, primitive: Primitive, operands: &[Value]) -> Value {
        self.primitive(self.types[operands[0]], primitive, operands)
    }

    pub fn compare(&mut self, comparison: Primitive, left: Value, right: Value) -> Value {
        self.primitive(Type::BOOL, comparison, &[left, right])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.types[then];
        let then = self.block(&[], &[then]);
        let otherwise = self.block(&[], &[otherwise]);
        self.define(
            ty,
            Expr::If {
                condition,
                rare: false,
                then,
                otherwise,
            },
        )
    }

    /// Copies in the statements of another function of the same op, and gives its results.
    pub fn splice(&mut self, function: &Function<'a>, args: &[Value]) -> Vec<Value> {
        let arena = self.arena;
        let first = self.types.len();
        self.types.extend(function.types);
        let mut renamed: Vec<_> = (first..self.types.len()).collect();
        for (&param, &arg) in function.params.iter().zip(args) {
            renamed[param] = arg;
        }
        let rename = |value: Value| renamed[value];
        let block = function.block.map_stmts(arena, &mut |stmt| Stmt {
            outs: arena.alloc_slice_fill_iter(stmt.outs.iter().copied().map(rename)),
            expr: stmt.expr.map_values(arena, &rename),
            site: stmt.site,
        });
        block.stmts.iter().for_each(|&stmt| self.copy(stmt));
        block.results.iter().copied().map(rename).collect()
    }

    pub fn begin(&mut self) {
        self.open.push(Vec::new());
    }

    /// Closes the innermost block, and gives its statements.
    pub fn end(&mut self) -> Vec<Stmt<'a>> {
        self.open.pop().expect("a block was begun")
    }

    pub fn block(&self, stmts: &[Stmt<'a>], results: &[Value]) -> Block<'a> {
        Block {
            stmts: self.list(stmts),
            results: self.list(results),
        }
    }

    pub fn end_block(&mut self, results: &[Value]) -> Block<'a> {
        let stmts = self.end();
        self.block(&stmts, results)
    }

    pub fn finish(mut self, params: &[Value], results: &[Value]) -> Function<'a> {
        let block = self.end_block(results);
        Function {
            params: self.list(params),
            block,
            types: self.list(&self.types),
        }
    }
}
