// Every thread gets the sum over its block, by way of a tree in shared memory.
extern "C" __global__ void __launch_bounds__(64) test(Arguments arguments) {
    __shared__ u64 partial[64];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = arguments.input[i];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    __syncthreads();
    arguments.output[i] = partial[0];
}
