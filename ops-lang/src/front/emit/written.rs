//! Between a signature as it is written and its leaves, which are all that the op's own code has.

use super::compounds::key;
use super::{Emitter, inline_when_optimised, one_or_tuple};
use crate::DType;
use crate::front::declaration::{Parameter, Written};
use crate::front::lower;
use crate::ir::form::Form;
use crate::ir::{Kind, Role, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(super) type Leaves<'l> = dyn Iterator<Item = TokenStream> + 'l;

impl Written {
    /// The Rust type, given that of each number. `usize` stays as it is, and so does a reference, if it `is_plain`.
    fn rust_type(&self, number: &dyn Fn(Type) -> TokenStream, is_plain: bool) -> TokenStream {
        let item = |item: &Self| item.rust_type(number, is_plain);
        match self {
            Self::Number { ty, is_sized: true } if is_plain => sized(*ty),
            Self::Number { ty, .. } => number(*ty),
            Self::Compound(Kind::Tuple, items) => {
                let items = items.iter().map(item);
                quote!((#(#items,)*))
            }
            Self::Compound(Kind::Array, items) => {
                let (item, length) = (item(&items[0]), items.len());
                quote!([#item; #length])
            }
            Self::Compound(Kind::Option, items) => {
                let held = item(&items[1]);
                quote!(::core::option::Option<#held>)
            }
            Self::Compound(Kind::Table, leaves) => {
                let item = item(&leaves[0]);
                quote!(&[#item])
            }
            Self::Borrowed(inner) => {
                let (borrow, inner) = (is_plain.then(|| quote!(&)), item(inner));
                quote!(#borrow #inner)
            }
        }
    }

    /// Its type in the function on plain numbers.
    pub(super) fn plain_type(&self, number: &dyn Fn(Type) -> TokenStream) -> TokenStream {
        self.rust_type(number, true)
    }

    /// A plain value, from its leaves. The first of a table's must be the whole of it.
    pub(super) fn assemble(&self, leaves: &mut Leaves) -> TokenStream {
        let (kind, items) = match self {
            Self::Compound(Kind::Table, all) => {
                return Vec::from_iter(leaves.take(all.len())).swap_remove(0);
            }
            Self::Number { ty, is_sized } => {
                let (leaf, sized) = (leaves.next(), sized(*ty));
                return if *is_sized {
                    quote!((#leaf as #sized))
                } else {
                    quote!(#leaf)
                };
            }
            Self::Borrowed(inner) => {
                let inner = inner.assemble(leaves);
                return quote!(&#inner);
            }
            Self::Compound(kind, items) => (kind, items.iter().map(|item| item.assemble(leaves))),
        };
        match kind {
            Kind::Tuple => quote!((#(#items,)*)),
            Kind::Array => quote!([#(#items),*]),
            Kind::Option => quote!(::core::primitive::bool::then_some(#(#items),*)),
            Kind::Table => unreachable!("it is given whole"),
        }
    }

    /// The leaves of a plain value.
    pub(super) fn take_apart(&self, value: TokenStream) -> Vec<TokenStream> {
        let (kind, items) = match self {
            Self::Number {
                is_sized: false, ..
            } => return vec![value],
            Self::Number { ty, .. } => {
                let fixed = format_ident!("{}", ty.at(&[]).name());
                return vec![quote!((#value as ::core::primitive::#fixed))];
            }
            Self::Borrowed(inner) => return inner.take_apart(quote!((*#value))),
            Self::Compound(kind, items) => (kind, items.iter().enumerate()),
        };
        let item = |position: usize| match (kind, syn::Index::from(position)) {
            (Kind::Tuple, field) => quote!(#value.#field),
            (Kind::Array, _) => quote!(#value[#position]),
            (Kind::Option, _) if position == 0 => quote!(#value.is_some()),
            (Kind::Option, _) => quote!(#value.unwrap_or_default()),
            (Kind::Table, _) => unreachable!("its handle depends on the call"),
        };
        items
            .flat_map(|(position, ty)| ty.take_apart(item(position)))
            .collect()
    }
}

fn sized(ty: Type) -> TokenStream {
    match ty {
        Type::Concrete(DType::I64) => quote!(::core::primitive::isize),
        _ => quote!(::core::primitive::usize),
    }
}

impl Emitter<'_> {
    /// An argument's type in the function on plain numbers, given that of each number.
    pub(super) fn plain_argument(
        &self,
        parameter: &Parameter,
        number: &dyn Fn(Type) -> TokenStream,
    ) -> TokenStream {
        let (krate, ty) = (
            &self.declaration.krate,
            parameter.written.plain_type(number),
        );
        match parameter.role {
            _ if parameter.is_row => quote!(#krate::Row),
            Role::Updated => quote!(&mut #ty),
            _ => ty,
        }
    }

    /// What that function returns.
    pub(super) fn plain_result(&self, number: &dyn Fn(Type) -> TokenStream) -> TokenStream {
        let returned = self.declaration.returned.iter();
        one_or_tuple(&Vec::from_iter(returned.map(|ty| ty.plain_type(number))))
    }

    /// The types of its outputs: the returned values, and then the updated arguments.
    pub(super) fn written_outputs(&self) -> impl Iterator<Item = &Written> {
        let updated =
            (self.declaration.parameters.iter()).filter(|each| each.role == Role::Updated);
        (self.declaration.returned.iter()).chain(updated.map(|each| &each.written))
    }

    /// The method of `__Op` that takes and gives leaves.
    pub(super) fn flat_call(&self) -> TokenStream {
        match self.signature.grouping {
            Some(_) => quote!(call_with_leaves),
            None => quote!(call),
        }
    }

    fn held(&self, ty: &Written) -> TokenStream {
        let rt = &self.rt;
        match ty.table_item().map(|item| self.held(item)) {
            Some(item) => quote!(#rt::lookup::Table<#item>),
            None => ty.rust_type(&|number| self.ty(number), false),
        }
    }

    /// The leaves of a compound in lanes, or with `_tangents` as the `suffix`, those of its tangents.
    fn get_leaves(&self, ty: &Written, whole: TokenStream, suffix: &str) -> Vec<TokenStream> {
        let (rt, get) = (&self.rt, format_ident!("get{suffix}"));
        let Some((kind, items)) = ty.items() else {
            return vec![whole];
        };
        let of_item = |(position, item)| {
            let key = key(rt, lower::key(kind, position), None);
            self.get_leaves(item, quote!(#rt::compound::#get(#key, #whole)), suffix)
        };
        items.iter().enumerate().flat_map(of_item).collect()
    }

    /// The other way.
    fn set_leaves(&self, ty: &Written, leaves: &mut Leaves, suffix: &str) -> TokenStream {
        let (rt, set) = (&self.rt, format_ident!("set{suffix}"));
        let Some((kind, items)) = ty.items() else {
            return leaves.next().unwrap_or_default();
        };
        let held = self.held(ty);
        let mut whole = quote!(#rt::lanes::skipped::<__L, #rt::Lanewise<#held, __L>>(__cx));
        if !suffix.is_empty() {
            whole = quote!(#rt::tangents::zero(#whole));
        }
        items
            .iter()
            .enumerate()
            .fold(whole, |whole, (position, item)| {
                let (key, item) = (
                    key(rt, lower::key(kind, position), None),
                    self.set_leaves(item, leaves, suffix),
                );
                quote!(#rt::compound::#set(#key, #whole, #item))
            })
    }

    /// `__Op::call`, for an op whose signature has compounds.
    pub(super) fn grouped_call(&self) -> Option<TokenStream> {
        self.signature.grouping?;
        let (rt, inline) = (&self.rt, inline_when_optimised());
        let (mut params, mut seeds, mut args, mut flat_seeds) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (position, parameter) in self.declaration.parameters.iter().enumerate() {
            let (name, seed) = (
                format_ident!("__argument{position}"),
                format_ident!("__seed{position}"),
            );
            let held = self.held(&parameter.written);
            let leaves = self
                .get_leaves(&parameter.written, quote!(#name), "")
                .into_iter();
            if parameter.role == Role::Updated {
                params.push(quote!(#rt::Mut(#name): #rt::Mut<#rt::Lanewise<#held, __L>>));
                args.extend(leaves.map(|leaf| quote!(#rt::Mut(#leaf))));
            } else {
                params.push(quote!(#name: #rt::Lanewise<#held, __L>));
                args.extend(leaves);
            }
            seeds.push(quote! {
                let #seed = #rt::TangentList::<__L>::first::<#held>(__seeds, __cx);
                let __seeds = #rt::rest_of(__cx, __seeds);
            });
            flat_seeds.extend(self.get_leaves(&parameter.written, quote!(#seed), "_tangents"));
        }
        let flat_seeds = super::list(&flat_seeds);

        let (count, flat_returned) = (self.signature.outputs().len(), self.signature.returns.len());
        let results: Vec<_> = (0..count)
            .map(|out| format_ident!("__result{out}"))
            .map(|name| quote!(#name))
            .collect();
        let mut tangents = results.iter().enumerate().map(|(out, result)| {
            let (list, position) = match out.checked_sub(flat_returned) {
                None => (quote!(__returned), out),
                Some(position) => (quote!(__updated), position),
            };
            let list = (0..position).fold(list, |list, _| quote!(#rt::rest_of(__cx, #list)));
            quote!(#rt::first_of(__cx, #list, #result))
        });
        let mut leaves = results.iter().cloned();
        let each = |item: &mut dyn FnMut(&Written) -> TokenStream| {
            Vec::from_iter(self.written_outputs().map(item))
        };
        let returned = self.declaration.returned.len();
        let types = super::arrange(
            returned,
            &each(&mut |ty| {
                let held = self.held(ty);
                quote!(#rt::Lanewise<#held, __L>)
            }),
        );
        let tangent_types = super::lists(
            returned,
            &each(&mut |ty| {
                let held = self.held(ty);
                quote!(#rt::Tangents<#held, <__S as #rt::TangentList<__L>>::All, __L>)
            }),
        );
        let values = super::arrange(
            returned,
            &each(&mut |ty| self.set_leaves(ty, &mut leaves, "")),
        );
        let tangents = super::lists(
            returned,
            &each(&mut |ty| self.set_leaves(ty, &mut tangents, "_tangents")),
        );
        let flat_results = super::arrange(flat_returned, &results);
        let (generics, names) = (self.compute_generics(Form::Value), self.generic_names());
        Some(quote! {
            #inline
            pub fn call<#generics>(self, #(#params),*) -> (#types, #tangent_types) {
                let (__cx, __seeds) = (self.0, self.1.seeds);
                #(#seeds)*
                let (#flat_results, __returned, __updated) =
                    __Op(__cx, self.1.with_seeds(#flat_seeds)).call_with_leaves::<#(#names),*>(#(#args),*);
                (#values, #tangents)
            }
        })
    }
}
