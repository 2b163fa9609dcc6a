//! Calls of ops, and of the functions of a type.

use super::infer::bits_of;
use super::place::Place;
use super::shape::{OpenCall, Shape};
use super::{Callee, Lowerer, Scope, anchor, peel};
use crate::front::declaration::words;
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::ir::storage::Storage;
use crate::ir::{self, Class, Field, Primitive, Type, Value};
use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::{Expr, Result};

pub(super) type SpannedValue = (Value, Span);

/// Those of a call of an op.
struct Arguments {
    operands: Vec<SpannedValue>,
    /// The position and the place of each `&mut`.
    updated: Vec<(usize, Place)>,
    /// The position of the row's two operands.
    row: Option<usize>,
}

impl Lowerer<'_, '_> {
    pub fn call(&mut self, call: &syn::ExprCall) -> Result<Shape> {
        let written = match peel(&call.func) {
            Expr::Path(path) if path.qself.is_none() && !self.is_variable(&path.path) => &path.path,
            other => return Err(mistake::not_callable(other)),
        };
        if let Some(words) = words(written)
            && let [owner @ .., name] = words.as_slice()
            && let Some(ty) = self.type_named(owner)
        {
            let operands: Vec<_> = call
                .args
                .iter()
                .map(|arg| self.operand(arg))
                .collect::<Result<_>>()?;
            return self.associated(ty, self.storage_named(owner), name, &operands);
        }
        let mut path = written.clone();
        let types = match path
            .segments
            .last_mut()
            .map(|last| std::mem::take(&mut last.arguments))
        {
            Some(syn::PathArguments::AngleBracketed(list)) => list
                .args
                .iter()
                .map(|arg| self.type_argument(arg))
                .collect::<Result<_>>()?,
            _ => Vec::new(),
        };
        match words(&path).as_deref() {
            None => return Err(mistake::not_callable(written)),
            Some([name]) if **name == self.declaration.name => {
                return Err(mistake::recursion(written));
            }
            Some(_) => {}
        }

        let Arguments {
            operands,
            updated,
            row,
        } = self.arguments(call)?;
        self.inference
            .opaque
            .extend(operands.iter().map(|operand| operand.0));
        let (types, stored): (Vec<_>, Vec<_>) = types.into_iter().unzip();
        let callee = self.callee(path, None, types.len());
        let number = Some(self.number_call(stored));
        let open = self.open_call(callee, number, &types, (&operands, row), anchor(&call.func));
        let site = self.builder.site;
        for (position, place) in updated {
            self.tables.sites[site].operands[position].1 = true;
            let value = self.output(open, Field::Updated(position));
            self.store_in(&place, Shape::Scalar(value), operands[position].1)?;
        }
        Ok(Shape::Returned(open))
    }

    /// Whether a path is the name of a variable from the same macro.
    fn is_variable(&self, path: &syn::Path) -> bool {
        let name = path.get_ident().map(Name::new);
        name.is_some_and(|name| self.names().any(|(_, declared)| declared.is(&name)))
    }

