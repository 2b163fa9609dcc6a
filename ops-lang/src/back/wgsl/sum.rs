//! The shader for one level of a backward pass's tree of sums.

use super::access::{Bound, Buffer, store};
use super::arguments::{BoundSlot, arguments, declaration, locate};
use super::{WORKGROUP_SIZE, library};
use crate::DType;
use crate::back::arguments::SUM_MEMBERS;
use crate::back::spec::Slot;
use crate::back::{AXES, Arguments};

/// The source and the arguments of the entry point `sum`, which adds in f64 on any adapter. The terms are f32 or f64.
pub fn sum_shader(terms: DType, sums: DType) -> (String, Arguments) {
    // An f64 is only ever its bits.
    let bound = |binding, name: &str, dtype, is_written: bool| Bound {
        binding,
        name: name.into(),
        buffer: Buffer {
            dtype: match dtype {
                DType::F64 => DType::U64,
                DType::F32 if !is_written => DType::U32,
                other => other,
            },
            is_written,
        },
        is_flexible: false,
    };
    let read = bound(1, "terms", terms, false);
    let written = bound(2, "sums", sums, true);
    let [input, output] = &Slot::of_sum(terms, sums);
    let slots = [(input, &read), (output, &written)].map(|(slot, place)| BoundSlot {
        slot,
        places: vec![place],
    });
    let arguments = arguments(&slots, AXES + 1, &SUM_MEMBERS);
    let term = match terms {
        DType::F64 => "terms[terms_at]",
        _ => "$widen(terms[terms_at])",
    };
    let (total, compute) = match sums {
        DType::F64 => ("total".into(), DType::U64),
        _ => (format!("$narrow(total, {})", sums.is_half()), DType::F32),
    };
    let declarations = declaration(&arguments) + &read.declaration() + &written.declaration();
    let store = store("sum", compute, &written);
    let kept = locate("own", ["0u", "args.kept_rank"], "0u", &slots);
    let summed = locate(
        "term",
        ["args.kept_rank", "args.rank"],
        "first_term",
        &slots[..1],
    );
    let text = format!(
        "{declarations}{store}
@compute @workgroup_size({WORKGROUP_SIZE})
fn sum(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    $zero = args.zero;
    let job = id.y * groups.x * {WORKGROUP_SIZE}u + id.x;
    if job >= args.count * args.parts {{
        return;
    }}
    let are_adjacent = args.parts_are_adjacent != 0u;
    let part = select(job / args.count, job % args.parts, are_adjacent);
    let own = select(job % args.count, job / args.parts, are_adjacent);
{kept}    let first_term = args.terms_first + terms_at;
    var total = vec2(0u);
    for (var term = part; term < args.term_count; term += args.parts) {{
{summed}        total = $add_doubles(total, {term});
    }}
    store_sum(args.sums_first + sums_at + part * args.count, {total}, true);
}}
"
    );
    (library::link(&text, "", false), arguments)
}
