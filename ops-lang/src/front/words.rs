//! Searches raw tokens for a word.

use proc_macro2::{Ident, TokenStream, TokenTree};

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
