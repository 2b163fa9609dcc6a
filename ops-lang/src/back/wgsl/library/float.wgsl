//! The primitives of f32 and f64.

// Set this to a zero that the compiler can't see, such as a uniform's. Mixed into each operand's
// bits, it stops the compiler from folding or reordering float arithmetic.
var<private> $zero: u32;

// Whether `fma` is known to round once. If it isn't, an exact product is built from halves.
const $fma_is_fused = {FUSED};

alias $word_f32 = u32;
const $sign_f32 = 0x80000000u;
const $infinity_f32 = 0x7f800000u;
const $one_f32 = 0x3f800000u;
const $large_f32 = 0x7e800000u;
const $split_f32 = 0x1000u;

alias $word_f64 = u64;
const $sign_f64 = 0x8000000000000000lu;
const $infinity_f64 = 0x7ff0000000000000lu;
const $one_f64 = 0x3ff0000000000000lu;
const $large_f64 = 0x7fd0000000000000lu;
const $split_f64 = 0x8000000lu;

fn $to_bits_f32(a: f32) -> u32 { return $bits_f32(a); }

fn $from_bits_f32(bits: u32) -> f32 { return $float_f32(bits); }

fn $to_bits_f64(a: f64) -> vec2<u32> {
    let bits = $bits_f64(a);
    return vec2(u32(bits), u32(bits >> 32u));
}

fn $from_bits_f64(bits: vec2<u32>) -> f64 { return $float_f64(u64(bits.x) | (u64(bits.y) << 32u)); }

// Where f64 is a processor's own, it has the exact product of two f32s, and a quotient that needs no correction.
fn $widened_mul_add_f32(a: f32, b: f32, c: f32) -> f32 {
    return f32(f64($apart_f32(a)) * f64($hidden_f32(b)) + f64($hidden_f32(c)));
}

fn $widened_div_f32(a: f32, b: f32) -> f32 { return f32(f64($apart_f32(a)) / f64($hidden_f32(b))); }

//: T = f32 f64

fn $bits_{T}(a: {T}) -> $word_{T} { return bitcast<$word_{T}>(a) | $word_{T}($zero); }

fn $float_{T}(bits: $word_{T}) -> {T} { return bitcast<{T}>(bits | $word_{T}($zero)); }

// `a`, with its origin hidden.
fn $hidden_{T}(a: {T}) -> {T} { return bitcast<{T}>(bitcast<$word_{T}>(a) | $word_{T}($zero)); }

// `a`, hidden in another way, since `a - a` is a NaN for an infinity.
fn $apart_{T}(a: {T}) -> {T} { return bitcast<{T}>(bitcast<$word_{T}>(a) ^ $word_{T}($zero)); }

fn $magnitude_{T}(a: {T}) -> $word_{T} { return (bitcast<$word_{T}>(a) | $word_{T}($zero)) & ~$sign_{T}; }

fn $add_{T}(a: {T}, b: {T}) -> {T} { return $hidden_{T}(a) + $hidden_{T}(b); }

fn $sub_{T}(a: {T}, b: {T}) -> {T} { return $hidden_{T}(a) - $apart_{T}(b); }

fn $mul_{T}(a: {T}, b: {T}) -> {T} { return $hidden_{T}(a) * $hidden_{T}(b); }

fn $neg_{T}(a: {T}) -> {T} { return $float_{T}($bits_{T}(a) ^ $sign_{T}); }

// An estimate plus its correction, which may be meaningless where the estimate is zero or infinite.
fn $corrected_{T}(estimate: {T}, correction: {T}) -> {T} {
    let is_usable = $magnitude_{T}(correction) - $word_{T}(1) < $infinity_{T} - $word_{T}(1);
    return select(estimate, $add_{T}(estimate, correction), is_usable);
}

// The significand of a float, with its sign, and then that as the sum of two halves.
fn $halves_{T}(bits: $word_{T}) -> vec3<{T}> {
    let whole = (bits & ~$infinity_{T}) | $one_{T};
    let high = bitcast<{T}>((whole + ($split_{T} >> 1u)) & ~($split_{T} - $word_{T}(1)));
    return vec3(bitcast<{T}>(whole), high, $hidden_{T}(bitcast<{T}>(whole) - high));
}

