//! Prints a function of the IR as Rust that is generic over lanes, for rustc to type and compile.

use super::{Emitter, inline_when_optimised, near, respan, tree};
use crate::DType;
use crate::ir::{
    Access, Block, Class, Expr, Function, Literal, Loop, Primitive, Range, Stmt, Subject, Type,
    Value,
};
use crate::middle::demand::{Demand, OUTPUTS, Purposes};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

/// The variable that holds a value.
pub(super) fn name(value: Value) -> Ident {
    format_ident!("__v{value}")
}

pub(super) fn placed(value: Value, span: Span) -> Ident {
    format_ident!("__v{value}", span = near(span))
}

pub(super) fn values(values: &[Value]) -> TokenStream {
    tree(
        &values
            .iter()
            .map(|&value| quote::ToTokens::into_token_stream(name(value)))
            .collect::<Vec<_>>(),
    )
}

/// The variable whose type stands for a type variable, across closures that share no values.
pub(super) fn witness(variable: usize) -> Ident {
    format_ident!("__t{variable}")
}

/// The type parameter of a derivative for the directions along which any of these is wanted.
pub(super) fn directions_name(purposes: Purposes) -> Ident {
    format_ident!("__D{purposes:x}")
}

impl Emitter<'_> {
    /// The statements of `function`, which expect the lanes in `__cx` and the parameters by [`name`].
    pub(super) fn statements(&self, function: &Function) -> TokenStream {
        Printer::new(self, function).stmts(function.block.stmts)
    }
}

pub(super) struct Printer<'p> {
    pub emitter: &'p Emitter<'p>,
    pub function: &'p Function<'p>,
    pub demand: Demand,
    /// In a derivative, each set of purposes that has been given a [type parameter](directions_name).
    pub named: Option<RefCell<BTreeSet<Purposes>>>,
    /// Whether a rare branch is being printed.
    pub is_rare: Cell<bool>,
    /// Whether each type variable has a [`witness`], to which its values are tied.
    pub has_witnesses: bool,
}

impl<'p> Printer<'p> {
    /// For a function whose results are all wanted, and whose values are all plain lanes.
    pub fn new(emitter: &'p Emitter<'p>, function: &'p Function<'p>) -> Self {
        let demand = Demand::of(function, &[], function.block.results);
        Self {
            emitter,
            function,
            demand,
            named: None,
            is_rare: Cell::new(false),
            has_witnesses: false,
        }
    }

    /// For a derivative, in which a tangent holds lanes for each of its caller's directions.
    pub fn of_derivative(
        emitter: &'p Emitter<'p>,
        function: &'p Function<'p>,
        seeds: &[(Value, usize)],
    ) -> Self {
        let results = function.block.results;
        let demand = Demand::of(function, seeds, &results[..results.len() / 2]);
        Self {
            emitter,
            function,
            demand,
            named: Some(RefCell::default()),
            is_rare: Cell::new(false),
            has_witnesses: false,
        }
    }

