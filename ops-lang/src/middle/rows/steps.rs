//! Adds steps to a program that is being made, and keeps what is known of their values.

use super::inline::{Frame, Inliner};
use super::program::Slot;
use super::routine::{Builtin, Routine, RoutineKind};
use super::segment::Part;
use crate::DType;
use crate::ir::{Op, Value};

/// What is known of a value while a program is being made.
#[derive(Clone, Default)]
pub(super) struct Fact {
    /// Whether a gradient may flow through it.
    pub is_active: bool,
    /// That of the step that defines it.
    pub guard: Option<Value>,
    /// The sum of what its readers have handed back: for the whole row if it is uniform, and else for each element.
    pub adjoint: Option<Value>,
    /// The value that it only renames, so as to have an adjoint of its own.
    pub copy_of: Option<Value>,
}

pub(super) type RoutineKey<'a> = (
    *const Op<'a>,
    Vec<DType>,
    Option<Part>,
    Option<(Builtin, DType)>,
);

impl<'a: 'b, 'b> Inliner<'a, 'b> {
    pub fn fact(&mut self, value: Value) -> &mut Fact {
        self.facts
            .resize(self.program.values.len(), Fact::default());
        &mut self.facts[value]
    }

    /// The same value, with no gradient.
    pub fn copy(&mut self, value: Value) -> Value {
        let Slot { dtype, variation } = self.program.values[value];
        let copy = self.program.value(dtype, variation);
        let (guard, copy_of) = (self.guard, self.fact(value).copy_of.or(Some(value)));
        *self.fact(copy) = Fact {
            guard,
            copy_of,
            ..Fact::default()
        };
        copy
    }

    pub fn apply_part(
        &mut self,
        frame: &Frame<'a, 'b>,
        part: Part,
        args: &[Value],
        dtypes: &[DType],
    ) -> Vec<Value> {
        let kind = RoutineKind::Segment {
            part,
            calls: frame.calls.clone(),
        };
        let routine = self.routine(frame.op, &frame.types, kind);
        self.apply(routine, args, dtypes)
    }

    /// Its result has the dtype of its last argument.
    pub fn builtin(&mut self, builtin: Builtin, args: &[Value]) -> Value {
        let dtype = self.program.dtype(args[args.len() - 1]);
        let routine = self.routine(
            self.root.0,
            self.root.1,
            RoutineKind::Builtin(builtin, dtype),
        );
        self.apply(routine, args, &[dtype])[0]
    }

    fn apply(&mut self, routine: usize, args: &[Value], dtypes: &[DType]) -> Vec<Value> {
        let guard = self.guard;
        let outs = self.program.apply(routine, args, dtypes, guard);
        outs.iter().for_each(|&out| self.fact(out).guard = guard);
        outs
    }

    pub fn routine(&mut self, op: &'a Op<'a>, types: &[DType], kind: RoutineKind) -> usize {
        let key = match kind {
            RoutineKind::Segment { part, .. } => {
                (std::ptr::from_ref(op), types.to_vec(), Some(part), None)
            }
            RoutineKind::Form(_) => (std::ptr::from_ref(op), types.to_vec(), None, None),
            RoutineKind::Builtin(builtin, dtype) => {
                (std::ptr::null(), Vec::new(), None, Some((builtin, dtype)))
            }
        };
        *self.routines.entry(key).or_insert_with(|| {
            self.program.routines.push(Routine {
                op,
                types: types.to_vec(),
                kind,
            });
            self.program.routines.len() - 1
        })
    }
}
