//! The macro behind `opsmith_candle::call!`, which documents it.
#![forbid(unsafe_code)]

mod expand;
mod parse;

/// Takes the path of `opsmith_candle`, and then the call.
#[proc_macro]
pub fn call(tokens: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse_macro_input!(tokens as parse::Call)
        .expand()
        .into()
}