    /// The type of the directions along which any of these is wanted.
    pub fn directions(&self, purposes: Purposes) -> TokenStream {
        let rt = &self.emitter.rt;
        match &self.named {
            _ if purposes == 0 => quote!(#rt::Off),
            None => quote!(#rt::On),
            Some(named) => {
                named.borrow_mut().insert(purposes);
                let name = directions_name(purposes);
                quote!(#name)
            }
        }
    }

    /// A value in a place that has tangents from these `sources`. One that isn't a tangent is a zero.
    pub fn widened(&self, value: Value, sources: Purposes) -> TokenStream {
        let rt = &self.emitter.rt;
        let own = self.demand.sources[value];
        let value = name(value);
        if own == sources {
            return quote!(#value);
        }
        let directions = self.directions(sources);
        match own {
            0 => quote!(#rt::tangents::zero::<#directions, _, _>(#value)),
            _ => quote!(#rt::tangents::widen::<#directions, _, _, _>(#value)),
        }
    }

    /// The `values`, as a tree that the `targets` can be given.
    fn handed_to(&self, values: &[Value], targets: &[Value]) -> TokenStream {
        let widened =
            |(&value, &target): (&Value, &Value)| self.widened(value, self.demand.sources[target]);
        tree(&values.iter().zip(targets).map(widened).collect::<Vec<_>>())
    }

    /// An expression for the block's results, on the lanes that `context` leaves active.
    fn block(&self, block: &Block, targets: &[Value], context: TokenStream) -> TokenStream {
        let stmts = self.stmts(block.stmts);
        let results = self.handed_to(block.results, targets);
        let context = (!block.stmts.is_empty()).then(|| quote!(let __cx = #context;));
        quote!({ #context #stmts #results })
    }

    pub fn type_of(&self, value: Value, lanes: TokenStream) -> TokenStream {
        let rt = &self.emitter.rt;
        let ty = self.emitter.ty(self.function.types[value]);
        match self.demand.sources[value] {
            0 => quote!(#rt::Lanewise<#ty, #lanes>),
            sources => {
                let directions = self.directions(sources);
                quote!(#rt::Tangents<#ty, #directions, #lanes>)
            }
        }
    }

    /// Skips a loop or a rare branch that nothing wants. LLVM drops only plain arithmetic by itself.
    fn if_wanted(&self, stmt: &Stmt, value: TokenStream) -> TokenStream {
        let is_costly =
            matches!(stmt.expr, Expr::If { rare: true, .. }) || stmt.expr.carried().is_some();
        let purposes = self.demand.of_any(stmt.outs);
        if !is_costly || purposes == OUTPUTS && self.named.is_none() {
            return value;
        }
        let rt = &self.emitter.rt;
        let directions = self.directions(purposes);
        quote!(if const { <#directions as #rt::Directions>::ANY } { #value } else { #rt::lanes::skipped(__cx) })
    }

    /// Gives each of the values whose type is a variable that of its witness.
    pub fn ties(&self, values: &[Value]) -> TokenStream {
        let rt = &self.emitter.rt;
        let tie = |&value: &Value| match self.function.types[value] {
            Type::Variable(variable) if self.has_witnesses => {
                let (witness, value) = (witness(variable), name(value));
                Some(quote!(#rt::segments::tie(#witness, &#value);))
            }
            _ => None,
        };
        values.iter().filter_map(tie).collect()
    }

    pub fn stmt(&self, stmt: &Stmt) -> TokenStream {
        let mut tokens = self.definition(stmt);
        tokens.extend(self.ties(stmt.outs));
        tokens
    }

    fn definition(&self, stmt: &Stmt) -> TokenStream {
        let site = &self.emitter.lowered.tables.sites[stmt.site];
        let rt = respan(self.emitter.rt.clone(), near(site.span));
        let span = near(site.span);
        let value = match stmt.expr {
            Expr::Call(call) => return self.call(stmt, &call, site),
            // It may be a compound.
            Expr::Literal(Literal::Zero) => quote_spanned!(span=> #rt::lanes::skipped(__cx)),
            Expr::Primitive(Primitive::Cast, &[from]) | Expr::Compound(Access::Adapt, &[from])
                if self.function.types[from] == self.function.types[stmt.outs[0]] =>
            {
                values(&[from])
            }
            Expr::Compound(access, operands) => self.access(access, operands, stmt.outs[0], span),
            Expr::Literal(literal) => {
                // Where the type is known, lowering has checked that the literal suits it.
                let function = match (literal, self.function.types[stmt.outs[0]].known()) {
                    (Literal::Float(..), None) => quote_spanned!(span=> float_literal),
                    (Literal::Int(_), None) => quote_spanned!(span=> int_literal),
                    _ => quote_spanned!(span=> literal),
                };
                let literal = self.emitter.literal(literal);
                quote_spanned!(span=> #rt::lanes::#function(__cx, #literal))
            }
            Expr::Constant {
                constant, index, ..
            } => {
                let mut table = self.emitter.constant(constant);
                let used = &self.emitter.lowered.tables.constants[constant];
                if used.adapts {
                    let ty = self.emitter.ty(self.function.types[stmt.outs[0]]);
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
                let module = match self.demand.sources[stmt.outs[0]] {
                    0 => quote_spanned!(span=> lanes),
                    _ => quote_spanned!(span=> tangents),
                };
                let context = matches!(primitive, Primitive::ChainMul | Primitive::ChainDiv)
                    .then(|| quote!(__cx,));
                quote_spanned!(span=> #rt::#module::#function(#context #(#operands),*))
            }
            Expr::If {
                condition,
                rare,
                then,
                otherwise,
            } => self.branch(name(condition), rare, [&then, &otherwise], stmt.outs, span),
            Expr::Match { subject, arms } => {
                let arm = |(class, block): &(Class, Block)| {
                    (
                        self.is_in(subject, *class),
                        self.block(block, stmt.outs, quote!(__cx)),
                    )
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
        let value = self.if_wanted(stmt, value);
        let types: Vec<_> = stmt
            .outs
            .iter()
            .map(|&out| self.type_of(out, quote!(_)))
            .collect();
        let outs = respan(values(stmt.outs), span);
        let types = tree(&types);
        quote_spanned!(span=> let #outs: #types = #value;)
    }

    /// Whether an arm of a `Match` applies.
    fn is_in(&self, subject: Subject, class: Class) -> TokenStream {
        let rt = &self.emitter.rt;
        let class = self.emitter.ir_class(class);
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
            Subject::Short(param) => {
                let (ty, single) = (ty(param), self.emitter.ir_class(Class::Only(DType::F32)));
                quote!(const { #rt::is_in::<#ty>(#single) } && __cx.shortens(#param))
            }
            Subject::TypeOf(value) => {
                let value = name(value);
                quote!(#rt::lanes::has_type(&#value, #class))
            }
        }
    }

    fn branch(
        &self,
        condition: Ident,
        rare: bool,
        [then, otherwise]: [&Block; 2],
        outs: &[Value],
        span: Span,
    ) -> TokenStream {
        let rt = respan(self.emitter.rt.clone(), span);
        let condition = Ident::new(&condition.to_string(), span);
        let otherwise = self.block(otherwise, outs, quote!(__cx.unless(__condition)));
        let merge = if rare {
            let (is_short, inline) = (self.emitter.is_short_branch(then), inline_when_optimised());
            let was_rare = self.is_rare.replace(true);
            let then = self.block(then, outs, quote!(__active));
            self.is_rare.set(was_rare);
            quote!(#rt::lanes::rarely::<{ #is_short }, _, _>(__cx.when(__condition), #otherwise, #inline move |__active| #then))
        } else {
            let then = self.block(then, outs, quote!(__cx.when(__condition)));
            quote_spanned!(span=> #rt::lanes::select(__condition, #then, #otherwise))
        };
        quote_spanned!(span=> {
            let __condition: #rt::Lanewise<::core::primitive::bool, _> = #condition;
            #merge
        })
    }

    fn for_loop(&self, range: Range, counter: Value, carried: &Loop) -> TokenStream {
        let rt = &self.emitter.rt;
        let start = name(range.start);
        let end = name(range.end);
        let inclusive = range.inclusive;
        let reversed = range.reversed;
        let init = self.handed_to(carried.init, carried.state);
        let state = values(carried.state);
        let counter = name(counter);
        let step = self.block(&carried.body, carried.state, quote!(__cx));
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
        let (init, state) = (
            self.handed_to(carried.init, carried.state),
            values(carried.state),
        );
        let condition = self.block(condition, condition.results, quote!(__looping));
        let step = self.block(&carried.body, carried.state, quote!(__looping));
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
