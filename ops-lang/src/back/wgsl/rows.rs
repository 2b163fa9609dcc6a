//! Whole shaders over rows: a program's functions, with its bindings and its entry point.

use super::WORKGROUP_SIZE;
use super::access::{Bound, load, store};
use super::arguments::{BoundSlot, arguments, declaration};
use super::entry::{LOOP_CHECK, cut_report};
use super::function::Wgsl;
use super::limits::{check_rows_size, may_cut_rows_loops};
use super::probe::Adapter;
use super::shader::{Shader, Wiring, module};
use super::team::Teams;
use crate::DType;
use crate::back::entry_point::{bound_tensors, entry_name};
use crate::back::rows::LinkedRows;
use crate::back::{EntryPoint, Meaning, RowSpec, print, team};
use crate::middle::rows::{Operand, Program};
use bumpalo::Bump;

/// A shader whose arguments choose the layout, the formats, the inputs that are scalars, and how the rows are shared
/// out. Or else why it is too large.
///
/// The binding after the wiring's holds the partial results, in 8 bytes each. It starts with those of whole rows, pass by
/// pass. The statistics have one binding, which the wiring gives as bytes.
pub fn flexible_rows(
    name: &str,
    program: &Program,
    spec: &RowSpec,
    wiring: &Wiring,
    adapter: Adapter,
) -> Result<Shader, String> {
    let arena = Bump::new();
    let linked = LinkedRows::new(&arena, program, spec);
    shader(&linked, name, wiring, Some(adapter))
}

/// A shader for any adapter, with a workgroup for each row, of up to 2^31 elements. Or else why it is too large.
pub(in crate::back) fn standalone_rows(
    linked: &LinkedRows,
    name: &str,
) -> Result<(String, EntryPoint), String> {
    let buffers = bound_tensors(&linked.slots, &linked.tables.list);
    let wiring = Wiring::of(&linked.slots, &linked.tables.list, &buffers);
    let shader = shader(linked, name, &wiring, None)?;
    let entry_point = EntryPoint {
        name: shader.entry_point,
        is_strided: true,
        group_size: WORKGROUP_SIZE,
        elements_per_thread: None,
        argument_binding: Some(0),
        arguments: shader.arguments,
        buffers,
    };
    Ok((shader.source, entry_point))
}

fn shader(
    linked: &LinkedRows,
    name: &str,
    wiring: &Wiring,
    on: Option<Adapter>,
) -> Result<Shader, String> {
    let (is_flexible, adapter) = (on.is_some(), on.unwrap_or_default());
    let program = linked.program;
    let schedule = program.schedule(false);
    check_rows_size(linked, &schedule, adapter.fuses)?;
    let reports_cut_loops = adapter.cuts_loops && may_cut_rows_loops(linked, &schedule);

    let bounds = wiring.bounds(&linked.slots, is_flexible);
    let outputs = program.outputs.iter().map(|output| &output.operand);
    let operands = program.inputs.iter().chain(outputs);
    let mut places = Vec::<Vec<Bound>>::new();
    for ((slot, operand), bindings) in linked.slots.iter().zip(operands).zip(&wiring.operands) {
        let place = |&binding: &usize| match operand {
            Operand::Port(_) => bounds[binding - 1].clone(),
            Operand::Statistic(_) => bounds[binding - 1].viewed_as(slot.compute),
        };
        places.push(bindings.iter().map(place).collect());
    }
    let slots = linked.slots.iter().zip(&places);
    let slots = slots.map(|(slot, places)| BoundSlot {
        slot,
        places: places.iter().collect(),
    });
    let slots: Vec<_> = slots.collect();

    use Meaning::*;
    let mut fields = vec![Count, Zero, Rank, RowRank, Length];
    if is_flexible {
        fields.extend([Lanes, Run, Parts, IsAcross, OnlyPass, Terms, Results]);
    }
    let tables = &linked.tables;
    let arguments = arguments(&fields, &slots, &tables.list);
    let mut text =
        print::functions(&Wgsl, "$", &linked.instances, tables) + &declaration(&arguments);
    text += &wiring.look_ups(tables, &bounds);
    text.extend(bounds.iter().map(Bound::declaration));
    if is_flexible {
        text += &format!(
            "@group(0) @binding({}) var<storage, read_write> partials: array<vec2<u32>>;\n",
            bounds.len() + 1
        );
    }
    if reports_cut_loops {
        text += &cut_report(bounds.len() + 2);
    }
    for BoundSlot { slot, places } in slots.iter().filter(|bound| !bound.places.is_empty()) {
        text += &match slot.is_output {
            true => store(&slot.name, slot.compute, places[0]),
            false => load(&slot.name, slot.compute, places),
        };
    }

    let passes = schedule.passes.iter();
    let teams = Teams {
        slots: &slots,
        is_flexible,
        passes: &Vec::from_iter(passes.map(|pass| team::reductions(linked, pass))),
    };
    let mut body = team::body(linked, &schedule, &teams);
    if reports_cut_loops {
        body += LOOP_CHECK;
    }
    let entry_point = entry_name(name, "rows");
    text += &(teams.trees() + &teams.entry_point(&entry_point, &body));

    let mut stored = wiring.buffers.iter().map(|buffer| buffer.dtype);
    let uses_f64 = stored.any(|dtype| dtype == DType::F64) || linked.uses_f64();
    Ok(Shader {
        source: module(name, &text, uses_f64, adapter),
        arguments,
        entry_point,
        uses_f64,
        reports_cut_loops,
    })
}
