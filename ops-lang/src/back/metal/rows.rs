//! A kernel over rows, in which a threadgroup is the team.

use super::function::Msl;
use super::{GROUP_SIZE, bind, buffer_parameters, convert, module, tables_variable};
use crate::DType;
use crate::back::cpp::{self, StridedLoop};
use crate::back::dialect::Dialect;
use crate::back::entry_point::entry_name;
use crate::back::rows::LinkedRows;
use crate::back::spec::Slot;
use crate::back::team::{self, Place, Reduced, Team};
use crate::back::{AXES, EntryPoint, Meaning, OperandKind};
use std::collections::BTreeSet;

/// A position in a row has 32 bits.
const LONGEST_RUN: u32 = (1 << 31) / GROUP_SIZE;

/// A file with one kernel, which is named for `stem`. Its threadgroups take the rows in turn.
pub(in crate::back) fn standalone_rows(
    linked: &LinkedRows,
    stem: &str,
) -> Result<(String, EntryPoint), String> {
    let tables = &linked.tables;
    let more = [Meaning::RowRank, Meaning::Length].map(|meaning| (meaning, None, 1));
    let entry = EntryPoint {
        name: entry_name(stem, "rows"),
        is_strided: true,
        group_size: GROUP_SIZE,
        elements_per_thread: None,
        argument_binding: Some(0),
        arguments: cpp::arguments(&linked.slots, tables, AXES, Meaning::First, &more),
        buffers: bind(&linked.slots, tables)?,
    };
    let schedule = linked.program.schedule(false);
    let passes = schedule.passes.iter();
    let reduced = passes.flat_map(|pass| team::reductions(linked, pass));
    let share =
        |one: Reduced| format!("    threadgroup {0} shared_{0}[{GROUP_SIZE}];\n", one.dtype);
    let shared: String = BTreeSet::from_iter(reduced.map(share))
        .into_iter()
        .collect();
    let body = team::body(linked, &schedule, &Threadgroup);
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();

    let name = &entry.name;
    let declaration = cpp::declaration(name, &entry.arguments, &linked.slots, tables);
    let buffers = buffer_parameters(&entry, buffer);
    let given = tables_variable(tables, buffer);
    let (module, reductions) = (
        module(&linked.instances, tables),
        include_str!("rows.metal"),
    );
    let source = format!(
        "{module}{reductions}{declaration}
// A threadgroup must have {GROUP_SIZE} threads.
kernel void {name}(
    constant {name}_arguments& a [[buffer(0)]],
{buffers}    u32 member [[thread_position_in_threadgroup]],
    u32 group [[threadgroup_position_in_grid]],
    u32 groups [[threadgroups_per_grid]]
) {{
{shared}{given}    const u32 row_length = (u32)a.length;
    u32 run = 1;
    while ((u64)run * {GROUP_SIZE} < row_length) run *= 2;
    const u32 start = member * run;
    const bool is_live = true, is_leader = member == 0;
    for (u64 row = group; row < a.count; row += groups) {{
{body}    }}
}}
"
    );
    Ok((source, entry))
}

/// The two slots of an updated tensor have one.
fn buffer(operand: usize) -> String {
    format!("arg{operand}")
}

/// That of an element in its buffer, or an index's value.
fn offset(Slot { name, .. }: &Slot, place: Place) -> String {
    match place {
        Place::Row => format!("{name}_row"),
        Place::Element => format!("{name}_row + {name}_at"),
    }
}

struct Threadgroup;

impl Team for Threadgroup {
    const PREFIX: &str = "";
    const BARRIER: &str = "metal::threadgroup_barrier(metal::mem_flags::mem_device);";

    fn dialect(&self) -> &dyn Dialect {
        &Msl
    }

    fn locate(&self, place: Place, slots: &[&Slot]) -> String {
        let slots: Vec<_> = slots.iter().copied().cloned().collect();
        if place == Place::Element {
            return StridedLoop::over("0", "a.row_rank").locate("position", &slots);
        }
        let mut text = StridedLoop::over("a.row_rank", "a.rank").locate("row", &slots);
        for Slot { name, .. } in slots.iter().filter(|slot| slot.has_offset()) {
            text += &format!("const u64 {name}_row = a.{name}_first + {name}_at;\n");
        }
        text
    }

    fn load(&self, slot: &Slot, place: Place) -> String {
        match slot.kind {
            Some(OperandKind::Tensor(stored)) => {
                let element = format!("{}[{}]", buffer(slot.operand), offset(slot, place));
                convert(&element, stored, slot.compute)
            }
            Some(OperandKind::Index) => offset(slot, place),
            _ => cpp::scalar(slot),
        }
    }

    fn store(&self, slot: &Slot, place: Place, value: &str) -> String {
        let stored = slot.stored().expect("each output is a tensor");
        let value = convert(value, slot.compute, stored);
        format!(
            "{}[{}] = {value};",
            buffer(slot.operand),
            offset(slot, place)
        )
    }

    fn stack(&self, name: &str, dtype: DType) -> String {
        format!("{dtype} {name}[{}]", LONGEST_RUN.ilog2() + 1)
    }

    fn combine(&self, reduced: Reduced, a: &str, b: &str) -> String {
        format!("reduction::{:?}::of({a}, {b})", reduced.reduction)
    }

    fn tree(&self, reduced: Reduced) -> String {
        format!(
            "reduction::tree<reduction::{:?}, {GROUP_SIZE}>(shared_{}, member, {})",
            reduced.reduction,
            reduced.dtype,
            reduced.result()
        )
    }
}
