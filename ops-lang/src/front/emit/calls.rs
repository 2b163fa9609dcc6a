//! Prints a call of an op, as Rust that is generic over lanes.

use super::lanes::{Printer, name, placed, values};
use super::{near, respan, tree};
use crate::front::lower::Site;
use crate::ir::{Call, Field, Role, Stmt, Value};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

impl Printer<'_> {
    pub(super) fn call(&self, stmt: &Stmt, call: &Call, site: &Site) -> TokenStream {
        let span = near(site.span);
        let rt = respan(self.emitter.rt.clone(), span);
        let (callee, updated): (_, Vec<_>) = match call.callee {
            Some(callee) => (
                self.emitter.callee_declared(callee),
                site.operands.iter().map(|operand| operand.1).collect(),
            ),
            None => (
                quote!(<__Op as #rt::Declared>),
                self.emitter
                    .signature
                    .args
                    .iter()
                    .map(|arg| arg.role == Role::Updated)
                    .collect(),
            ),
        };
        let args = call
            .args
            .iter()
            .zip(&updated)
            .enumerate()
            .filter(|arg| call.row.is_none_or(|row| arg.0 != row + 1))
            .map(|(position, (&arg, &updated))| {
                let place = site
                    .operands
                    .get(position)
                    .map_or(site.span, |operand| operand.0);
                let arg = placed(arg, place);
                if call.row == Some(position) {
                    quote_spanned!(near(place)=> __row)
                } else if call.row.is_some() && site.tables.contains(&position) {
                    respan(quote!(#rt::lookup::AsTable(#arg)), near(place))
                } else if updated {
                    respan(quote!(#rt::Mut(#arg)), near(place))
                } else {
                    quote!(#arg)
                }
            });
        let types = call
            .types
            .iter()
            .map(|ty| ty.map_or(quote!(_), |ty| self.emitter.ty(ty)));
        let types = (!call.types.is_empty()).then(|| quote_spanned!(span=> ::<#(#types),*>));
        let arity = site.arity.filter(|_| call.callee.is_some()).map(|arity| {
            let items = vec![quote_spanned!(span=> _); arity];
            quote_spanned!(span=> let (#(#items,)*) = __call.0;)
        });
        let (results, tangents) = stmt.outs.split_at(call.fields.len());
        let outs = call.fields.iter().enumerate().map(|(slot, &field)| {
            let out = placed(results[slot], site.span);
            let ty = respan(self.type_of(results[slot], quote!(_)), span);
            let mut read = read_field(field, &updated, span);
            let may_be_tuple = field == Field::Whole && self.may_return_tuple(call, results[slot]);
            if may_be_tuple {
                read = quote_spanned!(span=> #rt::compound::whole(__cx, #read));
            }
            let tangents: Vec<_> = tangents
                .iter()
                .copied()
                .skip(slot)
                .step_by(results.len())
                .collect();
            let tangents = (!tangents.is_empty()).then(|| {
                let all = match may_be_tuple {
                    true => quote_spanned!(span=> #rt::compound::whole_tangents(__cx, __call.2, __call.0)),
                    false => self.tangents_of(results[slot], field, &updated),
                };
                self.unpack(&tangents, all)
            });
            quote_spanned!(span=> let #out: #ty = #read; #tangents)
        });
        let mut context = match (call.callee, call.number) {
            (Some(callee), Some(number)) => self.emitter.callee_context(callee, number),
            _ => quote!(__cx),
        };
        context.extend(call.is_plain.then(|| quote!(.in_plain_arithmetic())));
        let request = self.request(call, results);
        let receiver = quote_spanned!(span=> let __callee = #callee::callable(#context, #request););
        let method = call
            .callee
            .map_or_else(|| self.emitter.flat_call(), |_| quote!(call));
        let method = respan(method, span);
        quote_spanned!(span=> #receiver let __call = __callee.#method #types(#(#args),*); #arity #(#outs)*)
    }

    /// Whether all that a call returns may be a tuple, which then becomes one value.
    fn may_return_tuple(&self, call: &Call, whole: Value) -> bool {
        let callees = &self.emitter.lowered.tables.callees;
        let is_written = call
            .callee
            .is_some_and(|callee| callees[callee].method.is_none());
        is_written && call.row.is_none() && self.function.types[whole].known().is_none()
    }

    /// Says whether the `results` are wanted, whether the call may stay a call, and what the seeds are.
    fn request(&self, call: &Call, results: &[Value]) -> TokenStream {
        let rt = &self.emitter.rt;
        let wanted = self.directions(self.demand.of_any(results));
        let outlines = match (call.callee, self.is_rare.get()) {
            (None, is_rare) => quote!(#is_rare),
            (Some(_), false) => quote!({ __SIZE.outlines }),
            (Some(_), true) => quote!({ __SIZE.outlines_in_rare_branches }),
        };
        let seeded = if call.directions.is_empty() {
            0
        } else {
            call.args.len()
        };
        let seeds = (0..seeded).rev().fold(quote!(()), |rest, arg| {
            let seeds: Vec<_> = call.directions.iter().map(|seeds| seeds[arg]).collect();
            let first = self.pack(&seeds);
            quote!((#first, #rest))
        });
        quote!(#rt::request::<#wanted, _, #outlines>(#seeds))
    }

    /// An argument's tangents as one value. In a derivative they are that already.
    fn pack(&self, seeds: &[Option<Value>]) -> TokenStream {
        let rt = &self.emitter.rt;
        match seeds {
            _ if seeds.iter().all(Option::is_none) => quote!(()),
            [Some(seed)] if self.named.is_some() => quote::ToTokens::into_token_stream(name(*seed)),
            _ => {
                let (directions, lanes) = self.sparse_tree(seeds);
                quote!(#rt::tangents::pack::<#directions, _, _>(__cx, #lanes))
            }
        }
    }

    /// The directions that have a seed, and those seeds, in the shape of [`tree`].
    fn sparse_tree(&self, seeds: &[Option<Value>]) -> (TokenStream, TokenStream) {
        let rt = &self.emitter.rt;
        match seeds {
            _ if seeds.iter().all(Option::is_none) => (quote!(#rt::Off), quote!(())),
            &[Some(seed)] => (quote!(#rt::On), values(&[seed])),
            _ => {
                let (left, right) = seeds.split_at(seeds.len() / 2);
                let left = self.sparse_tree(left);
                let right = self.sparse_tree(right);
                (tree(&[left.0, right.0]), tree(&[left.1, right.1]))
            }
        }
    }

    /// Those of one of a callee's outputs. They take its type, so a wrong one is reported once.
    fn tangents_of(&self, out: Value, field: Field, updated: &[bool]) -> TokenStream {
        let (rt, out) = (&self.emitter.rt, name(out));
        let (list, position) = match field {
            Field::Whole => (quote!(__call.2), 0),
            Field::Item(item) => (quote!(__call.2), item),
            Field::Updated(arg) => (quote!(__call.3), updated_before(arg, updated)),
        };
        let list = (0..position).fold(list, |list, _| quote!(#rt::rest_of(__cx, #list)));
        quote!(#rt::first_of(__cx, #list, #out))
    }

    /// Defines the `tangents` of an output, given `all` of them as one value.
    fn unpack(&self, tangents: &[Value], all: TokenStream) -> TokenStream {
        let (rt, names) = (&self.emitter.rt, values(tangents));
        if self.named.is_some() {
            let ty = self.type_of(tangents[0], quote!(_));
            return quote!(let #names: #ty = #all;);
        }
        let directions = tree(&vec![quote!(#rt::On); tangents.len()]);
        quote!(let #names = #rt::tangents::unpack::<#directions, _, _>(#all);)
    }
}

/// A call gives its returned values, its updated arguments, and then a list of the tangents of each.
fn read_field(field: Field, updated: &[bool], span: Span) -> TokenStream {
    let member = |index: usize| syn::Index {
        index: index as u32,
        span,
    };
    match field {
        Field::Whole => quote_spanned!(span=> __call.0),
        Field::Item(item) => {
            let item = member(item);
            quote_spanned!(span=> (__call.0).#item)
        }
        Field::Updated(arg) => {
            let item = member(updated_before(arg, updated));
            quote_spanned!(span=> (__call.1).#item)
        }
    }
}

fn updated_before(arg: usize, updated: &[bool]) -> usize {
    updated[..arg]
        .iter()
        .filter(|&&is_updated| is_updated)
        .count()
}
