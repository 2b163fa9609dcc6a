
// One level of a tree of sums, whose order depends only on the shape.
//
// The terms are a row-major tensor with kept and summed axes. Each thread adds, in f64, every
// `parts`-th term of one sum, and writes it at `part * part_stride` plus the sum's own offset.
struct Axis { u64 size; i64 term_stride; i64 sum_stride; };
struct Arguments {
    const Term* terms;
    Sum* sums;
    u64 sum_count, term_count, parts;
    i64 part_stride;
    // Whether neighbouring threads take parts of one sum, so that they read neighbouring terms.
    u64 parts_are_adjacent;
    // The kept axes and then the summed ones, each innermost first.
    u64 kept_rank, rank;
    Axis axes[17];
};
static_assert(sizeof(Arguments) == 8 * words, "the launcher packs another layout");

extern "C" __global__ void sum(const Arguments a) {
    const u64 threads = (u64)gridDim.x * blockDim.x;
    for (u64 job = (u64)blockIdx.x * blockDim.x + threadIdx.x; job < a.sum_count * a.parts; job += threads) {
        const u64 part = a.parts_are_adjacent ? job % a.parts : job / a.sum_count;
        u64 rest = a.parts_are_adjacent ? job / a.parts : job % a.sum_count;
        i64 first_term = 0, place = (i64)part * a.part_stride;
        for (u64 axis = 0; axis < a.kept_rank; ++axis) {
            const i64 position = rest % a.axes[axis].size;
            rest /= a.axes[axis].size;
            first_term += position * a.axes[axis].term_stride;
            place += position * a.axes[axis].sum_stride;
        }
        f64 total = 0.0;
        for (u64 term = part; term < a.term_count; term += a.parts) {
            i64 offset = first_term;
            rest = term;
            for (u64 axis = a.kept_rank; axis < a.rank; ++axis) {
                offset += (i64)(rest % a.axes[axis].size) * a.axes[axis].term_stride;
                rest /= a.axes[axis].size;
            }
            total = primitive::add(total, (f64)a.terms[offset]);
        }
        a.sums[place] = primitive::cast<Sum>(total);
    }
}
