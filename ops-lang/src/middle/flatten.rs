//! Takes each compound apart into its numbers, so that no backend meets one.

use super::structures::Structures;
use crate::ir::builder::Builder;
use crate::ir::{
    Access, Block, Call, Expr, Field, Function, Key, Literal, Op, Primitive, Role, Signature, Stmt,
    Value,
};
use bumpalo::Bump;

/// Numbers keep their values, and calls are no longer grouped.
pub(super) fn flatten<'a>(
    arena: &'a Bump,
    op: &Op,
    structures: &Structures,
    function: &Function<'a>,
) -> Function<'a> {
    let types = function.types;
    let canonical: Vec<_> = types.iter().map(|&ty| structures.canonical(ty)).collect();
    if types.iter().all(|&ty| structures.compound(ty).is_none()) {
        return Function {
            types: arena.alloc_slice_copy(&canonical),
            ..*function
        };
    }
    let mut pass = Pass {
        builder: Builder::new(arena, &canonical),
        op,
        structures,
        leaves: vec![None; types.len()],
    };
    function.block.stmts.iter().for_each(|stmt| pass.stmt(stmt));
    pass.builder.finish(function.params, function.block.results)
}

struct Pass<'p, 'a> {
    builder: Builder<'a>,
    op: &'p Op<'p>,
    structures: &'p Structures,
    /// Those of each value, once it has been met.
    leaves: Vec<Option<&'a [Value]>>,
}