    /// Evaluates a call's arguments in order.
    fn arguments(&mut self, call: &syn::ExprCall) -> Result<Arguments> {
        let (mut operands, mut updated) = (Vec::new(), Vec::<(usize, Place)>::new());
        let mut row = None;
        for arg in &call.args {
            let position = operands.len();
            let written = match peel(arg) {
                name if row.is_none() && self.is_row(name) => {
                    row = Some(position);
                    operands.extend([self.row_length(name), self.row_position(name)?]);
                    continue;
                }
                Expr::Reference(reference) if reference.mutability.is_some() => {
                    (*reference.expr).clone()
                }
                name if self.reference(name).is_some() => {
                    syn::parse_quote_spanned!(anchor(name)=> *#name)
                }
                _ => {
                    operands.push(self.operand(arg)?);
                    continue;
                }
            };
            let place = self.place(&written)?;
            if updated.iter().any(|earlier| earlier.1.is(&place)) {
                return Err(mistake::overlapping_places(arg));
            }
            operands.push((Value::MAX, anchor(&written)));
            updated.push((position, place));
        }
        // The callee reads them, so that is after the other arguments.
        for (position, place) in &updated {
            operands[*position] = self.load_operand(place, operands[*position].1)?;
        }
        Ok(Arguments {
            operands,
            updated,
            row,
        })
    }

    fn type_argument(
        &mut self,
        arg: &syn::GenericArgument,
    ) -> Result<(Option<Type>, Option<Storage>)> {
        match arg {
            syn::GenericArgument::Type(syn::Type::Infer(_)) => Ok((None, None)),
            syn::GenericArgument::Type(ty) => {
                let computed = self.written_type(ty)?.compute();
                Ok((Some(computed), Some(self.written_storage(ty))))
            }
            other => Err(mistake::unsupported_type(other)),
        }
    }

    /// The number of the op that a path names here, in a call with so many type arguments.
    pub fn callee(
        &mut self,
        path: syn::Path,
        method: Option<String>,
        type_arguments: usize,
    ) -> usize {
        let scope = match method {
            Some(_) => Scope::default(),
            None => self.scope.clone(),
        };
        let key =
            |path: &syn::Path, scope: &Scope| scope.around(path.to_token_stream()).to_string();
        let (wanted, callees) = (key(&path, &scope), &mut self.tables.callees);
        let known = callees
            .iter()
            .position(|known| key(&known.path, &known.scope) == wanted);
        known.unwrap_or_else(|| {
            callees.push(Callee {
                path,
                scope,
                method,
                type_arguments,
            });
            callees.len() - 1
        })
    }

    pub fn open_call(
        &mut self,
        callee: usize,
        number: Option<usize>,
        types: &[Option<Type>],
        (operands, row): (&[SpannedValue], Option<usize>),
        span: Span,
    ) -> OpenCall {
        self.at(span).operands = operands.iter().map(|operand| (operand.1, false)).collect();
        let args: Vec<_> = operands.iter().map(|operand| operand.0).collect();
        let (types, args) = (self.builder.list(types), self.builder.list(&args));
        self.builder.push(
            &[],
            ir::Expr::Call(ir::Call {
                callee: Some(callee),
                number,
                types,
                args,
                row,
                ..ir::Call::default()
            }),
        );
        let block = self.builder.open.len() - 1;
        OpenCall {
            block,
            position: self.builder.open[block].len() - 1,
        }
    }

    /// `T::name(..)`.
    fn associated(
        &mut self,
        ty: Type,
        storage: Storage,
        name: &Ident,
        operands: &[SpannedValue],
    ) -> Result<Shape> {
        let span = name.span();
        let Some(&(first, first_span)) = operands.first() else {
            return Err(mistake::argument_count(name, name, "at least 1 argument"));
        };
        if name == "from" {
            check_count(name, operands.len(), 1)?;
            let converted = self.cast(first, ty, span);
            return Ok(Shape::Scalar(self.stored_as(converted, storage)));
        }
        if name == "nearest" {
            check_count(name, operands.len(), 1)?;
            return self
                .nearest(operands[0], ty, storage, span)
                .map(Shape::Scalar);
        }
        if let Type::Concrete(half) = ty
            && half.is_half()
        {
            if name == "to_bits" || name == "from_bits" {
                check_count(name, operands.len(), 1)?;
                return self.half_bits(half, name, operands[0]).map(Shape::Scalar);
            }
            let instead = "a body has f32 in its place, and `as f16` or `as bf16` rounds";
            return Err(mistake::unsupported_expression(
                span,
                "a function of a half type",
                instead,
            ));
        }
        Self::check_function_of_float8(ty, span)?;
        if name != "from_bits" {
            self.expect(ty, first, first_span)?;
            return self.method(name, operands);
        }
        check_count(name, operands.len(), 1)?;
        let float = self.apply(Primitive::FromBits, operands, "`from_bits`", span)?;
        self.expect(ty, float, span)?;
        self.inference
            .classes
            .push((float, Class::Float, "`from_bits`".into(), span));
        self.inference.float_bits.push(first);
        if let Some(bits) = bits_of(ty) {
            self.expect(bits, first, first_span)?;
        }
        Ok(Shape::Scalar(self.stored_as(float, storage)))
    }
}

pub(super) fn check_count(name: &Ident, found: usize, expected: usize) -> Result<()> {
    match expected {
        _ if found == expected => Ok(()),
        1 => Err(mistake::argument_count(name, name, "1 argument")),
        _ => Err(mistake::argument_count(
            name,
            name,
            format_args!("{expected} arguments"),
        )),
    }
}
