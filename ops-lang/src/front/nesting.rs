//! Looks at raw tokens, before syn's recursive parser can overflow the stack on them.

use super::{MAX_DEPTH, mistake};
use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};

/// Operators and keywords along one path of nesting. A body within [`MAX_DEPTH`] stays below it.
const MAX_WEIGHT: usize = 8 * MAX_DEPTH;

/// Refuses tokens that can only be nested too deep.
pub(super) fn check(tokens: TokenStream) -> syn::Result<()> {
    check_group(tokens, 0, 0)
}

fn check_group(tokens: TokenStream, depth: usize, outer_weight: usize) -> syn::Result<()> {
    let mut weight = outer_weight;
    let (mut after_block, mut commas_nest) = (false, false);
    for token in tokens {
        let starts_statement = matches!(&token, TokenTree::Ident(word) if word != "else" && word != "as")
            || matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '#');
        if std::mem::take(&mut after_block) && starts_statement {
            weight = outer_weight;
        }
        match &token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => (weight, commas_nest) = (outer_weight, false),
                ',' if !commas_nest => weight = outer_weight,
                '=' | ':' if punct.spacing() == Spacing::Joint => {}
                symbol => {
                    // Commas within generics and closures don't end what is open.
                    commas_nest |= matches!(symbol, '<' | '|');
                    weight += 1;
                }
            },
            TokenTree::Ident(word) => weight += usize::from(nests(word)),
            TokenTree::Group(group) if depth > MAX_DEPTH => {
                return Err(mistake::too_deep(group.span_open(), MAX_DEPTH));
            }
            TokenTree::Group(group) => {
                check_group(group.stream(), depth + 1, weight)?;
                after_block = group.delimiter() == Delimiter::Brace;
                // A doc comment is a bracket after `#`, and any number may follow one another.
                let attribute = group.delimiter() == Delimiter::Bracket
                    && group.stream().to_string().starts_with("doc");
                weight = if attribute {
                    weight.saturating_sub(1)
                } else {
                    weight + 1
                };
            }
            TokenTree::Literal(_) => {}
        }
        if weight > MAX_WEIGHT {
            return Err(mistake::too_deep(token.span(), MAX_DEPTH));
        }
    }
    Ok(())
}

fn nests(word: &Ident) -> bool {
    const KEYWORDS: [&str; 13] = [
        "as", "become", "box", "break", "dyn", "fn", "for", "if", "impl", "match", "return",
        "while", "yield",
    ];
    KEYWORDS.iter().any(|keyword| word == keyword)
}

/// The first word in `tokens` that is `wanted`.
pub(super) fn find_word(tokens: TokenStream, wanted: &impl Fn(&Ident) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(word) if wanted(&word) => Some(word),
        TokenTree::Group(group) => find_word(group.stream(), wanted),
        _ => None,
    })
}
