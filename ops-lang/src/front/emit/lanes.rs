//! Prints a function of the IR as Rust that is generic over lanes, for rustc to type and compile.

use super::{Emitter, near, respan, tree};
use crate::front::lower::Site;
use crate::ir::{
    Block, Call, Class, Expr, Field, Function, Literal, Loop, Range, Role, Stmt, Subject, Type,
    Value,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeSet;

/// The variable that holds a value.
pub(super) fn name(value: Value) -> Ident {
    format_ident!("__v{value}")
}

fn placed(value: Value, span: Span) -> Ident {
    format_ident!("__v{value}", span = near(span))
}

fn values(values: &[Value]) -> TokenStream {
    tree(
        &values
            .iter()
            .map(|&value| quote::ToTokens::into_token_stream(name(value)))
            .collect::<Vec<_>>(),
    )
}

impl Emitter<'_> {
    /// The statements of `function`, which expect the lanes in `__cx` and the parameters by [`name`].
    pub(super) fn statements(&self, function: &Function) -> TokenStream {
        self.some_statements(function, function.block.stmts)
    }

    pub(super) fn some_statements(&self, function: &Function, stmts: &[Stmt]) -> TokenStream {
        Printer {
            emitter: self,
            function,
        }
        .stmts(stmts)
    }
}

struct Printer<'p> {
    emitter: &'p Emitter<'p>,
    function: &'p Function<'p>,
}

