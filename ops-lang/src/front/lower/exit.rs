//! `return`, `break` and `continue`.
//!
//! Lanes can't leave early. So each place that control may leave for has two hidden variables, for whether it has and
//! with what value, and what follows runs only where none of those flags has been set.

use super::infer::BOOL;
use super::shape::Shape;
use super::variable::Binding;
use super::{Lowerer, Position, anchor};
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::front::words::find_word;
use crate::ir::{Literal, Primitive, Value};
use proc_macro2::Span;
use quote::ToTokens;
use syn::{Expr, Lifetime, Result};

/// What control leaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Left {
    /// The body, or a closure.
    Function,
    Loop,
    /// One step of a loop.
    Step,
    Block,
}

impl Left {
    fn keyword(self) -> &'static str {
        match self {
            Self::Function => "return",
            Self::Loop | Self::Block => "break",
            Self::Step => "continue",
        }
    }

    /// Whether some code has the word that leaves it.
    pub fn may_be_by(self, code: &impl ToTokens) -> bool {
        find_word(code.to_token_stream(), &|word| word == self.keyword()).is_some()
    }
}

pub(super) struct Exit {
    left: Left,
    label: Option<Name>,
    /// The variable of its flag. That of its value is the next.
    flag: usize,
    /// What its value is like, once that is known.
    model: Option<Shape>,
    is_taken: bool,
}

/// Lowers some code.
pub(super) type Code<'c, L> = dyn FnMut(&mut L) -> Result<Shape> + 'c;

impl Lowerer<'_, '_> {
    /// Lowers code that control may leave, and gives its value either way.
    pub fn with_exit(
        &mut self,
        (left, label): (Left, Option<&Lifetime>),
        model: Option<Shape>,
        span: Span,
        code: &mut Code<'_, Self>,
    ) -> Result<Shape> {
        let not_yet = Shape::Single(self.builder.zero(Some(BOOL)));
        let placeholder = match &model {
            Some(model) => self.conform(model, Shape::Never, span)?,
            None => Shape::Single(self.builder.zero(None)),
        };
        let flag = self.declare(None, Binding::Mutable, not_yet);
        self.declare(None, Binding::Mutable, placeholder);
        self.exits.push(Exit {
            left,
            label: label.map(|label| Name::new(&label.ident)),
            flag,
            model,
            is_taken: false,
        });
        let shape = code(self)?;
        let exit = self.exits.pop().expect("it was pushed");
        let has_left = self.flag(&exit);
        let held = self.variables[flag + 1].shape.clone();
        self.variables.truncate(flag);

        let model = exit.model.unwrap_or(Shape::UNIT);
        let early = match held {
            Shape::Single(unused) if model.values().is_empty() => {
                self.expect(BOOL, unused, span).map(|()| model)?
            }
            held => self.conform(&model, held, span)?,
        };
        match shape {
            _ if !exit.is_taken => Ok(shape),
            Shape::Never => Ok(early),
            _ => {
                let late = self.conform(&early, shape, span)?;
                self.choose_shape(has_left, early, &late, span)
            }
        }
    }

    /// The same, with no exit unless the code as it is `written` may take one.
    pub fn with_exit_if_used(
        &mut self,
        (left, label): (Left, Option<&Lifetime>),
        model: Option<Shape>,
        (written, span): (&impl ToTokens, Span),
        code: &mut Code<'_, Self>,
    ) -> Result<Shape> {
        match left.may_be_by(written) {
            true => self.with_exit((left, label), model, span, code),
            false => code(self),
        }
    }

    fn flag(&self, exit: &Exit) -> Value {
        self.variables[exit.flag].shape.values()[0]
    }

    /// The value that each open exit's flag has now.
    pub fn exit_flags(&self) -> Vec<Value> {
        self.exits.iter().map(|exit| self.flag(exit)).collect()
    }

    /// Whether any of the flags is set, if there are any.
    pub fn any_flag(
        &mut self,
        flags: impl IntoIterator<Item = Value>,
        span: Span,
    ) -> Option<Value> {
        flags.into_iter().reduce(|any, flag| {
            self.at(span);
            self.builder.primitive(BOOL, Primitive::Or, &[any, flag])
        })
    }

    /// Whether control has left since the flags were as `before`, if it may have.
    pub fn has_left_since(&mut self, before: &[Value], span: Span) -> Option<Value> {
        let flags = self.exit_flags().into_iter().zip(before);
        self.any_flag(
            flags.filter(|(now, then)| now != *then).map(|flag| flag.0),
            span,
        )
    }

    /// Lowers code that runs only where control hasn't left since then.
    pub fn unless_left_since(
        &mut self,
        before: &[Value],
        position: Position,
        span: Span,
        code: &mut Code<'_, Self>,
    ) -> Result<Shape> {
        let Some(has_left) = self.has_left_since(before, span) else {
            return code(self);
        };
        let mut go_on = |this: &mut Self| Ok((code(this)?, span));
        let sides: [&mut super::control::Side<'_, Self>; 2] =
            [&mut |_| Ok((Shape::Never, span)), &mut go_on];
        self.branch(has_left, false, sides, position, span)
    }

    /// Takes one of the open exits, with a value that was written at `span`.
    pub fn leave(&mut self, exit: usize, shape: Shape, span: Span) -> Result<Shape> {
        if matches!(shape, Shape::Never) {
            return Ok(shape);
        }
        let model = self.exits[exit].model.take().unwrap_or(Shape::Never);
        let shape = self.conform(&model, shape, span)?;
        let flag = self.exits[exit].flag;
        if !shape.values().is_empty() {
            self.store(flag + 1, shape.clone(), span)?;
        }
        (self.exits[exit].model, self.exits[exit].is_taken) = (Some(shape), true);
        self.variables[flag].shape = Shape::Single(self.fixed(Literal::Int(1), Some(BOOL), span));
        Ok(Shape::Never)
    }

    /// A `return`, a `break` or a `continue`, whose keyword is at `span`.
    pub fn exit(
        &mut self,
        (left, label): (Left, Option<&Lifetime>),
        value: Option<&Expr>,
        position: Position,
        span: Span,
    ) -> Result<Shape> {
        if (left, position) == (Left::Function, Position::Tail) {
            return match value {
                Some(value) => self.expression(value, position),
                None => self.arrive(Shape::UNIT, position, span),
            };
        }
        let exit = self.find_exit(left, label, span)?;
        if exit < self.sealed_exits {
            return Err(mistake::misplaced_exit(span, left.keyword()));
        }
        let shape = match value {
            Some(value) => self.expression(value, Position::Operand)?,
            None => Shape::UNIT,
        };
        self.leave(exit, shape, value.map_or(span, anchor))
    }

    fn find_exit(&self, left: Left, label: Option<&Lifetime>, span: Span) -> Result<usize> {
        let name = label.map(|label| Name::new(&label.ident));
        let find = |is_same: fn(&Name, &Name) -> bool| {
            self.exits
                .iter()
                .rposition(|exit| match (&name, &exit.label) {
                    (None, _) => exit.left == left,
                    (Some(name), Some(label)) => {
                        is_same(name, label) && exit.left.keyword() == left.keyword()
                    }
                    (Some(_), None) => false,
                })
        };
        let found = find(Name::is).or_else(|| find(Name::is_spelt_as));
        (found.filter(|&exit| exit >= self.frame.first_exit)).ok_or_else(|| match left {
            Left::Function => mistake::misplaced_exit(span, left.keyword()),
            _ => mistake::nothing_to_leave(span, left.keyword()),
        })
    }
}
