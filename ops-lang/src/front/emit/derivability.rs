//! Has rustc refuse an op whose gradient would be silently zero. See [`crate::reach`].

use super::{Emitter, near};
use crate::front::mistake;
use crate::ir::{Block, Expr, Primitive, Value};
use crate::reach::{self, Passage};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use std::collections::BTreeMap;

impl Emitter<'_> {
    pub(super) fn derivability(&self) -> TokenStream {
        let (rt, op, signature) = (&self.rt, &self.lowered.op, &self.signature);
        let mut edges = Vec::new();
        self.collect_edges(&op.body.block, &mut edges);
        let edges = edges.into_iter().map(|(from, to, passage)| {
            let passage = match passage {
                Passage::Open => quote!(Open),
                Passage::Integer => quote!(Integer),
                Passage::Blocked(site) => quote!(Blocked(#site)),
                Passage::Call {
                    site,
                    callee,
                    arg,
                    field,
                } => {
                    let field = self.ir_field(field);
                    quote!(Call { site: #site, callee: #callee, arg: #arg, field: #field })
                }
            };
            quote!((#from, #to, #rt::reach::Passage::#passage))
        });
        let outputs = op
            .body
            .block
            .results
            .iter()
            .zip(signature.outputs())
            .map(|(node, ty)| {
                let float = signature.may_be_float(ty);
                quote!((#node, #float))
            });
        // Those of `#[grad]` rules are left out, since two ops may name each other there.
        let callees =
            (0..self.lowered.body_callees).map(|callee| self.callee_item(callee, "SUMMARY"));
        let mask = |wanted: &dyn Fn(usize) -> bool| {
            (0..signature.args.len())
                .filter(|&arg| wanted(arg))
                .map(|arg| 1_u32 << arg)
                .sum::<u32>()
        };
        let ruled = mask(&|arg| op.rule(arg).is_some());
        let opaque = mask(&|arg| op.no_grad && signature.may_be_float(signature.args[arg].ty));
        let (nodes, check) = (op.body.types.len(), self.check());
        quote! {
            const __GRAPH: #rt::reach::Graph = #rt::reach::Graph {
                signature: &__SIGNATURE,
                edges: &[#(#edges),*],
                outputs: &[#(#outputs),*],
                callees: &[#(#callees),*],
            };
            const __SUMMARY: #rt::reach::Summary = __GRAPH.summary::<#nodes>(#ruled, #opaque);
            #check
        }
    }

    /// The edges in the order that values are computed, which lets one pass do most of the work.
    fn collect_edges(&self, block: &Block, edges: &mut Vec<(Value, Value, Passage)>) {
        let types = self.lowered.op.body.types;
        for stmt in block.stmts {
            let mut own = Vec::new();
            reach::edges(stmt, &mut |from, to, passage| {
                let to_integer = types[to].is_some_and(|ty| !self.signature.may_be_float(ty));
                own.push((
                    from,
                    to,
                    if to_integer && passage == Passage::Open {
                        Passage::Integer
                    } else {
                        passage
                    },
                ));
            });
            if matches!(stmt.expr, Expr::For { .. } | Expr::While { .. }) {
                edges.extend(&own);
            }
            stmt.expr
                .blocks()
                .iter()
                .for_each(|block| self.collect_edges(block, edges));
            edges.extend(own);
        }
    }

    /// Fails, at the site of the loss, for the first input that loses its derivative.
    fn check(&self) -> Option<TokenStream> {
        let op = &self.lowered.op;
        let mut causes = BTreeMap::new();
        op.body.block.walk(&mut |stmt| {
            causes.extend(match stmt.expr {
                Expr::Primitive(Primitive::ToBits, _) => Some((stmt.site, "`to_bits`")),
                Expr::While { .. } => Some((stmt.site, "a `while`")),
                Expr::Call(_) => Some((stmt.site, "this call")),
                _ => None,
            });
        });
        if self.declaration.helper || self.forms().len() == 1 || causes.is_empty() {
            return None;
        }
        let nodes = op.body.types.len();
        let derived = self
            .signature
            .float_inputs()
            .into_iter()
            .filter(|&arg| op.rule(arg).is_none());
        let checks = derived.map(|arg| {
            let failures = causes.iter().map(|(&site, cause)| {
                let span = near(self.lowered.tables.sites[site].span);
                let message =
                    mistake::lost_gradient(span, self.signature.args[arg].name, cause).to_string();
                let fail = quote_spanned!(span=> ::core::panic!(#message));
                quote!(::core::option::Option::Some(#site) => #fail,)
            });
            quote!(match __GRAPH.loss::<#nodes>(#arg) { #(#failures)* _ => {} })
        });
        Some(quote!(const _: () = { #(#checks)* };))
    }
}
