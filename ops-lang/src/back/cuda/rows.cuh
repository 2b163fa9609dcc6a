
// The lanes past the end of a row repeat its last element, so a `while` sees only real inputs.
template <int N, class T> DEVICE Packed<T, N> load(const T* first, bool repeats, int inside) {
    if (!repeats && inside == N && (u64)first % sizeof(Vector<T, N>) == 0) return *(const Packed<T, N>*)first;
    Vector<T, N> vector;
    vector.items[0] = *first;
    #pragma unroll
    for (int lane = 1; lane < N; ++lane) vector.items[lane] = !repeats && lane < inside ? first[lane] : vector.items[lane - 1];
    Packed<T, N> packed;
    memcpy(&packed, &vector, sizeof(packed));
    return packed;
}

template <int N, class T> DEVICE void store(T* first, Vector<T, N> vector, int inside) {
    if (inside == N && (u64)first % sizeof(Vector<T, N>) == 0) {
        *(Vector<T, N>*)first = vector;
        return;
    }
    #pragma unroll
    for (int lane = 0; lane < N; ++lane) if (lane < inside) first[lane] = vector.items[lane];
}
