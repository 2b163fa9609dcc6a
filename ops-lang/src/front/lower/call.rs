//! Calls of ops, and of the functions of a type.

use super::infer::bits_of;
use super::shape::{OpenCall, Shape};
use super::{Callee, Lowerer, Scope, anchor, peel};
use crate::front::declaration::words;
use crate::front::mistake;
use crate::ir::{self, Class, Field, Primitive, Type, Value};
use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::{Expr, Result};

pub(super) type Operand = (Value, Span);

impl Lowerer<'_, '_> {
    pub fn call(&mut self, call: &syn::ExprCall) -> Result<Shape> {
        let written = match peel(&call.func) {
            Expr::Path(path) if path.qself.is_none() && self.variable(&call.func).is_none() => {
                &path.path
            }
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
            return self.associated(ty, name, &operands);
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

        let (mut operands, mut updated) = (Vec::new(), Vec::new());
        for (position, arg) in call.args.iter().enumerate() {
            let place = match peel(arg) {
                Expr::Reference(reference) if reference.mutability.is_some() => {
                    Some((*reference.expr).clone())
                }
                name if self.reference(name).is_some() => {
                    Some(syn::parse_quote_spanned!(anchor(name)=> *#name))
                }
                _ => None,
            };
            operands.push(self.operand(place.as_ref().unwrap_or(arg))?);
            updated.extend(place.map(|place| (position, place)));
        }
        self.inference
            .opaque
            .extend(operands.iter().map(|operand| operand.0));
        let open = self.open_call(
            path,
            self.scope.clone(),
            &types,
            &operands,
            anchor(&call.func),
        );
        let site = self.builder.site;
        for (position, place) in updated {
            self.tables.sites[site].operands[position].1 = true;
            let value = self.output(open, Field::Updated(position));
            self.assign(&place, Shape::Scalar(value), operands[position].1)?;
        }
        Ok(Shape::Returned(open))
    }

    fn type_argument(&mut self, arg: &syn::GenericArgument) -> Result<Option<Type>> {
        match arg {
            syn::GenericArgument::Type(syn::Type::Infer(_)) => Ok(None),
            syn::GenericArgument::Type(ty) => Ok(Some(self.written_type(ty)?.compute())),
            other => Err(mistake::unsupported_type(other)),
        }
    }

    pub fn open_call(
        &mut self,
        path: syn::Path,
        scope: Scope,
        types: &[Option<Type>],
        operands: &[Operand],
        span: Span,
    ) -> OpenCall {
        let key =
            |path: &syn::Path, scope: &Scope| scope.around(path.to_token_stream()).to_string();
        let (wanted, callees) = (key(&path, &scope), &mut self.tables.callees);
        let callee = callees
            .iter()
            .position(|known| key(&known.path, &known.scope) == wanted)
            .unwrap_or_else(|| {
                callees.push(Callee { path, scope });
                callees.len() - 1
            });
        self.at(span).operands = operands.iter().map(|operand| (operand.1, false)).collect();
        let args: Vec<_> = operands.iter().map(|operand| operand.0).collect();
        let (types, args) = (self.builder.list(types), self.builder.list(&args));
        self.builder.push(
            &[],
            ir::Expr::Call(ir::Call {
                callee: Some(callee),
                types,
                args,
                along: None,
                fields: &[],
            }),
        );
        let block = self.builder.open.len() - 1;
        OpenCall {
            block,
            position: self.builder.open[block].len() - 1,
        }
    }

    /// `T::name(..)`.
    fn associated(&mut self, ty: Type, name: &Ident, operands: &[Operand]) -> Result<Shape> {
        let span = name.span();
        let Some(&(first, first_span)) = operands.first() else {
            return Err(mistake::argument_count(name, name, "at least 1 argument"));
        };
        if name == "from" {
            check_count(name, operands.len(), 1)?;
            return Ok(Shape::Scalar(self.cast(first, ty, span)));
        }
        if ty != ty.compute() {
            let instead = "a body has f32 in its place, and `as f16` or `as bf16` rounds";
            return Err(mistake::unsupported_expression(
                span,
                "a function of a half type",
                instead,
            ));
        }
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
        bits_of(ty).map_or(Ok(()), |bits| self.expect(bits, first, first_span))?;
        Ok(Shape::Scalar(float))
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
