//! Elements within words. A word holds `2^shift` of them, the first in its low bits.

// A word, with the element at `at` moved to its low end.
fn $part_of(word: u32, at: u32, shift: u32) -> u32 { return word >> ((at << (5u - shift)) & 31u); }

// The element at `at` moved to its place in a word, and the mask of that place.
fn $placed(bits: u32, at: u32, shift: u32) -> vec2<u32> {
    let mask = 0xffffffffu >> (32u - (32u >> shift));
    return vec2(bits & mask, mask) << vec2((at << (5u - shift)) & 31u);
}

// A format is 0 for f32, 1 for f16 and 2 for bf16.
fn $from_format(bits: u32, format: u32) -> f32 {
    if format == 0u {
        return bitcast<f32>(bits);
    }
    return select($cast_bf16_to_f32(bits), $cast_f16_to_f32(bits), format == 1u);
}

// The bits of a number in a format, given its nearest f32 and one that may be rounded again.
fn $to_format(value: f32, odd: f32, format: u32) -> u32 {
    if format == 0u {
        return bitcast<u32>(value);
    }
    return select($cast_f32_to_bf16(odd), $cast_f32_to_f16(odd), format == 1u);
}

// The sum of two f64s, from their bits alone.
fn $add_doubles(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let no_sign = vec2(0xffffffffu, 0x7fffffffu);
    let infinity = vec2(0u, 0x7ff00000u);
    let is_swapped = $less_u64(a & no_sign, b & no_sign);
    let large = select(a, b, is_swapped);
    let small = select(b, a, is_swapped);
    let signs_differ = $is_negative_i64(a ^ b);
    if !$less_u64(large & no_sign, infinity) {
        return large | vec2(0u, select(0u, 0x80000u, signs_differ & all((small & no_sign) == infinity)));
    }
    let exponents = max((vec2(large.y, small.y) >> vec2(20u)) & vec2(0x7ffu), vec2(1u));
    let x = $shift_left_u64((large & no_sign) - vec2(0u, (exponents.x - 1u) << 20u), 9u);
    let y = $shift_left_u64((small & no_sign) - vec2(0u, (exponents.y - 1u) << 20u), 9u);
    let total = $add_u64(x, $negated_if($shift_sticky(y, exponents.x - exponents.y), signs_differ));
    if all(total == vec2(0u)) {
        return vec2(0u, a.y & b.y & 0x80000000u);
    }
    let missing = min(63u - $length_u64(total), exponents.x);
    let full = $shift_left_u64(total, missing);
    let rounded = $shift_right_u64($add_u64(full, vec2(0x1ffu + ((full.x >> 10u) & 1u), 0u)), 10u);
    let size = rounded + vec2(0u, (exponents.x - missing) << 20u);
    return select(infinity, size, $less_u64(size, infinity)) | (large & ~no_sign);
}
