//! The methods of numbers, and `polynomial!`.

use super::call::{SpannedValue, check_count};
use super::literal::whole_number;
use super::option;
use super::sequence::is_iterator;
use super::shape::Shape;
use super::variable::Binding;
use super::{Lowerer, Size, anchor, peel};
use crate::DType;
use crate::front::mistake;
use crate::front::names::{self, Gives};
use crate::ir::{Class, Field, Kind, Literal, Primitive, Range, Type, Value};
use proc_macro2::{Ident, Span};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, Result, Token};

/// From this magnitude on, the op `powi` takes a rare branch, which a literal exponent goes straight to.
const LARGE_EXPONENT: u32 = 32;

/// Whether [`Lowerer::plain_power`] keeps within 8 ULP.
fn is_plain(exponent: i32) -> bool {
    matches!(exponent, -8 | -6..=8)
}

/// The `overflowing_` method that a `checked_` one is made from.
fn checked(name: &Ident) -> Option<Ident> {
    let overflowing = format!("overflowing_{}", name.to_string().strip_prefix("checked_")?);
    names::method_op(&overflowing).map(|_| Ident::new(&overflowing, name.span()))
}

/// Whether it is a method of numbers that an op can call.
pub(super) fn is_of_numbers(name: &Ident) -> bool {
    let is_primitive = names::PRIMITIVE_METHODS
        .iter()
        .any(|method| name == method.0);
    is_primitive || checked(name).is_some() || names::method_op(&name.to_string()).is_some()
}

fn unknown(name: &Ident) -> syn::Error {
    let (what, instead) = match name.to_string().as_str() {
        "unwrap" | "expect" => ("a panic", "no value makes an op fail, so use `unwrap_or`"),
        "iter_mut" => ("`iter_mut`", "assign by index, in `for i in 0..a.len()`"),
        "into" | "try_into" => ("`into`", "convert with `as`"),
        "sum" => (
            "`sum` here",
            "add up an array with `.iter().sum()`, or a row with `row.sum(x)`",
        ),
        text if names::listed(names::STANDARD_OPS, text) => {
            return mistake::op_as_method(name, name);
        }
        _ => return mistake::unknown_method(name, name),
    };
    mistake::unsupported_expression(name, what, instead)
}

impl Lowerer<'_, '_> {
    pub fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Shape> {
        let (name, span) = (&call.method, call.method.span());
        if let (Expr::Range(range), true) = (peel(&call.receiver), name == "contains") {
            check_count(name, call.args.len(), 1)?;
            let number = self.operand(&call.args[0])?;
            return self.is_within(range, number).map(Shape::Single);
        }
        if is_iterator(&call.receiver) || name == "iter" || name == "into_iter" {
            return self.iterator_method(call);
        }
        if let Some(types) = &call.turbofish {
            return Err(mistake::unsupported_expression(
                types,
                "type arguments on a method",
                "convert with `as`",
            ));
        }
        if self.is_row(&call.receiver) {
            return self.row_method(call).map(Shape::Single);
        }
        if call.args.iter().any(|arg| self.is_row(arg)) {
            return Err(mistake::row_op_as_method(name, name));
        }
        let receiver = match name.to_string().as_str() {
            "len" if call.args.is_empty() => {
                return self.length(&call.receiver, span).map(Shape::Single);
            }
            "is_empty" if call.args.is_empty() => {
                return self.has_no_items(&call.receiver, span).map(Shape::Single);
            }
            "get" => return self.checked_look_up(call),
            "clone" | "copied" | "cloned" if call.args.is_empty() => {
                return self.receiver(&call.receiver);
            }
            "map" => {
                return match self.receiver(&call.receiver)? {
                    option @ Shape::Compound(Kind::Option, _) => self.option_method(option, call),
                    array => self.map_array(array, call),
                };
            }
            _ if option::is_method(name) => {
                let receiver = self.option_receiver(&call.receiver)?;
                return self.option_method(receiver, call);
            }
            _ if is_of_numbers(name) => self.receiver(&call.receiver)?,
            _ => return Err(unknown(name)),
        };
        let place = anchor(&call.receiver);
        let mut operands = vec![(self.one_value(receiver, place)?, place)];
        if let ([exponent], true) = (
            call.args.iter().collect::<Vec<_>>().as_slice(),
            name == "powi",
        ) && let Some(exponent) =
            whole_number(exponent).and_then(|whole| i32::try_from(whole).ok())
        {
            return self.power(operands[0], exponent, span).map(Shape::Single);
        }
        for arg in &call.args {
            operands.push(self.operand(arg)?);
        }
        self.method(name, &operands)
    }

