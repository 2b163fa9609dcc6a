//! Works a repeated subexpression out once.

use crate::ir::{Access, Block, Call, Expr, Function, Literal, Primitive, Stmt, Type, Value};
use bumpalo::Bump;
use std::collections::HashMap;

/// Drops each statement that an earlier one, or one of its own operands, can stand in for. Values keep
/// their numbers.
pub fn share_subexpressions<'a>(arena: &'a Bump, function: &Function<'a>) -> Function<'a> {
    let mut pass = Pass {
        arena,
        types: function.types,
        replacements: (0..function.types.len()).collect(),
        is_one: vec![false; function.types.len()],
        available: HashMap::new(),
    };
    Function {
        block: pass.block(function.block),
        ..*function
    }
}

/// What a statement with no blocks computes.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Computation<'a> {
    Literal(std::mem::Discriminant<Literal>, i128),
    Constant(usize, Option<Value>, usize),
    Compound(Access, &'a [Value]),
    Primitive(Primitive, &'a [Value]),
    Call(Call<'a>),
}

/// With the types of its results, on which a literal, a cast or a call depends.
type Key<'a> = (Computation<'a>, Vec<Type>);

struct Pass<'a> {
    arena: &'a Bump,
    types: &'a [Type],
    replacements: Vec<Value>,
    is_one: Vec<bool>,
    /// The statements of the enclosing blocks so far.
    available: HashMap<Key<'a>, &'a [Value]>,
}

impl<'a> Pass<'a> {
    fn block(&mut self, block: Block<'a>) -> Block<'a> {
        let (mut stmts, mut added) = (Vec::new(), Vec::new());
        for stmt in block.stmts {
            let expr = stmt
                .expr
                .map_values(self.arena, &|value| self.replacements[value]);
            let key = self.key(expr, stmt.outs);
            let earlier = key
                .as_ref()
                .and_then(|key| self.available.get(key).copied());
            if let Some(values) = self.identity(expr, stmt.outs).or(earlier) {
                for (&out, &value) in stmt.outs.iter().zip(values) {
                    self.replacements[out] = value;
                }
                continue;
            }
            for (key, outs) in key
                .map(|key| (key, stmt.outs))
                .into_iter()
                .chain(self.values_alone(expr, stmt.outs))
            {
                self.available.insert(key.clone(), outs);
                added.push(key);
            }
            if let Expr::Literal(Literal::Int(1) | Literal::Float(1.0, 1.0)) = expr {
                self.is_one[stmt.outs[0]] = true;
            }
            let expr = self.blocks(expr);
            stmts.push(Stmt { expr, ..*stmt });
        }
        for key in &added {
            self.available.remove(key);
        }
        let results = block
            .results
            .iter()
            .map(|&result| self.replacements[result]);
        Block {
            stmts: self.arena.alloc_slice_copy(&stmts),
            results: self.arena.alloc_slice_fill_iter(results),
        }
    }

    /// A rare branch works things out afresh, so that the usual path needn't keep them for it.
    fn blocks(&mut self, expr: Expr<'a>) -> Expr<'a> {
        let mut is_rare = matches!(expr, Expr::If { rare: true, .. });
        expr.map_blocks(self.arena, |block| {
            if !std::mem::take(&mut is_rare) {
                return self.block(block);
            }
            let outside = std::mem::take(&mut self.available);
            let block = self.block(block);
            self.available = outside;
            block
        })
    }

    /// The operand that a statement gives back unchanged.
    fn identity(&self, expr: Expr<'a>, outs: &[Value]) -> Option<&'a [Value]> {
        use Primitive::{Cast, ChainMul};
        match expr {
            Expr::Primitive(Cast, from) if self.types[from[0]] == self.types[outs[0]] => Some(from),
            Expr::Primitive(ChainMul, factors) if self.is_one[factors[1]] => Some(&factors[..1]),
            Expr::Primitive(ChainMul, factors) if self.is_one[factors[0]] => Some(&factors[1..]),
            _ => None,
        }
    }

    /// A call for tangents also serves a later call for the values.
    fn values_alone(&self, expr: Expr<'a>, outs: &'a [Value]) -> Option<(Key<'a>, &'a [Value])> {
        let Expr::Call(
            call @ Call {
                directions: [_, ..],
                ..
            },
        ) = expr
        else {
            return None;
        };
        let values = &outs[..call.fields.len()];
        let plain = Expr::Call(Call {
            directions: &[],
            is_plain: false,
            ..call
        });
        Some((self.key(plain, values)?, values))
    }

    fn key(&self, expr: Expr<'a>, outs: &[Value]) -> Option<Key<'a>> {
        let computation = match expr {
            Expr::Literal(literal) => {
                let bits = match literal {
                    Literal::Int(whole) => whole,
                    Literal::Float(single, double) => {
                        i128::from(single.to_bits()) << 64 | i128::from(double.to_bits())
                    }
                    _ => 0,
                };
                Computation::Literal(std::mem::discriminant(&literal), bits)
            }
            Expr::Constant {
                constant,
                index,
                leaf,
            } => Computation::Constant(constant, index, leaf),
            Expr::Compound(access, operands) => Computation::Compound(access, operands),
            Expr::Primitive(primitive, operands) => Computation::Primitive(primitive, operands),
            Expr::Call(call) => Computation::Call(call),
            _ => return None,
        };
        Some((
            computation,
            outs.iter().map(|&out| self.types[out]).collect(),
        ))
    }
}
