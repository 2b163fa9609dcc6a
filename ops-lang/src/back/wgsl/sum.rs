//! The shader for one level of a backward pass's tree of sums.

use super::access::{Bound, store};
use super::{AXES, Buffer, WORKGROUP_SIZE, link};
use crate::DType;

/// The axes in its arguments.
pub const SUM_AXES: usize = AXES + 1;

/// The source of the entry point `sum`, which adds in f64 on any adapter. The terms are f32 or f64.
pub fn sum_shader(terms: DType, sums: DType) -> String {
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
    let (read, written) = (
        bound(1, "terms", terms, false),
        bound(2, "sums", sums, true),
    );
    let term = match terms {
        DType::F64 => "terms[at]",
        _ => "$widen(terms[at])",
    };
    let (total, compute) = match sums {
        DType::F64 => ("total".into(), DType::U64),
        _ => (format!("$narrow(total, {})", sums.is_half()), DType::F32),
    };
    let (bindings, store) = (
        read.declaration() + &written.declaration(),
        store("sum", compute, &written),
    );
    let text = format!(
        "
// Each invocation adds every `parts`-th term of one sum, and writes that at the sum's own offset
// plus `part * sum_count`.
struct Arguments {{
    zero: u32, first_term: u32, first_sum: u32, sum_count: u32,
    term_count: u32, parts: u32, parts_are_adjacent: u32, kept_rank: u32,
    rank: u32,
    // A size, a term's stride and a sum's: the kept axes and then the summed ones, each innermost first.
    axes: array<vec4<u32>, {SUM_AXES}>,
}}

@group(0) @binding(0) var<uniform> args: Arguments;
{bindings}{store}
// The offsets of a term and of a sum, at a position among some of the axes.
fn locate(position: u32, start: u32, end: u32) -> vec2<u32> {{
    var offsets = vec2(0u);
    var rest = position;
    for (var axis = start; axis < end; axis++) {{
        offsets += (rest % args.axes[axis].x) * args.axes[axis].yz;
        rest /= args.axes[axis].x;
    }}
    return offsets;
}}

@compute @workgroup_size({WORKGROUP_SIZE})
fn sum(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    $zero = args.zero;
    let job = id.y * groups.x * {WORKGROUP_SIZE}u + id.x;
    if job >= args.sum_count * args.parts {{
        return;
    }}
    let are_adjacent = args.parts_are_adjacent != 0u;
    let part = select(job / args.sum_count, job % args.parts, are_adjacent);
    let own = locate(select(job % args.sum_count, job / args.parts, are_adjacent), 0u, args.kept_rank);
    var total = vec2(0u);
    for (var term = part; term < args.term_count; term += args.parts) {{
        let at = args.first_term + own.x + locate(term, args.kept_rank, args.rank).x;
        total = $add_doubles(total, {term});
    }}
    store_sum(args.first_sum + own.y + part * args.sum_count, {total}, true);
}}
"
    );
    link(&text, "")
}
