//! Literals, named constants and tables.

use super::infer::BOOL;
use super::{Constant, Definition, Lowerer, peel};
use crate::DType;
use crate::front::declaration::{dtype_named, type_path, unsupported_type, words};
use crate::front::mistake;
use crate::ir::storage::Storage;
use crate::ir::{Class, Expr, Literal, Type, Value};
use proc_macro2::{Ident, Span, TokenStream};
use syn::{Lit, Result};

/// A literal, and whether it has a minus sign.
pub(in crate::front) fn signed_literal(expr: &syn::Expr) -> Option<(&Lit, bool)> {
    match peel(expr) {
        syn::Expr::Lit(literal) => Some((&literal.lit, false)),
        syn::Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => match peel(expr) {
            syn::Expr::Lit(literal) if !matches!(literal.lit, Lit::Bool(_)) => {
                Some((&literal.lit, true))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The value of an integer literal.
pub(in crate::front) fn whole_number(expr: &syn::Expr) -> Option<i128> {
    let (Lit::Int(literal), negative) = signed_literal(expr)? else {
        return None;
    };
    let magnitude = i128::from(literal.base10_parse::<u64>().ok()?);
    Some(if negative { -magnitude } else { magnitude })
}

impl Lowerer<'_, '_> {
    pub fn type_named(&self, path: &[&Ident]) -> Option<Type> {
        let path = match path {
            [param, compute]
                if *compute == "Compute" && self.declaration.generic(param).is_some() =>
            {
                &path[..1]
            }
            _ => path,
        };
        self.declaration.type_named(path).map(|ty| self.refine(ty))
    }

    pub fn written_type(&mut self, written: &syn::Type) -> Result<Type> {
        let named =
            type_path(written).and_then(|path| Some((path, self.type_named(&words(path)?)?)));
        let (path, ty) = named.ok_or_else(|| unsupported_type(written))?;
        if ty != ty.compute() {
            self.tables
                .written_types
                .push((self.scope.clone(), path.clone()));
        }
        Ok(ty)
    }

    /// A number whose type is checked against it at the end.
    pub fn number(&mut self, literal: Literal, ty: Option<Type>, span: Span) -> Value {
        let value = self.fixed(literal, ty, span);
        self.inference.literals.push((value, literal, span));
        value
    }

    pub fn fixed(&mut self, literal: Literal, ty: Option<Type>, span: Span) -> Value {
        self.at(span);
        let value = self.builder.define(ty, Expr::Literal(literal));
        self.constant.insert(value);
        value
    }

    pub fn literal(&mut self, literal: &Lit, negative: bool) -> Result<Value> {
        let unsupported = || mistake::unsupported_literal(literal);
        let (digits, suffix) = match literal {
            Lit::Bool(truth) => {
                return Ok(self.fixed(Literal::Int(truth.value.into()), Some(BOOL), truth.span));
            }
            Lit::Byte(byte) => {
                let (value, ty) = (Literal::Int(byte.value().into()), Type::Concrete(DType::U8));
                return Ok(self.fixed(value, Some(ty), byte.span()));
            }
            Lit::Int(whole) => (whole.base10_digits(), whole.suffix()),
            Lit::Float(decimal) => (decimal.base10_digits(), decimal.suffix()),
            _ => return Err(unsupported()),
        };
        let dtype = match suffix {
            "" => None,
            _ => Some(
                dtype_named(suffix)
                    .filter(|dtype| !dtype.is_narrow_float())
                    .ok_or_else(unsupported)?,
            ),
        };
        let digits = format!("{}{digits}", if negative { "-" } else { "" });
        let number = if matches!(literal, Lit::Float(_)) || dtype.is_some_and(DType::is_float) {
            digits
                .parse()
                .ok()
                .zip(digits.parse().ok())
                .map(|(single, double)| Literal::Float(single, double))
        } else {
            digits
                .parse()
                .ok()
                .filter(|whole: &i128| whole.unsigned_abs() <= u64::MAX.into())
                .map(Literal::Int)
        };
        Ok(self.number(
            number.ok_or_else(unsupported)?,
            dtype.map(Type::Concrete),
            literal.span(),
        ))
    }

    /// A path that isn't a variable.
    pub fn named_value(&mut self, path: &syn::ExprPath) -> Result<Value> {
        if let Some(words) = words(&path.path)
            && let [owner @ .., name] = words.as_slice()
            && let Some(ty) = self.type_named(owner)
            && !matches!(ty, Type::Concrete(dtype) if dtype.is_half())
        {
            return self.limit(ty.compute(), self.storage_named(owner), name);
        }
        let span = self.constant_name(path)?.span();
        Ok(self.constant(quote::quote!(#path), None, span))
    }

    /// Checks that a path could be a constant's, and gives its last word.
    pub fn constant_name(&self, path: &syn::ExprPath) -> Result<Ident> {
        match (path.path.get_ident(), path.path.segments.last()) {
            (Some(name), _) if name.to_string().contains(char::is_lowercase) => {
                Err(mistake::unknown_variable(name, name))
            }
            (_, last) => Ok(last.expect("a path has a word").ident.clone()),
        }
    }

    /// A constant that rustc evaluates, or its item at an index.
    pub fn constant(&mut self, expression: TokenStream, index: Option<Value>, span: Span) -> Value {
        let constant = self.tables.constants.len();
        let (scope, is_uniform) = (
            self.scope.clone(),
            index.is_none_or(|index| self.constant.contains(&index)),
        );
        self.tables.constants.push(Constant {
            definition: Definition::Written(expression, scope),
            span,
            is_table: index.is_some(),
            is_uniform,
            adapts: true,
        });
        self.at(span);
        let value = self.builder.define(
            None,
            Expr::Constant {
                constant,
                index,
                leaf: 0,
            },
        );
        self.inference.adaptable.push((value, constant));
        self.of_constants.insert(value);
        if is_uniform {
            self.constant.insert(value);
        }
        value
    }

    /// `T::INFINITY` and its kin.
    fn limit(&mut self, ty: Type, storage: Storage, name: &Ident) -> Result<Value> {
        let (class, literal) = match name.to_string().as_str() {
            "MIN" => (Class::Num, Literal::Min),
            "MAX" => (Class::Num, Literal::Max),
            "INFINITY" => (Class::Float, Literal::Float(f32::INFINITY, f64::INFINITY)),
            "NEG_INFINITY" => (
                Class::Float,
                Literal::Float(f32::NEG_INFINITY, f64::NEG_INFINITY),
            ),
            "NAN" => (Class::Float, Literal::Float(f32::NAN, f64::NAN)),
            "MIN_POSITIVE" => (
                Class::Float,
                Literal::Float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
            ),
            "EPSILON" => (Class::Float, Literal::Float(f32::EPSILON, f64::EPSILON)),
            "MANTISSA_DIGITS" => (
                Class::Float,
                Literal::Float(f32::MANTISSA_DIGITS as f32, f64::MANTISSA_DIGITS.into()),
            ),
            "BITS" => (Class::Int, Literal::Bits),
            _ => return Err(mistake::unknown_constant(name, name)),
        };
        if !self.is_always(ty, class) {
            return Err(mistake::unknown_constant(name, name));
        }
        let value = self.limit_of_storage(name, literal, ty, storage);
        let is_count = name == "BITS" || name == "MANTISSA_DIGITS";
        Ok(if is_count {
            self.cast(value, Type::Concrete(DType::U32), name.span())
        } else {
            value
        })
    }
}
