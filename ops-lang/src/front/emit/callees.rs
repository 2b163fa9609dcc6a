//! Has rustc resolve the ops that a body calls, and work out what they are told of halves.

use super::ir::option;
use super::{Emitter, near, respan, variant};
use crate::front::lower::{CallStorage, Callee};
use crate::front::names;
use crate::ir::form::Form;
use crate::ir::storage::{Slot, Storage};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

const ACYCLIC: &str = "OPS_CANNOT_CALL_EACH_OTHER_SO_USE_A_LOOP";

impl Emitter<'_> {
    /// Resolves a callee's path, once for all of its uses.
    ///
    /// An op's name is a trait's too. Importing the name over `NotAnOp` leaves that in place when
    /// there is no such trait, which turns rustc's "expected trait" into our own advice. A macro of
    /// the name keeps the import itself from failing. See [`names::is_probed`] for the exceptions.
    pub(super) fn callee(&self, index: usize, callee: &Callee) -> TokenStream {
        let path = &callee.path;
        let span = callee.span();
        let rt = respan(self.rt.clone(), near(span));
        let marker = format_ident!("__Callee{index}");
        let resolve = |path: TokenStream| {
            let mut op = quote_spanned!(near(span)=> <#rt::Anchor as #path>::__Op);
            let confirm = self.confirmation(callee, &path, &op);
            if let Some(given) = callee.arity {
                op = quote_spanned!(near(span)=> <#op as #rt::Takes<{ <#op as #rt::Declared>::ARITY }, #given>>::Op);
            }
            quote_spanned!(near(span)=> impl #rt::Resolved for #marker { type Op = #op; #confirm })
        };
        let resolution = if path
            .get_ident()
            .is_some_and(|name| !names::is_probed(&name.to_string()))
        {
            resolve(quote!(#path))
        } else {
            let fallback = path
                .get_ident()
                .map(|name| quote!(macro_rules! #name { () => {} }));
            let import = quote_spanned!(span=> use #path as);
            let resolve = resolve(quote_spanned!(near(span)=> __callee));
            quote!(use #rt::NotAnOp as __callee; #fallback { #import __callee; #resolve })
        };
        let resolution = callee.scope.around(resolution);
        quote!(struct #marker; #[allow(non_local_definitions, unused_macros)] const _: () = { #resolution };)
    }

    /// `<Callee as Declared>`.
    pub(super) fn callee_declared(&self, index: usize) -> TokenStream {
        let rt = &self.rt;
        let marker = format_ident!("__Callee{index}");
        let span = self.lowered.tables.callees[index].span();
        respan(
            quote!(<<#marker as #rt::Resolved>::Op as #rt::Declared>),
            near(span),
        )
    }

    /// A constant that is worked out from the callees' own, unless they call the op back.
    pub(super) fn unless_recursive(&self, value: impl quote::ToTokens) -> TokenStream {
        let (rt, acyclic) = (&self.rt, format_ident!("{ACYCLIC}"));
        match self.lowered.body_callees {
            0 => quote!(#value),
            _ => quote!({ let () = <__Op as #rt::Declared>::#acyclic; #value }),
        }
    }

    /// What that reads first. Its error is at the first call that may be of one of the user's ops.
    pub(super) fn acyclicity(&self) -> TokenStream {
        let callees = &self.lowered.tables.callees[..self.lowered.body_callees];
        let first = callees.iter().find(|callee| callee.method.is_none());
        let span = near(first.map_or(self.declaration.name.span(), Callee::span));
        let each = (0..callees.len()).map(|callee| self.callee_item(callee, ACYCLIC));
        let acyclic = format_ident!("{ACYCLIC}", span = span);
        quote_spanned!(span=> const #acyclic: () = { #(let () = #each;)* };)
    }

    pub(super) fn callee_item(&self, index: usize, item: &str) -> TokenStream {
        let callee = self.callee_declared(index);
        let item = format_ident!("{item}");
        quote!(#callee::#item)
    }

    /// Checks that the function of the callee's name is the op's. A plain function shadows only that,
    /// and not the trait that the op is found by.
    ///
    /// Two functions' types can be compared at compile time only if both have a path, as a standard op has.
    fn confirmation(
        &self,
        callee: &Callee,
        path: &TokenStream,
        op: &TokenStream,
    ) -> Option<TokenStream> {
        let span = near(callee.span());
        let rt = respan(self.rt.clone(), span);
        let krate = &self.declaration.krate;
        let name = &callee
            .path
            .segments
            .last()
            .filter(|_| callee.method.is_none())?
            .ident;
        let text = name.to_string();
        let function = if names::listed(names::STANDARD_OPS, &text) {
            let standard = quote_spanned!(span=> <#rt::Anchor as #krate::ops::#name>::__Op);
            quote_spanned!(span=> {
                use #rt::OtherOps as _;
                let __standard = #krate::ops::#name;
                <#standard as #rt::HasFunction<_>>::is_its_own(__standard);
                #rt::Ops::<#op, #standard>::NEW.function(__standard, #path)
            })
        } else if callee.type_arguments > 0 {
            let params = 0..callee.type_arguments;
            quote_spanned!(span=> #path::<#(<#op as #rt::Sample<#params>>::Type),*>)
        } else {
            quote!(#path)
        };
        Some(quote_spanned! {span=>
            #[inline(always)]
            #[allow(deprecated)]
            fn confirm() {
                if !<#op as #rt::HasFunction<_>>::is_its_own(#function) {
                    #rt::not_an_op(#text);
                }
            }
        })
    }

    /// The other side of [`confirmation`](Self::confirmation).
    pub(super) fn identity(&self) -> TokenStream {
        let rt = &self.rt;
        let name = &self.declaration.name;
        let widest = self.widest(Form::Value);
        let types: Vec<_> = widest.iter().map(|&dtype| self.dtype(dtype)).collect();
        let computed = |ty: crate::ir::Type| self.dtype(ty.at(&widest).compute());
        let args =
            (self.declaration.parameters.iter()).map(|each| self.plain_argument(each, &computed));
        let returns = self.plain_result(&computed);
        let params = 0..types.len();
        quote! {
            #(impl #rt::Sample<#params> for __Op { type Type = #types; })*
            #[allow(clippy::unused_unit)]
            impl<__F: ::core::ops::Fn(#(#args),*) -> #returns + 'static> #rt::HasFunction<__F> for __Op {
                #[inline(always)]
                #[allow(deprecated)]
                fn is_its_own(__function: __F) -> ::core::primitive::bool {
                    #rt::is_same_type(__function, #name::<#(#types),*>)
                }
            }
        }
    }

    /// The context for a call that was written as one.
    pub(super) fn callee_context(&self, callee: usize, number: usize) -> TokenStream {
        let rt = &self.rt;
        let marker = format_ident!("__Callee{callee}");
        quote!({
            <#marker as #rt::Resolved>::confirm();
            if __TELLS_HALVES { __cx.calling(const { &__TYPE_ARGUMENTS[#number] }) } else { __cx }
        })
    }

    /// `Declared::VALUE_USES` and `USES`. Two ops' rules may call each other, but only for their values.
    pub(super) fn uses(&self) -> TokenStream {
        let rt = &self.rt;
        let lowered = self.lowered;
        let (body, all) = (lowered.body_uses.0, lowered.tables.uses.0);
        let of = |callees: std::ops::Range<usize>, item| {
            let uses = callees.map(|callee| self.callee_item(callee, item));
            quote!(#(.and(#uses.through_call()))*)
        };
        let values = of(0..lowered.body_callees, "VALUE_USES");
        let gradients = of(0..lowered.body_callees, "USES");
        let others = of(
            lowered.body_callees..lowered.tables.callees.len(),
            "VALUE_USES",
        );
        let value_uses = self.unless_recursive(quote!(#rt::Uses(#body) #values));
        let uses = self.unless_recursive(quote!(#rt::Uses(#all) #gradients #others));
        quote! {
            const VALUE_USES: #rt::Uses = #value_uses;
            const USES: #rt::Uses = #uses;
        }
    }

    /// `__TELLS_HALVES`, and the `__TYPE_ARGUMENTS` of each call.
    pub(super) fn type_arguments(&self) -> TokenStream {
        let rt = &self.rt;
        let tables = &self.lowered.tables;
        let storage = |storage: Storage| match storage {
            Storage::Param(param) => quote!(#rt::storage::Storage::Param(#param)),
            other => {
                let name = variant(other);
                quote!(#rt::storage::Storage::#name)
            }
        };
        let slot = |slot: Slot| match slot {
            Slot::Open(number) => quote!(#rt::storage::Slot::Open(#number)),
            Slot::Known(known) => {
                let known = storage(known);
                quote!(#rt::storage::Slot::Known(#known))
            }
        };
        let call = |call: &CallStorage| {
            let callee = self.callee_item(call.callee, "SIGNATURE");
            let explicit = call.explicit.iter().map(|each| option(each.map(storage)));
            let args = call.args.iter().copied().map(slot);
            let fields = call.outs.iter().map(|out| self.ir_field(out.0));
            let outs = call.outs.iter().map(|out| slot(out.1));
            quote!(#rt::storage::Call { callee: #callee, explicit: &[#(#explicit),*], args: &[#(#args),*], outs: &[#((#fields, #outs)),*] })
        };
        let calls = tables.calls.iter().map(call);
        let count = tables.calls.len();
        let open = tables.open_types;
        quote! {
            const __TELLS_HALVES: ::core::primitive::bool = <__Op as #rt::Declared>::USES.has(#rt::Uses::HALVES);
            const __TYPE_ARGUMENTS: &[#rt::storage::TypeArguments; #count] =
                &#rt::storage::inherit::<#count, #open>(__TELLS_HALVES, &[#(#calls),*]);
        }
    }
}
