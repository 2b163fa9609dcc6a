//! A row op's arithmetic: its [segments](crate::middle::rows::outline), and the way into it from other row ops.
//!
//! Only rustc knows the types of some values that pass between segments. So they are all closures in one function,
//! where it infers those, and a visitor picks the one to compile.

use super::lanes::{Printer, name, values, witness};
use super::{Emitter, arrange, inline_when_optimised, tree};
use crate::MAX_OPERANDS;
use crate::front::mistake;
use crate::ir::form::Form;
use crate::ir::{Expr, Function, Role, TableLeaf, Type, Value};
use crate::middle::rows::outline::Outline;
use crate::middle::rows::segment::{Part, Segment, derived_args};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeSet;

impl<'e> Emitter<'e> {
    pub(super) fn row_op(&self) -> TokenStream {
        let rt = &self.rt;
        let op = &self.lowered.op;
        let inline = inline_when_optimised();
        let generics = self.compute_generics(Form::Value);
        let type_list = self.type_list(self.generic_names());
        let outline = Outline::of(self.arena, op);
        let whole = || {
            [&op.body]
                .into_iter()
                .chain(op.rules.iter().map(|rule| &rule.function))
        };
        let witnesses = whole().flat_map(variables).map(witness);
        let typed = whole().map(|function| {
            let printer = self.tied_printer(function);
            let (params, stmts) = (
                unknown(&printer, function.params),
                printer.stmts(function.block.stmts),
            );
            quote!({ #params #stmts })
        });
        let outline = &outline;
        let parts = outline
            .segments
            .iter()
            .enumerate()
            .flat_map(|(number, segment)| {
                let pullback = (!segment.paths.is_empty()).then_some(true);
                [false].into_iter().chain(pullback).map(move |is_pullback| {
                    self.part(
                        outline,
                        segment,
                        Part {
                            segment: number,
                            is_pullback,
                        },
                    )
                })
            });
        let calls = outline
            .calls
            .iter()
            .enumerate()
            .map(|(number, (origin, stmt))| {
                let printer = self.tied_printer(&outline.functions[*origin].function);
                let (args, call) = (
                    unknown(&printer, &stmt.alone().free_values()),
                    printer.stmt(stmt),
                );
                let need = self.need(*origin, false);
                let derived = if *origin == 0 {
                    self.need(0, true)
                } else {
                    quote!({ #rt::segments::NEVER })
                };
                quote!({ let __row = __visitor.row::<#number, #need, #derived>(); #args #call })
            });
        let callable = self.row_callable(&type_list);
        let uniformity = self.uniformity();
        quote! {
            #callable
            #uniformity
            impl<#generics> #rt::segments::Segmented<#type_list> for __Op {
                #inline
                fn visit<__V: #rt::segments::Visitor>(__visitor: &__V) {
                    #(let #witnesses = ::core::marker::PhantomData;)*
                    // This checks the types of all that was written, even what no segment needs.
                    if const { false } {
                        let __row = __visitor.row::<0, { #rt::segments::NEVER }, { #rt::segments::NEVER }>();
                        __visitor.outside_parts(|__cx: #rt::Context<__V::Lanes>| { #(#typed)* });
                    }
                    #(#parts)*
                    if const { __V::PART.is_none() } {
                        __visitor.outside_parts(|__cx: #rt::Context<__V::Lanes>| { #(#calls)* });
                    }
                }
            }
        }
    }

    fn tied_printer<'p>(&'p self, function: &'p Function<'p>) -> Printer<'p> {
        Printer {
            has_witnesses: true,
            ..Printer::new(self, function)
        }
    }

    /// The least that must be asked of the op for a function's segments to be compiled, or their pullbacks.
    fn need(&self, origin: usize, is_pullback: bool) -> TokenStream {
        let rt = &self.rt;
        let is_input = |arg: usize| self.signature.args[arg].role == Role::Input;
        let derived: Vec<_> = derived_args(&self.lowered.op).collect();
        let need = match (origin, is_pullback) {
            (0, false) => quote!(VALUE),
            (0, true) if derived.is_empty() => quote!(NEVER),
            (0, true) if !derived.into_iter().any(is_input) => quote!(ALL_GRADIENTS),
            _ => quote!(INPUT_GRADIENTS),
        };
        quote!({ #rt::segments::#need })
    }

    fn part(&self, outline: &Outline, segment: &Segment<'e>, part: Part) -> TokenStream {
        let rt = &self.rt;
        let inline = inline_when_optimised();
        let function = match part.is_pullback {
            true => segment.pullback(self.arena, &self.lowered.op),
            false => segment.function,
        };
        let results = function.block.results;
        if function.params.len().max(results.len()) > MAX_OPERANDS {
            return mistake::too_many_between_reductions(&self.declaration.name, MAX_OPERANDS)
                .into_compile_error();
        }
        let printer = self.tied_printer(&function);
        let types = function
            .params
            .iter()
            .map(|&param| printer.type_of(param, quote!(__V::Lanes)));
        let (params, types) = (values(function.params), tree(&types.collect::<Vec<_>>()));
        let (ties, stmts) = (
            printer.ties(function.params),
            printer.stmts(function.block.stmts),
        );
        // A fast loop multiplies tangents plainly, and so must leave a NaN gradient to the full loop.
        let watched = results
            .iter()
            .filter(|_| part.is_pullback)
            .copied()
            .map(name);
        let results = values(results);
        let (number, need) = (part.number(), self.need(segment.origin, part.is_pullback));
        let (cost, (uniform, summed)) = (
            self.cost_of(&function.block),
            self.expectations(outline, segment, part),
        );
        quote! {
            if const { ::core::matches!(__V::PART, ::core::option::Option::None | ::core::option::Option::Some(#number)) } {
                __visitor.segment::<#number, #need, #cost, #uniform, #summed, _, _>(#inline |__cx: #rt::Context<__V::Lanes>, #params: #types| {
                    #ties
                    #stmts
                    #(#rt::lanes::watch_for_nan(__cx, #watched);)*
                    #results
                });
            }
        }
    }

    /// The inputs that a part's loops expect to be the same along the row, and the outputs that they expect only to be
    /// summed, as sets of bits.
    fn expectations(
        &self,
        outline: &Outline,
        segment: &Segment,
        part: Part,
    ) -> (TokenStream, TokenStream) {
        let calls = outline.calls.iter().filter(|call| call.0 == segment.origin);
        let is_uniform = |result: &Value| {
            calls.clone().find_map(|(_, stmt)| {
                let Expr::Call(call) = stmt.expr else {
                    unreachable!("it is a call")
                };
                let field =
                    self.ir_field(call.fields[stmt.outs.iter().position(|out| out == result)?]);
                let callee = self.callee_item(call.instance(), "UNIFORMITY");
                Some(quote!(#callee.is_uniform(#field)))
            })
        };
        // A member is in it if these results of calls are uniform.
        let set = |members: &[Option<Vec<Value>>]| {
            let bits = members.iter().enumerate().filter_map(|(bit, results)| {
                let conditions = results.as_ref()?.iter().map(is_uniform);
                Some(quote!(((true #(&& #conditions)*) as u64) << #bit))
            });
            quote!({ 0 #(| #bits)* })
        };
        let params = &segment.uniform_with;
        let summed: Vec<_> = segment
            .is_only_summed
            .iter()
            .map(|is| is.then(Vec::new))
            .collect();
        if !part.is_pullback {
            return (set(params), set(&summed));
        }
        // What is summed has a uniform adjoint, and what is uniform has its gradient summed.
        let all: Option<Vec<_>> = params.iter().cloned().collect();
        let adjoint = |result: usize| {
            summed[result]
                .clone()
                .or(all.as_ref().map(|each| each.concat()))
        };
        let inputs = params
            .iter()
            .cloned()
            .chain(segment.targets().into_iter().map(adjoint));
        let gradients = segment
            .sources()
            .into_iter()
            .map(|param| params[param].clone());
        (
            set(&inputs.collect::<Vec<_>>()),
            set(&gradients.collect::<Vec<_>>()),
        )
    }

    /// `__Op::call`, which computes nothing. It gives a caller the types of the results, and the op's segments.
    fn row_callable(&self, type_list: &TokenStream) -> TokenStream {
        let rt = &self.rt;
        let generics = self.compute_generics(Form::Value);
        let args = self.signature.args.iter().enumerate();
        let args = args.filter(|arg| self.signature.row.is_none_or(|row| arg.0 != row + 1));
        let params = args.map(|(position, arg)| {
            let ty = self.lanewise(arg.ty);
            match arg.role {
                _ if self.signature.is_row(position) => {
                    quote!(__row: impl #rt::segments::RowArgument)
                }
                Role::Updated => quote!(_: #rt::Mut<#ty>),
                _ if arg.of_table == Some(TableLeaf::Missing) => {
                    quote!(_: #rt::lookup::AsTable<#ty>)
                }
                _ => quote!(_: #ty),
            }
        });
        let outputs = self.signature.outputs();
        let types = arrange(
            self.signature.returns.len(),
            &outputs
                .iter()
                .map(|&ty| self.lanewise(ty))
                .collect::<Vec<_>>(),
        );
        let results = arrange(
            self.signature.returns.len(),
            &vec![quote!(#rt::lanes::skipped(self.0)); outputs.len()],
        );
        quote! {
            impl<__L: #rt::Lanes, __M> __Op<#rt::Context<__L>, __M> {
                pub fn call<#generics>(self, #(#params),*) -> (#types, (), ()) {
                    __row.record::<__Op, #type_list>();
                    (#results, (), ())
                }
            }
        }
    }
}

/// Declares values of the right types, which are never read.
fn unknown(printer: &Printer, values: &[Value]) -> TokenStream {
    let rt = &printer.emitter.rt;
    let declare = |&value: &Value| {
        let (name, ty) = (name(value), printer.type_of(value, quote!(_)));
        quote!(let #name: #ty = #rt::lanes::skipped(__cx);)
    };
    values
        .iter()
        .map(declare)
        .chain([printer.ties(values)])
        .collect()
}

/// The type variables of the values that a function defines.
fn variables(function: &Function) -> BTreeSet<usize> {
    let mut variables = BTreeSet::new();
    function.block.walk(&mut |stmt| {
        variables.extend(
            stmt.outs
                .iter()
                .filter_map(|&out| match function.types[out] {
                    Type::Variable(variable) => Some(variable),
                    _ => None,
                }),
        );
    });
    variables
}
