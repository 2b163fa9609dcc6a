//! Writes the op's IR as a `static`, with rustc resolving its callees and constants.

use super::{Emitter, near, respan, variant};
use crate::DType;
use crate::front::lower::{Callee, Size};
use crate::front::{MAX_OPERATIONS, mistake, names};
use crate::ir::{Block, Class, Expr, Field, Function, Literal, Loop, Range, Stmt, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

impl Emitter<'_> {
    pub(super) fn definition(&self) -> TokenStream {
        let (rt, op, tables) = (&self.rt, &self.lowered.op, &self.lowered.tables);
        let (name, no_grad, body, signature) = (
            op.name,
            op.no_grad,
            self.ir_function(&op.body),
            self.ir_signature(),
        );
        let rules = op.rules.iter().map(|rule| {
            let (arg, surrogate, tangent) =
                (rule.arg, rule.surrogate, self.ir_function(&rule.tangent));
            quote!(__ir::Rule { arg: #arg, surrogate: #surrogate, tangent: #tangent })
        });
        let resolutions = tables
            .callees
            .iter()
            .enumerate()
            .map(|(index, callee)| self.callee(index, callee));
        let callees = (0..tables.callees.len()).map(|callee| self.callee_item(callee, "OP"));
        let constants = tables
            .constants
            .iter()
            .enumerate()
            .map(|(index, constant)| {
                let (adapts, table) = (constant.adapts, self.constant(index));
                let read = quote_spanned!(near(constant.span)=> #table.numbers());
                quote!(__ir::Constant { adapts: #adapts, items: __ir::Late::Compiled(|| #read) })
            });
        let written = self
            .declaration
            .written_types
            .iter()
            .map(|path| quote!(let _: #path;));
        let scoped = tables
            .written_types
            .iter()
            .map(|(scope, path)| scope.around(quote!(let _: #path;)));
        let (cost, limit, implementation) = (self.cost(), self.limit(), self.implementation());
        quote! {
            use #rt::ir as __ir;
            pub struct __Op<__C = (), __M = ()>(__C, __M);
            #implementation
            #(#resolutions)*
            const __SIGNATURE: __ir::Signature = #signature;
            static __OP: __ir::Op = __ir::Op {
                name: #name,
                signature: __SIGNATURE,
                body: #body,
                rules: &[#(#rules),*],
                no_grad: #no_grad,
                callees: &[#(__ir::Late::Compiled(|| #callees)),*],
                constants: &[#(#constants),*],
            };
            impl #rt::Declared for __Op {
                const OP: &'static __ir::Op<'static> = &__OP;
                const SUMMARY: &'static #rt::reach::Summary<'static> = &__SUMMARY;
                const COST: ::core::primitive::u64 = #cost;
                type Callable<__L: #rt::Lanes, __M> = __Op<#rt::Context<__L>, __M>;
                #[inline(always)]
                fn callable<__L: #rt::Lanes, __M>(__cx: #rt::Context<__L>, __mode: __M) -> Self::Callable<__L, __M> {
                    __Op(__cx, __mode)
                }
            }
            #limit
            #(#written)*
            #(#scoped;)*
        }
    }

    /// Resolves a callee's path, once for all of its uses.
    ///
    /// An op's name is a trait's too. Importing the name over `NotAnOp` leaves that in place when
    /// there is no such trait, which turns rustc's "expected trait" into our own advice. A macro of
    /// the name keeps the import itself from failing. See [`names::is_probed`] for the exceptions.
    fn callee(&self, index: usize, callee: &Callee) -> TokenStream {
        let (path, span) = (&callee.path, callee.span());
        let (rt, marker) = (
            respan(self.rt.clone(), near(span)),
            format_ident!("__Callee{index}"),
        );
        let resolve = |path: TokenStream| quote_spanned!(near(span)=> impl #rt::Resolved for #marker { type Op = <#rt::Anchor as #path>::__Op; });
        let resolution = if path
            .get_ident()
            .is_some_and(|name| !names::is_probed(&name.to_string()))
        {
            resolve(quote!(#path))
        } else {
            let fallback = path
                .get_ident()
                .map(|name| quote!(macro_rules! #name { () => {} }));
            let (import, resolve) = (
                quote_spanned!(span=> use #path as),
                resolve(quote_spanned!(near(span)=> __callee)),
            );
            quote!(use #rt::NotAnOp as __callee; #fallback { #import __callee; #resolve })
        };
        let resolution = callee.scope.around(resolution);
        quote!(struct #marker; #[allow(non_local_definitions, unused_macros)] const _: () = { #resolution };)
    }

    /// `<Callee as Declared>`.
    pub(super) fn callee_declared(&self, index: usize) -> TokenStream {
        let (rt, marker) = (&self.rt, format_ident!("__Callee{index}"));
        let span = self.lowered.tables.callees[index].span();
        respan(
            quote!(<<#marker as #rt::Resolved>::Op as #rt::Declared>),
            near(span),
        )
    }

    pub(super) fn callee_item(&self, index: usize, item: &str) -> TokenStream {
        let (callee, item) = (self.callee_declared(index), format_ident!("{item}"));
        quote!(#callee::#item)
    }

    /// A constant as the runtime's `Table`.
    pub(super) fn constant(&self, index: usize) -> TokenStream {
        let constant = &self.lowered.tables.constants[index];
        let (span, expression) = (near(constant.span), &constant.expression);
        let rt = respan(self.rt.clone(), span);
        let function = format_ident!(
            "{}",
            if constant.is_table {
                "table"
            } else {
                "constant"
            },
            span = span
        );
        let table = constant
            .scope
            .around(quote_spanned!(span=> #rt::lanes::#function(const { &#expression })));
        quote_spanned!(span=> (#table))
    }

    /// Roughly how many vector instructions one step takes.
    fn cost(&self) -> Size {
        const WHILE_STEPS: u64 = 200;
        Size::of(
            &self.lowered.op.body.block,
            &self.lowered.tables,
            false,
            &|stmt| match stmt.expr {
                Expr::Literal(_) | Expr::Constant { index: None, .. } => Size::known(0),
                Expr::Call(call) => call.callee.map_or_else(Size::default, |callee| {
                    Size::symbolic(self.callee_item(callee, "COST"))
                }),
                Expr::While { .. } => Size::known(WHILE_STEPS),
                _ => Size::known(1),
            },
        )
    }

    /// Has rustc check the size of a body whose loops run to named constants.
    fn limit(&self) -> Option<TokenStream> {
        let (size, span) = (
            Size::operations(&self.lowered.op.body.block, &self.lowered.tables),
            near(self.declaration.name.span()),
        );
        let message = mistake::too_long(span, MAX_OPERATIONS).to_string();
        let fail = quote_spanned!(span=> ::core::panic!(#message));
        (!size.symbolic.is_empty())
            .then(|| quote!(const _: () = if #size > #MAX_OPERATIONS { #fail };))
    }

    fn ir_signature(&self) -> TokenStream {
        let generics = self
            .signature
            .generics
            .iter()
            .map(|&class| self.ir_class(class));
        let args = self.signature.args.iter().map(|arg| {
            let (name, role, ty) = (arg.name, variant(arg.role), self.ir_type(arg.ty));
            quote!(__ir::Arg { name: #name, role: __ir::Role::#role, ty: #ty })
        });
        let returns = self.signature.returns.iter().map(|&ty| self.ir_type(ty));
        quote!(__ir::Signature { generics: &[#(#generics),*], args: &[#(#args),*], returns: &[#(#returns),*] })
    }

    fn ir_dtype(&self, dtype: DType) -> TokenStream {
        let (rt, name) = (&self.rt, variant(dtype));
        quote!(#rt::DType::#name)
    }

    pub(super) fn ir_class(&self, class: Class) -> TokenStream {
        if let Class::Only(dtype) = class {
            let dtype = self.ir_dtype(dtype);
            return quote!(__ir::Class::Only(#dtype));
        }
        let name = variant(class);
        quote!(__ir::Class::#name)
    }

    fn ir_type(&self, ty: Type) -> TokenStream {
        match ty {
            Type::Concrete(dtype) => {
                let dtype = self.ir_dtype(dtype);
                quote!(__ir::Type::Concrete(#dtype))
            }
            Type::Param(index) => quote!(__ir::Type::Param(#index)),
            Type::Bits(index) => quote!(__ir::Type::Bits(#index)),
            Type::AsFloat(index) => quote!(__ir::Type::AsFloat(#index)),
            Type::AsInt(index) => quote!(__ir::Type::AsInt(#index)),
        }
    }

    fn ir_types(&self, types: &[Option<Type>]) -> TokenStream {
        let types = types.iter().map(|ty| option(ty.map(|ty| self.ir_type(ty))));
        quote!(&[#(#types),*])
    }

    pub(super) fn literal(&self, literal: Literal) -> TokenStream {
        match literal {
            Literal::Int(value) => quote!(__ir::Literal::Int(#value)),
            Literal::Float(single, double) => {
                let (single, double) = (single.to_bits(), double.to_bits());
                quote!(__ir::Literal::Float(::core::primitive::f32::from_bits(#single), ::core::primitive::f64::from_bits(#double)))
            }
            Literal::Zero => quote!(__ir::Literal::Zero),
            Literal::Min => quote!(__ir::Literal::Min),
            Literal::Max => quote!(__ir::Literal::Max),
            Literal::Bits => quote!(__ir::Literal::Bits),
        }
    }

    pub(super) fn ir_field(&self, field: Field) -> TokenStream {
        match field {
            Field::Whole => quote!(__ir::Field::Whole),
            Field::Item(item) => quote!(__ir::Field::Item(#item)),
            Field::Updated(arg) => quote!(__ir::Field::Updated(#arg)),
        }
    }

    fn ir_function(&self, function: &Function) -> TokenStream {
        let (params, block, types) = (
            function.params,
            self.ir_block(&function.block),
            self.ir_types(function.types),
        );
        quote!(__ir::Function { params: &[#(#params),*], block: #block, types: #types })
    }

    fn ir_block(&self, block: &Block) -> TokenStream {
        let stmts = block.stmts.iter().map(|Stmt { outs, expr, site }| {
            let expr = self.ir_expr(expr);
            quote!(__ir::Stmt { outs: &[#(#outs),*], expr: __ir::Expr::#expr, site: #site })
        });
        let results = block.results;
        quote!(__ir::Block { stmts: &[#(#stmts),*], results: &[#(#results),*] })
    }

    fn ir_loop(&self, Loop { init, state, body }: &Loop) -> TokenStream {
        let body = self.ir_block(body);
        quote!(__ir::Loop { init: &[#(#init),*], state: &[#(#state),*], body: #body })
    }

    fn ir_expr(&self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Literal(literal) => {
                let literal = self.literal(*literal);
                quote!(Literal(#literal))
            }
            Expr::Constant { constant, index } => {
                let index = option(*index);
                quote!(Constant { constant: #constant, index: #index })
            }
            Expr::Primitive(primitive, operands) => {
                let primitive = variant(primitive);
                quote!(Primitive(__ir::Primitive::#primitive, &[#(#operands),*]))
            }
            Expr::Call(call) => {
                let (callee, types, args) =
                    (option(call.callee), self.ir_types(call.types), call.args);
                let along = option(call.along.map(|(arg, seed)| quote!((#arg, #seed))));
                let fields = call.fields.iter().map(|&field| self.ir_field(field));
                quote!(Call(__ir::Call { callee: #callee, types: #types, args: &[#(#args),*], along: #along, fields: &[#(#fields),*] }))
            }
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => {
                let (then, otherwise) = (self.ir_block(then), self.ir_block(otherwise));
                quote!(If { condition: #condition, rare: #rare, then: #then, otherwise: #otherwise })
            }
            Expr::Match { param, arms } => {
                let (classes, blocks) = (
                    arms.iter().map(|arm| self.ir_class(arm.0)),
                    arms.iter().map(|arm| self.ir_block(&arm.1)),
                );
                quote!(Match { param: #param, arms: &[#((#classes, #blocks)),*] })
            }
            Expr::For {
                range:
                    Range {
                        start,
                        end,
                        inclusive,
                        reversed,
                    },
                counter,
                carried,
            } => {
                let range = quote!(__ir::Range { start: #start, end: #end, inclusive: #inclusive, reversed: #reversed });
                let carried = self.ir_loop(carried);
                quote!(For { range: #range, counter: #counter, carried: #carried })
            }
            Expr::While { condition, carried } => {
                let (condition, carried) = (self.ir_block(condition), self.ir_loop(carried));
                quote!(While { condition: #condition, carried: #carried })
            }
        }
    }
}
