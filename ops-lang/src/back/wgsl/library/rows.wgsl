//! Reductions. A pair of words holds a value of any dtype, on its way between invocations.

fn $to_pair_f32(a: f32) -> vec2<u32> { return vec2(bitcast<u32>(a), 0u); }

fn $from_pair_f32(pair: vec2<u32>) -> f32 { return bitcast<f32>(pair.x); }

fn $to_pair_f64(a: f64) -> vec2<u32> { return $to_bits_f64(a); }

fn $from_pair_f64(pair: vec2<u32>) -> f64 { return $from_bits_f64(pair); }

//: T = i64 u64

fn $to_pair_{T}(a: vec2<u32>) -> vec2<u32> { return a; }

fn $from_pair_{T}(pair: vec2<u32>) -> vec2<u32> { return pair; }

//: T = i8 i16 i32 u8 u16 u32

fn $to_pair_{T}(a: {T.type}) -> vec2<u32> { return vec2(u32(a), 0u); }

fn $from_pair_{T}(pair: vec2<u32>) -> {T.type} { return {T.type}(pair.x); }

//: T = i8 i16 i32 i64 u8 u16 u32 u64

fn $greater_of_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return select(a, b, $less_{T}(a, b)); }

fn $lesser_of_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return select(a, b, $less_{T}(b, a)); }

//: T = f32 f64

// An integer that has the order of the floats, with +0 above -0.
fn $key_{T}(a: {T}) -> $word_{T} {
    let bits = $bits_{T}(a);
    return select(bits | $sign_{T}, ~bits, bits >= $sign_{T});
}

// A NaN if either is one, and otherwise `b` if it `wins`.
fn $extreme_{T}(a: {T}, b: {T}, wins: bool) -> {T} {
    return $float_{T}(select(~$sign_{T}, select($bits_{T}(a), $bits_{T}(b), wins), $ordered_{T}(a, b)));
}

fn $greater_of_{T}(a: {T}, b: {T}) -> {T} { return $extreme_{T}(a, b, $key_{T}(a) < $key_{T}(b)); }

fn $lesser_of_{T}(a: {T}, b: {T}) -> {T} { return $extreme_{T}(a, b, $key_{T}(b) < $key_{T}(a)); }