impl<'a> Pass<'_, 'a> {
    fn is_compound(&self, value: Value) -> bool {
        (self.structures.compound(self.builder.types[value])).is_some()
    }

    fn leaves(&mut self, value: Value) -> &'a [Value] {
        let leaves = self.leaves[value].unwrap_or_else(|| {
            let leaves = match self.structures.compound(self.builder.types[value]) {
                Some(node) => self.builder.values(self.structures.leaves(node)),
                None => vec![value],
            };
            self.builder.list(&leaves)
        });
        self.leaves[value].insert(leaves)
    }

    fn all(&mut self, values: &[Value]) -> &'a [Value] {
        let leaves: Vec<_> = values
            .iter()
            .flat_map(|&value| self.leaves(value))
            .copied()
            .collect();
        self.builder.list(&leaves)
    }

    /// Makes `out` stand for values that are already defined.
    fn alias(&mut self, out: Value, leaves: &[Value]) {
        let leaves = self.builder.list(leaves);
        match self.is_compound(out) {
            true => self.leaves[out] = Some(leaves),
            false => self
                .builder
                .push(&[out], Expr::Primitive(Primitive::Cast, leaves)),
        }
    }

    /// Defines each leaf of `out`, given its position.
    fn each(&mut self, out: Value, expr: impl Fn(usize) -> Expr<'a>) {
        for (position, &leaf) in self.leaves(out).iter().enumerate() {
            self.builder.push(&[leaf], expr(position));
        }
    }

    fn stmt(&mut self, stmt: &Stmt<'a>) {
        self.builder.site = stmt.site;
        let outs = stmt.outs;
        match stmt.expr {
            Expr::Literal(literal) => self.each(outs[0], |_| Expr::Literal(literal)),
            Expr::Constant {
                constant, index, ..
            } => self.each(outs[0], |leaf| Expr::Constant {
                constant,
                index,
                leaf,
            }),
            Expr::Primitive(_, &[copied]) if self.is_compound(copied) => {
                let leaves = self.leaves(copied);
                self.alias(outs[0], leaves)
            }
            Expr::Compound(access, operands) => self.access(access, operands, outs[0]),
            Expr::Call(
                call @ Call {
                    callee: Some(callee),
                    ..
                },
            ) => {
                let call = self.call(call, &self.op.callee(callee).signature);
                let outs = self.all(outs);
                self.builder.push(outs, Expr::Call(call));
            }
            mut expr => {
                if let Expr::For { carried, .. } | Expr::While { carried, .. } = &mut expr {
                    (carried.init, carried.state) =
                        (self.all(carried.init), self.all(carried.state));
                }
                let expr = expr.map_blocks(self.builder.arena, |block| self.block(block));
                let outs = self.all(outs);
                self.builder.copy(Stmt {
                    outs,
                    expr,
                    ..*stmt
                });
            }
        }
    }

    fn block(&mut self, block: Block<'a>) -> Block<'a> {
        self.builder.begin();
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        let results = self.all(block.results);
        self.builder.end_block(results)
    }

    fn call(&mut self, call: Call<'a>, callee: &Signature) -> Call<'a> {
        let updated: Vec<_> = callee.with_role(Role::Updated).collect();
        let field = |output: usize| match output.checked_sub(callee.returns.len()) {
            Some(nth) => Field::Updated(updated[nth]),
            None => Field::Item(output),
        };
        let spans = call.fields.iter().map(|field| field.span(callee));
        let fields: Vec<_> = spans
            .flat_map(|(first, end)| first..end)
            .map(field)
            .collect();
        let mut directions = Vec::new();
        for seeds in call.directions {
            let mut flat = Vec::new();
            for (&seed, &arg) in seeds.iter().zip(call.args) {
                match seed {
                    Some(seed) => flat.extend(self.leaves(seed).iter().copied().map(Some)),
                    None => flat.extend(self.leaves(arg).iter().map(|_| None)),
                }
            }
            // A compound has a tangent for its integers too, which the callee takes no notice of.
            for (seed, arg) in flat.iter_mut().zip(callee.args) {
                *seed = seed.filter(|_| callee.may_be_float(arg.ty));
            }
            directions.push(self.builder.list(&flat));
        }
        Call {
            args: self.all(call.args),
            directions: self.builder.list(&directions),
            fields: self.builder.list(&fields),
            ..call
        }
    }

    /// The leaves of each item of a compound.
    fn items(&mut self, whole: Value) -> Vec<Vec<Value>> {
        let node = self.structures.compound(self.builder.types[whole]);
        let mut leaves = self.leaves(whole).iter().copied();
        let items = self.structures.items(node.expect("it is a compound"));
        let count = |item| self.structures.leaves(item).len();
        let items = items.into_iter().map(count);
        items
            .map(|count| leaves.by_ref().take(count).collect())
            .collect()
    }

    fn access(&mut self, access: Access, operands: &[Value], out: Value) {
        let (whole, index) = (operands[0], operands[operands.len() - 1]);
        let leaves = match access {
            Access::Expect(..) => self.leaves(whole).to_vec(),
            Access::Get(Key::Field(item) | Key::Item(item)) => self.items(whole).swap_remove(item),
            Access::Get(Key::Computed { .. }) => {
                let mut items = self.items(whole).into_iter().enumerate();
                let first = items.next().expect("an array has an item").1;
                items.fold(first, |chosen, (position, item)| {
                    let is_reached = self.at_least(index, position);
                    self.select(is_reached, &item, &chosen)
                })
            }
            Access::Set(key) => {
                let (mut items, new) = (self.items(whole), self.leaves(operands[1]));
                match key {
                    Key::Field(item) | Key::Item(item) => items[item] = new.to_vec(),
                    Key::Computed { .. } => self.replace(&mut items, index, new),
                }
                items.concat()
            }
            Access::Length => {
                let length = self.items(whole).len() as i128;
                return self.each(out, |_| Expr::Literal(Literal::Int(length)));
            }
            Access::Zeros | Access::Zeroed => {
                return self.each(out, |_| Expr::Literal(Literal::Zero));
            }
            Access::Adapt => {
                let from = self.leaves(whole);
                return self.each(out, |leaf| {
                    Expr::Primitive(Primitive::Cast, &from[leaf..=leaf])
                });
            }
        };
        self.alias(out, &leaves);
    }

    /// Item `n` is replaced when the index passes the bound before it and not its own.
    fn replace(&mut self, items: &mut [Vec<Value>], index: Value, new: &[Value]) {
        let mut pending = new.to_vec();
        for position in (1..items.len()).rev() {
            let is_reached = self.at_least(index, position);
            items[position] = self.select(is_reached, &pending, &items[position]);
            pending = self.select(is_reached, &items[position - 1], new);
        }
        items[0] = pending;
    }

    fn at_least(&mut self, index: Value, bound: usize) -> Value {
        let builder = &mut self.builder;
        let bound = builder.literal(builder.types[index], Literal::Int(bound as i128));
        builder.compare(Primitive::Le, bound, index)
    }

    fn select(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Vec<Value> {
        let pairs = then.iter().zip(otherwise);
        (pairs.map(|(&then, &otherwise)| self.builder.select(condition, then, otherwise))).collect()
    }
}
