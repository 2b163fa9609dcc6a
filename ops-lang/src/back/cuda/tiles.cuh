
// A square of an input, in shared memory.
template <class T, int Side> struct Tile {
    // One more bank in each row puts the items of a column in different banks.
    static constexpr int pitch = Side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);
    T items[Side][pitch];

    // Neighbouring threads read along the axis with the shorter stride. Those past an edge read the
    // edge again, so that no load waits on a branch.
    template <int Threads, class Offset>
    __device__ __forceinline__ void read(const T* corner, Offset x_stride, Offset y_stride, int width, int height) {
        const bool turned = y_stride != 0 && max(y_stride, -y_stride) < max(x_stride, -x_stride);
        const int along = threadIdx.x % Side, last_line = (turned ? width : height) - 1;
        corner += min(along, (turned ? height : width) - 1) * (turned ? y_stride : x_stride);
        T* cell = &items[0][0] + along * (turned ? pitch : 1);
        #pragma unroll
        for (int turn = 0; turn < Side * Side / Threads; ++turn) {
            const int line = threadIdx.x / Side + turn * (Threads / Side);
            cell[line * (turned ? 1 : pitch)] = corner[min(line, last_line) * (turned ? x_stride : y_stride)];
        }
    }
};
