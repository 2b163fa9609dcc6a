//! From the tokens of a declaration to the Rust that stands in for it.

mod attributes;
mod declaration;
mod emit;
mod example;
mod flow;
mod grouping;
mod hygiene;
mod lower;
mod mistake;
mod names;
mod nesting;
mod words;

use bumpalo::Bump;
use declaration::Declaration;
use proc_macro2::TokenStream;

pub use mistake::MISTAKES;
pub use names::{METHOD_OPS, STANDARD_OPS};

/// The deepest that expressions may nest.
const MAX_DEPTH: usize = 128;

/// The most operations that a body may have, with its `for` loops unrolled.
const MAX_OPERATIONS: u64 = 10_000;

/// The most that it may have with each call replaced by its callee, as some shader compilers do.
const MAX_OPERATIONS_WITH_CALLS: u64 = 1_000_000;

/// Expands `#[op(options)] function`.
///
/// A mistake gives one error, beside as much of the op as could be understood, so that the code
/// that uses the op doesn't add errors of its own.
pub fn expand(options: TokenStream, function: TokenStream) -> TokenStream {
    let mut mistakes = mistake::First::default();
    let Some(declaration) = Declaration::parse(options, function.clone(), &mut mistakes) else {
        return mistakes.into_tokens();
    };
    let arena = Bump::new();
    let mut lowered = None;
    if mistakes.is_empty() {
        lowered = mistakes.keep(lower::lower(&arena, &declaration));
    }
    match lowered {
        Some(lowered) => emit::op(&arena, &declaration, &lowered, TokenStream::new()),
        None => {
            let stub = lower::stub(&arena, &declaration);
            emit::op(
                &arena,
                &declaration.as_stub(),
                &stub,
                mistakes.into_tokens(),
            )
        }
    }
}
