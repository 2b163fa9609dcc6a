//! The kernel for one level of a backward pass's tree of sums, whose order depends only on the shape.

use super::BLOCK_THREADS;
use super::kernel::{Kernel, PRELUDE};
use crate::DType;
use crate::back::arguments::SUM_MEMBERS;
use crate::back::cpp::{self, StridedLoop};
use crate::back::spec::Slot;
use crate::back::{AXES, Meaning};

/// The kernel that adds up terms of one dtype, in f64, to sums of another.
pub fn sum_kernel(terms: DType, sums: DType) -> Kernel {
    let slots = Slot::of_sum(terms, sums);
    let arguments = cpp::arguments(&slots, AXES + 1, Meaning::Address, &SUM_MEMBERS);
    let declaration = cpp::declaration("sum", &arguments, &slots);
    let kept = StridedLoop::over("0", "a.kept_rank").locate("own", &slots);
    let summed = StridedLoop::over("a.kept_rank", "a.rank").locate("term", &slots[..1]);
    let source = format!(
        "{PRELUDE}{declaration}
extern \"C\" __global__ void sum(const sum_arguments a) {{
    const u64 threads = (u64)gridDim.x * blockDim.x;
    for (u64 job = (u64)blockIdx.x * blockDim.x + threadIdx.x; job < a.count * a.parts; job += threads) {{
        const u64 part = a.parts_are_adjacent ? job % a.parts : job / a.count;
        const u64 own = a.parts_are_adjacent ? job / a.parts : job % a.count;
{kept}        const i64 first_term = terms_at;
        f64 total = 0.0;
        for (u64 term = part; term < a.term_count; term += a.parts) {{
{summed}            total = primitive::add(total, (f64)a.terms[first_term + terms_at]);
        }}
        a.sums[sums_at + (i64)(part * a.count)] = primitive::cast<{sums}>(total);
    }}
}}
"
    );
    Kernel {
        source,
        entry_point: "sum".into(),
        arguments,
        piece: 1,
        count_per_block: BLOCK_THREADS as usize,
    }
}
