//! Has rustc read the constants that a body names, and combine them.

use super::lanes::name;
use super::{Emitter, inline_when_optimised, near, respan};
use crate::front::lower::Definition;
use crate::ir::Function;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

impl Emitter<'_> {
    /// A constant as the runtime's `Table`, or as what has the same methods.
    pub(super) fn constant(&self, index: usize) -> TokenStream {
        let constant = &self.lowered.tables.constants[index];
        let span = near(constant.span);
        let rt = respan(self.rt.clone(), span);
        let Definition::Written(expression, scope) = &constant.definition else {
            let function = format_ident!("__combined{index}");
            return quote_spanned!(span=> #rt::lanes::Combined(#function()));
        };
        let function = if constant.is_table {
            "table"
        } else {
            "constant"
        };
        let function = format_ident!("{function}", span = span);
        let table =
            scope.around(quote_spanned!(span=> #rt::lanes::#function(const { &#expression })));
        quote_spanned!(span=> (#table))
    }

    /// A function for each combined constant, which an optimised build folds to a number.
    pub(super) fn combined_constants(&self) -> TokenStream {
        let (rt, inline) = (&self.rt, inline_when_optimised());
        let value = |function: &Function| {
            let (statements, result) = (self.statements(function), name(function.block.results[0]));
            quote!({ #statements #result.get() })
        };
        let constants = self.lowered.tables.constants.iter().enumerate();
        let functions = constants.filter_map(|(index, constant)| {
            let Definition::Combined {
                in_f32,
                in_f64,
                deciding,
            } = &constant.definition
            else {
                return None;
            };
            let (function, in_f32, in_f64) = (
                format_ident!("__combined{index}"),
                value(in_f32),
                value(in_f64),
            );
            let is_always = deciding.is_none();
            let deciding = deciding.iter().flatten().map(|&each| self.constant(each));
            Some(quote! {
                #inline
                fn #function() -> ::core::primitive::f32 {
                    let __cx = #rt::Context::ONE;
                    if #is_always #(|| #deciding.is_f64())* #in_f64 else #in_f32
                }
            })
        });
        functions.collect()
    }
}
