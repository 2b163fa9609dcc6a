//! Closures, which are lowered afresh at each call.

use super::exit::Left;
use super::shape::Shape;
use super::variable::{Binding, Variable};
use super::{Lowerer, Position, Scope, anchor, peel};
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::front::words::find_word;
use proc_macro2::Span;
use quote::{ToTokens, format_ident};
use std::mem::replace;
use std::rc::Rc;
use syn::spanned::Spanned;
use syn::{Expr, Result};

pub(super) struct Closure {
    written: syn::ExprClosure,
    scope: Scope,
    /// The variables that it reads and writes where they are.
    borrowed: Vec<(usize, Name)>,
    /// Those that it has taken with `move`.
    copied: Vec<Name>,
}

/// What the code that is being lowered can see of the code around it.
#[derive(Default)]
pub(super) struct Frame {
    /// Of the variables before its first, it sees only the `borrowed`.
    pub first_variable: usize,
    pub borrowed: Vec<usize>,
    pub first_exit: usize,
}

impl Lowerer<'_, '_> {
    pub fn closure(&mut self, written: &syn::ExprClosure) -> Result<Shape> {
        let span = written.inputs_begin.span;
        if written.asyncness.is_some() {
            return Err(mistake::function_qualifier(span, "async"));
        }
        let body = written.body.to_token_stream();
        let (mut borrowed, mut copied, mut copies) =
            (Vec::<(usize, Name)>::new(), Vec::<Name>::new(), Vec::new());
        for (variable, name) in self.names() {
            let is_shadowed =
                (borrowed.iter().map(|each| &each.1).chain(&copied)).any(|later| later.is(name));
            if is_shadowed || find_word(body.clone(), &|word| name.is_spelt(word)).is_none() {
                continue;
            }
            let Variable { binding, shape, .. } = &self.variables[variable];
            if written.capture.is_some()
                && matches!(binding, Binding::Fixed | Binding::Mutable | Binding::Moved)
            {
                copied.push(name.clone());
                copies.push(shape.clone());
            } else {
                borrowed.push((variable, name.clone()));
            }
        }
        let closure = Closure {
            written: written.clone(),
            scope: self.scope.clone(),
            borrowed,
            copied,
        };
        Shape::Closure(Rc::new(closure), copies).within_limit(span)
    }

    /// What a method such as `map` is given: a closure, or the path of an op or of a method.
    pub fn function(&mut self, expr: &Expr, arguments: usize) -> Result<Shape> {
        match peel(expr) {
            Expr::Path(path) if self.variable(expr).is_none() => {
                let span = anchor(expr);
                let args: Vec<_> = (0..arguments)
                    .map(|arg| format_ident!("__argument{arg}", span = span))
                    .collect();
                self.closure(&syn::parse_quote_spanned!(span=> |#(#args),*| #path(#(#args),*)))
            }
            other => self.expression(other, Position::Operand),
        }
    }

    pub fn call_closure(&mut self, closure: &Shape, args: Vec<Shape>, span: Span) -> Result<Shape> {
        let Shape::Closure(closure, copies) = closure else {
            return Err(mistake::not_callable(span));
        };
        let written = &closure.written;
        if args.len() != written.inputs.len() {
            let count = super::call::arguments(written.inputs.len());
            return Err(mistake::argument_count(span, "this closure", count));
        }
        // One that has outlived a variable no longer sees it.
        let is_there = |(variable, name): &&(usize, Name)| {
            let found = self
                .variables
                .get(*variable)
                .and_then(|found| found.name.as_ref());
            found.is_some_and(|found| found.is(name))
        };
        let frame = Frame {
            first_variable: self.variables.len(),
            borrowed: closure
                .borrowed
                .iter()
                .filter(is_there)
                .map(|each| each.0)
                .collect(),
            first_exit: self.exits.len(),
        };
        let (frame, scope) = (
            replace(&mut self.frame, frame),
            replace(&mut self.scope, closure.scope.clone()),
        );
        let shape = self.scoped(|this| {
            for (name, shape) in closure.copied.iter().zip(copies).rev() {
                this.declare(Some(&name.written), Binding::Moved, shape.clone());
            }
            (written.inputs.iter().zip(args))
                .try_for_each(|(pattern, arg)| this.bind(pattern, arg))?;
            let (body, span) = (&*written.body, written.body.span());
            let shape =
                this.with_exit_if_used((Left::Function, None), None, (body, span), &mut |this| {
                    this.expression(body, Position::STATEMENT)
                })?;
            match &written.output {
                syn::ReturnType::Default => Ok(shape),
                syn::ReturnType::Type(_, ty) => {
                    let model = this.annotation(ty)?;
                    this.conform(&model, shape, span)
                }
            }
        });
        (self.frame, self.scope) = (frame, scope);
        shape
    }
}
