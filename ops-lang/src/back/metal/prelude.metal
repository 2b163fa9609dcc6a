typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef float f32;
// Narrower floats are stored as their bits, and computed as f32.
typedef u16 f16;
typedef u16 bf16;
typedef u8 f8e4m3;
typedef u8 f8e5m2;

namespace primitive {

template <class T> struct Int { enum { width = 8 * sizeof(T), is_signed = T(-1) < T(0) }; };

// Integers wrap by working in an unsigned type that C++ doesn't promote.
template <class T> static inline u32 word(T a) { return (u32)a; }
static inline u64 word(i64 a) { return (u64)a; }
static inline u64 word(u64 a) { return a; }
template <class T> static inline T add(T a, T b) { return (T)(word(a) + word(b)); }
template <class T> static inline T sub(T a, T b) { return (T)(word(a) - word(b)); }
template <class T> static inline T mul(T a, T b) { return (T)(word(a) * word(b)); }
template <class T> static inline T neg(T a) { return (T)(0 - word(a)); }
template <class T> static inline T div(T a, T b) {
    return b == 0 ? T(0) : Int<T>::is_signed && b == T(-1) ? neg(a) : (T)(a / b);
}
template <class T> static inline T bit_and(T a, T b) { return (T)(a & b); }
template <class T> static inline T bit_or(T a, T b) { return (T)(a | b); }
template <class T> static inline T bit_xor(T a, T b) { return (T)(a ^ b); }
template <class T> static inline T bit_not(T a) { return (T)~a; }
static inline bool bit_not(bool a) { return !a; }
template <class T, class N> static inline T shift_left(T a, N n) {
    return word(n) < (u32)Int<T>::width ? (T)(word(a) << (u32)n) : T(0);
}
template <class T, class N> static inline T shift_right(T a, N n) {
    return word(n) < (u32)Int<T>::width ? (T)(a >> (u32)n) : a < T(0) ? T(-1) : T(0);
}

// The pragmas don't choose between the fast and the precise functions, so those are named.
static inline f32 add(f32 a, f32 b) { return a + b; }
static inline f32 sub(f32 a, f32 b) { return a - b; }
static inline f32 mul(f32 a, f32 b) { return a * b; }
static inline f32 div(f32 a, f32 b) { return metal::precise::divide(a, b); }
static inline f32 neg(f32 a) { return -a; }
static inline f32 mul_add(f32 a, f32 b, f32 c) { return metal::fma(a, b, c); }
static inline f32 horner_step(f32 a, f32 b, f32 c) { return mul_add(a, b, c); }
static inline f32 sqrt(f32 a) { return metal::precise::sqrt(a); }
static inline f32 floor(f32 a) { return metal::precise::floor(a); }
static inline f32 ceil(f32 a) { return metal::precise::ceil(a); }
static inline f32 trunc(f32 a) { return metal::precise::trunc(a); }
static inline f32 round_ties_even(f32 a) { return metal::precise::rint(a); }
static inline u32 to_bits(f32 a) { return as_type<u32>(a); }
static inline f32 from_bits(u32 a) { return as_type<f32>(a); }

template <class T> static inline bool equal(T a, T b) { return a == b; }
template <class T> static inline bool not_equal(T a, T b) { return a != b; }
template <class T> static inline bool less(T a, T b) { return a < b; }
template <class T> static inline bool less_equal(T a, T b) { return a <= b; }

// The type of the second argument is that of the result. A float saturates, with a NaN as 0.
template <class From, class To> static inline To convert(From a, To) { return (To)a; }
template <class To> static inline To convert(f32 a, To) {
    const u64 half_range = (u64)1 << (Int<To>::width - 1);
    const To least = Int<To>::is_signed ? (To)half_range : To(0);
    const f32 end = (f32)half_range * (Int<To>::is_signed ? 1.0f : 2.0f);
    return a != a ? To(0) : a <= (f32)least ? least : a >= end ? (To)~least : (To)a;
}
static inline f32 convert(f32 a, f32) { return a; }
static inline bool convert(f32 a, bool) { return a != 0.0f; }
template <class To, class From> static inline To cast(From a) { return convert(a, To(0)); }

static inline f32 from_f16(f16 a) { return (f32)as_type<half>(a); }
static inline f32 from_bf16(bf16 a) { return from_bits((u32)a << 16); }
static inline f16 to_f16(f32 a) { return as_type<u16>((half)a); }
static inline bf16 to_bf16(f32 a) {
    const u32 bits = to_bits(a);
    return (u16)(a != a ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

// Its fields, moved into those of an f16, make a value 256 times smaller.
static inline f32 from_f8e4m3(f8e4m3 a) {
    const u32 size = a & 0x7f, moved = size == 0x7f ? 0x7e00 : size << 7;
    return from_f16((u16)(moved | (a & 0x80) << 8)) * 256.0f;
}
static inline f32 from_f8e5m2(f8e5m2 a) { return from_f16((u16)(a << 8)); }

// The code of the nearest 8-bit float, saturated, given the bits of its least normal and its largest value. Adding a
// number whose ULP is the format's rounds to it, and leaves the count of ULPs in the last bits.
static inline u8 float8_code(f32 a, u32 fraction, u32 least, u32 largest) {
    const u32 whole = to_bits(a) & 0x7fffffffu, size = whole < largest ? whole : largest;
    const u32 power = size > least ? size & 0x7f800000u : least, shifter = power + ((23 - fraction) << 23);
    const u32 steps = to_bits(from_bits(size) + from_bits(shifter)) - shifter;
    return (u8)((((power - least) >> (23 - fraction)) + steps) | ((to_bits(a) >> 24) & 0x80));
}
static inline f8e4m3 to_f8e4m3(f32 a) { return a != a ? 0x7f : float8_code(a, 3, 0x3c800000u, 0x43e00000u); }
static inline f8e5m2 to_f8e5m2(f32 a) { return a != a ? 0x7e : float8_code(a, 2, 0x38800000u, 0x47600000u); }

// An f32 whose last bit records any loss, so that rounding it again to a narrower float is rounding once.
static inline f32 round_to_odd(f32 a) { return a; }
template <class T> static inline f32 round_to_odd(T a) {
    u64 digits = a < T(0) ? 0 - (u64)a : (u64)a;
    f32 scale = a < T(0) ? -1.0f : 1.0f;
    for (; digits >> 24 != 0; scale *= 2.0f) digits = (digits >> 1) | (digits & 1);
    return (f32)(u32)digits * scale;
}
template <class To, class From> static inline To round_f16(From a) { return from_f16(to_f16(round_to_odd(a))); }
template <class To, class From> static inline To round_bf16(From a) { return from_bf16(to_bf16(round_to_odd(a))); }
template <class To, class From> static inline To round_f8e4m3(From a) { return from_f8e4m3(to_f8e4m3(round_to_odd(a))); }
template <class To, class From> static inline To round_f8e5m2(From a) { return from_f8e5m2(to_f8e5m2(round_to_odd(a))); }

// A table's index, within the table.
template <class T> static inline u32 clamp_index(T index, u32 last) {
    return index < T(0) ? 0 : word(index) < last ? (u32)index : last;
}

}  // namespace primitive
