//! Tables that are given at run time. A body holds one as its [leaves](TableLeaf), which it can't name.

use super::call::check_count;
use super::sequence::{Ordinal, U64};
use super::shape::Shape;
use super::{Lowerer, anchor};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Access, Expr, Function, Kind, Primitive, TableLeaf, Type, Value};
use proc_macro2::Span;
use syn::Result;

#[derive(Clone, Copy)]
pub(super) struct RunTimeTable([Value; 3]);

impl RunTimeTable {
    pub fn length(self) -> Value {
        self.0[TableLeaf::Length as usize]
    }
}

impl Shape {
    pub fn as_table(&self) -> Option<RunTimeTable> {
        match self {
            Self::Compound(Kind::Table, _) => self.values().try_into().ok().map(RunTimeTable),
            _ => None,
        }
    }

    /// Fails if it is or holds a table, which can't be `what`.
    pub fn refuse_tables(&self, what: &str, span: Span) -> Result<()> {
        match self {
            Self::Compound(Kind::Table, _) => Err(mistake::misused_table(span, what)),
            Self::Compound(_, items) => items
                .iter()
                .try_for_each(|item| item.refuse_tables(what, span)),
            _ => Ok(()),
        }
    }
}

impl Lowerer<'_, '_> {
    /// A model of `&[item]`.
    pub fn table_model(&mut self, item: Shape) -> Shape {
        let [handle, length] =
            [Type::Concrete(DType::U32), U64].map(|ty| Shape::Single(self.builder.value(ty)));
        Shape::Compound(Kind::Table, vec![item, handle, length])
    }

    /// `table[index]`, for an integer of any type. As a u64, a negative one is beyond the end.
    pub fn look_up(&mut self, table: RunTimeTable, index: Value, span: Span) -> Result<Shape> {
        let (RunTimeTable([missing, handle, _]), index) = (table, self.cast(index, U64, span));
        let item = self
            .builder
            .primitive(None, Primitive::LookUp, &[missing, handle, index]);
        self.unify(missing, item, span)?;
        self.inherit_storage(item, &[(missing, span)]);
        Ok(Shape::Single(item))
    }

    /// `table.get(index)`.
    pub fn checked_look_up(&mut self, call: &syn::ExprMethodCall) -> Result<Shape> {
        let (receiver, span) = (self.receiver(&call.receiver)?, call.method.span());
        let Some(table) = receiver.as_table() else {
            let expected = "a `#[param]` table before `get`";
            return Err(mistake::mismatched_shape(
                anchor(&call.receiver),
                expected,
                receiver.describe(),
            ));
        };
        check_count(&call.method, call.args.len(), 1)?;
        let index = self.index(&call.args[0])?;
        let operands = [self.cast(index, U64, span), table.length()].map(|value| (value, span));
        let is_inside = self.apply(Primitive::Lt, &operands, "an index", span)?;
        Ok(Shape::option(is_inside, self.look_up(table, index, span)?))
    }

    /// `is_empty`, of an array or a table.
    pub fn has_no_items(&mut self, items: &syn::Expr, span: Span) -> Result<Value> {
        let counts = [
            self.length(items, span)?,
            self.ordinal(Ordinal::Known(0), span),
        ];
        self.apply(
            Primitive::Eq,
            &counts.map(|count| (count, span)),
            "a count",
            span,
        )
    }
}

impl super::Tables<'_> {
    /// Refuses requirements that read a table's items, or pass it to an op that might.
    pub(super) fn refuse_items(&self, requirements: &Function) -> Result<()> {
        let mut first = None;
        requirements.block.walk(&mut |stmt| {
            if let Expr::Primitive(Primitive::LookUp, _)
            | Expr::Compound(Access::Expect(Kind::Table, _), _) = stmt.expr
            {
                first.get_or_insert(self.sites[stmt.site].span);
            }
        });
        first.map_or(Ok(()), |span| Err(mistake::require_on_items(span)))
    }
}
