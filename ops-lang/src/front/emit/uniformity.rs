//! Has rustc refuse a value that must be the same along a row, and may not be. See [`crate::middle::rows::uniformity`].

use super::ir::option;
use super::{Emitter, near};
use crate::front::lower::{anchor, peel};
use crate::front::mistake;
use crate::ir::{Expr, Function, Value};
use crate::middle::rows::uniformity::{Demand, flow};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

impl Emitter<'_> {
    /// `__UNIFORMITY`, and the checks of the body and of each rule.
    pub(super) fn uniformity(&self) -> TokenStream {
        let rt = &self.rt;
        let op = &self.lowered.op;
        let results = op.body.block.results.iter().enumerate();
        let per_row = || {
            results
                .clone()
                .filter(|result| self.signature.is_per_row_output(result.0))
        };
        let demands = per_row().map(|(output, &value)| (value, self.output_span(output, value)));
        let (graph, body) =
            self.uniformity_check(&op.body, demands.collect(), self.lowered.body_callees);
        let rules =
            op.rules
                .iter()
                .zip(&self.declaration.attributes.grads)
                .map(|(rule, written)| {
                    let gradient = (rule.function.block.results[0], anchor(&written.slope));
                    let demands = self.signature.args[rule.arg].is_per_row.then_some(gradient);
                    self.uniformity_check(
                        &rule.function,
                        demands.into_iter().collect(),
                        self.lowered.tables.callees.len(),
                    )
                    .1
                });
        let per_row: u64 = per_row().map(|result| 1 << result.0).sum();
        // A rule takes a `dy` for each element.
        let varies = !op.rules.is_empty();
        let (outputs, nodes) = (op.body.block.results, op.body.types.len());
        let summary = self.unless_recursive(
            quote!(#graph.summary::<#nodes>(&[#((#outputs, #varies)),*], #per_row)),
        );
        quote! {
            const __UNIFORMITY: #rt::uniformity::Summary = #summary;
            #body
            #(#rules)*
        }
    }

    /// The graph of a function that calls among the first `callees`, and a constant that fails at the first unmet demand.
    fn uniformity_check(
        &self,
        function: &Function,
        outputs: Vec<(Value, Span)>,
        callees: usize,
    ) -> (TokenStream, TokenStream) {
        let rt = &self.rt;
        let mut demands = self.demands(function);
        demands.extend(
            outputs
                .into_iter()
                .map(|(value, span)| ((value, None), mistake::varying_output(span))),
        );
        let (varying, edges) = flow(&self.signature, function);
        let edges = edges.into_iter().map(|(from, to, through)| {
            let through = option(through.map(|(callee, arg, field)| {
                let field = self.ir_field(field);
                quote!((#callee, #arg, #field))
            }));
            quote!((#from, #to, #through))
        });
        let listed = demands.iter().map(|((value, by), _)| {
            let by = option(by.map(|(callee, arg)| quote!((#callee, #arg))));
            quote!((#value, #by))
        });
        let callees = (0..callees).map(|callee| self.callee_item(callee, "UNIFORMITY"));
        let graph = quote!(#rt::uniformity::Graph {
            signature: &__SIGNATURE,
            varying: &[#(#varying),*],
            edges: &[#(#edges),*],
            demands: &[#(#listed),*],
            callees: &[#(#callees),*],
        });
        let failures = demands.iter().enumerate().map(|(position, (_, error))| {
            let message = error.to_string();
            let fail = quote_spanned!(near(error.span())=> ::core::panic!(#message));
            quote!(::core::option::Option::Some(#position) => #fail,)
        });
        let nodes = function.types.len();
        let check =
            quote!(const _: () = match (#graph).unmet::<#nodes>() { #(#failures)* _ => {} };);
        (graph, check)
    }

    /// The conditions that guard a reduction, and what row ops are given.
    fn demands(&self, function: &Function) -> Vec<(Demand, syn::Error)> {
        let sites = &self.lowered.tables.sites;
        let mut demands = Vec::new();
        function.block.walk(
            &mut |stmt| match (stmt.expr, stmt.alone().first_across_row()) {
                (Expr::If { condition, .. }, Some(guarded)) => {
                    demands.push((
                        (condition, None),
                        mistake::reduction_in_branch(sites[guarded.site].span),
                    ));
                }
                (Expr::Call(call), Some(_)) => {
                    for (arg, (&value, place)) in
                        call.args.iter().zip(&sites[stmt.site].operands).enumerate()
                    {
                        demands.push((
                            (value, Some((call.instance(), arg))),
                            mistake::varying_argument(place.0),
                        ));
                    }
                }
                _ => {}
            },
        );
        demands
    }

    /// Where the body ends with a returned value, or else where an output is computed.
    fn output_span(&self, output: usize, value: Value) -> Span {
        if let Some(syn::Stmt::Expr(tail, None)) = self.declaration.body.stmts.last()
            && output < self.signature.returns.len()
        {
            return match peel(tail) {
                syn::Expr::Tuple(tuple) if output < tuple.elems.len() => {
                    anchor(&tuple.elems[output])
                }
                _ => anchor(tail),
            };
        }
        let mut span = self.declaration.name.span();
        self.lowered.op.body.block.walk(&mut |stmt| {
            if stmt.outs.contains(&value) {
                span = self.lowered.tables.sites[stmt.site].span;
            }
        });
        span
    }
}
