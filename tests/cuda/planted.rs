//! Bugs planted in each kind of kernel, which the tests of layouts must catch.

use crate::stand_in::{Result, child, stand_in, text};

#[test]
fn planted_bugs_are_caught() -> Result {
    stand_in!();
    let (random, long) = (
        "random_layouts_of_f32",
        "a_long_body_takes_its_lanes_in_turn",
    );
    let mut missed = Vec::new();
    for (test, bug, symptom) in [
        (random, "aligned && head=>head", "misaligned"),
        (random, "left < head ? left : left=>left", "data race"),
        (
            random,
            "!repeats && inside == N &&=>inside == N &&",
            "out of bounds",
        ),
        (random, "if (lane < inside) first=>first", "wrong result"),
        (
            random,
            "N && (u64)first % sizeof(Vector<T, N>) == 0=>N",
            "misaligned",
        ),
        (
            random,
            "__syncthreads();\n        const int x=>const int x",
            "unwritten",
        ),
        (random, ".items[y][x]=>.items[x][y]", "wrong result"),
        (random, "min(line, last_line)=>line", "out of bounds"),
        (long, "(lane + By) % N=>(lane + N - 1) % N", "left == right"),
        (long, "if (i + threads < vectors)=>", "out of bounds"),
    ] {
        let output = child(&format!("layouts::{test}"))?
            .env("CUDA_STAND_IN_PLANT", bug)
            .output()?;
        let text = text(&output);
        if output.status.success() || !text.contains(symptom) {
            missed.push(format!("{bug}: {text}"));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    Ok(())
}
