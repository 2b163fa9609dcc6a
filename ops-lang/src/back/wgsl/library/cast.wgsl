//! Rust's `as`. A narrow float is its bits. To become one, a number is first rounded to an f32 whose
//! last bit records any loss, which makes rounding it again the same as rounding once.

// `value / 2^count`, with ties to even.
fn $shift_rounding(value: u32, count: u32) -> u32 {
    return (value + (1u << (count - 1u)) - 1u + ((value >> count) & 1u)) >> count;
}

fn $cast_f16_to_f32(a: u32) -> f32 {
    let size = a & 0x7fffu;
    let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
    let bits = select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400u);
    return bitcast<f32>(bits | ((a & 0x8000u) << 16u));
}

fn $cast_bf16_to_f32(a: u32) -> f32 { return bitcast<f32>(a << 16u); }

fn $cast_f32_to_f16(a: f32) -> u32 {
    let size = $magnitude_f32(a);
    let exponent = min(size >> 23u, 113u);
    let scaled = select(size - 0x38000000u, (size & 0x7fffffu) | 0x800000u, exponent < 113u);
    let rounded = min($shift_rounding(scaled, min(126u - exponent, 31u)), 0x7c00u);
    return select(rounded, 0x7e00u | ((size >> 13u) & 0x3ffu), size > $infinity_f32) | (($bits_f32(a) >> 16u) & 0x8000u);
}

fn $cast_f32_to_bf16(a: f32) -> u32 {
    let bits = $bits_f32(a);
    return select($shift_rounding(bits, 16u), (bits >> 16u) | 0x40u, $magnitude_f32(a) > $infinity_f32);
}

// Its fields, moved into those of an f16, make a value 256 times smaller.
fn $cast_f8e4m3_to_f32(a: u32) -> f32 {
    let size = a & 0x7fu;
    let bits = select(bitcast<u32>($cast_f16_to_f32(size << 7u) * 256.0), 0x7fc00000u, size == 0x7fu);
    return bitcast<f32>(bits | ((a & 0x80u) << 24u));
}

fn $cast_f8e5m2_to_f32(a: u32) -> f32 { return $cast_f16_to_f32(a << 8u); }

// The code of the nearest 8-bit float, saturated. `least` is the exponent field of its least normal value as an f32.
fn $float8_code(a: f32, fraction: u32, least: u32, largest: u32, nan: u32) -> u32 {
    let size = $magnitude_f32(a);
    let exponent = min(size >> 23u, least);
    let scaled = select(size - ((least - 1u) << 23u), (size & 0x7fffffu) | 0x800000u, exponent < least);
    let rounded = min($shift_rounding(scaled, min(23u - fraction + least - exponent, 31u)), largest);
    return select(rounded | (($bits_f32(a) >> 24u) & 0x80u), nan, size > $infinity_f32);
}

fn $cast_f32_to_f8e4m3(a: f32) -> u32 { return $float8_code(a, 3u, 121u, 0x7eu, 0x7fu); }

fn $cast_f32_to_f8e5m2(a: f32) -> u32 { return $float8_code(a, 2u, 113u, 0x7bu, 0x7eu); }

// From the bits of an f32 to those of an f64.
fn $widen(bits: u32) -> vec2<u32> {
    let size = bits & ~$sign_f32;
    let missing = max(countLeadingZeros(size), 8u) - 8u;
    let scaled = size << missing;
    let bias = select(896u - missing, 1792u, size >= $infinity_f32);
    let high = select((scaled >> 3u) + (bias << 20u), 0u, size == 0u);
    return vec2(scaled << 29u, high | (bits & $sign_f32));
}

// From the bits of an f64 to an f32: the nearest, or else one whose last bit records any loss.
fn $narrow(bits: vec2<u32>, to_odd: bool) -> f32 {
    let size = vec2(bits.x, bits.y & 0x7fffffffu);
    let exponent = clamp(i32(size.y >> 20u) - 896, -40, 255);
    let significand = vec2(size.x, (size.y & 0xfffffu) | select(0x100000u, 0u, size.y < 0x100000u));
    let kept = $shift_sticky(significand, 27u + u32(max(1 - exponent, 0))).x;
    let rounded = select($shift_rounding(kept, 2u), (kept >> 2u) | u32((kept & 3u) != 0u), to_odd);
    let finite = min((u32(max(exponent, 1) - 1) << 23u) + rounded, $infinity_f32);
    let is_nan = $less_u64(vec2(0u, 0x7ff00000u), size);
    return $float_f32(select(finite, 0x7fc00000u, is_nan) | (bits.y & $sign_f32));
}

