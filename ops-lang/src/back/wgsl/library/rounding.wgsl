//! Rounding to whole numbers.

// A rounded number keeps its sign, even as a zero.
fn $signed_like(rounded: f32, a: f32) -> f32 { return $float_f32($bits_f32(rounded) | ($bits_f32(a) & $sign_f32)); }

fn $floor_f32(a: f32) -> f32 { return $signed_like(floor($hidden_f32(a)), a); }

fn $ceil_f32(a: f32) -> f32 { return $signed_like(ceil($hidden_f32(a)), a); }

fn $trunc_f32(a: f32) -> f32 { return $signed_like(trunc($hidden_f32(a)), a); }

fn $round_ties_even_f32(a: f32) -> f32 { return $signed_like(round($hidden_f32(a)), a); }

// An f64 is rounded by its bits, since some drivers give back any that is above 2^24 unchanged.

// The bits that are worth less than 1, for a magnitude of at least 1.
fn $fraction_bits(size: u64) -> u64 {
    return 0xffffffffffffflu >> min(u32(size >> 52u) - 1023u, 52u);
}

// Adds `carry` to the fraction and drops it. A magnitude below 1 becomes 1 if `is_one`, or else 0.
fn $whole(a: f64, carry: u64, is_one: bool) -> f64 {
    let size = $magnitude_f64(a);
    let fraction = $fraction_bits(size);
    let large = (size + (carry & fraction)) & ~fraction;
    let small = select(0lu, $one_f64, is_one);
    return $float_f64(select(large, small, size < $one_f64) | ($bits_f64(a) & $sign_f64));
}

fn $trunc_f64(a: f64) -> f64 { return $whole(a, 0lu, false); }

fn $floor_f64(a: f64) -> f64 {
    let grows = $bits_f64(a) > $sign_f64;
    return $whole(a, select(0lu, ~0lu, grows), grows);
}

fn $ceil_f64(a: f64) -> f64 { return $neg_f64($floor_f64($neg_f64(a))); }

fn $round_ties_even_f64(a: f64) -> f64 {
    let size = $magnitude_f64(a);
    let fraction = $fraction_bits(size);
    let is_odd = (size & (fraction + 1lu)) != 0lu;
    return $whole(a, (fraction >> 1u) + select(0lu, 1lu, is_odd), size > 0x3fe0000000000000lu);
}
