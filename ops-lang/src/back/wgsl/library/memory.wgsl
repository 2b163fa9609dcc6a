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

// The first `count` bytes of one word, and the rest of another.
fn $leading_bytes(first: u32, rest: u32, count: i32) -> u32 {
    let mask = select((1u << (8u * u32(clamp(count, 0, 3)))) - 1u, 0xffffffffu, count >= 4);
    return (first & mask) | (rest & ~mask);
}
