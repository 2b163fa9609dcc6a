//! The op's tests. They only describe the op: the runtime's harness does the checking.

use super::{Emitter, one_or_tuple};
use crate::DType;
use crate::front::attributes::Reference;
use crate::front::lower::whole_number;
use crate::ir::form::Form;
use crate::ir::{Class, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

impl Emitter<'_> {
    pub(super) fn tests(&self) -> TokenStream {
        let (rt, attributes, helper) = (
            &self.rt,
            &self.declaration.attributes,
            self.declaration.helper,
        );
        let mut tests = Vec::new();
        if !attributes.examples.is_empty() {
            tests.push((
                "examples",
                attributes
                    .examples
                    .iter()
                    .map(|example| self.example(example))
                    .collect(),
            ));
        }
        tests.extend(
            attributes
                .reference
                .iter()
                .map(|reference| ("reference", self.reference(reference))),
        );
        let domains = self.domains();
        if self.forms().contains(&Form::Backward) && !(helper && attributes.grads.is_empty()) {
            let types = self.widest(Form::Backward);
            let (value, backward) = (
                self.evaluator(Form::Value, &types),
                self.evaluator(Form::Backward, &types),
            );
            tests.push((
                "gradient",
                quote!(#rt::testing::check_gradient(#value, #backward, #domains);),
            ));
        }
        if attributes.short_body.is_some() && !helper {
            let checks = self.forms().iter().flat_map(|&form| {
                [DType::F16, DType::BF16].map(|half| {
                    let widest = self.widest(form).into_iter();
                    let types = widest.map(|dtype| if dtype.is_float() { half } else { dtype });
                    let evaluator = self.evaluator(form, &Vec::from_iter(types));
                    quote!(#rt::testing::check_short_body(#evaluator, #domains);)
                })
            });
            tests.push(("short_body", checks.collect()));
        }
        for &form in self.forms().iter().filter(|_| !helper) {
            let (op, form_type) = (self.op_type(), self.form_type(form));
            let checks = self.combinations(form).into_iter().map(|types| {
                let (row, evaluator) = (
                    self.type_list(types.iter().map(|&dtype| self.dtype(dtype))),
                    self.evaluator(form, &types),
                );
                quote!(#rt::testing::check_calls::<#op, #form_type, #row>(#evaluator, #domains);)
            });
            tests.push((
                ["calls", "grad_calls", "backward_calls"][form as usize],
                checks.collect(),
            ));
        }
        let tests = tests.into_iter().filter(|_| !attributes.untested).map(
            |(kind, body): (_, TokenStream)| {
                let name = format_ident!("op_{}_{kind}", self.lowered.op.name);
                quote! {
                    #[cfg(test)]
                    #[allow(non_snake_case, clippy::approx_constant, clippy::excessive_precision)]
                    #[::core::prelude::v1::test]
                    fn #name() { #body }
                }
            },
        );
        tests.collect()
    }

    /// The widest choice for each type parameter.
    pub(super) fn widest(&self, form: Form) -> Vec<DType> {
        let widest = |param| {
            if self.class(param, form) == Class::Int {
                DType::I64
            } else {
                DType::F64
            }
        };
        (0..self.signature.generics.len()).map(widest).collect()
    }

    /// Choices for the type parameters, among which each takes every dtype that it can.
    fn combinations(&self, form: Form) -> Vec<Vec<DType>> {
        let choices: Vec<Vec<_>> = (0..self.signature.generics.len())
            .map(|param| self.class(param, form).members().collect())
            .collect();
        let count = choices.iter().map(Vec::len).max().unwrap_or(1);
        let combination = |turn: usize| {
            choices
                .iter()
                .enumerate()
                .map(|(param, dtypes)| dtypes[(turn + param) % dtypes.len()])
                .collect()
        };
        (0..count).map(combination).collect()
    }

    /// One form on plain numbers.
    pub(super) fn evaluator(&self, form: Form, types: &[DType]) -> TokenStream {
        let (rt, op, form) = (&self.rt, self.op_type(), self.form_type(form));
        let row = self.type_list(types.iter().map(|&dtype| self.dtype(dtype)));
        let of = match self.signature.row {
            None => quote!(of),
            Some(_) => quote!(of_rows),
        };
        quote!(#rt::testing::Evaluator::#of::<#op, #form, #row>())
    }

    fn domains(&self) -> TokenStream {
        let rt = &self.rt;
        let domains = self
            .declaration
            .attributes
            .domains
            .iter()
            .map(|(arg, range)| {
                // A bare integer would be an i32, whatever its size.
                let bound = |bound: &syn::Expr| match whole_number(bound) {
                    Some(whole) => quote!(#whole),
                    None => quote!(#bound),
                };
                let (start, end) = (
                    range.start.as_deref().map(bound),
                    range.end.as_deref().map(bound),
                );
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                quote!(#rt::testing::Domain::new(#arg, #start, #end, #inclusive))
            });
        quote!(&[#(#domains),*])
    }

    fn reference(&self, Reference { function, ulp }: &Reference) -> TokenStream {
        let (rt, widest, domains) = (&self.rt, self.widest(Form::Value), self.domains());
        let wide = |ty: Type| {
            self.dtype(if ty.at(&widest).is_float() {
                DType::F64
            } else {
                ty.at(&widest)
            })
        };
        let parameters = || self.declaration.parameters.iter().map(|each| &each.written);
        let types = parameters().map(|ty| ty.plain_type(&wide));
        let mut leaves = self
            .signature
            .args
            .iter()
            .enumerate()
            .map(|(position, arg)| {
                let ty = wide(arg.ty);
                quote!(#rt::from_number::<#ty>(__args[#position]))
            });
        let args = self.declaration.parameters.iter().map(|parameter| {
            let (written, first) = (&parameter.written, parameter.args.start);
            let value = written.assemble(&mut leaves);
            written.table_item().map_or(value, |item| {
                let ty = wide(self.signature.args[first].ty);
                let item = item.assemble(&mut std::iter::once(quote!(#rt::from_number::<#ty>(__item))));
                quote!(&#rt::testing::table_items(&__args[#first..]).map(|__item| #item).collect::<::std::vec::Vec<_>>())
            })
        });
        let outputs = || {
            self.written_outputs()
                .zip((0..).map(|item: usize| format_ident!("__result{item}")))
        };
        let (output, returned): (Vec<_>, Vec<_>) = outputs()
            .map(|(ty, name)| (ty.plain_type(&wide), name))
            .unzip();
        let (output, returned) = (one_or_tuple(&output), one_or_tuple(&returned));
        let results = outputs().flat_map(|(ty, name)| ty.take_apart(quote!(#name)));
        let narrow: Vec<_> = widest
            .iter()
            .map(|&dtype| if dtype.is_float() { DType::F32 } else { dtype })
            .collect();
        let mut choices = vec![narrow, widest.clone()];
        choices.dedup();
        let evaluators = choices
            .iter()
            .map(|types| self.evaluator(Form::Value, types));
        quote! {
            let __function: fn(#(#types),*) -> #output = #function;
            let __reference = |__args: &[#rt::Number]| {
                let #returned = __function(#(#args),*);
                ::std::vec![#(#rt::to_number(#results)),*]
            };
            #(#rt::testing::check_reference(#evaluators, &__reference, #ulp, #domains);)*
        }
    }
}
