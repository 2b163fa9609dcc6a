//! What only rustc can check of a body: which variable a name means, and whether an index is in range.

use super::{Emitter, near, respan};
use crate::front::hygiene::Reading;
use crate::front::lower::{Definition, Index};
use crate::ir::{Expr, Function};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn checks(&self) -> TokenStream {
        let op = &self.lowered.op;
        let rules = op.rules.iter().enumerate();
        let rules =
            rules.map(|(number, rule)| (&rule.function, quote!(__OP.rules[#number].function)));
        let functions = [(&op.body, quote!(__OP.body))].into_iter().chain(rules);
        let functions = functions.chain([(&op.requirements_hold, quote!(__OP.requirements_hold))]);
        let indices = functions
            .zip(&self.lowered.tables.indices)
            .filter(|(_, indices)| !indices.is_empty())
            .map(|((function, written), indices)| self.indices(function, written, indices));
        let readings = self.readings();
        quote!(#readings #(#indices)*)
    }

    /// Declares the namesakes of each doubtful variable again, with a type of its own for the one meant.
    fn readings(&self) -> Option<TokenStream> {
        let readings = self.lowered.tables.readings.borrow();
        let confirm = |Reading {
                           used,
                           meant,
                           passed_over,
                       }: &Reading| {
            let rt = respan(self.rt.clone(), near(used.span()));
            quote!({ let #meant = #rt::Meant; #(let #passed_over = ();)* #rt::is_meant(#used); })
        };
        let blocks = readings.iter().map(confirm);
        (!readings.is_empty())
            .then(|| quote!(#[allow(non_snake_case, clippy::all)] fn __readings() { #(#blocks)* }))
    }

    /// Fails at the first index that is known to go out of range. See [`crate::middle::bounds`].
    fn indices(&self, function: &Function, written: TokenStream, indices: &[Index]) -> TokenStream {
        let rt = &self.rt;
        let tables = &self.lowered.tables;
        let mut wholes = vec![quote!(::core::option::Option::None); tables.constants.len()];
        function.block.walk(&mut |stmt| {
            if let Expr::Constant {
                constant,
                index: None,
                ..
            } = stmt.expr
                && let Definition::Written(expression, scope) =
                    &tables.constants[constant].definition
            {
                wholes[constant] = scope.around(quote!(#rt::lanes::Whole(#expression).number()));
            }
        });
        let checked = indices.iter().map(
            |Index {
                 marker,
                 value,
                 length,
                 ..
             }| {
                quote!(#rt::bounds::Index { marker: #marker, value: #value, length: #length })
            },
        );
        let failures = indices
            .iter()
            .enumerate()
            .map(|(position, Index { error, .. })| {
                let message = error.to_string();
                let fail = quote_spanned!(near(error.span())=> ::core::panic!(#message));
                quote!(::core::option::Option::Some(#position) => #fail,)
            });
        let values = function.types.len();
        quote! {
            const _: () = match #rt::bounds::find_outside::<#values>(&#written, &[#(#wholes),*], &[#(#checked),*]) {
                #(#failures)*
                _ => {}
            };
        }
    }
}
