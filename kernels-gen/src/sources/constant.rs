//! `const` and `static` items, which are evaluated when an op first needs them.

use super::Sources;
use super::literal::kind_of;
use super::number::{Kind, Outcome, Scalar};
use super::scope::ScopeId;
use crate::error::Result;
use opsmith_lang::{DType, Number};
use proc_macro2::{Ident, Span};
use std::rc::Rc;
use syn::{Expr, Type};

#[derive(Clone)]
pub enum Value {
    Scalar(Scalar),
    Table(Kind, Rc<[Scalar]>),
}

impl Value {
    pub fn kind(&self) -> Kind {
        match *self {
            Self::Scalar(scalar) => scalar.kind(),
            Self::Table(kind, _) => kind,
        }
    }

    pub fn scalar(&self) -> Outcome<Scalar> {
        match *self {
            Self::Scalar(scalar) => Ok(scalar),
            Self::Table(..) => {
                Err("expected a number, found a table, which is read by an index".into())
            }
        }
    }

    pub fn items(&self) -> Outcome<&[Scalar]> {
        match self {
            Self::Table(_, items) => Ok(items),
            Self::Scalar(_) => Err("expected a table, found a number".into()),
        }
    }

    /// It as an op reads it.
    pub fn numbers(&self, is_table: bool) -> Outcome<(DType, Vec<Number>)> {
        let Kind::Of(dtype) = self.kind() else {
            return Err(format!(
                "an op can't read a constant of type `{}`",
                self.kind()
            ));
        };
        let items = if is_table {
            self.items()?
        } else {
            &[self.scalar()?]
        };
        Ok((dtype, items.iter().map(|item| item.number(dtype)).collect()))
    }
}

pub enum Constant {
    Written(Box<Written>),
    /// It waits on the constants that it names.
    Evaluating,
    Known(Value),
}

pub struct Written {
    scope: ScopeId,
    name: Span,
    ty: Type,
    expression: Expr,
}

impl Constant {
    pub fn written(scope: ScopeId, name: &Ident, ty: &Type, expression: &Expr) -> Self {
        Self::Written(Box::new(Written {
            scope,
            name: name.span(),
            ty: ty.clone(),
            expression: expression.clone(),
        }))
    }

    pub fn known(value: Scalar) -> Self {
        Self::Known(Value::Scalar(value))
    }
}

impl Sources {
    /// The value of a constant that is named at `span`.
    pub(super) fn constant(&mut self, id: usize, scope: ScopeId, span: Span) -> Result<Value> {
        let value = match std::mem::replace(&mut self.constants[id], Constant::Evaluating) {
            Constant::Known(value) => value,
            Constant::Evaluating => {
                return Err(self.error(scope, span, "this constant depends on itself"));
            }
            Constant::Written(written) => self.deeper(scope, span, |this| this.define(&written))?,
        };
        self.constants[id] = Constant::Known(value.clone());
        Ok(value)
    }

    /// Evaluates a constant, and checks it against its type.
    fn define(
        &mut self,
        Written {
            scope,
            name,
            ty,
            expression,
        }: &Written,
    ) -> Result<Value> {
        let mut ty = ty;
        while let Type::Reference(reference) = ty {
            ty = &reference.elem;
        }
        let (item, length) = match ty {
            Type::Array(array) => (&*array.elem, Some(Some(&array.len))),
            Type::Slice(slice) => (&*slice.elem, Some(None)),
            _ => (ty, None),
        };
        let kind = kind_of(item).ok_or_else(|| {
            self.error(*scope, *name, "kernels-gen reads a constant whose type is written as a number's, `bool`, or an array of those")
        })?;
        let value = self.evaluate(*scope, expression, Some(kind), *name)?;
        let written = length
            .flatten()
            .map(|length| self.evaluate(*scope, length, Some(Kind::USIZE), *name))
            .transpose()?;
        let check = || {
            if value.kind() != kind {
                return Err(format!("expected `{kind}`, found `{}`", value.kind()));
            }
            match (length, written) {
                (None, _) => value.scalar().map(drop),
                (_, Some(Value::Scalar(Scalar::Int(_, length))))
                    if length != value.items()?.len() as i128 =>
                {
                    Err(format!(
                        "expected {length} items, found {}",
                        value.items()?.len()
                    ))
                }
                _ => value.items().map(drop),
            }
        };
        check().map_err(|problem| self.error(*scope, *name, problem))?;
        Ok(value)
    }
}