impl Printer<'_> {
    fn stmts(&self, stmts: &[Stmt]) -> TokenStream {
        stmts.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    /// An expression for the block's results, as a tree, on the lanes that `context` leaves active.
    fn block(&self, block: &Block, context: TokenStream) -> TokenStream {
        let (stmts, results) = (self.stmts(block.stmts), values(block.results));
        let context = (!block.stmts.is_empty()).then(|| quote!(let __cx = #context;));
        quote!({ #context #stmts #results })
    }

    fn type_of(&self, value: Value) -> TokenStream {
        let (rt, ty) = (
            &self.emitter.rt,
            self.function.types[value].map_or(quote!(_), |ty| self.emitter.ty(ty)),
        );
        quote!(#rt::Lanewise<#ty, _>)
    }

    fn stmt(&self, stmt: &Stmt) -> TokenStream {
        let site = &self.emitter.lowered.tables.sites[stmt.site];
        let (rt, span) = (
            respan(self.emitter.rt.clone(), near(site.span)),
            near(site.span),
        );
        let value = match stmt.expr {
            Expr::Call(call) => return self.call(stmt, &call, site),
            Expr::Literal(literal) => {
                // Where the type is known, lowering has checked that the literal suits it.
                let function = match (literal, self.function.types[stmt.outs[0]]) {
                    (Literal::Float(..), None) => quote_spanned!(span=> float_literal),
                    (Literal::Int(_), None) => quote_spanned!(span=> int_literal),
                    _ => quote_spanned!(span=> literal),
                };
                let literal = self.emitter.literal(literal);
                quote_spanned!(span=> #rt::lanes::#function(__cx, #literal))
            }
            Expr::Constant { constant, index } => {
                let (mut table, used) = (
                    self.emitter.constant(constant),
                    &self.emitter.lowered.tables.constants[constant],
                );
                if used.adapts {
                    let ty = self.function.types[stmt.outs[0]]
                        .map_or(quote!(_), |ty| self.emitter.ty(ty));
                    table = quote_spanned!(span=> #rt::lanes::adapt::<_, _, #ty>(#table));
                }
                match index.map(name) {
                    Some(index) if used.is_uniform => {
                        quote_spanned!(span=> #table.splat_item(#index))
                    }
                    Some(index) => quote_spanned!(span=> #table.gather(#index)),
                    None => quote_spanned!(span=> #table.splat(__cx)),
                }
            }
            Expr::Primitive(primitive, operands) => {
                let function = Ident::new(primitive.name(), span);
                let place = |position: usize| {
                    site.operands
                        .get(position)
                        .map_or(site.span, |operand| operand.0)
                };
                let operands = operands
                    .iter()
                    .enumerate()
                    .map(|(position, &value)| placed(value, place(position)));
                quote_spanned!(span=> #rt::lanes::#function(#(#operands),*))
            }
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => self.branch(name(condition), rare, &then, &otherwise, span),
            Expr::Match { subject, arms } => {
                let arm = |(class, block): &(Class, Block)| {
                    (self.is_in(subject, *class), self.block(block, quote!(__cx)))
                };
                let mut arms = arms.iter().rev().map(arm);
                let last = arms.next().map(|arm| arm.1).unwrap_or_default();
                arms.fold(
                    last,
                    |rest, (applies, block)| quote!(if #applies #block else #rest),
                )
            }
            Expr::For {
                range,
                counter,
                carried,
            } => self.for_loop(range, counter, &carried),
            Expr::While { condition, carried } => self.while_loop(&condition, &carried),
        };
        let (outs, types) = (
            values(stmt.outs),
            stmt.outs.iter().map(|&out| self.type_of(out)),
        );
        let (outs, types) = (respan(outs, span), tree(&types.collect::<Vec<_>>()));
        quote_spanned!(span=> let #outs: #types = #value;)
    }

    /// Whether an arm of a `Match` applies.
    fn is_in(&self, subject: Subject, class: Class) -> TokenStream {
        let (rt, class) = (&self.emitter.rt, self.emitter.ir_class(class));
        let ty = |param| self.emitter.ty(Type::Param(param));
        match subject {
            Subject::Computed(param) => {
                let ty = ty(param);
                quote!(const { #rt::is_in::<#ty>(#class) })
            }
            Subject::Stored(param) => {
                let ty = ty(param);
                quote!(__cx.stores::<#ty>(#param, #class))
            }
            Subject::TypeOf(value) => {
                let value = name(value);
                quote!(#rt::lanes::has_type(&#value, #class))
            }
        }
    }

    fn call(&self, stmt: &Stmt, call: &Call, site: &Site) -> TokenStream {
        let (rt, span) = (
            respan(self.emitter.rt.clone(), near(site.span)),
            near(site.span),
        );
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
        let mode = match call.along {
            Some((arg, seed)) => {
                let seed = name(seed);
                quote!(#rt::Along::<#arg, _, _>(#seed))
            }
            None => quote!(#rt::Primal),
        };
        let args =
            call.args
                .iter()
                .zip(&updated)
                .enumerate()
                .map(|(position, (&arg, &updated))| {
                    let place = site
                        .operands
                        .get(position)
                        .map_or(site.span, |operand| operand.0);
                    let arg = placed(arg, place);
                    if updated {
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
        let outs = stmt.outs.iter().zip(call.fields).map(|(&out, field)| {
            let member = |index: usize| syn::Index {
                index: index as u32,
                span,
            };
            let read = match *field {
                Field::Whole => quote_spanned!(span=> __call.0),
                Field::Item(item) => {
                    let item = member(item);
                    quote_spanned!(span=> (__call.0).#item)
                }
                Field::Updated(arg) => {
                    let item = member(updated[..arg].iter().filter(|&&updated| updated).count());
                    quote_spanned!(span=> (__call.1).#item)
                }
            };
            let (out, ty) = (placed(out, site.span), respan(self.type_of(out), span));
            quote_spanned!(span=> let #out: #ty = #read;)
        });
        let context = match (call.callee, call.number) {
            (Some(callee), Some(number)) => self.emitter.callee_context(callee, number),
            _ => quote!(__cx),
        };
        let receiver = quote_spanned!(span=> let __callee = #callee::callable(#context, #mode););
        quote_spanned!(span=> #receiver let __call = __callee.call #types(#(#args),*); #arity #(#outs)*)
    }

    fn branch(
        &self,
        condition: Ident,
        rare: bool,
        then: &Block,
        otherwise: &Block,
        span: Span,
    ) -> TokenStream {
        let rt = respan(self.emitter.rt.clone(), span);
        let condition = Ident::new(&condition.to_string(), span);
        let otherwise = self.block(otherwise, quote!(__cx.unless(__condition)));
        let merge = if rare {
            let (captured, then) = (
                values(&free_values(then.stmts, then.results)),
                self.block(then, quote!(__lane)),
            );
            quote!(#rt::lanes::rarely(__cx.when(__condition), #captured, #otherwise, |__lane, #captured| #then))
        } else {
            let then = self.block(then, quote!(__cx.when(__condition)));
            quote_spanned!(span=> #rt::lanes::select(__condition, #then, #otherwise))
        };
        quote_spanned!(span=> {
            let __condition: #rt::Lanewise<::core::primitive::bool, _> = #condition;
            #merge
        })
    }

    fn for_loop(&self, range: Range, counter: Value, carried: &Loop) -> TokenStream {
        let rt = &self.emitter.rt;
        let (start, end, inclusive, reversed) = (
            name(range.start),
            name(range.end),
            range.inclusive,
            range.reversed,
        );
        let (init, state, counter) = (values(carried.init), values(carried.state), name(counter));
        let step = self.block(&carried.body, quote!(__cx));
        quote!({
            let mut __state = #init;
            let mut __steps = #rt::lanes::Steps::new(#start, #end, #inclusive, #reversed);
            while let ::core::option::Option::Some(#counter) = __steps.advance() {
                let #state = __state;
                __state = #step;
            }
            __state
        })
    }

    fn while_loop(&self, condition: &Block, carried: &Loop) -> TokenStream {
        let rt = &self.emitter.rt;
        let (init, state) = (values(carried.init), values(carried.state));
        let (condition, step) = (
            self.block(condition, quote!(__looping)),
            self.block(&carried.body, quote!(__looping)),
        );
        quote!({
            let mut __state = #init;
            let mut __looping = __cx;
            loop {
                let #state = __state;
                __looping = __looping.when(#condition);
                if !__looping.any() {
                    break __state;
                }
                __state = #rt::lanes::select(__looping.active(), #step, __state);
            }
        })
    }
}

/// The values that statements and their results read, and that they don't define.
pub(super) fn free_values(stmts: &[Stmt], results: &[Value]) -> Vec<Value> {
    let block = Block { stmts, results };
    let mut read: BTreeSet<_> = block.results.iter().copied().collect();
    let mut defined = BTreeSet::new();
    block.walk(&mut |stmt| {
        read.extend(stmt.expr.operands());
        read.extend(stmt.expr.blocks().iter().flat_map(|block| block.results));
        defined.extend(stmt.outs);
        match stmt.expr {
            Expr::For {
                counter, carried, ..
            } => defined.extend(carried.state.iter().chain([&counter])),
            Expr::While { carried, .. } => defined.extend(carried.state),
            _ => {}
        }
    });
    read.difference(&defined).copied().collect()
}
