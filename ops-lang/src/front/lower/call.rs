//! Calls of ops, and of the functions of a type.

use super::infer::bits_of;
use super::pattern::is_variant;
use super::place::Place;
use super::shape::{OpenCall, Shape};
use super::variable::Binding;
use super::{Callee, Lowerer, Position, Scope, anchor, peel};
use crate::front::declaration::words;
use crate::front::hygiene::Name;
use crate::front::mistake;
use crate::ir::storage::Storage;
use crate::ir::{self, Class, Field, Primitive, Type, Value};
use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::{Expr, Result};

pub(super) type SpannedValue = (Value, Span);

/// One argument of a call of an op.
enum Given {
    Value(Shape),
    Place(Place),
    Row([SpannedValue; 2]),
}

/// All of them.
struct Arguments {
    operands: Vec<SpannedValue>,
    /// The operands and the place of each `&mut`, and what it held.
    updated: Vec<(std::ops::Range<usize>, Place, Shape)>,
    /// The position of the row's two operands.
    row: Option<usize>,
    /// The first operand of each table, if there is a row.
    tables: Vec<usize>,
}

impl Lowerer<'_, '_> {
    pub fn call(&mut self, call: &syn::ExprCall) -> Result<Shape> {
        let written = match peel(&call.func) {
            Expr::Path(path) if path.qself.is_none() && !self.is_variable(&path.path) => &path.path,
            callee @ (Expr::Path(syn::ExprPath { qself: None, .. }) | Expr::Closure(_)) => {
                let closure = self.expression(callee, Position::Operand)?;
                let args = (call.args.iter()).map(|arg| self.expression(arg, Position::Operand));
                let args = args.collect::<Result<_>>()?;
                return self.call_closure(&closure, args, anchor(callee));
            }
            other => return Err(mistake::not_callable(other)),
        };
        if is_variant(written, "Some") && call.args.len() == 1 {
            let held = self.expression(&call.args[0], Position::Operand)?;
            return self.option(Some(held), anchor(&call.func));
        }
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
            Some([.., name]) if is_camel_case(name) => {
                let instead =
                    "use a tuple, an integer or an `Option`, and name an op in snake case";
                return Err(mistake::unsupported_expression(
                    *name,
                    "a struct or an enum",
                    instead,
                ));
            }
            Some(_) => {}
        }

