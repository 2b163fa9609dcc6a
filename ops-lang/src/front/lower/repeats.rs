//! Gives one number to the uses of a constant, and to the calls, that are alike, so that they can be shared.

use super::{Constant, Definition, Tables};
use crate::ir::{Expr, Function};
use bumpalo::Bump;
use std::collections::HashMap;
use std::hash::Hash;

impl<'a> Tables<'a> {
    pub fn merge_repeats(&self, arena: &'a Bump, function: Function<'a>) -> Function<'a> {
        let calls = first_alike(self.calls.iter().map(Some));
        let constants = first_alike(self.constants.iter().map(spelling));
        let block = function.block.map_stmts(arena, &mut |mut stmt| {
            match &mut stmt.expr {
                Expr::Call(call) => call.number = call.number.map(|number| calls[number]),
                Expr::Constant { constant, .. } => *constant = constants[*constant],
                _ => {}
            }
            stmt
        });
        Function { block, ..function }
    }
}

fn spelling(constant: &Constant) -> Option<(String, [bool; 3])> {
    let Definition::Written(tokens, scope) = &constant.definition else {
        return None;
    };
    let text = scope.around(tokens.clone()).to_string();
    // Each `$crate` may be another crate.
    (!text.contains('$')).then_some((
        text,
        [constant.is_table, constant.is_uniform, constant.adapts],
    ))
}

/// For each key, the position of its first occurrence. `None` is like no other.
fn first_alike<K: Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> Vec<usize> {
    let mut firsts = HashMap::new();
    let first = |(position, key): (usize, Option<K>)| {
        key.map_or(position, |key| *firsts.entry(key).or_insert(position))
    };
    keys.enumerate().map(first).collect()
}
