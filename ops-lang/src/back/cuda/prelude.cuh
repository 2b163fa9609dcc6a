typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct f8e4m3 { u8 bits; };
struct f8e5m2 { u8 bits; };

#define DEVICE static __device__ __forceinline__
#define GENERIC template <class T> DEVICE

// The primitives. Float arithmetic names its rounding, so no compiler option can fuse it.
namespace primitive {

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr int width = 8 * sizeof(T);

// NVRTC 12 and 13 can drop the sign extension of an i8 that was cut from a wider word, so it is never left to them.
GENERIC T exact(T a) { return a; }
DEVICE i32 exact(i8 a) { i32 wide; asm("cvt.s32.s8 %0, %1;" : "=r"(wide) : "r"((u32)(u8)a)); return wide; }

// Integers wrap by working in an unsigned type that C++ doesn't promote.
GENERIC auto word(T a) { if constexpr (sizeof(T) == 8) return (u64)a; else return (u32)a; }
GENERIC T add(T a, T b) { return (T)(word(a) + word(b)); }
GENERIC T sub(T a, T b) { return (T)(word(a) - word(b)); }
GENERIC T mul(T a, T b) { return (T)(word(a) * word(b)); }
GENERIC T neg(T a) { return (T)(0 - word(a)); }
GENERIC T div(T a, T b) { return exact(b) == 0 ? T(0) : is_signed<T> && exact(b) == T(-1) ? neg(a) : (T)(exact(a) / exact(b)); }
GENERIC T bit_and(T a, T b) { return (T)(a & b); }
GENERIC T bit_or(T a, T b) { return (T)(a | b); }
GENERIC T bit_xor(T a, T b) { return (T)(a ^ b); }
GENERIC T bit_not(T a) { if constexpr (same<T, bool>) return !a; else return (T)~a; }
template <class T, class N> DEVICE T shift_left(T a, N n) {
    return word(exact(n)) < (u32)width<T> ? (T)(word(a) << (u32)exact(n)) : T(0);
}
template <class T, class N> DEVICE T shift_right(T a, N n) {
    return word(exact(n)) < (u32)width<T> ? (T)(exact(a) >> (u32)exact(n)) : is_signed<T> ? (T)(exact(a) >> (width<T> - 1)) : T(0);
}

DEVICE f32 add(f32 a, f32 b) { return __fadd_rn(a, b); }
DEVICE f64 add(f64 a, f64 b) { return __dadd_rn(a, b); }
DEVICE f32 sub(f32 a, f32 b) { return __fsub_rn(a, b); }
DEVICE f64 sub(f64 a, f64 b) { return __dsub_rn(a, b); }
DEVICE f32 mul(f32 a, f32 b) { return __fmul_rn(a, b); }
DEVICE f64 mul(f64 a, f64 b) { return __dmul_rn(a, b); }
DEVICE f32 div(f32 a, f32 b) { return __fdiv_rn(a, b); }
// NVRTC takes `__ddiv_rn` of two constants to be no NaN, even where it is.
DEVICE f64 div(f64 a, f64 b) { asm("div.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b)); return a; }
DEVICE f32 neg(f32 a) { return -a; }
DEVICE f64 neg(f64 a) { return -a; }
DEVICE f32 mul_add(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
DEVICE f64 mul_add(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }
GENERIC T horner_step(T a, T b, T c) { return mul_add(a, b, c); }
DEVICE f32 sqrt(f32 a) { return __fsqrt_rn(a); }
DEVICE f64 sqrt(f64 a) { return __dsqrt_rn(a); }
DEVICE u32 to_bits(f32 a) { return __float_as_uint(a); }
DEVICE u64 to_bits(f64 a) { return (u64)__double_as_longlong(a); }
DEVICE f32 from_bits(u32 a) { return __uint_as_float(a); }
DEVICE f64 from_bits(u64 a) { return __longlong_as_double((i64)a); }

#define ROUNDING(name, mode) \
    DEVICE f32 name(f32 a) { asm("cvt." mode ".f32.f32 %0, %0;" : "+f"(a)); return a; } \
    DEVICE f64 name(f64 a) { asm("cvt." mode ".f64.f64 %0, %0;" : "+d"(a)); return a; }
ROUNDING(floor, "rmi")
ROUNDING(ceil, "rpi")
ROUNDING(trunc, "rzi")
ROUNDING(round_ties_even, "rni")

GENERIC bool equal(T a, T b) { return exact(a) == exact(b); }
GENERIC bool not_equal(T a, T b) { return exact(a) != exact(b); }
GENERIC bool less(T a, T b) { return exact(a) < exact(b); }
GENERIC bool less_equal(T a, T b) { return exact(a) <= exact(b); }

// Hides where a condition came from: `a < 0 ? a : 0` would become `min`, which differs at -0.
DEVICE bool opaque(bool condition) {
    u32 hidden = condition;
    asm("" : "+r"(hidden));
    return hidden != 0;
}

// Likewise. Given `?:`, the compiler would also move the work for each side into a branch.
GENERIC T select(bool condition, T a, T b) { return condition ? a : b; }
#define SELECT(T, kind) DEVICE T select(bool condition, T a, T b) { \
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; selp." #T " %0, %0, %1, p; }" : "+" kind(a) : kind(b), "r"((u32)condition)); \
    return a; \
}
SELECT(f32, "f")
SELECT(f64, "d")

// The hardware saturates at 32 and 64 bits, but a NaN doesn't always give 0.
template <class To> DEVICE To saturate(f32 a) {
    if constexpr (sizeof(To) == 8) return is_signed<To> ? (To)__float2ll_rz(a) : (To)__float2ull_rz(a);
    else return is_signed<To> ? (To)__float2int_rz(a) : (To)__float2uint_rz(a);
}
template <class To> DEVICE To saturate(f64 a) {
    if constexpr (sizeof(To) == 8) return is_signed<To> ? (To)__double2ll_rz(a) : (To)__double2ull_rz(a);
    else return is_signed<To> ? (To)__double2int_rz(a) : (To)__double2uint_rz(a);
}

// An f32 whose last bit records any loss, so that rounding it again to a narrower float is rounding once.
GENERIC f32 round_to_odd(T a) {
    f32 down;
    if constexpr (same<T, f32> || sizeof(T) < 4) return (f32)a;
    else if constexpr (same<T, f64>) down = __double2float_rz(a);
    else if constexpr (is_signed<T>) down = __ll2float_rz((i64)a);
    else down = __ull2float_rz((u64)a);
    if constexpr (!same<T, f32> && sizeof(T) >= 4) return from_bits(to_bits(down) | (u32)((T)down != a));
}

// The code of the nearest 8-bit float with so many bits of fraction, saturated.
template <int Fraction> DEVICE u8 float8_code(f32 a) {
#if __CUDA_ARCH__ >= 900 || (__CUDA_ARCH__ == 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201)
    u16 code;
    if constexpr (Fraction == 3) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(code) : "f"(a));
    else asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(code) : "f"(a));
#else
    // Adding a number whose ULP is the format's rounds to it, and leaves the count of ULPs in the last bits.
    const u32 largest = Fraction == 3 ? 0x43e00000u : 0x47600000u, least = Fraction == 3 ? 0x3c800000u : 0x38800000u;
    const u32 whole = to_bits(a) & 0x7fffffffu, size = whole < largest ? whole : largest;
    const u32 power = size > least ? size & 0x7f800000u : least, shifter = power + ((23 - Fraction) << 23);
    const u32 steps = to_bits(add(from_bits(size), from_bits(shifter))) - shifter;
    const u32 code = (((power - least) >> (23 - Fraction)) + steps) | (to_bits(a) >> 24 & 0x80);
#endif
    return a != a ? (Fraction == 3 ? 0x7f : 0x7e) : (u8)code;
}

template <class To, class From> DEVICE To cast(From a) {
    if constexpr (same<To, From>) {
        return a;
    } else if constexpr (same<From, i8>) {
        return cast<To>(exact(a));
    } else if constexpr (same<From, f16>) {
        f32 wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a.bits));
        return cast<To>(wide);
    } else if constexpr (same<From, bf16>) {
        // Unlike a shift, this is one instruction for either half of a word.
        u32 wide;
        asm("mov.b32 %0, {%1, %2};" : "=r"(wide) : "h"((u16)0), "h"(a.bits));
        return cast<To>(from_bits(wide));
    } else if constexpr (same<From, f8e4m3>) {
        // Its fields, moved into those of an f16, make a value 256 times smaller.
        const u32 size = a.bits & 0x7f, moved = size == 0x7f ? 0x7e00 : size << 7;
        return cast<To>(mul(cast<f32>(f16{(u16)(moved | (a.bits & 0x80) << 8)}), 256.0f));
    } else if constexpr (same<From, f8e5m2>) {
        return cast<To>(cast<f32>(f16{(u16)(a.bits << 8)}));
    } else if constexpr (same<To, f8e4m3> || same<To, f8e5m2>) {
        return To{float8_code<same<To, f8e4m3> ? 3 : 2>(round_to_odd(a))};
    } else if constexpr (same<To, f16>) {
        f16 narrow;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(round_to_odd(a)));
        return narrow;
    } else if constexpr (same<To, bf16>) {
#if __CUDA_ARCH__ >= 800
        bf16 narrow;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(round_to_odd(a)));
        return narrow;