        let Arguments {
            operands,
            updated,
            row,
            tables,
        } = self.arguments(call)?;
        self.inference
            .opaque
            .extend(operands.iter().map(|operand| operand.0));
        let (types, stored): (Vec<_>, Vec<_>) = types.into_iter().unzip();
        let callee = self.callee(path, Some(call.args.len()), types.len());
        let number = Some(self.number_call(stored));
        let open = self.open_call(callee, number, &types, (&operands, row), anchor(&call.func));
        let site = self.builder.site;
        self.tables.sites[site].tables = tables;
        for (positions, place, mut shape) in updated {
            let span = operands
                .get(positions.start)
                .map_or(anchor(&call.func), |first| first.1);
            shape.refill(&mut positions.map(|position| {
                self.tables.sites[site].operands[position].1 = true;
                self.output(open, Field::Updated(position))
            }));
            self.store_in(&place, shape, span)?;
        }
        Ok(Shape::Returned(open))
    }

    /// Whether a path is the name of a variable from the same macro.
    fn is_variable(&self, path: &syn::Path) -> bool {
        let name = path.get_ident().map(Name::new);
        name.is_some_and(|name| self.names().any(|(_, declared)| declared.is(&name)))
    }

    /// Evaluates a call's arguments in order. Each is one operand, but a row op is given the leaves of a compound.
    fn arguments(&mut self, call: &syn::ExprCall) -> Result<Arguments> {
        let mut given = Vec::<(Given, Span)>::new();
        for arg in &call.args {
            let has_row = given
                .iter()
                .any(|earlier| matches!(earlier.0, Given::Row(_)));
            let written = match peel(arg) {
                name if !has_row && self.is_row(name) => {
                    let values = [self.row_length(name)?, self.row_position(name)?];
                    given.push((Given::Row(values), anchor(name)));
                    continue;
                }
                Expr::Reference(reference) if reference.mutability.is_some() => {
                    (*reference.expr).clone()
                }
                name if self.bound_as(Binding::Reference, name).is_some() => {
                    syn::parse_quote_spanned!(anchor(name)=> *#name)
                }
                _ => {
                    let shape = self.expression(arg, Position::Operand)?;
                    given.push((Given::Value(self.settle(shape)), anchor(arg)));
                    continue;
                }
            };
            let place = self.place(&written)?;
            let overlaps = |earlier: &(Given, _)| matches!(&earlier.0, Given::Place(other) if other.overlaps(&place));
            if given.iter().any(overlaps) {
                return Err(mistake::overlapping_places(arg));
            }
            given.push((Given::Place(place), anchor(&written)));
        }
        let has_row = given.iter().any(|each| matches!(each.0, Given::Row(_)));
        let (mut operands, mut updated, mut row) = (Vec::new(), Vec::new(), None);
        let mut tables = Vec::new();
        for (given, span) in given {
            let first = operands.len();
            let (mut shape, place) = match given {
                Given::Row(values) => {
                    row = Some(first);
                    operands.extend(values);
                    continue;
                }
                Given::Value(shape) => (shape, None),
                // The callee reads it, so that is after the other arguments.
                Given::Place(place) => (self.load(&place)?, Some(place)),
            };
            match (shape.as_table(), &place) {
                (Some(_), None) => tables.extend(has_row.then_some(first)),
                _ => shape.refuse_tables("passed as `&mut`, or within another value", span)?,
            }
            if !has_row || !matches!(shape, Shape::Compound(..)) {
                shape = Shape::Single(self.pack_argument(shape, span)?);
            }
            operands.extend(shape.values().into_iter().map(|value| (value, span)));
            updated.extend(place.map(|place| (first..operands.len(), place, shape)));
        }
        Ok(Arguments {
            operands,
            updated,
            row,
            tables,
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

    /// The number of the op that a path names here, in a call with so many arguments and type arguments. With no
    /// count of arguments, it is the op behind a method of numbers.
    pub fn callee(
        &mut self,
        path: syn::Path,
        arity: Option<usize>,
        type_arguments: usize,
    ) -> usize {
        let (scope, method) = match (arity, path.segments.last()) {
            (None, Some(last)) => (Scope::default(), Some(last.ident.to_string())),
            _ => (self.scope.clone(), None),
        };
        let key =
            |path: &syn::Path, scope: &Scope| scope.around(path.to_token_stream()).to_string();
        let (wanted, callees) = (key(&path, &scope), &mut self.tables.callees);
        let known = callees
            .iter()
            .position(|known| known.arity == arity && key(&known.path, &known.scope) == wanted);
        known.unwrap_or_else(|| {
            callees.push(Callee {
                path,
                scope,
                method,
                arity,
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
        let own = ["from", "nearest", "from_bits"];
        if !own.iter().any(|own| name == own) && !super::method::is_of_numbers(name) {
            return Err(mistake::unknown_function(name, name));
        }
        let Some(&(first, first_span)) = operands.first() else {
            return Err(mistake::argument_count(
                name,
                format_args!("`{name}`"),
                "at least 1 argument",
            ));
        };
        if name == "from" {
            check_count(name, operands.len(), 1)?;
            let converted = self.cast(first, ty, span);
            return Ok(Shape::Single(self.stored_as(converted, storage)));
        }
        if name == "nearest" {
            check_count(name, operands.len(), 1)?;
            return self
                .nearest(operands[0], ty, storage, span)
                .map(Shape::Single);
        }
        if let Type::Concrete(half) = ty
            && half.is_half()
        {
            if name == "to_bits" || name == "from_bits" {
                check_count(name, operands.len(), 1)?;
                return self.half_bits(half, name, operands[0]).map(Shape::Single);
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
        Ok(Shape::Single(self.stored_as(float, storage)))
    }
}

pub(super) fn check_count(name: &Ident, found: usize, expected: usize) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(mistake::argument_count(
            name,
            format_args!("`{name}`"),
            arguments(expected),
        )),
    }
}

/// A count of arguments, in words.
pub(super) fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

/// Whether it is named as a type or a variant is, which rustc would report in terms of the generated code.
fn is_camel_case(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) && !name.contains('_')
}
