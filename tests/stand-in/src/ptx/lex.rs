//! Splits PTX into words, strings and single marks.

use super::{Operand, refuse};
use crate::Result;

pub struct Tokens<'a> {
    /// The source from the next token on.
    rest: &'a str,
    next_line: usize,
    /// The line of the token taken last.
    pub line: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut tokens = Self {
            rest: source,
            next_line: 1,
            line: 1,
        };
        tokens.skip_blanks();
        tokens
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest;
        if let Some(text) = rest.strip_prefix('"') {
            return &rest[..text.find('"').map_or(rest.len(), |end| end + 2)];
        }
        let mut length = 0;
        loop {
            match rest.as_bytes()[length..] {
                [b':', b':', ..] => length += 2,
                [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte) => {
                    length += 1
                }
                _ if length == 0 => return &rest[..rest.chars().next().map_or(0, char::len_utf8)],
                _ => return &rest[..length],
            }
        }
    }

    pub fn take(&mut self) -> Result<&'a str> {
        let token = self.peek();
        if token.is_empty() {
            return Err(refuse("the PTX ends too early"));
        }
        self.line = self.next_line;
        self.advance(token.len());
        self.skip_blanks();
        Ok(token)
    }

    pub fn take_if(&mut self, token: &str) -> bool {
        self.peek() == token && self.take().is_ok()
    }

    pub fn expect(&mut self, expected: &str) -> Result {
        match self.take()? {
            found if found == expected => Ok(()),
            found => Err(refuse(format!("expected `{expected}`, found `{found}`"))),
        }
    }

    /// Takes a size or a count.
    pub fn count(&mut self) -> Result<u32> {
        let token = self.take()?;
        token
            .parse()
            .map_err(|_| refuse(format!("expected a count, found `{token}`")))
    }

    /// Skips the rest of a directive that has no semicolon.
    pub fn skip_line(&mut self) {
        let line = self.line;
        while self.next_line == line && self.take().is_ok() {}
    }

    fn advance(&mut self, length: usize) {
        self.next_line += self.rest[..length].matches('\n').count();
        self.rest = &self.rest[length..];
    }

    fn skip_blanks(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n'),
                [b'/', b'*', ..] => self.rest.find("*/").map(|end| end + 2),
                _ => return,
            };
            self.advance(end.unwrap_or(self.rest.len()));
        }
    }
}

/// The value of a token that starts with a digit.
pub fn number(token: &str) -> Option<Operand<'static>> {
    let integer =
        |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    Some(match token.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => Operand::Single(u32::from_str_radix(digits, 16).ok()?),
        Some(("0d" | "0D", digits)) => Operand::Double(f64::from_bits(integer(digits, 16)?)),
        Some(("0x" | "0X", digits)) => Operand::Integer(integer(digits, 16)?),
        Some(("0b" | "0B", digits)) => Operand::Integer(integer(digits, 2)?),
        _ if token.contains('.') => Operand::Double(token.parse().ok()?),
        _ if token.starts_with('0') => Operand::Integer(integer(token, 8)?),
        _ => Operand::Integer(integer(token, 10)?),
    })
}
