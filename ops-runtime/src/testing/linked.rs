//! One form of an op as the harness interprets and inspects it.

use crate::host::memo::Memo;
use crate::kernel::description::Description;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::{Block, Expr, Stmt};
use opsmith_lang::middle::link::{Instance, link, link_with_detach};
use opsmith_lang::middle::rows::Program;
use opsmith_lang::{Bump, DType};

/// By the op's address.
static LINKED: Memo<(usize, Form, &'static [DType]), Linked> = Memo::new();

pub(super) struct Linked {
    /// Callees come before callers. Without a `program`, the form's own function is last.
    pub instances: Vec<Instance<'static>>,
    /// For each instance, whether it or a callee has a reduction.
    pub spans_row: Vec<bool>,
    /// A row op's backward pass, and the instance of each of its routines.
    pub program: Option<(Program<'static>, Vec<usize>)>,
}

impl Linked {
    /// # Panics
    /// If no call of this form could run.
    pub fn of(&Description { op, types, .. }: &Description, form: Form) -> &'static Self {
        LINKED.get(&(std::ptr::from_ref(op).addr(), form, types), || {
            let arena: &Bump = Box::leak(Box::default());
            let (instances, program) = match (form, op.signature.row) {
                (Form::Value, _) => (link_with_detach(arena, op, types), None),
                (_, None) => (link(arena, op, form, types), None),
                (_, Some(_)) => {
                    let program = Program::link(op, form, types).unwrap_or_else(|reason| {
                        panic!("`{}{}` can't run: {reason}", op.name, form.suffix())
                    });
                    let (instances, routines) = program.instances(arena);
                    (instances, Some((program, routines)))
                }
            };
            let mut linked = Self {
                instances,
                spans_row: Vec::new(),
                program,
            };
            for position in 0..linked.instances.len() {
                let spans_row = linked.has_reduction(&linked.instances[position].function.block);
                linked.spans_row.push(spans_row);
            }
            linked
        })
    }

    /// Visits each statement that can run, with its function.
    pub fn inspect(&self, mut visit: impl FnMut(&Stmt, &Instance)) {
        for instance in &self.instances {
            instance.walk(&mut |stmt| visit(stmt, instance));
        }
    }

    pub fn has(&self, is_wanted: impl Fn(Expr) -> bool) -> bool {
        let mut found = false;
        self.inspect(|stmt, _| found |= is_wanted(stmt.expr));
        found
    }

    /// Whether the block or a callee has one.
    pub fn has_reduction(&self, block: &Block) -> bool {
        let mut found = false;
        block.walk(&mut |stmt| {
            found |= match stmt.expr {
                Expr::Call(call) => self.spans_row[call.instance()],
                expr => expr.spans_row(),
            }
        });
        found
    }

    /// Whether an argument of a value reaches a surrogate rule. It does if any part of a statement reads it.
    pub fn reaches_surrogate(&self, arg: usize) -> bool {
        let has_any = |instance: &Instance| instance.op.rules.iter().any(|rule| rule.surrogate);
        self.instances.iter().any(has_any) && self.reaches_from(self.instances.len() - 1, arg)
    }

    fn reaches_from(&self, instance: usize, arg: usize) -> bool {
        let instance = &self.instances[instance];
        if let Some(rule) = instance.op.rule(arg) {
            return rule.surrogate;
        }
        let mut moves = vec![false; instance.function.types.len()];
        moves[instance.function.params[arg]] = true;
        let mut before = Vec::new();
        while before != moves {
            before = moves.clone();
            instance.walk(&mut |stmt| {
                if stmt.expr.reads().iter().any(|&read| moves[read]) {
                    for &value in stmt.outs.iter().chain(&stmt.expr.bound()) {
                        moves[value] |= instance.dtype(value).is_float();
                    }
                }
            });
        }
        let mut found = false;
        instance.walk(&mut |stmt| {
            if let Expr::Call(call) = stmt.expr {
                let mut moving = (0..call.args.len()).filter(|&arg| moves[call.args[arg]]);
                found = found || moving.any(|arg| self.reaches_from(call.instance(), arg));
            }
        });
        found
    }
}
