//! Writes the op's IR as a `static`, with rustc resolving its callees and constants.

use super::{Emitter, near};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn definition(&self) -> TokenStream {
        let rt = &self.rt;
        let op = &self.lowered.op;
        let tables = &self.lowered.tables;
        let name = op.name;
        let no_grad = op.no_grad;
        let body = self.ir_function(&op.body);
        let signature = self.ir_signature();
        let rules = op.rules.iter().map(|rule| {
            let arg = rule.arg;
            let surrogate = rule.surrogate;
            let function = self.ir_function(&rule.function);
            quote!(__ir::Rule { arg: #arg, surrogate: #surrogate, function: #function })
        });
        let resolutions = tables
            .callees
            .iter()
            .enumerate()
            .map(|(index, callee)| self.callee(index, callee));
        let callees = (0..tables.callees.len()).map(|callee| {
            let marker = format_ident!("__Callee{callee}");
            let op = self.callee_item(callee, "OP");
            quote!({ <#marker as #rt::Resolved>::confirm(); #op })
        });
        let constants = tables
            .constants
            .iter()
            .enumerate()
            .map(|(index, constant)| {
                let adapts = constant.adapts;
                let table = self.constant(index);
                let read = quote_spanned!(near(constant.span)=> #table.columns());
                quote!(__ir::Constant { adapts: #adapts, columns: || #read })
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
        let row_loops = tables
            .row_loops
            .iter()
            .map(|(site, bounds)| quote!(__ir::RowLoop { site: #site, bounds: #bounds }));
        let uniformity = op.signature.row.map(|_| quote!(const UNIFORMITY: &'static #rt::uniformity::Summary<'static> = &__UNIFORMITY;));
        let arity = self.declaration.parameters.len();
        let (acyclicity, cost) = (self.acyclicity(), self.unless_recursive(self.cost()));
        let limit = self.limit();
        let implementation = self.implementation();
        let registration = self.registration();
        let identity = self.identity();
        let uses = self.uses();
        let type_arguments = self.type_arguments();
        let combined = self.combined_constants();
        let rounds_scalars = op.rounds_scalars;
        let size = self.code_size();
        let requirements = op.requirements;
        let requirements_hold = self.ir_function(&op.requirements_hold);
        quote! {
            use #rt::ir as __ir;
            pub struct __Op<__C = (), __M = ()>(__C, __M);
            #implementation
            #identity
            #(#resolutions)*
            #type_arguments
            #combined
            const __SIGNATURE: __ir::Signature = #signature;
            static __OP: __ir::Op = __ir::Op {
                name: #name,
                signature: __SIGNATURE,
                body: #body,
                rules: &[#(#rules),*],
                requirements: &[#(#requirements),*],
                requirements_hold: #requirements_hold,
                no_grad: #no_grad,
                rounds_scalars: #rounds_scalars,
                type_arguments: __TYPE_ARGUMENTS,
                callees: &[#(|| #callees),*],
                constants: &[#(#constants),*],
                row_loops: &[#(#row_loops),*],
            };
            impl #rt::Declared for __Op {
                const OP: &'static __ir::Op<'static> = &__OP;
                const SIGNATURE: &'static __ir::Signature<'static> = &__SIGNATURE;
                const ARITY: ::core::primitive::usize = #arity;
                #acyclicity
                #uses
                const SUMMARY: &'static #rt::lost_gradient::Summary<'static> = &__SUMMARY;
                #uniformity
                const COST: ::core::primitive::u64 = #cost;
                const SIZE: #rt::CodeSize = __SIZE;
                type Callable<__L: #rt::Lanes, __M> = __Op<#rt::Context<__L>, __M>;
                #[inline(always)]
                fn callable<__L: #rt::Lanes, __M>(__cx: #rt::Context<__L>, __mode: __M) -> Self::Callable<__L, __M> {
                    __Op(__cx, __mode)
                }
            }
            #registration
            #size
            #limit
            #(#written)*
            #(#scoped;)*
        }
    }

    /// Makes the op known to kernels-gen, in a build that it asks for.
    fn registration(&self) -> TokenStream {
        let rt = &self.rt;
        let helper = self.declaration.helper;
        let place = quote_spanned!(self.declaration.name.span()=>
            ::core::file!(), ::core::line!(), ::core::column!());
        quote!(#rt::register!(__Op, #helper, #place);)
    }
}