#else
        const u32 bits = to_bits(round_to_odd(a));
        const bool is_nan = (bits & 0x7fffffffu) > 0x7f800000u;
        return bf16{(u16)(is_nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
    } else if constexpr (!is_float<From> || is_float<To> || same<To, bool>) {
        return (To)a;
    } else if constexpr (sizeof(To) >= 4) {
        return a != a ? To(0) : saturate<To>(a);
    } else {
        const i32 wide = cast<i32>(a), top = (1 << (width<To> - is_signed<To>)) - 1;
        const i32 bottom = is_signed<To> ? -top - 1 : 0;
        return (To)(wide < bottom ? bottom : wide > top ? top : wide);
    }
}

template <class To, class From> DEVICE To round_f16(From a) { return cast<To>(cast<f16>(a)); }
template <class To, class From> DEVICE To round_bf16(From a) { return cast<To>(cast<bf16>(a)); }
template <class To, class From> DEVICE To round_f8e4m3(From a) { return cast<To>(cast<f8e4m3>(a)); }
template <class To, class From> DEVICE To round_f8e5m2(From a) { return cast<To>(cast<f8e5m2>(a)); }

// A table's index, within the table.
GENERIC u32 clamp_index(T index, u32 last) {
    if constexpr (is_signed<T>) { if (exact(index) < 0) return 0; }
    return word(exact(index)) < last ? (u32)exact(index) : last;
}

template <int Bytes> DEVICE auto packing() { if constexpr (Bytes < 4) return u16(); else return u32(); }

}  // namespace primitive

// Elements that move in one access.
template <class T, int N> struct alignas(sizeof(T) * N) Vector {
    T items[N];

    // Moves the first items to the end.
    template <int By> __device__ __forceinline__ void rotate() {
        const Vector old = *this;
        #pragma unroll
        for (int lane = 0; lane < N; ++lane) items[lane] = old.items[(lane + By) % N];
    }
};

// A vector that may still be on its way. Taking narrow items apart would wait for it, so it is whole words.
template <class T, int N> struct alignas(sizeof(T) * N) Packed {
    typedef decltype(primitive::packing<sizeof(T) * N>()) Word;
    Word words[sizeof(T) * N / sizeof(Word)];

    __device__ __forceinline__ Vector<T, N> unpack() const {
        Vector<T, N> vector;
        memcpy(&vector, words, sizeof(vector));
        return vector;
    }
};
