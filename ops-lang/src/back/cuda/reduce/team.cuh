
// Reductions. Every sum goes up one tree, in which neighbours are added in pairs.
namespace reduce {

struct Sum {
    template <class T> static constexpr bool is_ordered = primitive::is_float<T>;
    GENERIC T of(T a, T b) { return primitive::add(a, b); }
};

// The hardware puts +0 above -0, but unless it is told otherwise it passes over a NaN.
#define EXTREME(Name, name, symbol) struct Name { \
    template <class T> static constexpr bool is_ordered = false; \
    GENERIC T of(T a, T b) { return primitive::exact(a) symbol primitive::exact(b) ? a : b; } \
    DEVICE f64 of(f64 a, f64 b) { f64 c; asm(name ".f64 %0, %1, %2;" : "=d"(c) : "d"(a), "d"(b)); return a != a ? a : b != b ? b : c; } \
    DEVICE f32 of(f32 a, f32 b) { f32 c; EXTREME_F32(name); } \
};
#if __CUDA_ARCH__ >= 800
#define EXTREME_F32(name) asm(name ".NaN.f32 %0, %1, %2;" : "=f"(c) : "f"(a), "f"(b)); return c
#else
#define EXTREME_F32(name) asm(name ".f32 %0, %1, %2;" : "=f"(c) : "f"(a), "f"(b)); return a != a ? a : b != b ? b : c
#endif
EXTREME(Max, "max", >)
EXTREME(Min, "min", <)

template <class R, int N, class T> DEVICE T tree(const T* terms) {
    if constexpr (N == 1) return terms[0];
    else return R::of(tree<R, N / 2>(terms), tree<R, N / 2>(terms + N / 2));
}

GENERIC T exchange(T own, u32 step) {
    if constexpr (sizeof(T) < 4) return (T)__shfl_xor_sync(~0u, (u32)own, step);
    else return __shfl_xor_sync(~0u, own, step);
}

// Combines the lanes whose numbers differ in the bits from `From` up to `end`.
template <class R, u32 From, class T> DEVICE T butterfly(T own, u32 end) {
    #pragma unroll
    for (u32 step = From; step < 32; step *= 2) if (step < end) own = R::of(own, exchange(own, step));
    return own;
}

// The threads that share a row: some neighbouring `lanes` in each of some `warps`. A block with several warps to a team
// has no other warps. A warp takes a tile at a time, in which a lane's K pieces are `lanes` pieces apart.
struct Team {
    // A power of two, which is 1 or at least K.
    u32 lanes, warps;
    // This thread's place in the team, and the team's among the block's `rows`.
    u32 lane, warp, row, rows;

    __device__ __forceinline__ Team(u32 lanes, u32 warps) : lanes(lanes), warps(warps) {
        const u32 shift = __popc(lanes - 1);
        lane = threadIdx.x & (lanes - 1);
        warp = warps > 1 ? threadIdx.x / 32 : 0;
        row = (threadIdx.x - 32 * warp) >> shift;
        rows = (warps > 1 ? 32 : blockDim.x) >> shift;
    }

    __device__ __forceinline__ bool leads() const { return lane == 0 && warp == 0; }
    __device__ __forceinline__ void wait() const { if (warps > 1) __syncthreads(); else __syncwarp(); }

    // The least that each warp must take, of so many terms, if that is a tile times a power of two.
    template <class Count> __device__ __forceinline__ Count span(Count terms, Count tile) const {
        while (tile * warps < terms) tile *= 2;
        return tile;
    }
};

// The result for a tile, in each of its lanes.
template <class R, int K, class T> DEVICE T of_tile(Team team, T (&pieces)[K]) {
    if (!R::template is_ordered<T> || team.lanes == 1) return butterfly<R, 1>(tree<R, K>(pieces), team.lanes);
    // Each of two lanes takes over half of the pieces, so one shuffle serves two sums.
    #pragma unroll
    for (int step = 1; step < K; step *= 2) {
        const bool is_upper = team.lane & step;
        #pragma unroll
        for (int pair = 0; pair < K / 2; ++pair) {
            if (pair >= K / 2 / step) break;
            const T even = pieces[2 * pair], odd = pieces[2 * pair + 1];
            pieces[pair] = R::of(is_upper ? odd : even, exchange(is_upper ? even : odd, step));
        }
    }
    // Now the low bits of a lane's number tell which piece it has.
    return butterfly<R, 1>(butterfly<R, K>(pieces[0], team.lanes), K);
}

// Takes in a tile, after so many `tiles`. For each bit of that count, `levels` has a sum that waits for its neighbour.
template <class R, int K, class T, class Count>
DEVICE void add_tile(Team team, T& total, T* levels, Count tiles, bool is_last, T (&pieces)[K]) {
    if constexpr (R::template is_ordered<T>) {
        total = of_tile<R>(team, pieces);
        int level = 0;
        #pragma unroll 1
        for (; tiles != 0 && (tiles & 1 || is_last); tiles /= 2, ++level) if (tiles & 1) total = R::of(levels[level], total);
        if (!is_last) levels[level] = total;
    } else {
        total = R::of(total, tree<R, K>(pieces));
        if (is_last) total = butterfly<R, 1>(total, team.lanes);
    }
}

// The result for the team, from each warp's. Calls take the two halves of `cells` in turn, and so need one barrier each.
// The 33rd cell puts the warps in different banks.
template <class R, class T, class Cell, int Warps>
DEVICE T of_warps(Team team, T own, T identity, Cell (&cells)[2][Warps][33], u32& turn) {
    if (team.warps == 1) return own;
    turn ^= 1;
    if (team.lane == 0) *(T*)&cells[turn][team.warp][team.row] = own;
    __syncthreads();
    const auto of_warp = [&](u32 warp) { return warp < team.warps ? *(const T*)&cells[turn][warp][team.row] : identity; };
    if (team.lanes >= Warps) return butterfly<R, 1>(of_warp(team.lane % Warps), Warps);
    T terms[Warps];
    #pragma unroll
    for (int warp = 0; warp < Warps; ++warp) terms[warp] = of_warp(warp);
    return tree<R, Warps>(terms);
}

// The result for this warp's share of what an earlier launch's `parts` left, `stride` apart.
template <class R, int K, class T>
static __device__ __noinline__ T of_parts(Team team, const u64* partials, u32 parts, u32 stride, bool is_live, T identity) {
    const u32 tile = K * team.lanes, span = team.span(parts, tile), stop = min(parts, (team.warp + 1) * span);
    T total = identity, levels[32];
    #pragma unroll 1
    for (u32 first = team.warp * span, tiles = 0; first < stop; first += tile, ++tiles) {
        T pieces[K];
        #pragma unroll
        for (int piece = 0; piece < K; ++piece) {
            const u32 part = first + piece * team.lanes + team.lane;
            pieces[piece] = is_live && part < parts ? *(const T*)(partials + part * stride) : identity;
        }
        add_tile<R>(team, total, levels, tiles, first + tile >= stop, pieces);
    }
    return total;
}

}  // namespace reduce