    /// A method of Rust's number types, with its receiver as the first operand.
    pub fn method(&mut self, name: &Ident, operands: &[SpannedValue]) -> Result<Shape> {
        let (text, span) = (name.to_string(), name.span());
        if let Some(&(_, primitive, count)) = names::PRIMITIVE_METHODS
            .iter()
            .find(|method| method.0 == text)
        {
            check_count(name, operands.len() - 1, count)?;
            let out = self.apply(primitive, operands, &format!("`{name}`"), span)?;
            self.wrapping
                .extend(text.starts_with("wrapping_").then_some(out));
            return Ok(Shape::Single(out));
        }
        if let Some(checked) = checked(name) {
            let pair = self.method(&checked, operands)?.values();
            return Ok(Shape::option(
                self.not(pair[1], span)?,
                Shape::Single(pair[0]),
            ));
        }
        let method = names::method_op(&text).ok_or_else(|| unknown(name))?;
        check_count(name, operands.len() - 1, method.arguments)?;
        let (receiver, what) = (operands[0].0, format!("`{name}`"));
        if method.class != Class::Num {
            (self.inference.classes).push((receiver, method.class, what.clone(), span));
        }
        for &operand in &operands[1..] {
            if method.takes_count {
                self.inference.defaults.push((operand.0, DType::I32));
                self.integer(operand, &what);
            } else {
                self.unify(receiver, operand.0, operand.1)?;
            }
        }
        if method.gives == [Gives::Distance] {
            return self.distance(name, operands).map(Shape::Single);
        }
        let fields: &[_] = match method.gives.len() {
            1 => &[Field::Whole],
            _ => &[Field::Item(0), Field::Item(1)],
        };
        let outs = self.call_method(name, operands, fields);
        for (&out, gives) in outs.iter().zip(method.gives) {
            match *gives {
                Gives::Only(dtype) => self.expect(Type::Concrete(dtype), out, span)?,
                _ => {
                    self.unify(receiver, out, span)?;
                    self.inherit_storage(out, operands);
                }
            }
        }
        Ok(Shape::of(outs.into_iter().map(Shape::Single)))
    }

    /// `abs_diff` or `unsigned_abs`, in the unsigned type of the same width, or in u64 where that has no name.
    fn distance(&mut self, name: &Ident, operands: &[SpannedValue]) -> Result<Value> {
        let (receiver, span) = (operands[0].0, name.span());
        let wrapped = self.call_method(name, operands, &[Field::Whole])[0];
        self.unify(receiver, wrapped, span)?;
        if let Some(Type::Concrete(dtype)) = self.type_of(receiver) {
            let mut unsigned = Class::Int.members().filter(|each| !each.is_signed());
            let unsigned = unsigned.find(|each| each.size() == dtype.size());
            return Ok(self.cast(
                wrapped,
                Type::Concrete(unsigned.unwrap_or(DType::U64)),
                span,
            ));
        }
        let extend = Ident::new("zero_extended", span);
        let wide = self.call_method(&extend, &[(wrapped, span)], &[Field::Whole])[0];
        self.expect(Type::Concrete(DType::U64), wide, span)
            .map(|()| wide)
    }

