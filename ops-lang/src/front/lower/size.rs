//! Counts a body's operations, for the limit on them and for the runtime's estimate of its cost.

use super::literal::whole_number;
use super::{Lowerer, Tables, peel};
use crate::front::MAX_OPERATIONS;
use crate::front::declaration::type_path;
use crate::ir::{Block, Expr, Stmt, Subject};
use proc_macro2::{Span, TokenStream};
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

    /// Its value, if the macro knows it.
    pub fn exact(&self) -> Option<u64> {
        self.symbolic.is_empty().then_some(self.known)
    }

    pub fn min(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => Self::known(a.min(b)),
            _ => Self::symbolic(
                quote!(match (#self, #other) { (__a, __b) if __a < __b => __a, (_, __b) => __b }),
            ),
        }
    }

    pub fn div_ceil(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b @ 1..)) => Self::known(a.div_ceil(b)),
            _ => Self::symbolic(quote!(::core::primitive::u64::div_ceil(#self, #other))),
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

    /// Where the loop is that makes a body too long, if one may.
    pub fn longest_loop(body: &Block, tables: &Tables) -> Option<Span> {
        let mut loops = Vec::new();
        body.walk(&mut |stmt| {
            if let Expr::For { .. } = stmt.expr {
                let size = Self::operations(&stmt.alone(), tables);
                loops.push((
                    size.known > MAX_OPERATIONS / 2,
                    size.exact().is_none(),
                    size.known,
                    stmt.site,
                ));
            }
        });
        let longest = loops.into_iter().max().filter(|each| each.0 || each.1);
        longest.map(|each| tables.sites[each.3].span)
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
    /// A whole number that rustc can evaluate, as an `i128`.
    fn rust_constant(&self, expr: &syn::Expr) -> Option<TokenStream> {
        match whole_number(expr) {
            Some(whole) => Some(quote!(#whole)),
            None => {
                (self.is_rust_constant(expr)).then(|| self.scope.around(quote!((#expr) as i128)))
            }
        }
    }

    /// Likewise, one that isn't negative.
    pub fn size_of(&self, expr: &syn::Expr) -> Option<Size> {
        match whole_number(expr) {
            Some(whole) => Some(Size::known(whole as u64)),
            None => (self.rust_constant(expr)).map(|whole| Size::symbolic(quote!((#whole) as u64))),
        }
    }

    /// The steps of a range, if rustc can evaluate them.
    pub fn steps(&self, start: &syn::Expr, end: &syn::Expr, inclusive: bool) -> Option<Size> {
        if let (Some(start), Some(end)) = (whole_number(start), whole_number(end)) {
            let steps = end - start + i128::from(inclusive);
            return Some(Size::known(steps.clamp(0, u64::MAX.into()) as u64));
        }
        let (start, end) = (self.rust_constant(start)?, self.rust_constant(end)?);
        Some(Size::symbolic(quote!({
            let __steps = (#end) - (#start) + #inclusive as i128;
            if __steps > 0 { __steps as u64 } else { 0 }
        })))
    }

    /// The lowest and the highest step of a range, as a pair of `i128`, if rustc can evaluate them.
    pub fn bounds(&self, range: &syn::ExprRange) -> Option<TokenStream> {
        let start = self.rust_constant(range.start.as_ref()?)?;
        let end = self.rust_constant(range.end.as_ref()?)?;
        let is_open = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
        Some(quote!((#start, (#end) - #is_open as i128)))
    }

    /// Whether rustc can evaluate a bound as it is written.
    fn is_rust_constant(&self, bound: &syn::Expr) -> bool {
        use syn::Expr;
        let is_generic =
            |path: &syn::Path| self.declaration.generic(&path.segments[0].ident).is_some();
        match peel(bound) {
            Expr::Lit(_) => true,
            Expr::Path(path) => self.variable(bound).is_none() && !is_generic(&path.path),
            Expr::Cast(cast) => {
                self.is_rust_constant(&cast.expr) && !type_path(&cast.ty).is_some_and(is_generic)
            }
            Expr::MethodCall(call) => call.method == "len" && self.is_rust_constant(&call.receiver),
            Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. }) => self.is_rust_constant(expr),
            Expr::Binary(syn::ExprBinary { left, right, .. })
            | Expr::Index(syn::ExprIndex {
                expr: left,
                index: right,
                ..
            }) => self.is_rust_constant(left) && self.is_rust_constant(right),
            _ => false,
        }
    }
}
