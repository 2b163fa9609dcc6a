//! The kernel of a row op, in which a block or a workgroup takes each row.

use super::Target;
use super::kernel::Printed;
use crate::DType;
use crate::back::rows::LinkedRows;
use crate::back::{RowSpec, Spec, cuda, metal, wgsl};
use crate::ir::Op;
use crate::ir::form::Form;
use crate::middle::link::link;
use crate::middle::overflow;
use crate::middle::rows::{Operand, Program};
use bumpalo::Bump;

/// As in an elementwise kernel, no gradient is summed over the axes that its input was broadcast along.
pub(super) fn print(
    op: &Op,
    form: Form,
    types: &[DType],
    target: Target,
    stem: &str,
) -> Result<Printed, String> {
    let arena = Bump::new();
    overflow::check(&link(&arena, op, Form::Value, types))?;
    let program = Program::link(op, form, types)?;
    let whole = Spec::new(op, form, types);
    let ports = whole.slots(op);
    let port = |operand: &Operand| match *operand {
        Operand::Port(port) => &ports[port],
        Operand::Statistic(_) => unreachable!("there is one stage"),
    };
    let inputs = program.inputs.iter().map(port);
    let outputs = program.outputs.iter().map(|output| port(&output.operand));
    let spec = RowSpec {
        inputs: inputs.clone().filter_map(|input| input.kind).collect(),
        outputs: outputs
            .clone()
            .filter_map(|output| output.stored())
            .collect(),
        tables: whole.tables,
    };
    let mut linked = LinkedRows::new(&arena, &program, &spec);
    for (slot, port) in linked.slots.iter_mut().zip(inputs.chain(outputs)) {
        slot.operand = port.operand;
    }
    let uses_f64 = linked.uses_f64();
    target.check_f64(uses_f64)?;
    let (source, entry_point) = match target {
        Target::Cuda => cuda::standalone_rows(&linked, op.name, stem),
        Target::Msl => metal::standalone_rows(&linked, stem)?,
        Target::Wgsl => wgsl::standalone_rows(&linked, op.name)?,
    };
    Ok(Printed {
        source,
        entry_points: vec![entry_point],
        slots: linked.slots,
        uses_f64,
    })
}
