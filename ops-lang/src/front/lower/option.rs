//! `Option`s, which are a flag and a value, and their methods, each of which is a `match`.

use super::call::check_count;
use super::infer::BOOL;
use super::shape::Shape;
use super::variable::Binding;
use super::{Lowerer, Position, anchor, peel};
use crate::ir::{Kind, Literal, Value};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::{Expr, Result};

/// An argument of a method.
#[derive(Clone, Copy)]
enum Argument {
    Value,
    /// With so many arguments of its own.
    Function(usize),
}

/// A method's arguments, and its body, in which they are `__0` and `__1`, and its receiver is `__self`.
fn definition(name: &Ident) -> Option<(&'static [Argument], TokenStream)> {
    use Argument::{Function, Value};
    let span = name.span();
    macro_rules! either {
        ($args:expr, $($some:tt)*) => {
            (&$args[..], quote_spanned!(span=> if let Some(__held) = __self $($some)*))
        };
    }
    Some(match name.to_string().as_str() {
        "is_some" => either!([], { true } else { false }),
        "is_none" => either!([], { false } else { true }),
        "is_some_and" => either!([Function(1)], { __0(__held) } else { false }),
        "is_none_or" => either!([Function(1)], { __0(__held) } else { true }),
        "unwrap_or" => either!([Value], { __held } else { __0 }),
        "unwrap_or_else" => either!([Function(0)], { __held } else { __0() }),
        "map" => either!([Function(1)], { Some(__0(__held)) } else { None }),
        "map_or" => either!([Value, Function(1)], { __1(__held) } else { __0 }),
        "and_then" => either!([Function(1)], { __0(__held) } else { None }),
        "filter" => either!([Function(1)], && __0(__held) { Some(__held) } else { None }),
        "or" => either!([Value], { Some(__held) } else { __0 }),
        "then_some" => (
            &[Value],
            quote_spanned!(span=> if __self { Some(__0) } else { None }),
        ),
        "then" => (
            &[Function(0)],
            quote_spanned!(span=> if __self { Some(__0()) } else { None }),
        ),
        _ => return None,
    })
}

/// Whether it is a method of an `Option`, or one of a bool that gives an `Option`.
pub(super) fn is_method(name: &Ident) -> bool {
    definition(name).is_some()
}

impl Lowerer<'_, '_> {
    pub fn option(&mut self, held: Option<Shape>, span: Span) -> Result<Shape> {
        let is_some = self.fixed(Literal::Int(held.is_some().into()), Some(BOOL), span);
        Shape::option(is_some, held.unwrap_or(Shape::Never)).within_limit(span)
    }

    /// Whether it is `Some`, and what it holds if so.
    pub fn option_parts(&mut self, option: Shape, span: Span) -> Result<(Value, Shape)> {
        let option = self.settle(option);
        let mut parts = self.items(option, Kind::Option, 2, span)?;
        let is_some = self.one_value(parts.remove(0), span)?;
        self.expect(BOOL, is_some, span)?;
        Ok((is_some, parts.remove(0)))
    }

    /// The receiver of such a method. What `map` is called on there is an `Option` too, though it may not show.
    pub fn option_receiver(&mut self, receiver: &Expr) -> Result<Shape> {
        match peel(receiver) {
            Expr::MethodCall(call) if call.method == "map" => self.nested(
                || anchor(receiver),
                |this| {
                    let inner = this.option_receiver(&call.receiver)?;
                    this.option_method(inner, call)
                },
            ),
            other => self.receiver(other),
        }
    }

    pub fn option_method(&mut self, receiver: Shape, call: &syn::ExprMethodCall) -> Result<Shape> {
        let (name, span) = (&call.method, call.method.span());
        let (arguments, body) = definition(name).expect("it is such a method");
        check_count(name, call.args.len(), arguments.len())?;
        let mut variables = vec![(Ident::new("__self", span), receiver)];
        for (position, (arg, argument)) in call.args.iter().zip(arguments).enumerate() {
            let shape = match *argument {
                Argument::Value => self.expression(arg, Position::Operand)?,
                Argument::Function(count) => self.function(arg, count)?,
            };
            variables.push((format_ident!("__{position}", span = span), shape));
        }
        self.scoped(|this| {
            for (name, shape) in variables {
                this.declare(Some(&name), Binding::Fixed, shape);
            }
            this.expression(&syn::parse2(body)?, Position::Operand)
        })
    }
}
