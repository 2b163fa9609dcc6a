
namespace reduction {

struct Sum {
    template <class T> static inline T of(T a, T b) { return primitive::add(a, b); }
};

// These keep a NaN, and put +0 above -0.
struct Max {
    template <class T> static inline T of(T a, T b) { return a < b ? b : a; }
    static inline f32 of(f32 a, f32 b) {
        return a == b ? primitive::from_bits(primitive::to_bits(a) & primitive::to_bits(b)) : a > b || a != a ? a : b;
    }
};
struct Min {
    template <class T> static inline T of(T a, T b) { return a < b ? a : b; }
    static inline f32 of(f32 a, f32 b) {
        return a == b ? primitive::from_bits(primitive::to_bits(a) | primitive::to_bits(b)) : a < b || a != a ? a : b;
    }
};

// Joins neighbouring threads' values in pairs, level by level, and gives every thread the result.
template <class Reduction, u32 threads, class Pointer, class T> static inline T tree(Pointer shared, u32 member, T value) {
    shared[member] = value;
    for (u32 width = 1; width < threads; width *= 2) {
        metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
        if (member % (2 * width) == 0) shared[member] = Reduction::of((T)shared[member], (T)shared[member + width]);
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    value = shared[0];
    // The next tree may use the same memory.
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    return value;
}

}  // namespace reduction
