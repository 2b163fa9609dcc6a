//! Writes the Rust that a declaration stands for.
//!
//! Only a function and a trait, both with the op's name, and the tests enter the user's module.
//! Everything else is in an unnamed `const` block, and is reached through the trait.

mod callable;
mod callees;
mod calls;
mod checks;
mod compounds;
mod constants;
mod definition;
mod derivability;
mod examples;
mod ir;
mod kernel;
mod lanes;
mod methods;
mod pieces;
mod segments;
mod size;
mod test_calls;
mod tests;
mod uniformity;
mod written;

use super::declaration::Declaration;
use super::lower::Lowered;
use crate::DType;
use crate::ir::form::Form;
use crate::ir::{Class, Signature, Type};
use bumpalo::Bump;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

struct Emitter<'e> {
    arena: &'e Bump,
    declaration: &'e Declaration,
    lowered: &'e Lowered<'e>,
    signature: Signature<'e>,
    /// The path of what generated code runs on.
    rt: TokenStream,
    /// The error that stands for the op's type, if its signature was refused. Then no caller adds one of its own.
    refusal: Option<&'e TokenStream>,
}

/// With the `error` that makes it a stub, if there is one.
pub(super) fn op<'e>(
    arena: &'e Bump,
    declaration: &'e Declaration,
    lowered: &'e Lowered<'e>,
    error: TokenStream,
) -> TokenStream {
    let krate = &declaration.krate;
    let emitter = Emitter {
        arena,
        declaration,
        lowered,
        signature: lowered.op.signature,
        rt: quote!(#krate::__private),
        refusal: declaration.has_guessed_types.then_some(&error),
    };
    let error = emitter.refusal.is_none().then_some(&error);
    let scalar = emitter.scalar_function();
    let methods = emitter.methods();
    let tests = emitter.tests();
    let hidden = [
        emitter.definition(),
        emitter.derivability(),
        emitter.checks(),
        match declaration.row {
            None => emitter.callable(),
            Some(_) => emitter.row_op(),
        },
        emitter.kernels(),
        emitter.test_calls(),
    ];
    quote! {
        #scalar
        #methods
        #[allow(dead_code, unused_imports, unused_mut, unused_variables)]
        #[allow(long_running_const_eval, clippy::too_many_arguments, clippy::unused_unit)]
        const _: () = { #(#hidden)* };
        #tests
        #error
    }
}

/// A span that errors point to at `user`, and that lints know to be a macro's.
fn near(user: Span) -> Span {
    Span::call_site().located_at(user)
}

/// `tokens`, all placed at `span`.
fn respan(tokens: TokenStream, span: Span) -> TokenStream {
    let place = |mut token: proc_macro2::TokenTree| {
        if let proc_macro2::TokenTree::Group(group) = &token {
            token = proc_macro2::Group::new(group.delimiter(), respan(group.stream(), span)).into();
        }
        // A path's first word keeps its origin, which `$crate` needs.
        token.set_span(match &token {
            proc_macro2::TokenTree::Ident(word) if word.to_string().starts_with('$') => {
                word.span().located_at(span)
            }
            _ => span,
        });
        token
    };
    tokens.into_iter().map(place).collect()
}

/// The items as a balanced tree of pairs, which serves for any count.
fn tree(items: &[TokenStream]) -> TokenStream {
    match items {
        [] => quote!(()),
        [item] => item.clone(),
        _ => {
            let (left, right) = items.split_at(items.len() / 2);
            let (left, right) = (tree(left), tree(right));
            quote!((#left, #right))
        }
    }
}

/// One item alone, or else a tuple.
fn one_or_tuple(items: &[impl ToTokens]) -> TokenStream {
    match items {
        [item] => quote!(#item),
        _ => quote!((#(#items),*)),
    }
}

/// The items as a list of pairs.
fn list(items: &[TokenStream]) -> TokenStream {
    (items.iter()).rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// So many returned values, and then a tuple of the updated arguments, given an item for each output.
fn arrange(returned: usize, items: &[TokenStream]) -> TokenStream {
    let (returned, updated) = items.split_at(returned);
    let returned = one_or_tuple(returned);
    quote!(#returned, (#(#updated,)*))
}

/// The same, as two lists.
fn lists(returned: usize, items: &[TokenStream]) -> TokenStream {
    let (returned, updated) = items.split_at(returned);
    let (returned, updated) = (list(returned), list(updated));
    quote!(#returned, #updated)
}

/// The name of a variant that has no fields.
fn variant(value: impl std::fmt::Debug) -> Ident {
    format_ident!("{}", format!("{value:?}"))
}

/// A name of ours, which no name of the user's can be taken for.
fn own(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

impl Emitter<'_> {
    /// The hidden type that stands for the op, as code outside the `const` block names it.
    fn op_type(&self) -> TokenStream {
        let rt = &self.rt;
        let name = &self.declaration.name;
        quote!(<#rt::Anchor as #name>::__Op)
    }

    fn dtype(&self, dtype: DType) -> TokenStream {
        let krate = &self.declaration.krate;
        let name = format_ident!("{}", dtype.rust_name());
        if dtype.is_narrow_float() {
            quote!(#krate::#name)
        } else {
            quote!(::core::primitive::#name)
        }
    }

    /// The Rust type that a body computes in. rustc infers a variable.
    fn ty(&self, ty: Type) -> TokenStream {
        let rt = &self.rt;
        let param = |index: usize| &self.declaration.generics[index].name;
        let (param, item) = match ty {
            Type::Concrete(dtype) => return self.dtype(dtype.compute()),
            Type::Param(index) => return param(index).to_token_stream(),
            Type::Variable(_) => return quote!(_),
            Type::Bits(index) => (param(index), quote!(Bits)),
            Type::AsFloat(index) => (param(index), quote!(AsFloat)),
            Type::AsInt(index) => (param(index), quote!(AsInt)),
        };
        quote!(<#param as #rt::Scalar>::#item)
    }

    /// The type that describes a list of element types to the runtime.
    fn type_list(&self, types: impl IntoIterator<Item = TokenStream>) -> TokenStream {
        let rt = &self.rt;
        tree(
            &types
                .into_iter()
                .map(|ty| quote!(#rt::OneType<#ty>))
                .collect::<Vec<_>>(),
        )
    }

    fn class(&self, param: usize, form: Form) -> Class {
        self.lowered.op.class(param, form)
    }

    fn bound(&self, class: Class) -> TokenStream {
        let krate = &self.declaration.krate;
        let name = variant(class);
        quote!(#krate::#name)
    }

    /// The type parameters, as the types that a body computes in.
    fn compute_generics(&self, form: Form) -> TokenStream {
        let rt = &self.rt;
        let generics = self
            .declaration
            .generics
            .iter()
            .enumerate()
            .map(|(param, generic)| {
                let name = &generic.name;
                let class = variant(self.class(param, form));
                quote!(#name: #rt::class::#class + #rt::Scalar,)
            });
        generics.collect()
    }

    fn generic_names(&self) -> Vec<TokenStream> {
        self.declaration
            .generics
            .iter()
            .map(|generic| generic.name.to_token_stream())
            .collect()
    }

    fn forms(&self) -> &'static [Form] {
        self.lowered.op.forms()
    }

    fn form_type(&self, form: Form) -> TokenStream {
        let rt = &self.rt;
        let name = variant(form);
        quote!(#rt::form::#name)
    }

    /// The op's own docs, and a line for each example.
    fn docs(&self) -> TokenStream {
        let attributes = &self.declaration.attributes;
        let written = attributes
            .kept
            .iter()
            .filter(|attribute| attribute.path().is_ident("doc"));
        let examples = attributes.examples.iter().map(|example| {
            let (args, result) = example.text.split_once("=>").unwrap_or_default();
            format!(
                " - `{}({})` is `{}`",
                self.lowered.op.name,
                args.trim(),
                result.trim()
            )
        });
        let heading =
            (!attributes.examples.is_empty()).then(|| quote!(#[doc = ""] #[doc = " For example:"]));
        quote!(#(#written)* #heading #(#[doc = #examples])*)
    }
}

fn inline_when_optimised() -> TokenStream {
    // Lanes must be inlined into the function that enables their instruction set to be fast, but
    // without optimisation that only makes stack frames of hundreds of kilobytes.
    quote!(#[cfg_attr(not(debug_assertions), inline(always))])
}