fn $cast_f32_to_f64(a: f32) -> f64 { return $from_bits_f64($widen($bits_f32(a))); }

fn $cast_f64_to_f32(a: f64) -> f32 { return $narrow($to_bits_f64(a), false); }

fn $odd_f64(a: f64) -> f32 { return $narrow($to_bits_f64(a), true); }

// `a` cut to its leading bits, of which the last records any loss, and then rounded.
fn $leading(a: vec2<u32>, bits: u32) -> f32 {
    let lost = max($length_u64(a), bits) - bits;
    return $mul_f32(f32($shift_sticky(a, lost).x), bitcast<f32>((127u + lost) << 23u));
}

fn $odd_u64(a: vec2<u32>) -> f32 { return $leading(a, 24u); }

fn $odd_i64(a: vec2<u32>) -> f32 {
    return $float_f32($bits_f32($odd_u64($abs_i64(a))) | (a.y & $sign_f32));
}

fn $cast_u64_to_f32(a: vec2<u32>) -> f32 { return $leading(a, 31u); }

fn $cast_i64_to_f32(a: vec2<u32>) -> f32 {
    return $float_f32($bits_f32($cast_u64_to_f32($abs_i64(a))) | (a.y & $sign_f32));
}

fn $cast_u64_to_f64(a: vec2<u32>) -> f64 { return $add_f64(f64(a.y) * 4294967296.0, f64(a.x)); }

fn $cast_i64_to_f64(a: vec2<u32>) -> f64 { return $add_f64(f64(i32(a.y)) * 4294967296.0, f64(a.x)); }

fn $cast_i64_to_u64(a: vec2<u32>) -> vec2<u32> { return a; }

fn $cast_u64_to_i64(a: vec2<u32>) -> vec2<u32> { return a; }

//: T = bool i8 i16 u8 u16

fn $odd_{T}(a: {T.type}) -> f32 { return f32(a); }

//: T = i32 u32

fn $odd_{T}(a: {T.type}) -> f32 { return $odd_i64($cast_{T}_to_i64(a)); }

//: T = bool i8 i16 i32 i64 u8 u16 u32 u64 f64; U = f8e4m3 f8e5m2 f16 bf16

fn $cast_{T}_to_{U}(a: {T.type}) -> u32 { return $cast_f32_to_{U}($odd_{T}(a)); }

//: T = i8 i16 i32 i64 u8 u16 u32 u64 f32 f64

fn $cast_{T}_to_bool(a: {T.type}) -> bool { return $not_equal_{T}(a, {T.type}()); }

//: T = bool i8 i16 i32 i64 u8 u16 u32 u64; U = i8 i16 i32 u8 u16 u32

fn $cast_{T}_to_{U}(a: {T.type}) -> {U.type} { return $from_word_{U}($to_word_{T}(a)); }

//: T = bool u8 u16 u32; U = i64 u64

fn $cast_{T}_to_{U}(a: {T.type}) -> vec2<u32> { return vec2(u32(a), 0u); }

//: T = i8 i16 i32; U = i64 u64

fn $cast_{T}_to_{U}(a: i32) -> vec2<u32> { return vec2(u32(a), u32(a >> 31u)); }

//: T = bool i8 i16 i32 u8 u16 u32; U = f32 f64

fn $cast_{T}_to_{U}(a: {T.type}) -> {U} { return {U}(a); }

//: T = f32 f64; U = i8 i16 i32 u8 u16 u32

fn $cast_{T}_to_{U}(a: {T}) -> {U.type} {
    let whole = {U.type}(max($hidden_{T}(a), {U.least}.0));
    let saturated = select(whole, {U.most}, $hidden_{T}(a) >= {U.most}.0 + 1.0);
    return select(0, saturated, $ordered_{T}(a, a));
}

//: T = f32 f64

fn $cast_{T}_to_u64(a: {T}) -> vec2<u32> {
    let whole = $trunc_{T}(a);
    let high = $trunc_{T}($mul_{T}(whole, 1.0 / 4294967296.0));
    let low = $sub_{T}(whole, $mul_{T}(high, 4294967296.0));
    let saturated = select(vec2(u32(low), u32(high)), vec2(0xffffffffu), high >= 4294967296.0);
    return select(vec2(0u), saturated, $less_{T}(0.0, a));
}

fn $cast_{T}_to_i64(a: {T}) -> vec2<u32> {
    let size = $cast_{T}_to_u64($float_{T}($magnitude_{T}(a)));
    let is_negative = $less_{T}(a, 0.0);
    let limit = select(vec2(0xffffffffu, 0x7fffffffu), vec2(0u, 0x80000000u), is_negative);
    return select($negated_if(size, is_negative), limit, $is_negative_i64(size));
}
