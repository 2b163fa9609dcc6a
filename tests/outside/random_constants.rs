//! Writes seeded random bodies for any integer type, with constants that a narrow one can't hold.
//!
//! Rust has no such generic literals. So the plain function works on i128, and wraps each result to `T`.

use fastrand::Rng;

/// The same expression in an op, and on i128.
type Pair = (String, String);

/// The op and the function.
pub fn body(seed: u64) -> Pair {
    let mut random = Rng::with_seed(seed);
    let terms = [(); 3].map(|()| value(&mut random, 2));
    let [op, plain] = [0, 1].map(|side| {
        let terms = terms.iter().map(|term| [&term.0, &term.1][side].as_str());
        terms.collect::<Vec<_>>().join(" ^ ")
    });
    (
        format!(
            "#[opsmith::op]\npub fn body{seed}<T: opsmith::Int>(a: T, b: T) -> T {{\n{op}\n}}\n"
        ),
        format!("pub fn body{seed}<T: Narrow>(a: i128, b: i128) -> i128 {{\n{plain}\n}}\n"),
    )
}

/// At or beside the end of some type's range.
fn literal(random: &mut Rng) -> i128 {
    let power = 1_i128
        << random
            .choice([0, 3, 7, 7, 8, 8, 10, 15, 16, 31, 32, 63])
            .unwrap();
    let whole = power + random.i128(-1..=1);
    if random.u8(..3) == 0 {
        (-whole).max(i64::MIN.into())
    } else {
        whole
    }
}

fn constant(random: &mut Rng) -> String {
    let (large, small) = (literal(random), random.i128(1..5));
    match random.u8(..8) {
        0 => format!("({} * {small})", large / 8),
        1 => format!("({large} / {small})"),
        2 => format!("({small} << {})", random.u8(..33)),
        3 => format!("({} - {small})", large.abs()),
        _ => format!("({large})"),
    }
}

fn value(random: &mut Rng, depth: usize) -> Pair {
    if depth == 0 {
        let name = random.choice(["a", "b"]).unwrap();
        return (name.into(), name.into());
    }
    let ((x, plain), c) = (value(random, depth - 1), constant(random));
    let wide = format!("{{ const C: i128 = {c}; C }}");
    let (sides, plain_sides) = match random.bool() {
        true => ([&x, &c], [&plain, &wide]),
        false => ([&c, &x], [&wide, &plain]),
    };
    let ([left, right], [plain_left, plain_right]) = (sides, plain_sides);
    match random.u8(..8) {
        0 | 1 => {
            let comparison = random.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap();
            let branch =
                |left, right| format!("(if ({left}) {comparison} ({right}) {{ a }} else {{ !b }})");
            (
                branch(left, right),
                format!("T::wrap{}", branch(plain_left, plain_right)),
            )
        }
        2 | 3 => {
            let (operator, name) = random.choice([("/", "div"), ("%", "rem")]).unwrap();
            (
                format!("({left} {operator} {right})"),
                format!("T::wrap(i128::checked_{name}({plain_left}, {plain_right}).unwrap_or(0))"),
            )
        }
        4 => {
            let bound = random.choice(["min", "max"]).unwrap();
            (
                format!("{x}.{bound}({c})"),
                format!("T::saturate({plain}.{bound}({wide}))"),
            )
        }
        5 => (
            format!("({{ let top = {c}; {x}.clamp(0 - 5, top) }})"),
            format!("T::saturate({plain}.max(-5).min({wide}))"),
        ),
        6 => (
            format!("({{ let shifted: T = {c} >> ({x} & 15); shifted }})"),
            format!("T::wrap(({wide}) >> ({plain} & 15))"),
        ),
        _ => {
            let (operator, name) = random
                .choice([
                    ("+", "wrapping_add"),
                    ("*", "wrapping_mul"),
                    ("^", "bitxor"),
                ])
                .unwrap();
            (
                format!("({left} {operator} {right})"),
                format!("T::wrap(i128::{name}({plain_left}, {plain_right}))"),
            )
        }
    }
}
