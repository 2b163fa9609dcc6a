//! Finishes the types as rustc would, where the callees and constants are known without it.

use super::Lowerer;
use super::infer::bits_of;
use super::shape::Shape;
use crate::DType;
use crate::front::mistake;
use crate::ir::{Call, Class, Expr, Field, Op, Role, Stmt, Type, Value};
use proc_macro2::Span;
use syn::{Error, Result};

/// What an op's names were resolved to, in the order of its tables.
pub(in crate::front) struct Known {
    pub callees: Vec<&'static Op<'static>>,
    pub constants: Vec<DType>,
}

impl Lowerer<'_, '_> {
    /// An op that passes this is one that [`crate::back::link`] can type.
    pub fn check_against_known(&mut self) -> Result<()> {
        let Some(known) = self.tables.known.take() else {
            return Ok(());
        };
        let (mut stmts, mut inferred) = (Vec::new(), Vec::new());
        let body = self.builder.block(&self.builder.open[0], &[]);
        body.walk(&mut |stmt| stmts.push(stmt));
        // Constants go first, so that a mismatch is found at the call, as rustc finds it.
        for stmt in &stmts {
            if let Expr::Constant { constant, .. } = stmt.expr {
                self.known_constant(stmt.outs[0], constant, known.constants[constant])?;
            }
        }
        for stmt in stmts {
            if let Expr::Call(
                call @ Call {
                    callee: Some(callee),
                    ..
                },
            ) = stmt.expr
            {
                let (callee, span) = (known.callees[callee], self.tables.sites[stmt.site].span);
                self.check_shape(stmt, &call, callee)?;
                let variables = self.known_call(stmt, &call, callee)?;
                inferred.extend(
                    variables
                        .into_iter()
                        .map(|value| (value, callee.name, span)),
                );
            }
        }
        self.settle_bits()?;
        self.check_classes()?;
        if let Some((_, name, span)) = inferred.iter().find(|each| self.type_of(each.0).is_none()) {
            let message =
                format!("nothing gives this call a type: name it, as in `{name}::<f32>(..)`");
            return Err(Error::new(*span, message));
        }
        for (value, literal, span) in self.inference.literals.clone() {
            let ty = self
                .type_of(value)
                .ok_or_else(|| mistake::untyped_literal(span))?;
            self.check_literal_kind(literal, ty, span)?;
        }
        self.tables.known = Some(known);
        Ok(())
    }

    fn known_constant(&mut self, value: Value, constant: usize, dtype: DType) -> Result<()> {
        let constant = &self.tables.constants[constant];
        if !constant.adapts || dtype != DType::F64 {
            return self.expect(Type::Concrete(dtype), value, constant.span).map_err(|error| {
                let message = format!("this constant is `{dtype}`, which is not the type needed here: convert it with `as`");
                Error::new(error.span(), message)
            });
        }
        let needs = (
            value,
            Class::Float,
            "the place of an `f64` constant".into(),
            constant.span,
        );
        self.inference.classes.push(needs);
        Ok(())
    }

    /// Checks that a call gives and takes what its callee takes and gives, whatever the types.
    fn check_shape(&self, stmt: &Stmt, call: &Call, callee: &Op) -> Result<()> {
        let (site, name, signature) =
            (&self.tables.sites[stmt.site], callee.name, callee.signature);
        let counts = [
            (call.args.len(), signature.args.len(), "argument"),
            (call.types.len(), signature.generics.len(), "type argument"),
        ];
        for (found, expected, what) in counts
            .into_iter()
            .take(1 + usize::from(!call.types.is_empty()))
        {
            if found != expected {
                let plural = if expected == 1 { "" } else { "s" };
                return Err(mistake::argument_count(
                    site.span,
                    name,
                    format_args!("{expected} {what}{plural}"),
                ));
            }
        }
        for (arg, &(span, is_mutable)) in signature.args.iter().zip(&site.operands) {
            let problem = match (arg.role == Role::Updated, is_mutable) {
                (true, false) => "updates this argument: pass it as `&mut`",
                (false, true) => "only reads this argument: pass its value",
                _ => continue,
            };
            return Err(Error::new(span, format!("`{name}` {problem}")));
        }
        let count = signature.returns.len();
        let mismatch = |expected: &str| {
            let found = Shape::of(&vec![0; count]).describe();
            Err(mistake::mismatched_shape(site.span, expected, found))
        };
        if let Some(arity) = site.arity.filter(|&arity| arity != count || count == 1) {
            return mismatch(&Shape::Tuple(vec![Shape::Never; arity]).describe());
        }
        call.fields.iter().try_for_each(|field| match *field {
            Field::Whole if count != 1 => mismatch("a single value"),
            Field::Item(_) if count < 2 => mismatch("a tuple"),
            Field::Item(item) if item >= count => Err(mistake::no_such_item(site.span, count)),
            _ => Ok(()),
        })
    }

    /// Ties a call's values to its callee's types, and gives a value for each type parameter.
    fn known_call(&mut self, stmt: &Stmt, call: &Call, callee: &Op) -> Result<Vec<Value>> {
        let (site, signature) = (&self.tables.sites[stmt.site], &callee.signature);
        let mut variables = Vec::new();
        for (param, &class) in signature.generics.iter().enumerate() {
            let variable = self.builder.value(call.types.get(param).copied().flatten());
            let what = format!("`{}`", callee.name);
            self.inference
                .classes
                .push((variable, class, what, site.span));
            variables.push(variable);
        }
        let outputs = signature.outputs();
        let args = call.args.iter().zip(signature.args).zip(&site.operands);
        let args = args.map(|((&value, arg), place)| (value, arg.ty, place.0));
        let results = stmt.outs.iter().zip(call.fields);
        let results =
            results.map(|(&value, field)| (value, outputs[field.position(signature)], site.span));
        let args: Vec<_> = args
            .map(|each| (each, false))
            .chain(results.map(|each| (each, true)))
            .collect();
        for ((value, ty, span), is_result) in args {
            let model = match ty {
                Type::Concrete(_) => self.builder.value(Some(ty)),
                Type::Bits(param) => {
                    self.inference.bits.push((variables[param], value, span));
                    continue;
                }
                Type::Param(param) | Type::AsFloat(param) | Type::AsInt(param) => variables[param],
            };
            // The caller expects a result's type, and the callee an argument's.
            let (expected, found) = if is_result {
                (value, model)
            } else {
                (model, value)
            };
            self.unify(expected, found, span)?;
        }
        Ok(variables)
    }

    /// Types bits after their floats, whose own types may wait on other bits.
    fn settle_bits(&mut self) -> Result<()> {
        let mut waiting: Vec<(Value, Value, Span)> = std::mem::take(&mut self.inference.bits);
        while let Some(ready) = waiting
            .iter()
            .position(|pair| self.type_of(pair.0).is_some())
        {
            let (float, bits, span) = waiting.remove(ready);
            let ty = self.type_of(float).and_then(bits_of);
            self.expect(ty.unwrap_or(Type::Concrete(DType::U32)), bits, span)?;
        }
        Ok(())
    }
}
