//! What a file's top level shows without being compiled. It only decides how loose files are put
//! together into a crate: what any name means is left to rustc.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::ops::Range;

#[derive(Default)]
pub struct Outline {
    /// Where its first line, if that is a shebang, and its inner attributes and docs are.
    pub header: Range<usize>,
    /// Those attributes.
    pub attributes: String,
    /// The name of each public item, and the `#[cfg]`s that it is under.
    pub public: Vec<(String, String)>,
    /// The name in each `mod name;`.
    pub modules: Vec<String>,
    /// The path in each `include!` and `#[path]`.
    pub included: Vec<String>,
    /// The last word of the path in each `use path::*`.
    pub globs: Vec<String>,
}

impl Outline {
    /// Text that isn't Rust has an empty one, and rustc says what is wrong with it.
    pub fn of(text: &str) -> Self {
        let has_shebang = text.starts_with("#!") && !text[2..].trim_start().starts_with('[');
        let start = match has_shebang {
            true => text.find('\n').unwrap_or(text.len()),
            false => 0,
        };
        let tokens: TokenStream = text[start..].parse().unwrap_or_default();
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut outline, mut rest) = (Self::default(), tokens.as_slice());
        while let [hash, bang, attribute, after @ ..] = rest
            && is(hash, "#")
            && is(bang, "!")
        {
            outline.header.end = start + attribute.span().byte_range().end;
            rest = after;
        }
        outline.header.end = outline.header.end.max(start);
        outline.attributes = text[start..outline.header.end].into();
        let ends_item = |token: &TokenTree| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            other => is(other, ";"),
        };
        for item in rest.split_inclusive(ends_item) {
            outline.item(item);
        }
        outline
    }

    fn import(&mut self, tokens: &[TokenTree]) {
        let mut pending = vec![(tokens.to_vec(), String::new())];
        while let Some((tokens, outer)) = pending.pop() {
            let mut last = outer.clone();
            for token in tokens {
                match token {
                    TokenTree::Ident(word) => last = word.to_string(),
                    TokenTree::Group(group) => {
                        pending.push((group.stream().into_iter().collect(), last.clone()))
                    }
                    _ if is(&token, "*") => self.globs.push(last.clone()),
                    _ if is(&token, ",") => last = outer.clone(),
                    _ => {}
                }
            }
        }
    }

    fn item(&mut self, mut tokens: &[TokenTree]) {
        let mut conditions = String::new();
        while let [hash, TokenTree::Group(attribute), rest @ ..] = tokens
            && is(hash, "#")
        {
            match attribute
                .stream()
                .into_iter()
                .collect::<Vec<_>>()
                .as_slice()
            {
                [word, _] if is(word, "cfg") => conditions += &format!("#{attribute}"),
                [word, _, path] if is(word, "path") => self.included.push(unquoted(path)),
                _ => {}
            }
            tokens = rest;
        }
        let is_public = tokens.first().is_some_and(|first| is(first, "pub"));
        let words = tokens.iter().skip(is_public.into());
        let words: Vec<_> = words
            .skip_while(|token| matches!(token, TokenTree::Group(_)))
            .collect();
        let name = match words[..] {
            [word, ..] if is(word, "use") => return self.import(tokens),
            [word, _, TokenTree::Group(path), ..] if is(word, "include") => {
                let path = path.stream().into_iter().next();
                return self.included.extend(path.as_ref().map(unquoted));
            }
            [word, name, end] if is(word, "mod") && is(end, ";") => {
                self.modules.push(name.to_string());
                name
            }
            [_, word, name, ..] if is(word, "fn") || is(word, "mut") => name,
            [word, name, ..] if KEYWORDS.iter().any(|keyword| is(word, keyword)) => name,
            _ => return,
        };
        if is_public && matches!(name, TokenTree::Ident(name) if name != "_") {
            self.public.push((name.to_string(), conditions));
        }
    }
}

const KEYWORDS: [&str; 8] = [
    "const", "enum", "fn", "mod", "static", "struct", "trait", "type",
];

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(punct) => text.chars().eq([punct.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}

fn unquoted(token: &TokenTree) -> String {
    match token {
        TokenTree::Literal(literal) => literal.to_string().trim_matches('"').into(),
        _ => String::new(),
    }
}
