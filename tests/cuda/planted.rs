//! Bugs planted in each kind of kernel, which the tests of layouts must catch.

use crate::stand_in::{Result, child, stand_in, text};

#[test]
fn planted_bugs_are_caught() -> Result {
    stand_in!();
    let (random, long) = (
        "layouts::random_layouts_of_f32",
        "layouts::a_long_body_takes_its_lanes_in_turn",
    );
    assert_caught(&[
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
        (
            long,
            "(lane + By) % N=>(lane + 2 * By) % N",
            "left == right",
        ),
        (long, "if (i + threads < vectors)=>", "out of bounds"),
    ])
}

#[test]
fn planted_bugs_in_reductions_are_caught() -> Result {
    stand_in!();
    let (kept, looped) = (
        "rows::kept_rows_are_guarded_and_updated_in_place",
        "rows::looped_rows_are_guarded_and_updated_in_place",
    );
    assert_caught(&[
        (
            kept,
            "__syncthreads();\n    const auto=>const auto",
            "unwritten",
        ),
        (kept, "turn ^= 1;=>", "data race"),
        (kept, "team.wait();=>", "data race"),
        (kept, "if (__any_sync(~0u, =>if ((0, ", "mask"),
        // The same terms, in another order.
        (
            kept,
            "butterfly<R, 1>(butterfly<R, K>(pieces[0], team.lanes), K)=>butterfly<R, 1>(pieces[0], team.lanes)",
            "left == right",
        ),
        (
            looped,
            "own, exchange(own, step)=>own, exchange(own, 1)",
            "left == right",
        ),
        (looped, "(tiles & 1 || is_last)=>tiles & 1", "left == right"),
    ])
}

/// The stand-in is a newer GPU, so this is the only way to run what older ones have in place of an instruction.
#[test]
fn the_code_for_gpus_before_sm_80_is_right() -> Result {
    stand_in!();
    for test in [
        "rows::zeros_nans_and_empty_rows",
        "rows::a_result_is_rounded_to_the_nearest_even_bf16",
    ] {
        let output = child(test)?
            .env("CUDA_STAND_IN_PLANT", "__CUDA_ARCH__ >= 800=>0")
            .output()?;
        assert!(text(&output).contains("1 passed"), "{}", text(&output));
    }
    Ok(())
}

/// Each test must fail with its bug in place, and show the symptom.
fn assert_caught(bugs: &[(&str, &str, &str)]) -> Result {
    let mut missed = Vec::new();
    for (test, bug, symptom) in bugs {
        let output = child(test)?.env("CUDA_STAND_IN_PLANT", bug).output()?;
        let text = text(&output);
        if output.status.success() || !text.contains(symptom) {
            missed.push(format!("{bug}: {text}"));
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
    Ok(())
}
