//! What every target prints a kernel from.

use super::spec::Slot;
use super::{BoundTensor, Spec, print};
use crate::DType;
use crate::ir::Op;
use crate::ir::form::FormSignature;
use crate::middle::link::{Instance, link};
use bumpalo::Bump;

/// The functions of one form of an op, and the operands of its kernel.
pub(super) struct Linked<'a> {
    pub op: &'a Op<'a>,
    pub signature: FormSignature<'a>,
    pub slots: Vec<Slot>,
    pub instances: Vec<Instance<'a>>,
}

impl<'a> Linked<'a> {
    pub fn new(arena: &'a Bump, op: &'a Op<'a>, spec: &Spec) -> Self {
        Self {
            op,
            signature: spec.form.of(&op.signature),
            slots: spec.slots(op),
            instances: link(arena, op, spec.form, &spec.types),
        }
    }

    /// The position of the instance that computes an element.
    pub fn element(&self) -> usize {
        self.instances.len() - 1
    }

    /// The name of its function.
    pub fn function_name(&self, prefix: &str) -> String {
        print::function_name(prefix, &self.instances, self.element())
    }

    /// Whether any of the functions has an f64.
    pub fn uses_f64(&self) -> bool {
        self.instances.iter().any(|instance| {
            let is_f64 = |&value: &usize| instance.dtype(value) == DType::F64;
            let mut found = instance.function.params.iter().any(is_f64);
            instance.walk(&mut |stmt| found |= stmt.outs.iter().any(is_f64));
            found
        })
    }

    /// The slots, but for the outputs of updated arguments, which come last.
    pub fn operands(&self) -> &[Slot] {
        &self.slots[..self.signature.operands().count()]
    }

    /// A binding for each tensor, after that of the arguments.
    pub fn bound_tensors(&self) -> Vec<BoundTensor> {
        let bind = |(tensor, binding): (&Slot, usize)| BoundTensor {
            operand: tensor.operand,
            binding,
            is_writable: (self.slots.iter())
                .any(|slot| slot.is_output && slot.operand == tensor.operand),
        };
        let tensors = self
            .operands()
            .iter()
            .filter(|slot| slot.stored().is_some());
        tensors.zip(1..).map(bind).collect()
    }
}
