// Every thread gets the sum of each row of 64, by way of shuffles and a partial sum for each warp.
extern "C" __global__ void test(Arguments arguments) {
    __shared__ __align__(16) u64 partial[2];
    unsigned lane = threadIdx.x % warpSize;
    for (unsigned row = blockIdx.x; row < arguments.count / 64; row += gridDim.x) {
        u64 sum = arguments.input[row * 64 + threadIdx.x];
        for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
        if (lane == 0) partial[threadIdx.x / warpSize] = sum;
        __syncthreads();
        ulonglong2 both = *(ulonglong2*)partial;
        arguments.output[row * 64 + threadIdx.x] = both.x + both.y;
        __syncthreads();  // before the next row
    }
}
