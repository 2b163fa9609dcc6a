//! Which branches are better worked out on both sides, and then chosen between, as the CPU does with all of them.
//!
//! Neighbouring threads mostly take both sides anyway, and straight code lets a compiler overlap several elements.

use crate::ir::{Block, Expr, Primitive};
use crate::middle::link::Instance;

/// The most operations on both sides. Beyond that, skipping one where threads agree is worth a branch.
const MOST_OPERATIONS: usize = 64;

/// For each instance, its operations if all are quick whatever their operands.
pub(super) struct Speculation(Vec<Option<usize>>);

impl Speculation {
    pub fn new(instances: &[Instance]) -> Self {
        let mut known = Self(Vec::new());
        for instance in instances {
            let operations = known.operations(instance, &[instance.function.block]);
            known.0.push(operations);
        }
        known
    }

    /// Given both sides of a branch in an instance.
    pub fn suits(&self, instance: &Instance, sides: &[Block]) -> bool {
        self.operations(instance, sides).is_some()
    }

    fn operations(&self, instance: &Instance, blocks: &[Block]) -> Option<usize> {
        let mut total = 0;
        for stmt in blocks.iter().flat_map(|block| block.stmts) {
            total += match stmt.expr {
                _ if instance.is_free(stmt) => 0,
                Expr::Primitive(Primitive::Div | Primitive::Sqrt | Primitive::LookUp, _) => {
                    return None;
                }
                Expr::Primitive(..) => 1,
                Expr::Call(call) => self.0[call.instance()]?,
                Expr::If { rare: false, .. } => {
                    1 + self.operations(instance, &stmt.expr.blocks())?
                }
                _ => return None,
            };
        }
        (total <= MOST_OPERATIONS).then_some(total)
    }
}
