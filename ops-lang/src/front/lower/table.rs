//! Parts of a constant that are read where it is named, so that lanes never hold the whole of it.

use super::literal::whole_number;
use super::pattern::is_variant;
use super::{Lowerer, anchor, peel};
use crate::DType;
use crate::front::mistake;
use crate::ir::{Field, Literal, Type, Value};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Result};

/// A constant, or a part of one that rustc can pick out.
pub(super) struct Named {
    pub tokens: TokenStream,
    /// The constant's own name.
    pub name: Ident,
}

impl Named {
    pub fn span(&self) -> Span {
        self.name.span()
    }
}

impl Lowerer<'_, '_> {
    /// What an expression is, if it is a constant's path and then only fields and literal indices.
    pub fn named_part(&self, expr: &Expr) -> Result<Option<Named>> {
        let (base, step) = match peel(expr) {
            Expr::Path(path)
                if self.variable(expr).is_none() && !is_variant(&path.path, "None") =>
            {
                let name = self.constant_name(path)?;
                return Ok(Some(Named {
                    tokens: quote!(#path),
                    name,
                }));
            }
            Expr::Reference(borrowed) if borrowed.mutability.is_none() => {
                (&borrowed.expr, quote!())
            }
            Expr::Field(syn::ExprField { base, member, .. }) => (base, quote!(.#member)),
            Expr::Index(syn::ExprIndex { expr, index, .. }) if whole_number(index).is_some() => {
                (expr, quote_spanned!(anchor(index)=> [#index]))
            }
            _ => return Ok(None),
        };
        Ok(self.named_part(base)?.map(|mut named| {
            named.tokens.extend(step);
            named
        }))
    }

    /// `TABLE[i]`, `TABLE[i][j]` and so on, if that is what it is. Each index is clamped.
    pub fn table_item(&mut self, indexed: &syn::ExprIndex) -> Result<Option<Value>> {
        let (mut indices, mut base) = (vec![&*indexed.index], &*indexed.expr);
        let table = loop {
            match (self.named_part(base)?, peel(base)) {
                (Some(table), _) => break table,
                (None, Expr::Index(outer)) => {
                    indices.push(&outer.index);
                    base = &outer.expr;
                }
                (None, _) => return Ok(None),
            }
        };
        let span = table.span();
        let (mut items, mut array, mut position) = (table.tokens.clone(), table.tokens, None);
        for (depth, written) in indices.iter().rev().enumerate() {
            if depth > 0 {
                items.extend(quote_spanned!(span=> .as_flattened()));
                array.extend(quote_spanned!(span=> [0]));
            }
            let (index, length) = (self.index(written)?, quote_spanned!(span=> #array.len()));
            let error =
                mistake::index_out_of_range(anchor(written), format_args!("`{}`", table.name));
            self.check_index(index, self.scope.around(length.clone()), error);
            position = Some(match indices.len() {
                1 => index,
                _ => self.nested_position(position, index, length, span)?,
            });
        }
        Ok(Some(self.constant(items, position, span)))
    }

    /// The position of an item among those of all the arrays at its depth, given that of its array.
    fn nested_position(
        &mut self,
        outer: Option<Value>,
        index: Value,
        length: TokenStream,
        span: Span,
    ) -> Result<Value> {
        let word = Type::Concrete(DType::U32);
        let outer = outer.unwrap_or_else(|| self.fixed(Literal::Zero, Some(word), span));
        let length = self.constant(quote!((#length as u32)), None, span);
        self.expect(word, length, span)?;
        let operands = [outer, index, length].map(|value| (value, span));
        let position = self.call_method(
            &Ident::new("nested_position", span),
            &operands,
            &[Field::Whole],
        )[0];
        self.expect(word, position, span).map(|()| position)
    }
}
