//! Instructions against values worked out from their definitions in the PTX ISA.
//!
//! A case is a line: some PTX, `=>`, and the register that it sets with the value in hexadecimal.

use crate::support::{download, kernel, launch, threads, upload};

fn check(cases: &str) {
    let mut failures = Vec::new();
    for case in cases
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (body, expected) = case.split_once(" => ").unwrap();
        let (register, expected) = expected.split_once(' ').unwrap();
        let store = match register {
            "p" | "q" => format!("@{register} st.global.u8 [a], 1"),
            "h" => "st.global.b16 [a], h".into(),
            "r" => "st.global.b32 [a], r".into(),
            _ => "st.global.b64 [a], d".into(),
        };
        let output = upload(&[0]);
        let outcome = launch(&kernel("", &format!("{body}; {store}")), threads(1), output);
        match outcome.map(|()| download(output, 1)[0]) {
            Ok(actual) if actual == u64::from_str_radix(expected, 16).unwrap() => {}
            Ok(actual) => failures.push(format!("{case}, but got {actual:x}")),
            Err(error) => failures.push(format!("{case}, but got {error}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn integers() {
    check(include_str!("cases/integers.txt"));
}

#[test]
fn bits() {
    check(include_str!("cases/bits.txt"));
}

#[test]
fn parameters_are_extended_by_their_type() {
    for (ty, expected) in [("s8", -128), ("u8", 128)] {
        let body = format!("ld.param.{ty} r, [argument+1]; setp.ne.s32 p, r, {expected}; @p trap");
        launch(&kernel("", &body), threads(1), 0x8001).unwrap();
    }
}

#[test]
fn floats() {
    check(include_str!("cases/floats.txt"));
}

#[test]
fn conversions() {
    check(include_str!("cases/conversions.txt"));
}

#[test]
fn comparisons_and_control() {
    check(include_str!("cases/control.txt"));
}
