//! Counts a body's operations, for the limit on them and for the runtime's estimate of its cost.

use super::literal::whole_number;
use super::{Lowerer, Tables};
use crate::front::hygiene::Name;
use crate::front::words::find_word;
use crate::ir::{Block, Expr, Stmt, Subject};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

/// A count, part of which may depend on constants that only rustc can read.
#[derive(Clone, Default)]
pub(in crate::front) struct Size {
    pub known: u64,
    /// Constant expressions of type `u64`, to be added.
    pub symbolic: Vec<TokenStream>,
}

impl Size {
    pub fn known(known: u64) -> Self {
        Self {
            known,
            symbolic: Vec::new(),
        }
    }

    pub fn symbolic(expression: TokenStream) -> Self {
        Self {
            known: 0,
            symbolic: vec![expression],
        }
    }

    /// The size of a block, where `own` gives that of a statement without its blocks. Rare branches and short
    /// bodies are unusual.
    pub fn of(
        block: &Block,
        tables: &Tables,
        with_unusual: bool,
        own: &impl Fn(&Stmt) -> Self,
    ) -> Self {
        let mut total = Self::default();
        for stmt in block.stmts {
            let mut inner = Self::default();
            total.add(own(stmt));
            let starts_unusual = match stmt.expr {
                Expr::If { rare, .. } => rare,
                Expr::Match { subject, .. } => matches!(subject, Subject::Short(_)),
                _ => false,
            };
            let skipped = usize::from(starts_unusual && !with_unusual);
            for block in &stmt.expr.blocks()[skipped..] {
                inner.add(Self::of(block, tables, with_unusual, own));
            }
            let steps = tables.sites[stmt.site]
                .steps
                .as_ref()
                .filter(|_| matches!(stmt.expr, Expr::For { .. }));
            total.add(steps.map_or_else(|| inner.clone(), |steps| inner.times(steps)));
        }
        total
    }

    /// The operations of a body with its `for` loops unrolled.
    pub fn operations(body: &Block, tables: &Tables) -> Self {
        let free = |stmt: &Stmt| stmt.expr.is_free() || matches!(stmt.expr, Expr::For { .. });
        Self::of(body, tables, true, &|stmt| {
            Self::known(u64::from(!free(stmt)))
        })
    }

    fn add(&mut self, other: Self) {
        self.known = self.known.saturating_add(other.known);
        self.symbolic.extend(other.symbolic);
    }

    fn times(&self, other: &Self) -> Self {
        if self.symbolic.is_empty() && other.symbolic.is_empty() {
            return Self::known(self.known.saturating_mul(other.known));
        }
        Self::symbolic(quote!(::core::primitive::u64::saturating_mul(#self, #other)))
    }
}

impl ToTokens for Size {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { known, symbolic } = self;
        tokens.extend(quote!({
            let __size = #known;
            #(let __size = __size.saturating_add(#symbolic);)*
            __size
        }));
    }
}

impl Lowerer<'_, '_> {
    /// The steps of a range. One that depends on a type or an outer counter counts as one step.
    pub fn steps(&self, start: &syn::Expr, end: &syn::Expr, inclusive: bool) -> Size {
        if let (Some(start), Some(end)) = (whole_number(start), whole_number(end)) {
            return Size::known(
                (end - start + i128::from(inclusive)).clamp(0, u64::MAX.into()) as u64,
            );
        }
        if !self.is_rust_constant(start) || !self.is_rust_constant(end) {
            return Size::known(1);
        }
        let steps = quote!((#end) as i128 - (#start) as i128 + #inclusive as i128);
        Size::symbolic(self.scope.around(quote!({
            let __steps = #steps;
            if __steps > 0 { __steps as u64 } else { 0 }
        })))
    }

    /// The lowest and the highest step of a range, as a pair of `i128`, if rustc can evaluate them.
    pub fn bounds(
        &self,
        start: &syn::Expr,
        end: &syn::Expr,
        inclusive: bool,
    ) -> Option<TokenStream> {
        let bound = |bound| match whole_number(bound) {
            Some(whole) => Some(quote!(#whole)),
            None => self
                .is_rust_constant(bound)
                .then(|| quote!((#bound) as i128)),
        };
        let (start, end) = (bound(start)?, bound(end)?);
        Some(
            self.scope
                .around(quote!((#start, #end - !#inclusive as i128))),
        )
    }

    /// Whether rustc can evaluate a bound as it is written.
    fn is_rust_constant(&self, bound: &syn::Expr) -> bool {
        let is_ours = |word: &syn::Ident| {
            let is_lowercase = word.to_string().contains(char::is_lowercase);
            let is_rusts = word == "len" || word == "as" || self.type_named(&[word]).is_some();
            self.declaration.generic(word).is_some()
                || Name::new(word).resolve(self.names()).is_some()
                || is_lowercase && !is_rusts
        };
        find_word(quote!(#bound), &is_ours).is_none()
    }
}
