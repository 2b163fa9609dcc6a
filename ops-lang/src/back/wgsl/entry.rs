//! The way from an invocation to its elements, and the arguments that it needs.
//!
//! Workgroups may be laid out on two axes, to get round the limit on one. Any beyond the last
//! element do nothing.

use super::access::{Bound, load, scalar, store};
use super::arguments::{Arguments, Meaning, scalar_field};
use super::{EntryPoint, WORKGROUP_SIZE, type_name};
use crate::DType;
use crate::back::cuda::Slot;

/// A parameter or a result of the form.
pub(super) struct Port<'b> {
    pub name: String,
    pub slot: Slot,
    pub compute: DType,
    pub is_index: bool,
    pub places: Vec<&'b Bound>,
}

impl Port<'_> {
    fn has_offset(&self) -> bool {
        self.is_index || !self.places.is_empty()
    }
}

pub(super) fn arguments(ports: &[Port], is_flexible: bool) -> Arguments {
    let mut arguments = Arguments::default();
    let mut push = |name: &str, dtype, meaning| arguments.push(name.into(), dtype, meaning);
    push("count", DType::U32, Meaning::Count);
    push("zero", DType::U32, Meaning::Zero);
    push("rank", DType::U32, Meaning::Rank);
    if is_flexible {
        push("run", DType::U32, Meaning::Run);
    }
    for port in ports {
        let (name, slot) = (&port.name, port.slot);
        let may_be_scalar = is_flexible || port.places.is_empty();
        if port.is_index {
            push(
                &format!("{name}_first"),
                DType::U64,
                Meaning::FirstIndex(slot),
            );
        } else if may_be_scalar && matches!(slot, Slot::Input(_)) {
            push(name, scalar_field(port.compute), Meaning::Scalar(slot));
        }
        let Some(place) = port.places.first() else {
            continue;
        };
        push(&format!("{name}_offset"), DType::U32, Meaning::Offset(slot));
        if is_flexible {
            push(
                &format!("{name}_binding"),
                DType::U32,
                Meaning::Binding(slot),
            );
        }
        if place.has_formats() {
            push(&format!("{name}_format"), DType::U32, Meaning::Format(slot));
        }
    }
    push("sizes", DType::U32, Meaning::Sizes);
    for Port { name, slot, .. } in ports.iter().filter(|port| port.has_offset()) {
        push(
            &format!("{name}_strides"),
            DType::I32,
            Meaning::Strides(*slot),
        );
    }
    arguments
}

/// The function `element`, which takes each operand's distance from its first element.
pub(super) fn element(ports: &[Port], function: &str) -> String {
    let (mut helpers, mut variables, mut stores) = (String::new(), String::new(), String::new());
    let (mut parameters, mut passed) = (String::new(), Vec::new());
    for port in ports {
        let Port { name, compute, .. } = port;
        let at = format!("args.{name}_offset + {name}_at");
        if port.has_offset() {
            parameters += &format!("{name}_at: u32, ");
        }
        passed.push(match (port.slot, &port.places[..]) {
            _ if port.is_index => {
                format!("$add_u64(args.{name}_first, $cast_i32_to_u64(i32({name}_at)))")
            }
            (Slot::Input(_), []) => scalar(name, *compute),
            (Slot::Input(_), places) => {
                helpers += &load(name, *compute, places);
                format!("load_{name}({at})")
            }
            (Slot::Output(_), places) => {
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

pub(super) fn entry_point(
    entry: &EntryPoint,
    run: &str,
    ports: &[Port],
    reports_cut_loops: bool,
) -> String {
    let (mut starts, mut moves, mut passed) = (String::new(), String::new(), String::new());
    for Port { name, .. } in ports.iter().filter(|port| port.has_offset()) {
        if entry.is_strided {
            starts += &format!("        var {name}_at = select(0u, i, args.rank == 0u);\n");
            moves += &format!(
                "            {name}_at += position * u32(args.{name}_strides[axis / 4u][axis % 4u]);\n"
            );
            passed += &format!("{name}_at, ");
        } else {
            passed += "i, ";
        }
    }
    if entry.is_strided {
        starts += &format!(
            "        var rest = i;
        for (var axis = 0u; axis < args.rank; axis++) {{
            let size = args.sizes[axis / 4u][axis % 4u];
            let quotient = rest / size;
            let position = rest - quotient * size;
            rest = quotient;
{moves}        }}\n"
        );
    }
    let check = if reports_cut_loops { LOOP_CHECK } else { "" };
    format!(
        "
@compute @workgroup_size({WORKGROUP_SIZE})
fn {}(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    $zero = args.zero;
    let start = (id.y * groups.x * {WORKGROUP_SIZE}u + id.x) * {run};
    let end = min(start + {run}, args.count);
    for (var i = start; i < end; i++) {{
{starts}        element({passed}i + 1u == end);
    }}
{check}}}
",
        entry.name
    )
}

/// Once one loop has been cut short, so is every later one.
const LOOP_CHECK: &str = "    var state = 0u;
    for (var turn = 0u; turn < args.zero + 2u; turn++) { state = 3u * state + 1u; }
    if state != 4u { atomicStore(&was_cut, 1u); }
";
