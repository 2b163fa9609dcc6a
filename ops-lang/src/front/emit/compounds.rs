//! Prints an [`Access`] to a compound, as Rust that is generic over lanes.

use super::lanes::{Printer, name, placed};
use super::respan;
use crate::ir::{Access, Key, Kind, Value};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// Given its index too, if it is computed.
pub(super) fn key(rt: &TokenStream, key: Key, index: Option<Value>) -> TokenStream {
    match (key, index.map(name)) {
        (Key::Field(field), _) => quote!(#rt::compound::Field::<#field>),
        (Key::Item(item), _) => quote!(#rt::compound::Item::<#item>),
        (Key::Computed { is_uniform }, index) => {
            quote!(#rt::compound::Computed::<_, _, #is_uniform>(#index))
        }
    }
}

impl Printer<'_> {
    pub(super) fn access(
        &self,
        access: Access,
        operands: &[Value],
        out: Value,
        span: Span,
    ) -> TokenStream {
        let rt = respan(self.emitter.rt.clone(), span);
        let (whole, sources) = (placed(operands[0], span), self.demand.sources[out]);
        let suffix = if sources == 0 { "" } else { "_tangents" };
        let key = |which| respan(key(&rt, which, operands.last().copied()), span);
        match access {
            Access::Expect(kind, count) => {
                let items = vec![quote!(_); count];
                let compound = match kind {
                    Kind::Tuple => quote!((#(#items,)*)),
                    Kind::Array => quote!([_; #count]),
                    Kind::Option => quote!(::core::option::Option<_>),
                    Kind::Table => quote!(#rt::lookup::Table<_>),
                };
                let function = format_ident!("expect{suffix}", span = span);
                let rest = (sources != 0).then(|| quote!(, _));
                respan(
                    quote!(#rt::compound::#function::<#compound, _ #rest>(#whole)),
                    span,
                )
            }
            Access::Get(which) => {
                let (function, key) = (format_ident!("get{suffix}", span = span), key(which));
                quote_spanned!(span=> #rt::compound::#function(#key, #whole))
            }
            Access::Set(which) => {
                let (function, key) = (format_ident!("set{suffix}", span = span), key(which));
                let [whole, item] =
                    [0, 1].map(|at| respan(self.widened(operands[at], sources), span));
                quote_spanned!(span=> #rt::compound::#function(#key, #whole, #item))
            }
            Access::Length => quote_spanned!(span=> #rt::compound::length(#whole)),
            Access::Zeros => quote_spanned!(span=> #rt::compound::zeros(#whole)),
            Access::Zeroed => quote_spanned!(span=> #rt::compound::zeroed(#whole)),
            Access::Adapt => quote_spanned!(span=> #rt::compound::adapt(#whole)),
        }
    }
}
