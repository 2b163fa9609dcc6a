//! The primitives of 64-bit integers, which are pairs of words since many adapters have no others.
//! The low word is `x`.

// The whole product of two words.
fn $long_product(a: u32, b: u32) -> vec2<u32> {
    let x = vec2(a & 0xffffu, a >> 16u);
    let y = vec2(b & 0xffffu, b >> 16u);
    let middle = x.y * y.x + ((x.x * y.x) >> 16u);
    let other = x.x * y.y + (middle & 0xffffu);
    return vec2(a * b, x.y * y.y + (middle >> 16u) + (other >> 16u));
}

// The number of bits up to the highest one.
fn $length_u64(a: vec2<u32>) -> u32 {
    return select(64u - countLeadingZeros(a.y), 32u - countLeadingZeros(a.x), a.y == 0u);
}

// Shifts right, and sets the last bit if any is lost.
fn $shift_sticky(a: vec2<u32>, count: u32) -> vec2<u32> {
    let kept = $shift_right_u64(a, count);
    return kept | vec2(u32(any($shift_left_u64(kept, count) != a)), 0u);
}

fn $is_negative_i64(a: vec2<u32>) -> bool { return i32(a.y) < 0; }

fn $negated_if(a: vec2<u32>, condition: bool) -> vec2<u32> { return select(a, $neg_u64(a), condition); }

fn $abs_i64(a: vec2<u32>) -> vec2<u32> { return $negated_if(a, $is_negative_i64(a)); }

fn $less_u64(a: vec2<u32>, b: vec2<u32>) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }

fn $less_i64(a: vec2<u32>, b: vec2<u32>) -> bool { return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y); }

fn $shift_right_u64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let part = count & 31u;
    let near = vec2((a.x >> part) | ((a.y << 1u) << (31u - part)), a.y >> part);
    return select(select(near, vec2(near.y, 0u), count >= 32u), vec2(0u), count >= 64u);
}

fn $shift_right_i64(a: vec2<u32>, count: u32) -> vec2<u32> {
    let fill = vec2(u32(i32(a.y) >> 31u));
    return $shift_right_u64(a ^ fill, count) ^ fill;
}

fn $div_u64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    if ((a.y | b.y) == 0u) | all(b == vec2(0u)) {
        return vec2($div_u32(a.x, b.x), 0u);
    }
    var left = a;
    var quotient = vec2(0u);
    for (var place = i32($length_u64(a)) - i32($length_u64(b)); place >= 0; place--) {
        let multiple = $shift_left_u64(b, u32(place));
        let fits = !$less_u64(left, multiple);
        left = select(left, $sub_u64(left, multiple), fits);
        quotient = $add_u64(quotient, quotient) | vec2(u32(fits), 0u);
    }
    return quotient;
}

fn $div_i64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return $negated_if($div_u64($abs_i64(a), $abs_i64(b)), $is_negative_i64(a ^ b));
}

fn $index_u64(a: vec2<u32>) -> u32 { return $count_u64(a); }

fn $index_i64(a: vec2<u32>) -> u32 { return select($count_u64(a), 0u, $is_negative_i64(a)); }

//: T = i64 u64

fn $to_word_{T}(a: vec2<u32>) -> u32 { return a.x; }

fn $count_{T}(a: vec2<u32>) -> u32 { return select(a.x, 0xffffffffu, a.y != 0u); }

fn $add_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return a + b + vec2(0u, u32(a.x + b.x < a.x)); }

fn $sub_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return a - b - vec2(0u, u32(a.x < b.x)); }

fn $neg_{T}(a: vec2<u32>) -> vec2<u32> { return $sub_{T}(vec2(0u), a); }

fn $mul_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    return $long_product(a.x, b.x) + vec2(0u, a.x * b.y + a.y * b.x);
}

fn $bit_and_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return a & b; }

fn $bit_or_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return a | b; }

fn $bit_xor_{T}(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return a ^ b; }

fn $bit_not_{T}(a: vec2<u32>) -> vec2<u32> { return ~a; }

fn $shift_left_{T}(a: vec2<u32>, count: u32) -> vec2<u32> {
    let part = count & 31u;
    let near = vec2(a.x << part, (a.y << part) | ((a.x >> 1u) >> (31u - part)));
    return select(select(near, vec2(0u, near.x), count >= 32u), vec2(0u), count >= 64u);
}

fn $equal_{T}(a: vec2<u32>, b: vec2<u32>) -> bool { return all(a == b); }

fn $not_equal_{T}(a: vec2<u32>, b: vec2<u32>) -> bool { return any(a != b); }

fn $less_equal_{T}(a: vec2<u32>, b: vec2<u32>) -> bool { return !$less_{T}(b, a); }
