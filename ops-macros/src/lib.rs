//! The `#[op]` attribute. Depend on `opsmith`, which re-exports and documents it.
#![forbid(unsafe_code)]

use proc_macro::TokenStream;

/// Declares an elementwise op from a scalar function.
#[proc_macro_attribute]
pub fn op(options: TokenStream, function: TokenStream) -> TokenStream {
    opsmith_lang::front::expand(options.into(), function.into()).into()
}
