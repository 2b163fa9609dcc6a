//! Refuses tokens that are nested too deep, before syn's recursive parser can overflow the stack on them.
//!
//! Brackets aren't all that nests: so do `- - - x`, `a + b + c` and `else if`. So each token that may
//! open something has a weight, for the stack that it takes, which counts until its statement or item ends.

use super::{MAX_DEPTH, mistake};
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};
use std::mem::take;

/// A bound on the stack that one path of nesting takes. A body within [`MAX_DEPTH`] stays below it.
const MAX_WEIGHT: usize = 8 * MAX_DEPTH;
/// The weight of a prefix, or of `<`, either of which may open a type. Those take the most stack.
const PREFIX: usize = 6;
const IF: usize = 3;
/// The weight of any other operator, and of brackets.
const INFIX: usize = 1;

const PREFIX_KEYWORDS: [&str; 11] = [
    "become", "box", "break", "dyn", "fn", "for", "impl", "match", "return", "while", "yield",
];

pub(super) fn check(tokens: TokenStream) -> syn::Result<()> {
    Level::default().check(tokens)
}

/// What is open between one pair of brackets.
#[derive(Default)]
struct Level {
    /// The brackets around these tokens, and the weight outside them.
    depth: usize,
    outer: usize,
    weight: usize,
    /// The weight at an `if` whose block is still to come. Its condition ends there.
    before_condition: Option<usize>,
    after_block: bool,
    /// Whether an operator here would be infix, and not a prefix.
    after_operand: bool,
    /// Whether generics or a closure's arguments may be open, which a comma doesn't end.
    commas_nest: bool,
    in_attribute: bool,
    after_equals: bool,
}

impl Level {
    fn check(mut self, tokens: TokenStream) -> syn::Result<()> {
        for token in tokens {
            if take(&mut self.after_block) && starts_statement(&token) {
                self.weight = self.outer;
            }
            match &token {
                TokenTree::Punct(punct) => self.punct(punct),
                TokenTree::Ident(word) => self.word(word),
                TokenTree::Group(group) => self.group(group)?,
                TokenTree::Literal(_) => self.after_operand = true,
            }
            if self.weight > MAX_WEIGHT {
                return Err(mistake::too_deep(token.span(), MAX_DEPTH));
            }
        }
        Ok(())
    }

    fn punct(&mut self, punct: &Punct) {
        let is_prefix = !take(&mut self.after_operand);
        let is_joint_equals = punct.as_char() == '=' && punct.spacing() == Spacing::Joint;
        let after_equals = std::mem::replace(&mut self.after_equals, is_joint_equals);
        match punct.as_char() {
            // No earlier arm of a `match` is still open.
            '>' if after_equals => (self.weight, self.commas_nest) = (self.outer, false),
            ';' => (self.weight, self.commas_nest) = (self.outer, false),
            ',' if !self.commas_nest => self.weight = self.outer,
            '#' => self.in_attribute = true,
            symbol => {
                let may_open_type = symbol == '<' || is_prefix && symbol != ':';
                self.weight += if may_open_type { PREFIX } else { INFIX };
                self.commas_nest |= matches!(symbol, '<' | '|');
                // The second half of `&&` or `<=` is no prefix.
                self.after_operand = !is_prefix && punct.spacing() == Spacing::Joint;
            }
        }
    }

    fn word(&mut self, word: &Ident) {
        // What follows `&mut` or `*const` is another prefix.
        self.after_operand = word != "mut" && word != "const";
        if word == "if" {
            self.weight += IF;
            self.before_condition = Some(self.weight);
        } else if word == "as" {
            self.weight += INFIX;
        } else if PREFIX_KEYWORDS.iter().any(|keyword| word == keyword) {
            self.weight += PREFIX;
        }
    }

    fn group(&mut self, group: &Group) -> syn::Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(mistake::too_deep(group.span_open(), MAX_DEPTH));
        }
        self.after_operand = true;
        self.after_block = group.delimiter() == Delimiter::Brace;
        if self.after_block {
            self.weight = self.before_condition.take().unwrap_or(self.weight);
        }
        // Any number of attributes may follow one another.
        if !take(&mut self.in_attribute) {
            self.weight += INFIX;
        }
        let inner = Self {
            depth: self.depth + 1,
            outer: self.weight,
            weight: self.weight,
            ..Self::default()
        };
        inner.check(group.stream())
    }
}

/// Whether a token that follows a block can't continue its expression.
fn starts_statement(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(word) => word != "else" && word != "as",
        TokenTree::Punct(punct) => punct.as_char() == '#',
        _ => false,
    }
}
