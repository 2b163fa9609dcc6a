//! Has rustc refuse an op whose gradient would be silently zero. See [`crate::middle::lost_gradient`].

use super::{Emitter, near};
use crate::front::flow::GradientFlow;
use crate::middle::dependence::{Edge, EdgeKind};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn derivability(&self) -> TokenStream {
        let rt = &self.rt;
        let flow = GradientFlow::of(self.declaration, self.lowered);
        let edges = flow.edges.iter().map(|&Edge { from, to, kind }| {
            let kind = match kind {
                EdgeKind::Smooth => quote!(Smooth),
                EdgeKind::Flat => quote!(Flat),
                EdgeKind::Integer => quote!(Integer),
                EdgeKind::Lost(site) => quote!(Lost(#site)),
                EdgeKind::Call {
                    site,
                    callee,
                    arg,
                    field,
                } => {
                    let field = self.ir_field(field);
                    quote!(Call { site: #site, callee: #callee, arg: #arg, field: #field })
                }
            };
            quote!(#rt::Edge { from: #from, to: #to, kind: #rt::EdgeKind::#kind })
        });
        let outputs = flow
            .outputs
            .iter()
            .map(|(node, float)| quote!((#node, #float)));
        // Those of `#[grad]` rules are left out, since two ops may name each other there.
        let callees =
            (0..self.lowered.body_callees).map(|callee| self.callee_item(callee, "SUMMARY"));
        let (
            GradientFlow {
                nodes,
                ruled,
                opaque,
                ..
            },
            check,
        ) = (&flow, self.check(&flow));
        let graph = self.unless_recursive(quote!(#rt::lost_gradient::Graph {
            signature: &__SIGNATURE,
            edges: &[#(#edges),*],
            outputs: &[#(#outputs),*],
            callees: &[#(#callees),*],
        }));
        quote! {
            const __GRAPH: #rt::lost_gradient::Graph = #graph;
            const __SUMMARY: #rt::lost_gradient::Summary = __GRAPH.summary::<#nodes>(#ruled, #opaque);
            #check
        }
    }

    /// Fails, at the site of the loss, for the first input that loses its derivative.
    fn check(&self, flow: &GradientFlow) -> Option<TokenStream> {
        let nodes = flow.nodes;
        let checks = flow.hazards.iter().map(|(arg, errors)| {
            let failures = errors.iter().map(|(site, error)| {
                let message = error.to_string();
                let span = near(self.lowered.tables.sites[*site].span);
                let fail = quote_spanned!(span=> ::core::panic!(#message));
                quote!(::core::option::Option::Some(#site) => #fail,)
            });
            quote!(match __GRAPH.loss::<#nodes>(#arg) { #(#failures)* _ => {} })
        });
        (!flow.hazards.is_empty()).then(|| quote!(const _: () = { #(#checks)* };))
    }
}
