//! Does for the `sources` what rustc does for `#[op]`: resolves names, evaluates constants, and
//! checks types and gradients.
//!
//! The IR of compiled ops is `'static` and refers only to its like, so what is read here is leaked.

mod builtin;
mod constant;
mod evaluate;
mod link;
mod literal;
mod load;
mod lookup;
mod names;
mod number;
mod scope;
mod unresolved;

use crate::config::Config;
use crate::error::{Error, Result, Text, offset, suggest};
use opsmith_lang::Bump;
use opsmith_lang::ir::Op;
use proc_macro2::Span;
use scope::{ScopeId, Scopes};
use std::fmt::Display;

pub use load::STACK_BYTES;

/// An index into [`Sources::ops`].
pub type OpId = usize;

/// The declarations of the source files, and the standard ops.
pub struct Sources {
    arena: &'static Bump,
    files: Vec<Text>,
    scopes: Scopes,
    constants: Vec<constant::Constant>,
    ops: Vec<link::Definition>,
    /// How many constants, or how many ops, wait on the one at hand.
    depth: usize,
}

impl Sources {
    pub fn read(config: &Config) -> Result<Self> {
        let mut sources = Self {
            arena: Box::leak(Box::new(Bump::new())),
            files: Vec::new(),
            scopes: Scopes::new(),
            constants: Vec::new(),
            ops: Vec::new(),
            depth: 0,
        };
        sources.add_builtins();
        for (path, at) in &config.sources {
            let (text, real) = load::open(path).map_err(|error| config.text.error(*at, error))?;
            sources.add_file(text, &real)?;
        }
        sources.resolve_globs(0);
        Ok(sources)
    }

    /// The ops that the files declare, in order, without the helpers.
    pub fn declared(&self) -> Vec<OpId> {
        let is_wanted = |&op: &OpId| {
            self.ops[op]
                .source
                .as_ref()
                .is_some_and(|source| !source.unlinked.is_helper())
        };
        (0..self.ops.len()).filter(is_wanted).collect()
    }

    /// The standard ops, which come first.
    pub fn standard(&self) -> Vec<OpId> {
        (0..opsmith::__private::OPS.len()).collect()
    }

    /// An op's name and signature. Its body may be read only after [`link`](Self::link).
    pub fn op(&self, op: OpId) -> &'static Op<'static> {
        self.ops[op].op
    }

    /// Where an op is declared.
    pub fn origin(&self, op: OpId) -> String {
        self.ops[op]
            .source
            .as_ref()
            .map_or("the standard ops".into(), |source| {
                self.place(source.scope, source.unlinked.name().span())
            })
    }

    /// The op that `ops.toml` or the command line means by a name, or by the end of a path. Letter
    /// case matters only where it tells two ops apart.
    pub fn find(&self, written: &str) -> Result<Option<OpId>> {
        let words: Vec<_> = written.split("::").collect();
        let declared: Vec<_> = (0..self.ops.len())
            .filter(|&op| self.ops[op].source.is_some())
            .collect();
        let tests: [fn(&str, &str) -> bool; 2] =
            [|a, b| a == b, |a, b| a.to_lowercase() == b.to_lowercase()];
        for ops in [self.declared(), self.standard(), declared] {
            for same in tests {
                let matches = |&op: &OpId| {
                    let path = self.path(op);
                    path.len() >= words.len()
                        && path
                            .iter()
                            .rev()
                            .zip(words.iter().rev())
                            .all(|(a, b)| same(a, b))
                };
                match ops.iter().copied().filter(matches).collect::<Vec<_>>()[..] {
                    [] => {}
                    [op] => return self.unless_helper(op).map(Some),
                    [first, second, ..] => {
                        let (first, second) = (self.origin(first), self.origin(second));
                        return Err(Error(format!(
                            "`{written}` is declared at {first} and at {second}: put its module first, as in `module::{written}`"
                        )));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The error for a name that [`find`](Self::find) doesn't find.
    pub fn unknown(&self, written: &str) -> Error {
        let ops = [self.declared(), self.standard()].concat();
        let names = ops.iter().flat_map(|&op| {
            let op = self.op(op);
            op.forms()
                .iter()
                .map(move |form| format!("{}{}", op.name, form.suffix()))
        });
        Error(format!("unknown op `{written}`{}", suggest(written, names)))
    }

    fn unless_helper(&self, op: OpId) -> Result<OpId> {
        if self.ops[op]
            .source
            .as_ref()
            .is_some_and(|source| source.unlinked.is_helper())
        {
            let (name, origin) = (self.op(op).name, self.origin(op));
            return Err(Error(format!(
                "`{name}` has no kernels, since it is marked `helper` at {origin}"
            )));
        }
        Ok(op)
    }

    fn path(&self, op: OpId) -> Vec<&str> {
        let mut path = match &self.ops[op].source {
            Some(source) => self.scopes.path(source.scope),
            None => vec!["opsmith", "ops"],
        };
        path.push(self.op(op).name);
        path
    }

    /// The file that holds a scope's items.
    fn file(&self, scope: ScopeId) -> &Text {
        &self.files[self.scopes[scope]
            .file
            .expect("only a file's items have places")]
    }

    fn place(&self, scope: ScopeId, span: Span) -> String {
        self.file(scope).place(offset(span))
    }

    fn error(&self, scope: ScopeId, span: Span, message: impl Display) -> Error {
        self.file(scope).error(offset(span), message)
    }

    /// Runs `step` for something that the item at `span` waits on.
    fn deeper<T>(
        &mut self,
        scope: ScopeId,
        span: Span,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        const LONGEST_CHAIN: usize = 128;
        if self.depth == LONGEST_CHAIN {
            return Err(self.error(scope, span, format!("this ends a chain of more than {LONGEST_CHAIN} items, each of which names the next")));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }
}
