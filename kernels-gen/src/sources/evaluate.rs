//! Evaluates constant expressions.

use super::Sources;
use super::constant::Value;
use super::literal::{is_bare, is_comparison, is_literal, is_shift, kind_of, literal};
use super::lookup::Namespace;
use super::number::{Kind, Outcome, Scalar};
use super::scope::{Item, ScopeId};
use crate::error::{Error, Result, offset};
use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Pat, Stmt, UnOp};

const LONGEST_TABLE: usize = 1 << 20;

impl Sources {
    /// Errors go at `fallback` if they are about tokens that the file doesn't have.
    pub(super) fn evaluate(
        &mut self,
        scope: ScopeId,
        expr: &Expr,
        hint: Option<Kind>,
        fallback: Span,
    ) -> Result<Value> {
        Evaluator {
            sources: self,
            scope,
            fallback,
            variables: Vec::new(),
        }
        .value(expr, hint)
    }
}

struct Evaluator<'s> {
    sources: &'s mut Sources,
    scope: ScopeId,
    fallback: Span,
    variables: Vec<(Ident, Value)>,
}

impl Evaluator<'_> {
    fn error(&self, at: &impl Spanned, message: impl std::fmt::Display) -> Error {
        let file = self.sources.file(self.scope);
        file.rust_error(&syn::Error::new(at.span(), message), offset(self.fallback))
    }

    fn at<T>(&self, at: &impl Spanned, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|problem| self.error(at, problem))
    }

    fn unsupported(&self, at: &impl Spanned) -> Error {
        self.error(
            at,
            "kernels-gen can't evaluate this in a constant: write its value out",
        )
    }

    fn scalar(&mut self, expr: &Expr, hint: Option<Kind>) -> Result<Scalar> {
        let value = self.value(expr, hint)?;
        self.at(expr, value.scalar())
    }

    /// `hint` is the type that a bare literal should have, as the value or as an item of it.
    fn value(&mut self, expr: &Expr, hint: Option<Kind>) -> Result<Value> {
        let outcome = match expr {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. }) => return self.value(expr, hint),
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Const(syn::ExprConst { block, .. }) => return self.block(block, hint),
            Expr::Path(path) if path.qself.is_none() => return self.named(&path.path),
            Expr::If(branch) => return self.branch(branch, hint),
            Expr::Array(array) => {
                let items = self.alike(&array.elems.iter().collect::<Vec<_>>(), hint)?;
                let kind = items.first().map(|item| item.kind()).or(hint);
                return Ok(Value::Table(
                    kind.ok_or_else(|| self.unsupported(expr))?,
                    items.into(),
                ));
            }
            Expr::Repeat(repeat) => {
                let (item, length) = (
                    self.scalar(&repeat.expr, hint)?,
                    self.position(&repeat.len, LONGEST_TABLE + 1)?,
                );
                return Ok(Value::Table(item.kind(), vec![item; length].into()));
            }
            Expr::Index(indexed) => {
                let table = self.value(&indexed.expr, hint)?;
                let items = self.at(&indexed.expr, table.items())?;
                Ok(items[self.position(&indexed.index, items.len())?])
            }
            Expr::Lit(written) => literal(&written.lit, false, hint),
            Expr::Unary(unary) => match (unary.op, &*unary.expr) {
                (UnOp::Neg(_), Expr::Lit(written)) => literal(&written.lit, true, hint),
                (UnOp::Neg(_), operand) => self.scalar(operand, hint)?.negate(),
                (UnOp::Not(_), operand) => self.scalar(operand, hint)?.invert(),
                (_, operand) => return self.value(operand, hint),
            },
            Expr::Binary(binary) => return self.binary(binary, hint).map(Value::Scalar),
            Expr::Cast(cast) => {
                let kind = kind_of(&cast.ty).ok_or_else(|| self.unsupported(&cast.ty))?;
                self.scalar(&cast.expr, is_literal(&cast.expr).then_some(kind))?
                    .cast(kind)
            }
            Expr::MethodCall(call) => return self.method(call).map(Value::Scalar),
            Expr::Call(call) => return self.function(call).map(Value::Scalar),
            _ => return Err(self.unsupported(expr)),
        };
        self.at(expr, outcome).map(Value::Scalar)
    }

    fn named(&mut self, path: &syn::Path) -> Result<Value> {
        if let Some((_, value)) = self
            .variables
            .iter()
            .rfind(|variable| path.is_ident(&variable.0))
        {
            return Ok(value.clone());
        }
        match self
            .sources
            .resolve(self.scope, path, Namespace::Constant)?
        {
            Item::Constant(id) => self.sources.constant(id, self.scope, path.span()),
            _ => Err(self.unsupported(path)),
        }
    }

    fn block(&mut self, block: &syn::Block, hint: Option<Kind>) -> Result<Value> {
        let Some((Stmt::Expr(last, None), stmts)) = block.stmts.split_last() else {
            return Err(self.unsupported(block));
        };
        let (outer, count) = (self.scope, self.variables.len());
        self.scope = self.sources.add_block(outer, block)?;
        for stmt in stmts {
            match stmt {
                Stmt::Item(_) => {}
                Stmt::Local(local) => self.local(local)?,
                _ => return Err(self.unsupported(stmt)),
            }
        }
        let value = self.value(last, hint);
        self.scope = outer;
        self.variables.truncate(count);
        value
    }

    fn local(&mut self, local: &syn::Local) -> Result<()> {
        let (pattern, kind) = match &local.pat {
            Pat::Type(typed) => (
                &*typed.pat,
                Some(kind_of(&typed.ty).ok_or_else(|| self.unsupported(&typed.ty))?),
            ),
            pattern => (pattern, None),
        };
        let (Pat::Ident(name), Some(init)) = (pattern, &local.init) else {
            return Err(self.unsupported(local));
        };
        let value = self.value(&init.expr, kind)?;
        self.variables.push((name.ident.clone(), value));
        Ok(())
    }

    fn branch(&mut self, branch: &syn::ExprIf, hint: Option<Kind>) -> Result<Value> {
        let (Scalar::Bool(truth), Some((_, otherwise))) =
            (self.scalar(&branch.cond, None)?, &branch.else_branch)
        else {
            return Err(self.unsupported(branch));
        };
        let then = Expr::Block(syn::ExprBlock {
            attrs: Vec::new(),
            label: None,
            block: branch.then_branch.clone(),
        });
        let (taken, other) = if truth {
            (&then, &**otherwise)
        } else {
            (&**otherwise, &then)
        };
        match hint {
            None if is_bare(taken) && !is_bare(other) => {
                Ok(Value::Scalar(self.alike(&[taken, other], None)?[0]))
            }
            _ => self.value(taken, hint),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary, hint: Option<Kind>) -> Result<Scalar> {
        let operands = match binary.op {
            BinOp::And(_) | BinOp::Or(_) => match self.scalar(&binary.left, None)? {
                Scalar::Bool(left) if left == matches!(binary.op, BinOp::Or(_)) => {
                    return Ok(Scalar::Bool(left));
                }
                left => vec![left, self.scalar(&binary.right, None)?],
            },
            operator if is_shift(operator) => vec![
                self.scalar(&binary.left, hint)?,
                self.scalar(&binary.right, None)?,
            ],
            operator => self.alike(
                &[&binary.left, &binary.right],
                hint.filter(|_| !is_comparison(operator)),
            )?,
        };
        self.at(&binary.op, operands[0].binary(binary.op, operands[1]))
    }

    /// Numbers that must have one type, which the first that isn't bare decides.
    fn alike(&mut self, exprs: &[&Expr], hint: Option<Kind>) -> Result<Vec<Scalar>> {
        let first = exprs.iter().position(|expr| !is_bare(expr)).unwrap_or(0);
        let Some(model) = exprs
            .get(first)
            .map(|expr| self.scalar(expr, hint))
            .transpose()?
        else {
            return Ok(Vec::new());
        };
        let item = |(position, expr): (usize, &&Expr)| {
            let item = if position == first {
                model
            } else {
                self.scalar(expr, Some(model.kind()))?
            };
            self.at(expr, item.expect(model.kind()))
        };
        exprs.iter().enumerate().map(item).collect()
    }

    /// A `usize` below `end`.
    fn position(&mut self, expr: &Expr, end: usize) -> Result<usize> {
        match self.scalar(expr, Some(Kind::USIZE))? {
            Scalar::Int(Kind::USIZE, position) if position < end as i128 => Ok(position as usize),
            _ => Err(self.error(expr, format!("expected a `usize` below {end}"))),
        }
    }

    fn method(&mut self, call: &syn::ExprMethodCall) -> Result<Scalar> {
        let (receiver, name) = (self.value(&call.receiver, None)?, call.method.to_string());
        if name == "len" && call.args.is_empty() {
            return Ok((self.at(&call.receiver, receiver.items())?.len() as u64).into());
        }
        let (kind, mut args) = (
            receiver.kind(),
            vec![self.at(&call.receiver, receiver.scalar())?],
        );
        for arg in &call.args {
            args.push(self.scalar(arg, Some(Scalar::argument_kind(kind, &name)))?);
        }
        self.at(&call.method, Scalar::call(kind, &name, &args))
    }

    /// `f32::from_bits(..)` and its kin.
    fn function(&mut self, call: &syn::ExprCall) -> Result<Scalar> {
        let mut words = match &*call.func {
            Expr::Path(path) => path
                .path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect(),
            _ => Vec::new(),
        };
        let (Some(name), Some(kind)) = (
            words.pop(),
            words.last().and_then(|owner| Kind::named(owner)),
        ) else {
            return Err(self.unsupported(call));
        };
        let mut args = Vec::new();
        for arg in &call.args {
            let is_receiver = args.is_empty() && name != "from_bits";
            args.push(self.scalar(
                arg,
                Some(if is_receiver {
                    kind
                } else {
                    Scalar::argument_kind(kind, &name)
                }),
            )?);
        }
        self.at(call, Scalar::call(kind, &name, &args))
    }
}
