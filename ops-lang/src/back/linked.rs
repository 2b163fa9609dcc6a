//! What every target prints a kernel from.

use super::dialect::Typed;
use super::spec::Slot;
use super::tables::Tables;
use super::{Spec, print};
use crate::DType;
use crate::ir::Op;
use crate::ir::form::FormSignature;
use crate::middle::link::{Instance, hoist_setup, link};
use bumpalo::Bump;

/// The function that a thread calls before its loop, with the op's parameters.
pub(super) struct Setup {
    pub function: String,
    /// Its results. The element's function takes them first, and doesn't take the parameters.
    pub prepared: Vec<Typed>,
}

/// The functions of one form of an op, and the operands of its kernel.
pub(super) struct Linked<'a> {
    pub op: &'a Op<'a>,
    pub signature: FormSignature<'a>,
    pub slots: Vec<Slot>,
    pub tables: Tables,
    pub instances: Vec<Instance<'a>>,
    /// The position of the setup among the instances.
    setup: Option<usize>,
}

impl<'a> Linked<'a> {
    pub fn new(arena: &'a Bump, op: &'a Op<'a>, spec: &Spec) -> Self {
        let instances = link(arena, op, spec.form, &spec.types);
        Self {
            op,
            signature: spec.form.of(&op.signature),
            slots: spec.slots(op),
            tables: Tables::new(&spec.tables, &instances),
            instances,
            setup: None,
        }
    }

    /// Splits off the work that is the same for every element. Analyses come first, since none follows a value
    /// from the setup to the element.
    pub fn hoist(&mut self, arena: &'a Bump) {
        let mut instances = self.instances.clone();
        let Some(setup) = hoist_setup(arena, &mut instances, self.signature) else {
            return;
        };
        if instances[setup].function.block.results.len() + self.slots.len() < print::MOST_PARAMETERS
        {
            (self.instances, self.setup) = (instances, Some(setup));
        }
    }

    /// What [`hoist`](Self::hoist) has split off, if anything.
    pub fn setup(&self, prefix: &str) -> Option<Setup> {
        let position = self.setup?;
        let (_, results) = print::signature(&self.instances[position]);
        let name = |(at, (_, dtype))| (format!("prepared{at}"), dtype);
        Some(Setup {
            function: print::function_name(prefix, &self.instances, position),
            prepared: results.into_iter().enumerate().map(name).collect(),
        })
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
        uses_f64(&self.instances)
    }

    /// The slots, but for the outputs of updated arguments, which come last.
    pub fn operands(&self) -> &[Slot] {
        &self.slots[..self.signature.operands().count()]
    }
}

/// Whether any of the functions has an f64.
pub(super) fn uses_f64(instances: &[Instance]) -> bool {
    instances.iter().any(|instance| {
        let is_f64 = |&value: &usize| instance.dtype(value) == DType::F64;
        let mut found = instance.function.params.iter().any(is_f64);
        instance.walk(&mut |stmt| found |= stmt.outs.iter().any(is_f64));
        found
    })
}
