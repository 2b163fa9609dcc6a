//! Looks at raw tokens, before syn's recursive parser can overflow the stack on them.

use super::{MAX_DEPTH, mistake};
use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};

/// A bound on the stack that one path of nesting takes. A body within [`MAX_DEPTH`] stays below it.
const MAX_WEIGHT: usize = 8 * MAX_DEPTH;
/// The weight of a prefix, or of `<`, either of which may open a type. Those take the most stack.
const PREFIX: usize = 6;
const IF: usize = 3;

/// Refuses tokens that can only be nested too deep.
pub(super) fn check(tokens: TokenStream) -> syn::Result<()> {
    check_group(tokens, 0, 0)
}

fn check_group(tokens: TokenStream, depth: usize, outer: usize) -> syn::Result<()> {
    let (mut weight, mut before_condition) = (outer, None);
    let (mut after_block, mut after_operand, mut commas_nest) = (false, false, false);
    let mut in_attribute = false;
    for token in tokens {
        let starts_statement = matches!(&token, TokenTree::Ident(word) if word != "else" && word != "as")
            || matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '#');
        if std::mem::take(&mut after_block) && starts_statement {
            weight = outer;
        }
        let is_prefix =
            !std::mem::replace(&mut after_operand, !matches!(token, TokenTree::Punct(_)));
        match &token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => (weight, commas_nest) = (outer, false),
                ',' if !commas_nest => weight = outer,
                // Any number of attributes may follow one another.
                '#' => in_attribute = true,
                symbol => {
                    // Commas within generics and closures don't end what is open.
                    commas_nest |= matches!(symbol, '<' | '|');
                    weight += if symbol == '<' || is_prefix && symbol != ':' {
                        PREFIX
                    } else {
                        1
                    };
                    // The second half of `&&` or `<=` is no prefix.
                    after_operand = !is_prefix && punct.spacing() == Spacing::Joint;
                }
            },
            TokenTree::Ident(word) if word == "if" => {
                weight += IF;
                before_condition = Some(weight);
            }
            TokenTree::Ident(word) if word == "as" => weight += 1,
            TokenTree::Ident(word) if word == "mut" || word == "const" => after_operand = false,
            TokenTree::Ident(word) if is_prefix_keyword(word) => weight += PREFIX,
            TokenTree::Group(group) if depth > MAX_DEPTH => {
                return Err(mistake::too_deep(group.span_open(), MAX_DEPTH));
            }
            TokenTree::Group(group) => {
                after_block = group.delimiter() == Delimiter::Brace;
                weight = before_condition.take_if(|_| after_block).unwrap_or(weight);
                weight += usize::from(!std::mem::take(&mut in_attribute));
                check_group(group.stream(), depth + 1, weight)?;
            }
            TokenTree::Ident(_) | TokenTree::Literal(_) => {}
        }
        if weight > MAX_WEIGHT {
            return Err(mistake::too_deep(token.span(), MAX_DEPTH));
        }
    }
    Ok(())
}

fn is_prefix_keyword(word: &Ident) -> bool {
    [
        "become", "box", "break", "dyn", "fn", "for", "impl", "match", "return", "while", "yield",
    ]
    .iter()
    .any(|keyword| word == keyword)
}

/// The first `cfg` attribute in `tokens`. rustc leaves those in a body for the macro.
pub(super) fn find_cfg(tokens: TokenStream) -> Option<Ident> {
    let mut after_hash = false;
    tokens.into_iter().find_map(|token| {
        let is_hash = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '#');
        match (std::mem::replace(&mut after_hash, is_hash), token) {
            (true, TokenTree::Group(attribute)) => {
                find_word(attribute.stream(), &|word| word == "cfg")
            }
            (false, TokenTree::Group(group)) => find_cfg(group.stream()),
            _ => None,
        }
    })
}

/// The first word in `tokens` that is `wanted`.
pub(super) fn find_word(tokens: TokenStream, wanted: &impl Fn(&Ident) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(word) if wanted(&word) => Some(word),
        TokenTree::Group(group) => find_word(group.stream(), wanted),
        _ => None,
    })
}
