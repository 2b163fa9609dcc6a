// A grid-stride loop of 128-bit accesses, with tables, a dynamic index and inline assembly.
__device__ const u64 SCALES[4] = {3, 5, 7, 0};
__constant__ short OFFSETS[2] = {-1, 2};

__device__ u64 smaller(u64 a, u64 b) {
    u64 result;
    asm("{ .reg .pred p; setp.lt.u64 p, %1, %2; selp.b64 %0, %1, %2, p; }" : "=l"(result) : "l"(a), "l"(b));
    return result;
}

extern "C" __global__ void test(Arguments arguments) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < arguments.count / 2; i += gridDim.x * blockDim.x) {
        ulonglong2 pair = __ldg((const ulonglong2*)arguments.input + i);
        ((ulonglong2*)arguments.output)[i] = {
            smaller(pair.x, pair.y) * SCALES[i % 4] + OFFSETS[i % 2],
            smaller(pair.y, 1ull << 63) / arguments.sizes[i % 3],
        };
    }
}