// What rounding takes from the product of two floats, by Dekker's method. Working on significands
// keeps every step a normal number.
fn $product_error_{T}(a: $word_{T}, b: $word_{T}) -> {T} {
    let x = $halves_{T}(a);
    let y = $halves_{T}(b);
    var error = $hidden_{T}(x.y * y.y - $hidden_{T}(x.x * y.x));
    error = $hidden_{T}(error + x.y * y.z);
    error = $hidden_{T}(error + x.z * y.y);
    error = $hidden_{T}(error + x.z * y.z);
    let scale = bitcast<{T}>(a & $infinity_{T}) * bitcast<{T}>(b & $infinity_{T});
    return $hidden_{T}(error * $hidden_{T}(scale));
}

// `a + b`, and what rounding takes from it.
fn $two_sum_{T}(a: {T}, b: {T}) -> vec2<{T}> {
    let sum = $hidden_{T}(a + b);
    let b_kept = $hidden_{T}(sum - a);
    let a_lost = $hidden_{T}(a - $hidden_{T}(sum - b_kept));
    return vec2(sum, $hidden_{T}(a_lost + $hidden_{T}(b - b_kept)));
}

fn $horner_step_{T}(a: {T}, b: {T}, c: {T}) -> {T} { return fma($apart_{T}(a), $hidden_{T}(b), $hidden_{T}(c)); }

fn $mul_add_{T}(a: {T}, b: {T}, c: {T}) -> {T} {
    if $fma_is_fused {
        return $horner_step_{T}(a, b, c);
    }
    // If the product overflows, `c` may yet bring it back, so everything is halved.
    let is_product_finite = max($magnitude_{T}(a), $magnitude_{T}(b)) < $infinity_{T};
    let overflows = is_product_finite & ($magnitude_{T}($mul_{T}(a, b)) == $infinity_{T});
    let scale = select({T}(1), {T}(0.5), overflows);
    let x = $hidden_{T}($hidden_{T}(a) * scale);
    let sum = $two_sum_{T}($hidden_{T}(x * $hidden_{T}(b)), $hidden_{T}($hidden_{T}(c) * scale));
    let low = sum.y + $product_error_{T}(bitcast<$word_{T}>(x), $bits_{T}(b));
    let total = $hidden_{T}($corrected_{T}(sum.x, low)) * select({T}(1), {T}(2), overflows);
    return select(total, c, overflows & ($magnitude_{T}(c) == $infinity_{T}));
}

// `/` may multiply by a rough reciprocal, which for a large divisor is flushed to zero.
fn $div_{T}(a: {T}, b: {T}) -> {T} {
    let scale = select({T}(1), {T}(0.25), $magnitude_{T}(b) > $large_{T});
    let n = $mul_{T}(a, scale);
    let d = $hidden_{T}($mul_{T}(b, scale));
    let estimate = $apart_{T}(n) / d;
    return $corrected_{T}(estimate, $hidden_{T}($mul_add_{T}($neg_{T}(estimate), d, n)) / d);
}

// `sqrt` may be as rough, and needn't know of zero, infinity or negative numbers.
fn $sqrt_{T}(a: {T}) -> {T} {
    let estimate = sqrt($hidden_{T}(a));
    let left = $mul_add_{T}($neg_{T}(estimate), estimate, a);
    let root = $corrected_{T}(estimate, $hidden_{T}(left) / $hidden_{T}($add_{T}(estimate, estimate)));
    let nan = $float_{T}(~$sign_{T});
    let is_own_root = $equal_{T}(a, {T}(0)) | ($bits_{T}(a) == $infinity_{T});
    return select(select(root, nan, $bits_{T}(a) > $infinity_{T}), a, is_own_root);
}

// Whether neither is a NaN. A compiler may assume that there are none, so only the bits can tell.
fn $ordered_{T}(a: {T}, b: {T}) -> bool { return max($magnitude_{T}(a), $magnitude_{T}(b)) <= $infinity_{T}; }

fn $equal_{T}(a: {T}, b: {T}) -> bool { return ($hidden_{T}(a) == $hidden_{T}(b)) & $ordered_{T}(a, b); }

fn $not_equal_{T}(a: {T}, b: {T}) -> bool { return !$equal_{T}(a, b); }

fn $less_{T}(a: {T}, b: {T}) -> bool { return ($hidden_{T}(a) < $hidden_{T}(b)) & $ordered_{T}(a, b); }

fn $less_equal_{T}(a: {T}, b: {T}) -> bool { return ($hidden_{T}(a) <= $hidden_{T}(b)) & $ordered_{T}(a, b); }
