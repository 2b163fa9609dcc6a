//! Cuts a long run of statements into functions, since LLVM's time grows with the square of a function's length.

use super::inline_when_optimised;
use super::lanes::{Printer, values};
use crate::ir::{Block, Expr, Stmt, Value};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::BTreeMap;

/// The most statements that are left in one run, and about how many go in each piece of a longer one.
const LONGEST_RUN: usize = 256;
const PIECE: usize = 96;

impl Printer<'_> {
    pub(super) fn stmts(&self, stmts: &[Stmt]) -> TokenStream {
        if self.total_length(stmts) <= LONGEST_RUN {
            return stmts.iter().map(|stmt| self.stmt(stmt)).collect();
        }
        let reads = count_reads(self.function.block);
        let mut so_far = 0;
        let pieces = stmts.split_inclusive(|stmt| {
            so_far += self.length(stmt);
            so_far >= PIECE && std::mem::take(&mut so_far) > 0
        });
        pieces.map(|piece| self.piece(piece, &reads)).collect()
    }

    /// Defines those of its values that are read elsewhere.
    fn piece(&self, stmts: &[Stmt], reads: &BTreeMap<Value, usize>) -> TokenStream {
        let rt = &self.emitter.rt;
        let inline = inline_when_optimised();
        let own_reads = count_reads(Block {
            stmts,
            results: &[],
        });
        let outs = stmts.iter().flat_map(|stmt| stmt.outs).copied();
        let outs = values(
            &outs
                .filter(|out| reads.get(out) != own_reads.get(out))
                .collect::<Vec<_>>(),
        );
        let stmts = stmts.iter().map(|stmt| self.stmt(stmt));
        quote!(let #outs = #rt::lanes::outlined(__cx, #inline || { #(#stmts)* #outs });)
    }

    /// What a statement adds to the function that it is in. A tangent that comes from many arguments may have as many directions.
    fn length(&self, stmt: &Stmt) -> usize {
        let of_block = |block: &Block| match self.total_length(block.stmts) {
            long if long > LONGEST_RUN => long / PIECE,
            short => short,
        };
        let sources = stmt
            .outs
            .iter()
            .map(|&out| self.demand.sources[out].count_ones() as usize);
        let own = 1 + sources.sum::<usize>() / 4;
        match stmt.expr {
            expr if expr.is_free() => 0,
            Expr::If {
                rare: true,
                otherwise,
                ..
            } => own + of_block(&otherwise),
            expr => own + expr.blocks().iter().map(of_block).sum::<usize>(),
        }
    }

    fn total_length(&self, stmts: &[Stmt]) -> usize {
        stmts.iter().map(|stmt| self.length(stmt)).sum()
    }
}

fn count_reads(block: Block) -> BTreeMap<Value, usize> {
    let mut counts = BTreeMap::new();
    let mut reads = block.results.to_vec();
    block.walk(&mut |stmt| reads.extend(stmt.expr.reads()));
    reads
        .into_iter()
        .for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}
