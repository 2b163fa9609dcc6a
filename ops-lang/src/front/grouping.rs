//! Keeps the grouping of an expression that a `macro_rules!` pasted in.
//!
//! Such an expression has invisible brackets, which rustc ignores in what a procedural macro gives back.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::Expr;

/// `tokens`, with parentheses in place of the invisible brackets that matter.
pub(super) fn make_visible(tokens: TokenStream) -> TokenStream {
    changed(&tokens).unwrap_or(tokens)
}

/// `None` if nothing changes. A group that is built again loses the places of its two brackets.
fn changed(tokens: &TokenStream) -> Option<TokenStream> {
    let mut tokens: Vec<_> = tokens.clone().into_iter().collect();
    let mut has_changed = false;
    for position in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[position] else {
            continue;
        };
        let new = changed(&group.stream());
        let inner = new.clone().unwrap_or_else(|| group.stream());
        let delimiter = match group.delimiter() {
            Delimiter::None if needs_parentheses(&inner, tokens.get(position + 1)) => {
                Delimiter::Parenthesis
            }
            _ if new.is_none() => continue,
            delimiter => delimiter,
        };
        let mut rebuilt = Group::new(delimiter, inner);
        rebuilt.set_span(group.span());
        (tokens[position], has_changed) = (rebuilt.into(), true);
    }
    has_changed.then(|| tokens.into_iter().collect())
}

/// The brackets may also hold a type, a pattern or an attribute, which parentheses could spoil.
fn needs_parentheses(inner: &TokenStream, next: Option<&TokenTree>) -> bool {
    let is_before_postfix = match next {
        Some(TokenTree::Punct(dot)) => dot.as_char() == '.' && dot.spacing() == Spacing::Alone,
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Bracket,
        _ => false,
    };
    let is_before_operator = match next {
        Some(TokenTree::Punct(punct)) => !matches!(punct.as_char(), ',' | ';' | '#'),
        Some(TokenTree::Ident(word)) => word == "as",
        _ => false,
    };
    match syn::parse2(inner.clone()) {
        Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Closure(_) | Expr::Range(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::Lit(_)) => is_before_postfix,
        Ok(Expr::If(_) | Expr::Match(_)) => is_before_operator,
        _ => false,
    }
}
