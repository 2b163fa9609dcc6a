//! The op's arithmetic, and the three ways into it: from numbers, from other ops, and from loops.

use super::lanes::name;
use super::{Emitter, inline_when_optimised, one_or_tuple, tree};
use crate::ir::form::Form;
use crate::ir::{Function, Role, Type};
use crate::middle::differentiate::tangent;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

impl Emitter<'_> {
    fn lanewise(&self, ty: Type) -> TokenStream {
        let (rt, ty) = (&self.rt, self.ty(ty));
        quote!(#rt::Lanewise<#ty, __L>)
    }

    /// The function that the user declared, on plain numbers.
    pub(super) fn scalar_function(&self) -> TokenStream {
        let (rt, declaration, docs, op) = (&self.rt, self.declaration, self.docs(), self.op_type());
        let (visibility, name, types) = (
            &declaration.visibility,
            &declaration.name,
            self.generic_names(),
        );
        let attributes = declaration
            .attributes
            .kept
            .iter()
            .filter(|attribute| !attribute.path().is_ident("doc"));
        let generics = declaration.generics.iter().map(|generic| {
            let (name, bound) = (&generic.name, &generic.bound);
            quote!(#name: #bound + #rt::Scalar)
        });
        let (mut params, mut args, mut updates) = (Vec::new(), Vec::new(), Vec::new());
        for arg in &declaration.args {
            let (name, ty) = (&arg.name, self.ty(arg.ty));
            if arg.role == Role::Updated {
                let item = syn::Index::from(updates.len());
                params.push(quote!(#name: &mut #ty));
                args.push(quote!(#rt::Mut(#rt::Lanewise::one(*#name))));
                updates.push(quote!(*#name = (__call.1).#item.get();));
            } else {
                params.push(quote!(#name: #ty));
                args.push(quote!(#rt::Lanewise::one(#name)));
            }
        }
        let type_list = self.type_list(types.clone());
        let returns: Vec<_> = declaration.returns.iter().map(|&ty| self.ty(ty)).collect();
        let results: Vec<_> = (0..returns.len())
            .map(|item| format_ident!("__result{item}"))
            .collect();
        let read: Vec<_> = results.iter().map(|result| quote!(#result.get())).collect();
        let output = (!returns.is_empty())
            .then(|| one_or_tuple(&returns))
            .into_iter();
        let result = (!returns.is_empty()).then(|| {
            let (results, read) = (one_or_tuple(&results), one_or_tuple(&read));
            quote!(let #results = __call.0; #read)
        });
        quote! {
            #docs
            #(#attributes)*
            #[allow(dead_code, clippy::too_many_arguments)]
            #visibility fn #name<#(#generics),*>(#(#params),*) #(-> #output)* {
                #rt::insist_on_constants::<#op, #type_list>();
                let __call = <#op as #rt::Declared>::callable(#rt::Context::ONE, #rt::Primal).call::<#(#types),*>(#(#args),*);
                #(#updates)*
                #result
            }
        }
    }

    /// `__Op::call`, which other ops use for the value and for each tangent alike, so that rustc
    /// reports a bad call once.
    pub(super) fn callable(&self) -> TokenStream {
        let (rt, inline, generics, types) = (
            &self.rt,
            inline_when_optimised(),
            self.compute_generics(Form::Value),
            self.generic_names(),
        );
        let op = &self.lowered.op;
        let outputs = self.signature.outputs();
        let args: Vec<_> = (0..self.signature.args.len()).map(name).collect();
        let params = self.signature.args.iter().zip(&args).map(|(arg, name)| {
            let ty = self.lanewise(arg.ty);
            if arg.role == Role::Updated {
                quote!(#rt::Mut(#name): #rt::Mut<#ty>)
            } else {
                quote!(#name: #ty)
            }
        });
        let moving: Vec<_> = (0..args.len())
            .filter(|&arg| !op.no_grad && self.signature.may_be_float(self.signature.args[arg].ty))
            .collect();
        let tangent_names: Vec<_> = moving
            .iter()
            .map(|arg| format_ident!("__tangent{arg}"))
            .collect();
        let tangents = moving
            .iter()
            .zip(&tangent_names)
            .map(|(&arg, name)| self.function(name, &tangent(self.arena, op, arg), &outputs));
        let tangent_calls = moving.iter().zip(&tangent_names).map(|(arg, name)| {
            quote!(else if const { __M::ALONG == #arg } { #name::<#(#types,)* __L>(__cx, #(#args,)* self.1.seed(__cx)) })
        });
        let value = self.function(&format_ident!("__value"), &op.body, &outputs);
        let zeros = outputs
            .iter()
            .map(|_| quote!(#rt::lanes::literal(__cx, #rt::ir::Literal::Zero)));

        // Callers get the returned values, and then the updated arguments.
        let arrange = |items: &[TokenStream]| {
            let (returned, updated) = items.split_at(self.signature.returns.len());
            let returned = one_or_tuple(returned);
            quote!((#returned, (#(#updated,)*)))
        };
        let results: Vec<_> = (0..outputs.len())
            .map(|item| format_ident!("__result{item}").into_token_stream())
            .collect();
        let (arranged, output) = (
            arrange(&results),
            arrange(
                &outputs
                    .iter()
                    .map(|&ty| self.lanewise(ty))
                    .collect::<Vec<_>>(),
            ),
        );
        quote! {
            #value
            #(#tangents)*
            impl<__L: #rt::Lanes, __M: #rt::Mode<__L>> __Op<#rt::Context<__L>, __M> {
                #inline
                pub fn call<#generics>(self, #(#params),*) -> #output {
                    let __cx = self.0;
                    let (#(#results,)*) = if const { __M::IS_PRIMAL } {
                        __value::<#(#types,)* __L>(__cx, #(#args),*)
                    } #(#tangent_calls)* else {
                        (#(#zeros,)*)
                    };
                    #arranged
                }
            }
        }
    }

    fn function(&self, ident: &Ident, function: &Function, outputs: &[Type]) -> TokenStream {
        let (rt, inline, generics) = (
            &self.rt,
            inline_when_optimised(),
            self.compute_generics(Form::Value),
        );
        let params = function.params.iter().map(|&param| {
            let (name, ty) = (
                name(param),
                function.types[param].map(|ty| self.lanewise(ty)),
            );
            quote!(#name: #ty)
        });
        let (outputs, statements) = (
            outputs.iter().map(|&ty| self.lanewise(ty)),
            self.statements(function),
        );
        let results = function.block.results.iter().copied().map(name);
        quote! {
            #inline
            fn #ident<#generics __L: #rt::Lanes>(__cx: #rt::Context<__L>, #(#params),*) -> (#(#outputs,)*) {
                #statements
                (#(#results,)*)
            }
        }
    }

    /// One step of the CPU loop for each form. A helper has them only for its tests.
    pub(super) fn kernels(&self) -> TokenStream {
        let only_for_tests = self.declaration.helper.then(|| quote!(#[cfg(test)]));
        let kernels = self.forms().iter().map(|&form| self.kernel(form));
        let requirements = self.requirements();
        quote!(#requirements #(#only_for_tests #kernels)*)
    }

    fn kernel(&self, form: Form) -> TokenStream {
        let (rt, inline, generics, form_type) = (
            &self.rt,
            inline_when_optimised(),
            self.compute_generics(form),
            self.form_type(form),
        );
        let function = crate::middle::forms::function(self.arena, &self.signature, form);
        let is_param = |position: &usize| {
            self.signature
                .args
                .get(*position)
                .is_some_and(|arg| arg.role == Role::Param)
        };
        let (params, inputs): (Vec<_>, Vec<_>) = (0..function.params.len()).partition(is_param);
        let row = |values: &[usize]| {
            self.type_list(
                values
                    .iter()
                    .filter_map(|&value| function.types[value])
                    .map(|ty| self.ty(ty)),
            )
        };
        let names = |values: &[usize]| {
            tree(
                &values
                    .iter()
                    .map(|&value| name(value).into_token_stream())
                    .collect::<Vec<_>>(),
            )
        };
        let (param_list, input_list, output_list) =
            (row(&params), row(&inputs), row(function.block.results));
        let (params, inputs, outputs) = (
            names(&params),
            names(&inputs),
            names(function.block.results),
        );
        let (types, statements) = (self.generic_names(), self.statements(&function));
        let type_list = self.type_list(types.clone());
        let unmet = (!self.declaration.attributes.requirements.is_empty())
            .then(|| quote!(const UNMET: #rt::Requirements = __unmet::<#(#types),*>;));
        let prepared = (form == Form::Value).then(|| self.prepared());
        quote! {
            impl<#generics> #rt::Kernel<#form_type, #type_list> for __Op {
                type Params = #param_list;
                type Inputs = #input_list;
                type Outputs = #output_list;
                #unmet
                #prepared
                #inline
                fn step<__L: #rt::Lanes>(
                    __cx: #rt::Context<__L>,
                    #params: <#param_list as #rt::TypeList>::Values<__L>,
                    #inputs: <#input_list as #rt::TypeList>::Values<__L>,
                ) -> <#output_list as #rt::TypeList>::Values<__L> {
                    #statements
                    #outputs
                }
            }
        }
    }

    /// A function from the parameters to the text of the first `#[require]` that they break.
    fn requirements(&self) -> Option<TokenStream> {
        let (rt, generics, function) = (
            &self.rt,
            self.compute_generics(Form::Value),
            &self.lowered.requirements,
        );
        let texts = self
            .declaration
            .attributes
            .requirements
            .iter()
            .map(|requirement| &requirement.1);
        let params = function.params.iter().enumerate().map(|(position, &param)| {
            let (name, ty) = (name(param), function.types[param].map(|ty| self.ty(ty)));
            quote!(let #name = #rt::Lanewise::one(#rt::from_number::<#ty>(__params[#position]));)
        });
        let (statements, holds) = (
            self.statements(function),
            function.block.results.iter().copied().map(name),
        );
        (!function.block.results.is_empty()).then(|| {
            quote! {
                fn __unmet<#generics>(__params: &[#rt::Number], __halves: #rt::storage::Halves) -> ::core::option::Option<&'static ::core::primitive::str> {
                    let __cx = #rt::Context::ONE.with_halves(__halves);
                    #(#params)*
                    #statements
                    #(if !#holds.get() { return ::core::option::Option::Some(#texts); })*
                    ::core::option::Option::None
                }
            }
        })
    }
}
