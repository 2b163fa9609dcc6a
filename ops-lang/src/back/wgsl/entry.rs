//! The way from an invocation to its elements.
//!
//! Workgroups may be laid out on two axes, to get round the limit on one. Any beyond the last
//! element do nothing.

use super::access::{input, load, scalar, store};
use super::arguments::{BoundSlot, locate};
use super::{WORKGROUP_SIZE, type_name};
use crate::back::linked::Setup;
use crate::back::spec::Slot;

/// The function `element`, which takes the setup's results and each operand's distance from its first element.
pub(super) fn element(slots: &[BoundSlot], function: &str, setup: Option<&Setup>) -> String {
    let mut helpers = String::new();
    let mut parameters = String::new();
    let mut variables = String::new();
    let mut passed = Vec::new();
    let mut stores = String::new();
    for (name, dtype) in setup.iter().flat_map(|setup| &setup.prepared) {
        parameters += &format!("{name}: {}, ", type_name(*dtype));
        passed.push(name.clone());
    }
    for bound in slots {
        if bound.slot.is_param && setup.is_some() {
            continue;
        }
        let Slot { name, compute, .. } = bound.slot;
        let at = format!("args.{name}_first + {name}_at");
        if bound.has_offset() {
            parameters += &format!("{name}_at: u32, ");
        }
        passed.push(match (bound.slot.is_output, &bound.places[..]) {
            (false, places) => {
                if !places.is_empty() {
                    helpers += &load(name, *compute, places);
                }
                input(bound, &format!("{name}_at"))
            }
            (true, places) => {
                variables += &format!("    var {name}_value: {};\n", type_name(*compute));
                if let [place] = places {
                    helpers += &store(name, *compute, place);
                    stores += &format!("    store_{name}({at}, {name}_value, is_last);\n");
                }
                format!("&{name}_value")
            }
        });
    }
    let passed = passed.join(", ");
    format!(
        "{helpers}\nfn element({parameters}is_last: bool) {{\n{variables}    {function}({passed});\n{stores}}}\n"
    )
}

/// Declares the setup's results, and calls it.
pub(super) fn prepare(Setup { function, prepared }: &Setup, slots: &[BoundSlot]) -> String {
    let params = slots
        .iter()
        .map(|bound| bound.slot)
        .filter(|slot| slot.is_param);
    let mut passed: Vec<_> = params.map(scalar).collect();
    let mut variables = String::new();
    for (name, dtype) in prepared {
        variables += &format!("    var {name}: {};\n", type_name(*dtype));
        passed.push(format!("&{name}"));
    }
    format!("{variables}    {function}({});\n", passed.join(", "))
}

/// An entry point, each of whose invocations takes a `run` of elements.
///
/// Its zero seems to vary with the invocation. Where a branch depends on uniforms alone, as that of
/// `beta.powi(step)` would, lavapipe takes minutes to compile even a small shader.
pub(super) fn entry_point(
    name: &str,
    is_strided: bool,
    run: &str,
    slots: &[BoundSlot],
    setup: Option<&Setup>,
    reports_cut_loops: bool,
) -> String {
    let strided = slots.iter().filter(|bound| bound.has_offset());
    let base = "select(0u, i, args.rank == 0u)";
    let variables = strided
        .clone()
        .map(|bound| (bound.slot, format!("{}_at", bound.slot.name), base.into()));
    let offsets = match is_strided {
        true => locate("i", ["0u", "args.rank"], variables),
        false => String::new(),
    };
    let pass = |bound: &BoundSlot| match is_strided {
        true => format!("{}_at, ", bound.slot.name),
        false => "i, ".into(),
    };
    let prepared = setup.iter().flat_map(|setup| &setup.prepared);
    let prepared = prepared.map(|(name, _)| format!("{name}, "));
    let passed: String = prepared.chain(strided.map(pass)).collect();
    let setup = setup.map_or_else(String::new, |setup| prepare(setup, slots));
    let check = if reports_cut_loops { LOOP_CHECK } else { "" };
    format!(
        "
@compute @workgroup_size({WORKGROUP_SIZE})
fn {name}(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    $zero = args.zero & id.x;
    let start = (id.y * groups.x * {WORKGROUP_SIZE}u + id.x) * {run};
    let end = min(start + {run}, args.count);
{setup}    for (var i = start; i < end; i++) {{
{offsets}        element({passed}i + 1u == end);
    }}
{check}}}
"
    )
}

/// Declares the word that [`LOOP_CHECK`] sets.
pub(super) fn cut_report(binding: usize) -> String {
    format!("@group(0) @binding({binding}) var<storage, read_write> was_cut: atomic<u32>;\n")
}

/// Once one loop has been cut short, so is every later one.
pub(super) const LOOP_CHECK: &str = "    var state = 0u;
    for (var turn = 0u; turn < args.zero + 2u; turn++) { state = 3u * state + 1u; }
    if state != 4u { atomicStore(&was_cut, 1u); }
";
