//! Fills in an op's callees and constants, and checks it against them.

use super::lookup::Namespace;
use super::scope::{Item, ScopeId};
use super::{OpId, Sources};
use crate::error::{Error, Result, offset};
use opsmith_lang::front::Unlinked;
use opsmith_lang::ir::{Constant, Late, Op};
use opsmith_lang::reach::Summary;
use opsmith_lang::{DType, Number};
use proc_macro2::{Span, TokenStream};
use std::rc::Rc;
use std::sync::OnceLock;

pub struct Definition {
    pub op: &'static Op<'static>,
    /// `None` for a standard op.
    pub source: Option<Rc<Source>>,
    /// Each callee and where it is called, once they are resolved.
    callees: Option<Vec<(OpId, Span)>>,
    summary: Option<&'static Summary<'static>>,
}

pub struct Source {
    pub unlinked: Unlinked,
    pub scope: ScopeId,
    callees: Vec<&'static OnceLock<&'static Op<'static>>>,
    constants: Vec<&'static OnceLock<(DType, Vec<Number>)>>,
}

impl Definition {
    pub fn standard(op: &'static Op<'static>, summary: &'static Summary<'static>) -> Self {
        Self {
            op,
            source: None,
            callees: None,
            summary: Some(summary),
        }
    }
}

impl Sources {
    pub(super) fn add_op(&mut self, scope: ScopeId, unlinked: Unlinked) -> OpId {
        let arena = self.arena;
        let callees: Vec<_> = unlinked
            .callees()
            .map(|_| &*arena.alloc(OnceLock::new()))
            .collect();
        let cells: Vec<_> = unlinked
            .constants()
            .map(|_| &*arena.alloc(OnceLock::new()))
            .collect();
        let constants = unlinked.constants().zip(&cells);
        let constants: Vec<_> = constants
            .map(|(constant, cell)| Constant {
                adapts: constant.adapts,
                items: Late::Resolved(cell),
            })
            .collect();
        let op = arena.alloc(Op {
            callees: arena.alloc_slice_fill_iter(callees.iter().map(|cell| Late::Resolved(cell))),
            constants: arena.alloc_slice_copy(&constants),
            ..unlinked.op()
        });
        let source = Some(Rc::new(Source {
            unlinked,
            scope,
            callees,
            constants: cells,
        }));
        self.ops.push(Definition {
            op,
            source,
            callees: None,
            summary: None,
        });
        self.ops.len() - 1
    }

    /// Makes an op, and all that it calls, ready for the back half.
    pub fn link(&mut self, op: OpId) -> Result<()> {
        let (mut pending, mut resolved) = (vec![op], Vec::new());
        while let Some(op) = pending.pop() {
            if let Definition {
                source: Some(source),
                callees: None,
                ..
            } = &self.ops[op]
            {
                let callees = self.resolve_op(&Rc::clone(source))?;
                pending.extend(callees.iter().rev().map(|callee| callee.0));
                self.ops[op].callees = Some(callees);
                resolved.push(op);
            }
        }
        resolved
            .into_iter()
            .try_for_each(|op| self.summarise(op, &mut Vec::new()).map(drop))
    }

    /// Resolves the names in an op, checks its types and its size, and gives its callees.
    fn resolve_op(&mut self, source: &Source) -> Result<Vec<(OpId, Span)>> {
        let (unlinked, scope) = (&source.unlinked, source.scope);
        let mut callees = Vec::new();
        for ((path, span), cell) in unlinked.callees().zip(&source.callees) {
            let callee = self.callee(scope, &self.parse(source, path)?, span)?;
            cell.get_or_init(|| self.op(callee));
            callees.push((callee, span));
        }
        let mut dtypes = Vec::new();
        for (constant, cell) in unlinked.constants().zip(&source.constants) {
            let expression = self.parse(source, constant.expression)?;
            let value = self.evaluate(scope, &expression, None, constant.span)?;
            let numbers = value
                .numbers(constant.is_table)
                .map_err(|problem| self.error(scope, constant.span, problem))?;
            dtypes.push(cell.get_or_init(|| numbers).0);
        }
        let ops = callees.iter().map(|callee| self.op(callee.0)).collect();
        unlinked
            .check_types(ops, dtypes)
            .map_err(|error| self.mistake(source, &error))?;

        let size = self.evaluate(
            scope,
            &self.parse(source, unlinked.size())?,
            None,
            unlinked.name().span(),
        )?;
        let size = size
            .numbers(false)
            .map_or(0, |(_, numbers)| numbers[0].bits);
        unlinked
            .check_size(size)
            .map_err(|error| self.mistake(source, &error))?;
        Ok(callees)
    }

    /// The op that a path names, within the blocks around the path.
    fn callee(&mut self, scope: ScopeId, expression: &syn::Expr, span: Span) -> Result<OpId> {
        match expression {
            syn::Expr::Block(syn::ExprBlock { block, .. }) => {
                if let Some(syn::Stmt::Expr(inner, None)) = block.stmts.last() {
                    let scope = self.add_block(scope, block)?;
                    return self.callee(scope, inner, span);
                }
            }
            syn::Expr::Path(path) => {
                if let Item::Op(op) = self.resolve(scope, &path.path, Namespace::Op)? {
                    return Ok(op);
                }
            }
            _ => {}
        }
        Err(self.error(scope, span, "only an op can be called, by its name or path"))
    }

    /// Checks that an op neither calls itself nor loses a gradient. `callers` wait on it.
    fn summarise(
        &mut self,
        op: OpId,
        callers: &mut Vec<OpId>,
    ) -> Result<&'static Summary<'static>> {
        let definition = &self.ops[op];
        if let Some(summary) = definition.summary {
            return Ok(summary);
        }
        let (source, callees) = definition
            .source
            .clone()
            .zip(definition.callees.clone())
            .expect("an op is resolved before it is summarised");
        let mut summaries = Vec::new();
        callers.push(op);
        for &(callee, span) in &callees[..source.unlinked.body_callees()] {
            if let Some(start) = callers.iter().position(|&caller| caller == callee) {
                let cycle: Vec<_> = callers[start..]
                    .iter()
                    .chain([&callee])
                    .map(|&op| self.op(op).name)
                    .collect();
                let message = format!(
                    "an op can't call itself, as in {}: use `for` or `while`",
                    cycle.join(" -> ")
                );
                return Err(self.error(source.scope, span, message));
            }
            summaries
                .push(self.deeper(source.scope, span, |this| this.summarise(callee, callers))?);
        }
        callers.pop();
        let summary = source
            .unlinked
            .summary(self.arena, &summaries)
            .map_err(|error| self.mistake(&source, &error))?;
        Ok(self.ops[op].summary.insert(self.arena.alloc(summary)))
    }

    fn parse(&self, source: &Source, tokens: TokenStream) -> Result<syn::Expr> {
        syn::parse2(tokens).map_err(|error| self.mistake(source, &error))
    }

    fn mistake(&self, source: &Source, error: &syn::Error) -> Error {
        self.file(source.scope)
            .rust_error(error, offset(source.unlinked.name().span()))
    }
}
