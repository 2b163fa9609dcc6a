//! Assembles a function, statement by statement.

use crate::DType;
use crate::ir::{Block, Expr, Function, Literal, Primitive, Stmt, Type, Value};
use bumpalo::Bump;

pub(crate) struct Builder<'a> {
    pub arena: &'a Bump,
    pub types: Vec<Option<Type>>,
    /// The blocks under construction, outermost first.
    pub open: Vec<Vec<Stmt<'a>>>,
    /// The site that new statements get.
    pub site: usize,
}

impl<'a> Builder<'a> {
    /// A builder in which values with these types already exist.
    pub fn new(arena: &'a Bump, types: &[Option<Type>]) -> Self {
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

    pub fn value(&mut self, ty: Option<Type>) -> Value {
        self.types.push(ty.map(Type::compute));
        self.types.len() - 1
    }

    pub fn values(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        types.into_iter().map(|ty| self.value(Some(ty))).collect()
    }

    pub fn push(&mut self, outs: &[Value], expr: Expr<'a>) {
        let stmt = Stmt {
            outs: self.list(outs),
            expr,
            site: self.site,
        };
        self.open
            .last_mut()
            .expect("the outermost block stays open")
            .push(stmt);
    }

    pub fn define(&mut self, ty: Option<Type>, expr: Expr<'a>) -> Value {
        let out = self.value(ty);
        self.push(&[out], expr);
        out
    }

    pub fn zero(&mut self, ty: Option<Type>) -> Value {
        self.define(ty, Expr::Literal(Literal::Zero))
    }

    pub fn primitive(
        &mut self,
        ty: Option<Type>,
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
        self.primitive(
            Some(Type::Concrete(DType::Bool)),
            comparison,
            &[left, right],
        )
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.types[then];
        let (then, otherwise) = (self.block(&[], &[then]), self.block(&[], &[otherwise]));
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
