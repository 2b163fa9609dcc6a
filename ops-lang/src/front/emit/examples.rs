//! The check of each `#[example]`.

use super::{Emitter, one_or_tuple};
use crate::DType;
use crate::front::example::{Example, items};
use crate::front::lower::signed_literal;
use crate::ir::form::Form;
use crate::ir::{Arg, Class, Role, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

impl Emitter<'_> {
    pub(super) fn example(&self, example: &Example) -> TokenStream {
        let signature = &self.signature;
        let args = example.positioned_args(signature.row);
        let typed: Vec<_> = args
            .map(|(arg, value)| (signature.args[arg].ty, value))
            .chain(signature.outputs().into_iter().zip(&example.results))
            .collect();
        let types: Vec<_> = (0..signature.generics.len())
            .map(|param| example_type(param, signature.generics[param], &typed))
            .collect();
        let names = self.generic_names();
        let dtypes = types.iter().map(|&dtype| self.dtype(dtype));
        let check = match signature.row {
            None => self.scalar_example(example),
            Some(_) => self.row_example(example, &types),
        };
        quote!({
            #(#[allow(dead_code)] type #names = #dtypes;)*
            #check
        })
    }

    /// Calls the function on plain numbers.
    fn scalar_example(&self, example: &Example) -> TokenStream {
        let (rt, name, signature) = (&self.rt, &self.declaration.name, &self.signature);
        let (label, text, names) = (self.lowered.op.name, &example.text, self.generic_names());
        let (mut bindings, mut args) = (Vec::new(), Vec::new());
        let results =
            (0..self.declaration.returned.len()).map(|item| format_ident!("__result{item}"));
        let mut outputs: Vec<_> = results.collect();
        let returned = one_or_tuple(&outputs);
        let mut leaves = signature
            .args
            .iter()
            .zip(&example.args)
            .map(|(arg, value)| {
                let ty = self.ty(arg.ty);
                match arg.of_table {
                    Some(_) => quote!(#value),
                    None => quote!(::core::convert::identity::<#ty>(#value)),
                }
            });
        for (position, parameter) in self.declaration.parameters.iter().enumerate() {
            let (variable, value) = (
                format_ident!("__argument{position}"),
                parameter.written.assemble(&mut leaves),
            );
            if parameter.role == Role::Updated {
                bindings.push(quote!(let mut #variable = #value;));
                args.push(quote!(&mut #variable));
                outputs.push(variable);
            } else {
                args.push(value);
            }
        }
        let found = (self.written_outputs().zip(outputs))
            .flat_map(|(ty, output)| ty.take_apart(quote!(#output)));
        let types = signature.outputs().into_iter().map(|ty| self.ty(ty));
        let (expected, slack) = (&example.results, example.results.iter().map(last_digit));
        quote! {
            #(#bindings)*
            let #returned = #name::<#(#names),*>(#(#args),*);
            #(#rt::testing::check_example::<#types>(#label, #text, #found, #expected, #slack);)*
        }
    }

    /// A row op has no such function, so the harness evaluates it.
    fn row_example(&self, example: &Example, types: &[DType]) -> TokenStream {
        let (rt, signature) = (&self.rt, &self.signature);
        let number = |ty: Type, item: &syn::Expr| {
            let ty = self.ty(ty);
            quote!(#rt::to_number::<#ty>(#item))
        };
        let args = example.positioned_args(signature.row).map(|(arg, value)| {
            let Arg { ty, of_table, .. } = signature.args[arg];
            if let Some(leaf) = of_table.map(|leaf| leaf as usize) {
                let mut parameters = self.declaration.parameters.iter();
                let table = parameters.find(|each| each.args.contains(&arg)).expect("it is an argument");
                let plain = table.written.plain_type(&|ty| self.ty(ty));
                return quote!(&[#rt::testing::table_leaves(::core::convert::identity::<#plain>(#value))[#leaf]]);
            }
            let numbers = items(value).into_iter().map(|item| number(ty, item));
            quote!(&[#(#numbers),*])
        });
        let results = signature.outputs().into_iter().zip(&example.results);
        let results = results.map(|(ty, value)| {
            let numbers = items(value).into_iter().map(|item| number(ty, item));
            let slack = items(value).into_iter().map(last_digit);
            quote!(&[#((#numbers, #slack)),*])
        });
        let (text, length) = (&example.text, example.length());
        let evaluator = self.evaluator(Form::Value, types);
        quote!(#rt::testing::check_row_example(#evaluator, #text, #length, &[#(#args),*], &[#(#results),*]);)
    }
}

/// The widest dtype that a type parameter can be, given an example's literals.
fn example_type(param: usize, class: Class, typed: &[(Type, &syn::Expr)]) -> DType {
    let values = typed.iter().filter(|(ty, _)| *ty == Type::Param(param));
    let literals: Vec<_> = values
        .flat_map(|(_, value)| items(value))
        .filter_map(signed_literal)
        .map(|literal| literal.0)
        .collect();
    let is_unsigned = |literal: &&syn::Lit| matches!(literal, syn::Lit::Int(whole) if whole.base10_parse::<u64>().is_ok_and(|whole| whole > 1 << 63));
    match literals.first() {
        _ if class == Class::Float => DType::F64,
        _ if literals.iter().any(is_unsigned) => DType::U64,
        Some(syn::Lit::Bool(_)) if class == Class::Element => DType::Bool,
        Some(syn::Lit::Int(_)) => DType::I64,
        _ if class == Class::Int => DType::I64,
        _ => DType::F64,
    }
}

/// Half a unit in the last digit of a decimal, and zero for anything else.
fn last_digit(expected: &syn::Expr) -> f64 {
    let Some((syn::Lit::Float(decimal), _)) = signed_literal(expected) else {
        return 0.0;
    };
    let digits = decimal.base10_digits().to_lowercase();
    let (mantissa, exponent) = digits.split_once('e').unwrap_or((&digits, "0"));
    let places = mantissa.split_once('.').map_or(0, |parts| parts.1.len()) as i64;
    let half_unit = format!(
        "5e{}",
        exponent
            .parse::<i64>()
            .unwrap_or(0)
            .saturating_sub(places + 1)
    );
    half_unit
        .parse()
        .ok()
        .filter(|half: &f64| half.is_finite())
        .unwrap_or(0.0)
}
