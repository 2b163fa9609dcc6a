//! The methods of numbers, and `polynomial!`.

use super::call::{SpannedValue, check_count};
use super::infer::BOOL;
use super::literal::whole_number;
use super::shape::Shape;
use super::variable::Access;
use super::{Lowerer, Size, anchor};
use crate::DType;
use crate::front::mistake;
use crate::front::names::{self, Method};
use crate::ir::{Class, Field, Literal, Primitive, Range, Type, Value};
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

impl Lowerer<'_, '_> {
    pub fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Shape> {
        let (name, span) = (&call.method, call.method.span());
        if let Some(types) = &call.turbofish {
            return Err(mistake::unsupported_expression(
                types,
                "type arguments on a method",
                "convert with `as`",
            ));
        }
        if self.is_row(&call.receiver) {
            return self.row_method(call).map(Shape::Scalar);
        }
        if call.args.iter().any(|arg| self.is_row(arg)) {
            return Err(mistake::row_op_as_method(name, name));
        }
        if name == "len" && call.args.is_empty() {
            return Ok(Shape::Scalar(match self.table(&call.receiver)? {
                Some((table, _)) => self.constant(quote!(#table.len()), None, span),
                None => {
                    let length = self.array(&call.receiver)?.len();
                    self.number(
                        Literal::Int(length as i128),
                        Some(Type::Concrete(DType::U64)),
                        span,
                    )
                }
            }));
        }
        let mut operands = vec![match self.reference(&call.receiver) {
            Some(variable) => (
                self.variables[variable].shape.values()[0],
                anchor(&call.receiver),
            ),
            None => self.operand(&call.receiver)?,
        }];
        if let ([exponent], true) = (
            call.args.iter().collect::<Vec<_>>().as_slice(),
            name == "powi",
        ) && let Some(exponent) =
            whole_number(exponent).and_then(|whole| i32::try_from(whole).ok())
        {
            return self.power(operands[0], exponent, span).map(Shape::Scalar);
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
            return Ok(Shape::Scalar(out));
        }
        let Some(&(method, _)) = names::METHOD_OPS
            .iter()
            .find(|methods| names::listed(methods.1, &text))
        else {
            return Err(mistake::unknown_method(name, name));
        };
        let count = match method {
            Method::Uniform(count) => count,
            Method::Counted => 1,
            Method::Test | Method::Count | Method::Pair => 0,
        };
        check_count(name, operands.len() - 1, count)?;
        let receiver = operands[0].0;
        for &operand in &operands[1..] {
            match method {
                Method::Counted => {
                    self.inference.defaults.push((operand.0, DType::I32));
                    self.integer(operand, &format!("`{name}`"));
                }
                _ => self.unify(receiver, operand.0, operand.1)?,
            }
        }

        let fields: &[_] = if method == Method::Pair {
            &[Field::Item(0), Field::Item(1)]
        } else {
            &[Field::Whole]
        };
        let outs = self.call_method(name, operands, fields);
        for &out in &outs {
            match method {
                Method::Test => self.expect(BOOL, out, span)?,
                Method::Count => self.expect(Type::Concrete(DType::U32), out, span)?,
                _ => {
                    self.unify(receiver, out, span)?;
                    self.inherit_storage(out, operands);
                }
            }
        }
        Ok(Shape::of(&outs))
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
        let callee = self.callee(path, Some(name.to_string()), 0);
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
        let Some((table, table_span)) = self.table(coefficients)? else {
            let terms = self.array(coefficients)?;
            let highest = terms[terms.len() - 1];
            self.unify(x.0, highest, anchor(coefficients))?;
            return terms
                .iter()
                .rev()
                .skip(1)
                .try_fold(highest, |sum, &term| step(self, sum, term));
        };
        let last = quote!((#table.len().saturating_sub(1) as u32));
        let (start, end) = (
            self.fixed(Literal::Zero, None, span),
            self.constant(last.clone(), None, table_span),
        );
        self.expect(Type::Concrete(DType::U32), start, span)?;
        self.unify(start, end, span)?;
        let highest = self.constant(quote!(#table), Some(end), table_span);
        self.unify(x.0, highest, table_span)?;
        let sum = self.declare(None, Access::Mutable, Shape::Scalar(highest));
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
                this.store(sum, Shape::Scalar(next), span)
            },
        )?;
        Ok(self.variables.remove(sum).shape.values()[0])
    }
}
