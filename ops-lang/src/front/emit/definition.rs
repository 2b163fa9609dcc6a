//! Writes the op's IR as a `static`, with rustc resolving its callees and constants.

use super::{Emitter, near, respan};
use crate::front::lower::{Callee, Size};
use crate::front::{MAX_OPERATIONS, mistake, names};
use crate::ir::Expr;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn definition(&self) -> TokenStream {
        let (rt, op, tables) = (&self.rt, &self.lowered.op, &self.lowered.tables);
        let (name, no_grad, body, signature) = (
            op.name,
            op.no_grad,
            self.ir_function(&op.body),
            self.ir_signature(),
        );
        let rules = op.rules.iter().map(|rule| {
            let (arg, surrogate, tangent) =
                (rule.arg, rule.surrogate, self.ir_function(&rule.tangent));
            quote!(__ir::Rule { arg: #arg, surrogate: #surrogate, tangent: #tangent })
        });
        let resolutions = tables
            .callees
            .iter()
            .enumerate()
            .map(|(index, callee)| self.callee(index, callee));
        let callees = (0..tables.callees.len()).map(|callee| self.callee_item(callee, "OP"));
        let constants = tables
            .constants
            .iter()
            .enumerate()
            .map(|(index, constant)| {
                let (adapts, table) = (constant.adapts, self.constant(index));
                let read = quote_spanned!(near(constant.span)=> #table.numbers());
                quote!(__ir::Constant { adapts: #adapts, items: || #read })
            });
        let written = self
            .declaration
            .written_types
            .iter()
            .map(|path| quote!(let _: #path;));
        let scoped = tables
            .written_types
            .iter()
            .map(|(scope, path)| scope.around(quote!(let _: #path;)));
        let (cost, limit, implementation) = (self.cost(), self.limit(), self.implementation());
        let registration = self.registration();
        quote! {
            use #rt::ir as __ir;
            pub struct __Op<__C = (), __M = ()>(__C, __M);
            #implementation
            #(#resolutions)*
            const __SIGNATURE: __ir::Signature = #signature;
            static __OP: __ir::Op = __ir::Op {
                name: #name,
                signature: __SIGNATURE,
                body: #body,
                rules: &[#(#rules),*],
                no_grad: #no_grad,
                callees: &[#(|| #callees),*],
                constants: &[#(#constants),*],
            };
            impl #rt::Declared for __Op {
                const OP: &'static __ir::Op<'static> = &__OP;
                const SUMMARY: &'static #rt::reach::Summary<'static> = &__SUMMARY;
                const COST: ::core::primitive::u64 = #cost;
                type Callable<__L: #rt::Lanes, __M> = __Op<#rt::Context<__L>, __M>;
                #[inline(always)]
                fn callable<__L: #rt::Lanes, __M>(__cx: #rt::Context<__L>, __mode: __M) -> Self::Callable<__L, __M> {
                    __Op(__cx, __mode)
                }
            }
            #registration
            #limit
            #(#written)*
            #(#scoped;)*
        }
    }

    /// Makes the op known to kernels-gen, in a build that it asks for.
    fn registration(&self) -> TokenStream {
        let (rt, helper) = (&self.rt, self.declaration.helper);
        let place = quote_spanned!(self.declaration.name.span()=>
            ::core::file!(), ::core::line!(), ::core::column!());
        quote!(#rt::register!(__Op, #helper, #place);)
    }

    /// Resolves a callee's path, once for all of its uses.
    ///
    /// An op's name is a trait's too. Importing the name over `NotAnOp` leaves that in place when
    /// there is no such trait, which turns rustc's "expected trait" into our own advice. A macro of
    /// the name keeps the import itself from failing. See [`names::is_probed`] for the exceptions.
    fn callee(&self, index: usize, callee: &Callee) -> TokenStream {
        let (path, span) = (&callee.path, callee.span());
        let (rt, marker) = (
            respan(self.rt.clone(), near(span)),
            format_ident!("__Callee{index}"),
        );
        let resolve = |path: TokenStream| quote_spanned!(near(span)=> impl #rt::Resolved for #marker { type Op = <#rt::Anchor as #path>::__Op; });
        let resolution = if path
            .get_ident()
            .is_some_and(|name| !names::is_probed(&name.to_string()))
        {
            resolve(quote!(#path))
        } else {
            let fallback = path
                .get_ident()
                .map(|name| quote!(macro_rules! #name { () => {} }));
            let (import, resolve) = (
                quote_spanned!(span=> use #path as),
                resolve(quote_spanned!(near(span)=> __callee)),
            );
            quote!(use #rt::NotAnOp as __callee; #fallback { #import __callee; #resolve })
        };
        let resolution = callee.scope.around(resolution);
        quote!(struct #marker; #[allow(non_local_definitions, unused_macros)] const _: () = { #resolution };)
    }

    /// `<Callee as Declared>`.
    pub(super) fn callee_declared(&self, index: usize) -> TokenStream {
        let (rt, marker) = (&self.rt, format_ident!("__Callee{index}"));
        let span = self.lowered.tables.callees[index].span();
        respan(
            quote!(<<#marker as #rt::Resolved>::Op as #rt::Declared>),
            near(span),
        )
    }

    pub(super) fn callee_item(&self, index: usize, item: &str) -> TokenStream {
        let (callee, item) = (self.callee_declared(index), format_ident!("{item}"));
        quote!(#callee::#item)
    }

    /// A constant as the runtime's `Table`.
    pub(super) fn constant(&self, index: usize) -> TokenStream {
        let constant = &self.lowered.tables.constants[index];
        let (span, expression) = (near(constant.span), &constant.expression);
        let rt = respan(self.rt.clone(), span);
        let function = format_ident!(
            "{}",
            if constant.is_table {
                "table"
            } else {
                "constant"
            },
            span = span
        );
        let table = constant
            .scope
            .around(quote_spanned!(span=> #rt::lanes::#function(const { &#expression })));
        quote_spanned!(span=> (#table))
    }

    /// Roughly how many vector instructions one step takes.
    fn cost(&self) -> Size {
        const WHILE_STEPS: u64 = 200;
        Size::of(
            &self.lowered.op.body.block,
            &self.lowered.tables,
            false,
            &|stmt| match stmt.expr {
                Expr::Literal(_) | Expr::Constant { index: None, .. } => Size::known(0),
                Expr::Call(call) => call.callee.map_or_else(Size::default, |callee| {
                    Size::symbolic(self.callee_item(callee, "COST"))
                }),
                Expr::While { .. } => Size::known(WHILE_STEPS),
                _ => Size::known(1),
            },
        )
    }

    /// Has rustc check the size of a body whose loops run to named constants.
    fn limit(&self) -> Option<TokenStream> {
        let (size, span) = (
            Size::operations(&self.lowered.op.body.block, &self.lowered.tables),
            near(self.declaration.name.span()),
        );
        let message = mistake::too_long(span, MAX_OPERATIONS).to_string();
        let fail = quote_spanned!(span=> ::core::panic!(#message));
        (!size.symbolic.is_empty())
            .then(|| quote!(const _: () = if #size > #MAX_OPERATIONS { #fail };))
    }
}
