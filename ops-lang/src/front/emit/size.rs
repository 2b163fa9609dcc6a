//! How large an op is, which rustc works out from its callees and its constants.

use super::{Emitter, near};
use crate::front::lower::Size;
use crate::front::{MAX_OPERATIONS, MAX_OPERATIONS_WITH_CALLS, mistake};
use crate::ir::form::Form;
use crate::ir::{Block, Expr, Subject};
use crate::middle::hoist;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

/// A block's calls of each callee, and last its other operations: outside rare branches, and within them.
struct Counts(Vec<[u64; 2]>);

impl Counts {
    fn new(callees: usize) -> Self {
        Self(vec![[0; 2]; callees + 1])
    }

    fn add(&mut self, block: &Block, is_rare: bool) {
        let callees = self.0.len() - 1;
        for stmt in block.stmts {
            match stmt.expr {
                expr if expr.is_free() => {}
                // Only one arm is compiled.
                Expr::Match { subject, arms } => {
                    let before = self.0.clone();
                    for arm in &arms[usize::from(matches!(subject, Subject::Short(_)))..] {
                        let mut with_arm = Self(before.clone());
                        with_arm.add(&arm.1, is_rare);
                        let pairs = self
                            .0
                            .as_flattened_mut()
                            .iter_mut()
                            .zip(with_arm.0.as_flattened());
                        pairs.for_each(|(most, &count)| *most = count.max(*most));
                    }
                }
                Expr::Call(call) => {
                    self.0[call.callee.unwrap_or(callees)][usize::from(is_rare)] += 1
                }
                expr => {
                    self.0[callees][usize::from(is_rare)] += 1;
                    let mut starts_rare = matches!(expr, Expr::If { rare: true, .. });
                    for inner in expr.blocks() {
                        self.add(&inner, std::mem::take(&mut starts_rare) || is_rare);
                    }
                }
            }
        }
    }
}

impl Emitter<'_> {
    /// An expression for the `CodeSize` of a block.
    fn size_of(&self, block: &Block) -> TokenStream {
        let rt = &self.rt;
        let mut counts = Counts::new(self.lowered.tables.callees.len());
        counts.add(block, false);
        let [usual, rare] = counts.0.pop().unwrap_or_default();
        let called = counts.0.iter().enumerate().filter(|each| each.1 != &[0; 2]);
        let calls = called.map(|(callee, [usual, rare])| {
            let size = self.callee_item(callee, "SIZE");
            quote!((#size, [#usual, #rare]))
        });
        quote!(#rt::CodeSize::of([#usual, #rare], &[#(#calls),*]))
    }

    /// A constant that says whether a rare branch is short. A gradient's retry never is: it has a loop, or calls the op again.
    pub(super) fn is_short_branch(&self, block: &Block) -> TokenStream {
        let mut repeats = false;
        block.walk(&mut |stmt| {
            repeats |= stmt.expr.carried().is_some()
                || matches!(stmt.expr, Expr::Call(call) if call.callee.is_none());
        });
        let size = self.size_of(block);
        match repeats {
            true => quote!(false),
            false => quote!(#size.is_short_branch()),
        }
    }

    /// `__SIZE`, and the refusal of an op whose calls make it too large.
    pub(super) fn code_size(&self) -> TokenStream {
        let rt = &self.rt;
        let span = near(self.declaration.name.span());
        let message = mistake::too_many_calls(span, MAX_OPERATIONS_WITH_CALLS).to_string();
        let fail = quote_spanned!(span=> ::core::panic!(#message));
        let limit = (self.lowered.body_callees > 0)
            .then(|| quote!(const _: () = if __SIZE.is_first_beyond(#MAX_OPERATIONS_WITH_CALLS) { #fail };));
        let size = self.unless_recursive(self.size_of(&self.lowered.op.body.block));
        quote! {
            const __SIZE: #rt::CodeSize = #size;
            #limit
        }
    }

    /// Roughly how many vector instructions one step takes, without the work that is hoisted.
    pub(super) fn cost(&self) -> Size {
        let body = &self.lowered.op.body;
        let hoisted = hoist::split(self.arena, body, Form::Value.of(&self.signature), &|_| true);
        self.cost_of(if hoisted.is_costly {
            &hoisted.element
        } else {
            &body.block
        })
    }

    pub(super) fn cost_of(&self, block: &Block) -> Size {
        const WHILE_STEPS: u64 = 200;
        Size::of(
            block,
            &self.lowered.tables,
            false,
            &|stmt| match stmt.expr {
                expr if expr.is_free() => Size::known(0),
                Expr::Call(call) => call.callee.map_or_else(Size::default, |callee| {
                    Size::symbolic(self.callee_item(callee, "COST"))
                }),
                Expr::While { .. } => Size::known(WHILE_STEPS),
                _ => Size::known(1),
            },
        )
    }

    /// Has rustc check the size of a body whose loops run to named constants.
    pub(super) fn limit(&self) -> Option<TokenStream> {
        let (body, tables) = (&self.lowered.op.body.block, &self.lowered.tables);
        let size = Some(Size::operations(body, tables)).filter(|size| size.exact().is_none())?;
        let span = near(Size::longest_loop(body, tables)?);
        let message = mistake::too_long(span, MAX_OPERATIONS).to_string();
        let fail = quote_spanned!(span=> ::core::panic!(#message));
        Some(quote!(const _: () = if #size > #MAX_OPERATIONS { #fail };))
    }
}