    /// Calls the op that is behind a method. Its types are left to the caller, who knows them.
    pub fn call_method(
        &mut self,
        name: &Ident,
        operands: &[SpannedValue],
        fields: &[Field],
    ) -> Vec<Value> {
        let krate = &self.declaration.krate;
        let path = syn::parse_quote!(#krate::__private::methods::#name);
        let callee = self.callee(path, None, 0);
        let is_told = names::listed(names::METHODS_TOLD_OF_HALVES, &name.to_string());
        let number = is_told.then(|| self.number_call(Vec::new()));
        let open = self.open_call(callee, number, &[], (operands, None), name.span());
        let opaque = self.inference.opaque.len();
        let outs = fields
            .iter()
            .map(|&field| self.output(open, field))
            .collect();
        self.inference.opaque.truncate(opaque);
        outs
    }

    /// `powi` of a literal.
    fn power(&mut self, base: SpannedValue, exponent: i32, span: Span) -> Result<Value> {
        self.inference
            .classes
            .push((base.0, Class::Float, "`powi`".into(), span));
        if is_plain(exponent) {
            return self.plain_power(base, exponent, span);
        }
        let name = match exponent.unsigned_abs() {
            LARGE_EXPONENT.. => "powi_by_logarithm",
            _ => "powi",
        };
        let (literal, ty) = (Literal::Int(exponent.into()), Type::Concrete(DType::I32));
        let operands = [base, (self.number(literal, Some(ty), span), span)];
        let out = self.call_method(&Ident::new(name, span), &operands, &[Field::Whole])[0];
        self.unify(base.0, out, span)?;
        self.inherit_storage(out, &operands);
        Ok(out)
    }

    /// Repeated squaring. A reciprocal comes early, so that each step is between the base and the result.
    fn plain_power(&mut self, base: SpannedValue, exponent: i32, span: Span) -> Result<Value> {
        let one = |this: &mut Self| {
            let one = this.number(Literal::Float(1.0, 1.0), None, span);
            this.unify(base.0, one, span).map(|()| one)
        };
        let apply = |this: &mut Self, primitive, left, right| {
            this.apply(
                primitive,
                &[(left, base.1), (right, base.1)],
                "`powi`",
                span,
            )
        };
        let (mut square, mut remaining, mut product) = (base.0, exponent.unsigned_abs(), None);
        if exponent < 0 {
            // That of the square has its rounding magnified half as much.
            if remaining > 2 && remaining % 2 == 0 {
                (square, remaining) = (apply(self, Primitive::Mul, square, square)?, remaining / 2);
            }
            let one = one(self)?;
            square = apply(self, Primitive::Div, one, square)?;
        }
        while remaining != 0 {
            if remaining & 1 == 1 {
                product = Some(product.map_or(Ok(square), |product| {
                    apply(self, Primitive::Mul, product, square)
                })?);
            }
            remaining >>= 1;
            if remaining != 0 {
                square = apply(self, Primitive::Mul, square, square)?;
            }
        }
        product.map_or_else(|| one(self), Ok)
    }

    /// `polynomial!(x, coefficients)`: Horner's rule with `mul_add`, the constant term first.
    pub fn polynomial(&mut self, call: &syn::Macro) -> Result<Value> {
        let parsed = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let args: Vec<_> = parsed.iter().flatten().collect();
        let (true, [x, coefficients]) = (call.path.is_ident("polynomial"), args.as_slice()) else {
            return Err(mistake::unsupported_macro(&call.path));
        };
        let (x, span) = (self.operand(x)?, syn::spanned::Spanned::span(&call.path));
        self.inference
            .classes
            .push((x.0, Class::Float, "a polynomial".into(), x.1));
        let step = |this: &mut Self, sum, term| {
            this.apply(
                Primitive::HornerStep,
                &[(sum, span), x, (term, span)],
                "a polynomial",
                span,
            )
        };
        let Some(named) = self.named_part(coefficients)? else {
            let place = anchor(coefficients);
            let terms = match self.receiver(coefficients)? {
                Shape::Compound(Kind::Array, terms) => terms.into_iter(),
                other => {
                    let expected = "a constant, or an array whose length is written";
                    return Err(mistake::mismatched_shape(place, expected, other.describe()));
                }
            };
            let terms: Vec<_> = terms
                .map(|term| self.one_value(term, place))
                .collect::<Result<_>>()?;
            let highest = terms[terms.len() - 1];
            self.unify(x.0, highest, anchor(coefficients))?;
            return terms
                .iter()
                .rev()
                .skip(1)
                .try_fold(highest, |sum, &term| step(self, sum, term));
        };
        let (table_span, table) = (named.span(), named.tokens);
        let last = quote!((#table.len().saturating_sub(1) as u32));
        let (start, end) = (
            self.fixed(Literal::Zero, None, span),
            self.constant(last.clone(), None, table_span),
        );
        self.expect(Type::Concrete(DType::U32), start, span)?;
        self.unify(start, end, span)?;
        let highest = self.constant(quote!(#table), Some(end), table_span);
        self.unify(x.0, highest, table_span)?;
        let sum = self.declare(None, Binding::Mutable, Shape::Single(highest));
        let steps = Size::symbolic(self.scope.around(quote!(#last as u64)));
        self.count(
            Range {
                start,
                end,
                inclusive: false,
                reversed: true,
            },
            steps,
            span,
            &mut |this, power| {
                let term = this.constant(quote!(#table), Some(power), table_span);
                let next = step(this, this.variables[sum].shape.values()[0], term)?;
                this.store(sum, Shape::Single(next), span)
            },
        )?;
        Ok(self.variables.remove(sum).shape.values()[0])
    }
}
