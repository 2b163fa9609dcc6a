//! Takes the calls and loops that depend only on parameters out of the CPU loop. LLVM hoists plain
//! arithmetic, but never a loop, such as that of an optimiser's `beta.powi(step)`.

use super::lanes::{free_values, name};
use super::{Emitter, inline_when_optimised, tree};
use crate::ir::{Expr, Role, Stmt, Value};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::collections::BTreeSet;

impl Emitter<'_> {
    /// `Kernel::prepared` for the op's value, if there is anything to gain.
    pub(super) fn prepared(&self) -> Option<TokenStream> {
        let (rt, inline, body) = (&self.rt, inline_when_optimised(), &self.lowered.op.body);
        let with_role = |is_param: bool| -> Vec<Value> {
            let args = self.signature.args.iter().zip(body.params);
            args.filter(|arg| (arg.0.role == Role::Param) == is_param)
                .map(|arg| *arg.1)
                .collect()
        };
        let (params, inputs) = (with_role(true), with_role(false));
        let mut fixed: BTreeSet<_> = params.iter().copied().collect();
        let (before, within): (Vec<Stmt>, Vec<Stmt>) = body.block.stmts.iter().partition(|stmt| {
            let is_fixed = free_values(std::slice::from_ref(stmt), &[])
                .iter()
                .all(|value| fixed.contains(value));
            fixed.extend(stmt.outs.iter().filter(|_| is_fixed));
            is_fixed
        });
        let may_loop =
            |stmt: &Stmt| matches!(stmt.expr, Expr::Call(_)) || !stmt.expr.blocks().is_empty();
        if params.is_empty() || !before.iter().any(may_loop) {
            return None;
        }
        let names = |values: &[Value]| {
            tree(
                &values
                    .iter()
                    .map(|&value| name(value).into_token_stream())
                    .collect::<Vec<_>>(),
            )
        };
        let (params, inputs, outputs) = (names(&params), names(&inputs), names(body.block.results));
        let (before, within) = (
            self.some_statements(body, &before),
            self.some_statements(body, &within),
        );
        Some(quote! {
            #inline
            fn prepared<__L: #rt::Lanes>(
                __cx: #rt::Context<__L>,
                #params: <Self::Params as #rt::TypeList>::Values<__L>,
            ) -> impl ::core::ops::Fn(<Self::Inputs as #rt::TypeList>::Values<__L>) -> <Self::Outputs as #rt::TypeList>::Values<__L> {
                #before
                #inline
                move |#inputs: <Self::Inputs as #rt::TypeList>::Values<__L>| {
                    #within
                    #outputs
                }
            }
        })
    }
}
