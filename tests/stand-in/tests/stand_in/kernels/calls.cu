// Calls with a padded struct by value, and references into local, shared and global memory.
struct Padded {
    char tag;
    u64 values[2];
};

__device__ __noinline__ void accumulate(u64& sum, const u64* term) { sum += *term; }

__device__ __noinline__ Padded update(Padded padded, const u64* term) {
    accumulate(padded.values[padded.tag], term);
    return padded;
}

extern "C" __global__ void test(Arguments arguments) {
    __shared__ u64 hundreds[64];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    hundreds[threadIdx.x] = 100;
    Padded padded = update({char(i % 2), {1, 2}}, arguments.input + i);
    padded = update(padded, hundreds + threadIdx.x);
    arguments.output[i] = padded.values[0] ^ padded.values[1];
}
