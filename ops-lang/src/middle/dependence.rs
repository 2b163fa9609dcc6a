//! What each value varies with.
//!
//! A function's data flow is a list of edges, and every analysis spreads sets of bits along them.

use crate::ir::{Block, Derivative, Expr, Field, Function, Stmt, Value};

/// One value has a say in another.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Edge {
    pub from: Value,
    pub to: Value,
    pub kind: EdgeKind,
}

/// What an edge does to a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// Passes it on.
    Smooth,
    /// Makes it truly zero: the edge is a rounding, a comparison or a choice.
    Flat,
    /// Leads to an integer, whose derivative is zero unless it holds a float's bits.
    Integer,
    /// Loses it, at this site.
    Lost(usize),
    /// Does what a callee does between an argument and an output.
    #[allow(missing_docs)]
    Call {
        site: usize,
        callee: usize,
        arg: usize,
        field: Field,
    },
}

/// How often a value must be worked out, from the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variation {
    /// It is a constant.
    Nothing,
    /// Once for each tensor call.
    Call,
    /// Once for each row.
    Row,
    /// Once for each element.
    Element,
}

/// The edges of a function, in the order that values are computed, so that one pass does most of the work.
pub struct Flow {
    /// A loop's come before those of its blocks, and again after them.
    pub edges: Vec<Edge>,
    values: usize,
}

impl Flow {
    /// That of one function, without its callees' own.
    pub fn of(function: &Function) -> Self {
        let mut flow = Self {
            edges: Vec::new(),
            values: function.types.len(),
        };
        flow.block(&function.block);
        flow
    }

    /// For each value, the union of the sets of those `sources` that reach it by edges that are `open`.
    pub fn forward(
        &self,
        sources: impl IntoIterator<Item = (Value, u64)>,
        open: impl Fn(&Edge) -> bool,
    ) -> Vec<u64> {
        let edges = self.edges.iter().filter(|edge| open(edge));
        self.spread(sources, edges.map(|edge| (edge.from, edge.to)))
    }

    /// The same, against the edges: the sets of the `sinks` that each value has a say in.
    pub fn backward(
        &self,
        sinks: impl IntoIterator<Item = (Value, u64)>,
        open: impl Fn(&Edge) -> bool,
    ) -> Vec<u64> {
        let edges = self.edges.iter().rev().filter(|edge| open(edge));
        self.spread(sinks, edges.map(|edge| (edge.to, edge.from)))
    }

    /// That of each value, given that of the function's parameters.
    pub fn variations(
        &self,
        params: impl IntoIterator<Item = (Value, Variation)>,
    ) -> Vec<Variation> {
        let levels = [
            Variation::Nothing,
            Variation::Call,
            Variation::Row,
            Variation::Element,
        ];
        let sources = params
            .into_iter()
            .map(|(param, level)| (param, 1 << level as u8));
        let sets = self.forward(sources, |_| true).into_iter();
        sets.map(|set| levels[(set | 1).ilog2() as usize]).collect()
    }

    fn spread(
        &self,
        sources: impl IntoIterator<Item = (Value, u64)>,
        steps: impl Iterator<Item = (Value, Value)> + Clone,
    ) -> Vec<u64> {
        let mut sets = vec![0; self.values];
        sources
            .into_iter()
            .for_each(|(value, set)| sets[value] |= set);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (from, to) in steps.clone() {
                has_grown |= sets[from] & !sets[to] != 0;
                sets[to] |= sets[from];
            }
        }
        sets
    }

    fn block(&mut self, block: &Block) {
        for stmt in block.stmts {
            if stmt.expr.carried().is_some() {
                self.stmt(stmt);
            }
            stmt.expr
                .blocks()
                .iter()
                .for_each(|inner| self.block(inner));
            self.stmt(stmt);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let Stmt { outs, expr, site } = *stmt;
        match expr {
            Expr::Literal(_) => {}
            Expr::Constant { .. } => self.all(&expr.operands(), outs, EdgeKind::Integer),
            Expr::Primitive(primitive, operands) => {
                let kind = match primitive.derivative() {
                    Derivative::Flat => EdgeKind::Flat,
                    Derivative::Bitwise => EdgeKind::Integer,
                    Derivative::Lost => EdgeKind::Lost(site),
                    _ => EdgeKind::Smooth,
                };
                self.all(operands, outs, kind);
            }
            Expr::Compound(access, operands) => {
                let (moved, others) = operands.split_at(access.moved());
                self.all(moved, outs, EdgeKind::Smooth);
                self.all(others, outs, EdgeKind::Flat);
            }
            // Once it is linked, a call has only arguments and results.
            Expr::Call(call) if call.fields.is_empty() => {
                self.all(call.args, outs, EdgeKind::Smooth)
            }
            Expr::Call(call) => {
                for (&to, &field) in outs.iter().zip(call.fields.iter().cycle()) {
                    for (arg, &from) in call.args.iter().enumerate() {
                        let kind = call
                            .callee
                            .map_or(EdgeKind::Smooth, |callee| EdgeKind::Call {
                                site,
                                callee,
                                arg,
                                field,
                            });
                        self.edges.push(Edge { from, to, kind });
                    }
                }
                let tangents = outs.chunks(call.fields.len()).skip(1);
                for (seeds, tangents) in call.directions.iter().zip(tangents) {
                    let seeds: Vec<_> = seeds.iter().flatten().copied().collect();
                    self.all(&seeds, tangents, EdgeKind::Smooth);
                }
            }
            Expr::If { .. } | Expr::Match { .. } => {
                self.all(&expr.operands(), outs, EdgeKind::Flat);
                for block in expr.blocks() {
                    self.each(
                        block.results.iter().copied().zip(outs.iter().copied()),
                        EdgeKind::Smooth,
                    );
                }
            }
            Expr::For { range, carried, .. } => {
                self.all(&[range.start, range.end], &expr.bound(), EdgeKind::Flat);
                self.each(carried.moves(outs), EdgeKind::Smooth);
            }
            Expr::While { condition, carried } => {
                self.all(condition.results, carried.state, EdgeKind::Flat);
                self.each(carried.moves(outs), EdgeKind::Smooth);
            }
        }
    }

    fn each(&mut self, pairs: impl IntoIterator<Item = (Value, Value)>, kind: EdgeKind) {
        self.edges
            .extend(pairs.into_iter().map(|(from, to)| Edge { from, to, kind }));
    }

    /// From every source to every target.
    fn all(&mut self, sources: &[Value], targets: &[Value], kind: EdgeKind) {
        for &from in sources {
            self.edges
                .extend(targets.iter().map(|&to| Edge { from, to, kind }));
        }
    }
}
