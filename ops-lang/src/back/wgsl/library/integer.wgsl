//! The primitives of bool and of integers up to 32 bits. The narrow ones are held in 32.

fn $from_word_bool(word: u32) -> bool { return (word & 0xffu) != 0u; }

fn $to_word_bool(a: bool) -> u32 { return u32(a); }

fn $from_word_i32(word: u32) -> i32 { return i32(word); }

fn $from_word_u32(word: u32) -> u32 { return word; }

fn $bit_xor_bool(a: bool, b: bool) -> bool { return a != b; }

fn $bit_not_bool(a: bool) -> bool { return !a; }

fn $less_bool(a: bool, b: bool) -> bool { return !a & b; }

fn $less_equal_bool(a: bool, b: bool) -> bool { return !a | b; }

//: T = i8 i16 u8 u16

fn $from_word_{T}(word: u32) -> {T.type} { return {T.type}(word << (32u - {T.bits}u)) >> (32u - {T.bits}u); }

//: T = bool i8 i16 i32 u8 u16 u32

fn $bit_and_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return a & b; }

fn $bit_or_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return a | b; }

fn $equal_{T}(a: {T.type}, b: {T.type}) -> bool { return a == b; }

fn $not_equal_{T}(a: {T.type}, b: {T.type}) -> bool { return a != b; }

//: T = i8 i16 i32 u8 u16 u32

fn $to_word_{T}(a: {T.type}) -> u32 { return u32(a); }

fn $add_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return $from_word_{T}(u32(a) + u32(b)); }

fn $sub_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return $from_word_{T}(u32(a) - u32(b)); }

fn $mul_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return $from_word_{T}(u32(a) * u32(b)); }

fn $neg_{T}(a: {T.type}) -> {T.type} { return $from_word_{T}(0u - u32(a)); }

// WGSL makes `MIN / -1` `MIN` too, but `a / 0` is `a` there.
fn $div_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return $from_word_{T}(select(u32(a / b), 0u, b == 0)); }

fn $bit_xor_{T}(a: {T.type}, b: {T.type}) -> {T.type} { return a ^ b; }

fn $bit_not_{T}(a: {T.type}) -> {T.type} { return $from_word_{T}(~u32(a)); }

fn $less_{T}(a: {T.type}, b: {T.type}) -> bool { return a < b; }

fn $less_equal_{T}(a: {T.type}, b: {T.type}) -> bool { return a <= b; }

// As the count of a shift, where a negative one is too wide.
fn $count_{T}(a: {T.type}) -> u32 { return u32(a); }

// As the index of a table, where a negative one is 0.
fn $index_{T}(a: {T.type}) -> u32 { return u32(max(a, 0)); }

fn $shift_left_{T}(a: {T.type}, count: u32) -> {T.type} {
    return $from_word_{T}(select(0u, u32(a) << (count & 31u), count < 32u));
}

fn $shift_right_{T}(a: {T.type}, count: u32) -> {T.type} { return (a >> min(count, 31u)) >> u32(count > 31u); }
