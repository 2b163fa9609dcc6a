//! The op's arithmetic, and the ways into it from numbers and from other ops.

use super::lanes::{Printer, directions_name, name, values};
use super::{Emitter, arrange, inline_when_optimised, lists, one_or_tuple, tree};
use crate::ir::form::Form;
use crate::ir::{Role, Type, Value};
use crate::middle::demand::OUTPUTS;
use crate::middle::differentiate::{derivative, moving};
use crate::middle::share_subexpressions;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

impl Emitter<'_> {
    pub(super) fn lanewise(&self, ty: Type) -> TokenStream {
        let rt = &self.rt;
        let ty = self.ty(ty);
        quote!(#rt::Lanewise<#ty, __L>)
    }

    /// The function that the user declared, on plain numbers.
    pub(super) fn scalar_function(&self) -> TokenStream {
        let rt = &self.rt;
        let declaration = self.declaration;
        let docs = self.docs();
        let op = self.op_type();
        let visibility = &declaration.visibility;
        let name = &declaration.name;
        let types = self.generic_names();
        let attributes = declaration
            .attributes
            .kept
            .iter()
            .filter(|attribute| !attribute.path().is_ident("doc"));
        let generics = declaration.generics.iter().map(|generic| {
            let name = &generic.name;
            let bound = &generic.bound;
            quote!(#name: #bound + #rt::Scalar)
        });
        let number = |ty| self.ty(ty);
        let (mut params, mut args, mut updates) = (Vec::new(), Vec::new(), Vec::new());
        let mut tables = Vec::new();
        let mut updated = (0..)
            .map(syn::Index::from)
            .map(|item| quote!((__call.1).#item.get()));
        for parameter in &declaration.parameters {
            let (name, written) = (&parameter.name, &parameter.written);
            let ty = self.plain_argument(parameter, &number);
            params.push(quote!(#name: #ty));
            if parameter.role == Role::Updated {
                let leaves = written.take_apart(quote!((*#name))).into_iter();
                args.extend(leaves.map(|leaf| quote!(#rt::Mut(#rt::Lanewise::one(#leaf)))));
                let value = written.assemble(&mut updated);
                updates.push(quote!(*#name = #value;));
            } else if written.is_table() {
                let (item, handle) = (number(written.leaves()[0]), tables.len() as u32);
                let leaves = [
                    quote!(#rt::lookup::missing::<#item>()),
                    quote!(#handle),
                    quote!(#name.len() as ::core::primitive::u64),
                ];
                args.extend(leaves.map(|leaf| quote!(#rt::Lanewise::one(#leaf))));
                tables.push(quote!(#rt::lookup::HostTable::new(#name)));
            } else {
                let leaves = written.take_apart(quote!(#name)).into_iter();
                args.extend(leaves.map(|leaf| quote!(#rt::Lanewise::one(#leaf))));
            }
        }
        let type_list = self.type_list(types.clone());
        let results: Vec<_> = (0..declaration.returns.len())
            .map(|item| format_ident!("__result{item}"))
            .collect();
        let output = (!results.is_empty())
            .then(|| self.plain_result(&number))
            .into_iter();
        let result = (!results.is_empty()).then(|| {
            let mut leaves = results.iter().map(|result| quote!(#result.get()));
            let read = declaration
                .returned
                .iter()
                .map(|ty| ty.assemble(&mut leaves));
            let (read, results) = (one_or_tuple(&Vec::from_iter(read)), one_or_tuple(&results));
            quote!(let #results = __call.0; #read)
        });
        let call = self.flat_call();
        let mut call = quote!(<#op as #rt::Declared>::callable(#rt::Context::ONE, #rt::request::<#rt::On, _, false>(())).#call::<#(#types),*>(#(#args),*));
        if !tables.is_empty() {
            call = quote!(#rt::lookup::with_tables(&[#(#tables),*], || #call));
        }
        // No number is a `Row`, so a row op's function only gives it a name and a signature.
        let row =
            (declaration.parameters.iter()).find_map(|each| each.is_row.then_some(&each.name));
        let unused = row.map(|_| quote!(unused_variables));
        let body = row.map_or_else(
            || {
                quote! {
                    #rt::insist_on_constants::<#op, #type_list>();
                    let __call = #call;
                    #(#updates)*
                    #result
                }
            },
            |row| quote!(match #row {}),
        );
        quote! {
            #docs
            #(#attributes)*
            #[allow(dead_code, clippy::too_many_arguments, #unused)]
            #visibility fn #name<#(#generics),*>(#(#params),*) #(-> #output)* { #body }
        }
    }

    /// `__Op::call`, which other ops use for values and for tangents alike, so that rustc reports a bad call once.
    pub(super) fn callable(&self) -> TokenStream {
        let rt = &self.rt;
        let inline = inline_when_optimised();
        let types = self.generic_names();
        let generics = self.compute_generics(Form::Value);
        let outputs = self.signature.outputs();
        let args: Vec<_> = (0..self.signature.args.len()).map(name).collect();
        let (mut params, mut passed) = (Vec::new(), Vec::new());
        for (arg, name) in self.signature.args.iter().zip(&args) {
            let ty = self.lanewise(arg.ty);
            let (name, ty) = match arg.role {
                Role::Updated => (quote!(#rt::Mut(#name)), quote!(#rt::Mut<#ty>)),
                _ => (quote!(#name), ty),
            };
            params.push(quote!(#name: #ty));
            passed.push(name);
        }
        let lists = |items: &[TokenStream]| lists(self.signature.returns.len(), items);
        let arrange = |items: &[TokenStream]| arrange(self.signature.returns.len(), items);
        let for_each_output =
            |item: &dyn Fn(usize) -> TokenStream| (0..outputs.len()).map(item).collect::<Vec<_>>();
        let results = for_each_output(&|out| format_ident!("__result{out}").into_token_stream());
        let tangents = for_each_output(&|out| format_ident!("__tangent{out}").into_token_stream());
        let zeros = lists(&for_each_output(&|out| {
            let result = &results[out];
            quote!(#rt::tangents::zero(#result))
        }));
        let result_types = arrange(&for_each_output(&|out| self.lanewise(outputs[out])));
        let tangent_types = lists(&for_each_output(&|out| {
            let ty = self.ty(outputs[out]);
            quote!(#rt::Tangents<#ty, <__S as #rt::TangentList<__L>>::All, __L>)
        }));
        let result_tree = tree(&results);
        let arranged = arrange(&results);
        let (derivative, differentiated) = self.derivative().map(|(function, call)| {
            let pattern = tree(&tangents);
            let tangents = tangents.iter().map(|tangent| quote!(#rt::tangents::widen(#tangent)));
            let tangents = lists(&tangents.collect::<Vec<_>>());
            let branch = quote!(if const { <<__S as #rt::TangentList<__L>>::All as #rt::Directions>::ANY } {
                let (#result_tree, #pattern) = #call;
                return (#arranged, #tangents);
            });
            (function, branch)
        }).unzip();
        let value = self.value();
        let (call, grouped_call) = (self.flat_call(), self.grouped_call());
        quote! {
            #value
            #derivative
            impl<__L: #rt::Lanes, __W: #rt::Directions, __S: #rt::TangentList<__L>, const __OUTLINED: ::core::primitive::bool>
                __Op<#rt::Context<__L>, #rt::Request<__W, __S, __OUTLINED>>
            {
                #grouped_call
                #inline
                pub fn #call<#generics>(self, #(#params),*) -> (#result_types, #tangent_types) {
                    let __cx = self.0;
                    let __seeds = self.1.seeds;
                    if const { __OUTLINED && __SIZE.is_worth_a_call() } {
                        let __inlined = __Op(__cx, self.1.inlined());
                        return #rt::lanes::outlined(__cx, #inline move || __inlined.#call::<#(#types),*>(#(#passed),*));
                    }
                    #differentiated
                    let #result_tree = if const { __W::ANY } {
                        __value::<#(#types,)* __L>(__cx, #(#args),*)
                    } else {
                        #rt::lanes::skipped(__cx)
                    };
                    (#arranged, #zeros)
                }
            }
        }
    }

    fn value(&self) -> TokenStream {
        let body = share_subexpressions(self.arena, &self.lowered.op.body);
        let printer = Printer::new(self, &body);
        let types = self
            .signature
            .outputs()
            .into_iter()
            .map(|ty| self.lanewise(ty));
        let results = values(body.block.results);
        self.function(
            quote!(__value),
            &printer,
            tree(&types.collect::<Vec<_>>()),
            results,
        )
    }

    /// The function for the outputs and their tangents, if the op has one, and a call of it from `__Op::call`.
    fn derivative(&self) -> Option<(TokenStream, TokenStream)> {
        let rt = &self.rt;
        let op = &self.lowered.op;
        let signature = &self.signature;
        let (count, outputs) = (signature.args.len(), signature.outputs());
        let floats = (0..count).filter(|&arg| signature.may_be_float(signature.args[arg].ty));
        let direction = floats.map(|arg| 1 << arg).sum();
        if op.no_grad || direction == 0 || !outputs.iter().any(|&ty| signature.may_be_float(ty)) {
            return None;
        }
        let function = share_subexpressions(self.arena, &derivative(self.arena, op, &[direction]));
        let seeds: Vec<_> = function.params[count..]
            .iter()
            .copied()
            .zip(moving(direction))
            .collect();
        let printer = Printer::of_derivative(self, &function, &seeds);
        let (results, tangents) = function.block.results.split_at(outputs.len());
        let (mut types, mut widened) = (Vec::new(), Vec::new());
        for (&tangent, &ty) in tangents.iter().zip(&outputs) {
            let sources = printer.demand.sources[tangent];
            let tangent = name(tangent);
            let ty = self.ty(ty);
            let directions = printer.directions(sources);
            types.push(quote!(#rt::Tangents<#ty, #directions, __L>));
            widened.push(if sources == 0 {
                quote!(#rt::tangents::zero(#tangent))
            } else {
                quote!(#tangent)
            });
        }
        let lanewise: Vec<_> = outputs.iter().map(|&ty| self.lanewise(ty)).collect();
        let types = [tree(&lanewise), tree(&types)];
        let results = [values(results), tree(&widened)];
        let function = self.function(quote!(__derivative), &printer, tree(&types), tree(&results));

        let rest = |arg: usize| {
            (0..arg).fold(
                quote!(__S),
                |seeds, _| quote!(<#seeds as #rt::TangentList<__L>>::Rest),
            )
        };
        let along = |purpose: usize| match 1 << purpose {
            OUTPUTS => quote!(__W),
            _ => {
                let seeds = rest(purpose);
                quote!(<#seeds as #rt::TangentList<__L>>::First)
            }
        };
        let directions = printer
            .named
            .unwrap_or_default()
            .into_inner()
            .into_iter()
            .map(|purposes| {
                let each =
                    (0..=OUTPUTS.ilog2() as usize).filter(|purpose| purposes >> purpose & 1 == 1);
                each.map(along)
                    .reduce(|left, right| quote!(#rt::Or<#left, #right>))
            });
        let seeds = (0..count).map(|arg| {
            let first = format_ident!("__seed{arg}");
            let first = (direction >> arg & 1 == 1)
                .then(|| quote!(let #first = #rt::TangentList::<__L>::first(__seeds, __cx);));
            quote!(#first let __seeds = #rt::rest_of(__cx, __seeds);)
        });
        let moving = moving(direction).map(|arg| format_ident!("__seed{arg}"));
        let types = self.generic_names();
        let args = (0..count).map(name);
        Some((
            function,
            quote!({ #(#seeds)* __derivative::<#(#types,)* __L, #(#directions),*>(__cx, #(#args,)* #(#moving),*) }),
        ))
    }

    fn function(
        &self,
        ident: TokenStream,
        printer: &Printer,
        types: TokenStream,
        results: TokenStream,
    ) -> TokenStream {
        let rt = &self.rt;
        let inline = inline_when_optimised();
        let generics = self.compute_generics(Form::Value);
        let param = |&param: &Value| {
            let name = name(param);
            let ty = printer.type_of(param, quote!(__L));
            quote!(#name: #ty)
        };
        let params: Vec<_> = printer.function.params.iter().map(param).collect();
        let statements = printer.stmts(printer.function.block.stmts);
        let named = printer.named.clone().unwrap_or_default().into_inner();
        let directions = named.into_iter().map(directions_name);
        quote! {
            #inline
            fn #ident<#generics __L: #rt::Lanes, #(#directions: #rt::Directions),*>(__cx: #rt::Context<__L>, #(#params),*) -> #types {
                #statements
                #results
            }
        }
    }
}
