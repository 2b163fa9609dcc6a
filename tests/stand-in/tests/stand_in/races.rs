//! Data races, each beside the barrier or the layout that mends it.

use cuda_stand_in::{Code, Launch, Result, memory};

use crate::support::{assert_fails, download, kernel, launch, random_words, threads, upload};

const VARIABLES: &str = ".shared .align 16 .b8 tile[32]; .extern .shared .align 16 .b8 dynamic[];";
const READ: &str = "ld.u32 r, [a]";
const WRITE: &str = "st.u32 [a], 1";
const CONFLICTS: [(&str, &str); 3] = [(READ, WRITE), (WRITE, READ), (WRITE, WRITE)];

fn by(thread: u32, instruction: &str) -> String {
    format!("setp.eq.u32 p, %tid.x, {thread}; @p {instruction}")
}

fn warp_barrier(mask: u32) -> String {
    format!(
        "shr.u32 s, {mask}, %laneid; and.b32 s, s, 1; setp.ne.u32 p, s, 0; @p bar.warp.sync {mask}"
    )
}

/// Runs two warps with `a` at 32 written bytes of each kind of memory in turn.
#[track_caller]
fn check(steps: &[&str], races: bool) {
    let fill = by(0, "st.v2.u64 [a], {0, 0}; @p st.v2.u64 [a+16], {0, 0}");
    for (place, space) in [("a", "Global"), ("tile", "Shared"), ("dynamic", "Shared")] {
        let body = format!(
            "mov.u64 a, {place}; {fill}; bar.sync 0; {}",
            steps.join(";")
        );
        let shape = Launch {
            dynamic_shared_bytes: 32,
            ..threads(64)
        };
        let outcome = launch(&kernel(VARIABLES, &body), shape, upload(&[0; 4]));
        match outcome {
            Ok(()) => assert!(!races, "missed in {place}: {steps:?}"),
            Err(error) => assert!(
                races && error.cause.contains(&format!("data race in {space} space")),
                "{steps:?}: {error}"
            ),
        }
    }
}

fn two_blocks(body: &str, shape: Launch, argument: u64) -> Result {
    let grid = [1, 2, 1];
    launch(&kernel(VARIABLES, body), Launch { grid, ..shape }, argument)
}

#[test]
fn only_barriers_order_threads() {
    for (first, second) in CONFLICTS {
        for (one, other) in [(1, 2), (2, 1), (1, 33), (33, 1), (1, 34)] {
            let (first, second) = (by(one, first), by(other, second));
            for (between, races) in [
                ("", true),
                ("shfl.sync.bfly.b32 s, 0, 3, 31, -1", true),
                ("vote.sync.any.pred q, p, -1", true),
                ("bar.warp.sync -1", one / 32 != other / 32),
                ("bar.sync 0", false),
                ("bar.red.or.pred q, 0, p", false),
            ] {
                check(&[&first, between, &second], races);
            }
        }
        check(&[&by(5, first), &by(5, second)], false);
    }
    check(&[READ, READ], false);
}

#[test]
fn a_warp_barrier_orders_only_its_members() {
    for (first, second) in CONFLICTS {
        let (first, second) = (by(0, first), by(2, second));
        let [low, high] = [0b011, 0b110].map(warp_barrier);
        check(&[&first, &warp_barrier(0b101), &second], false);
        check(&[&first, &low, &second], true);
        check(&[&first, &high, &second], true);
        // Lane 1 passes the order on, but only forwards.
        check(&[&first, &low, &high, &second], false);
        check(&[&first, &high, &low, &second], true);
        check(&["bar.warp.sync -1", &first, &second], true);
    }
}

#[test]
fn a_write_must_follow_every_read() {
    let shuffle = "shfl.sync.bfly.b32 s, 0, 1, 31, -1";
    for writer in [0, 1, 63] {
        check(&[READ, &by(writer, WRITE)], true);
        check(&[READ, "bar.sync 0", &by(writer, WRITE)], false);
    }
    let (zero, one, two) = (by(0, READ), by(1, READ), by(2, READ));
    check(&[&zero, &one, shuffle, &by(0, WRITE)], true);
    for (mask, races) in [(0b011, true), (0b101, true), (0b111, false)] {
        let barrier = warp_barrier(mask);
        check(
            &[&zero, &one, &two, &barrier, shuffle, &by(0, WRITE)],
            races,
        );
    }
    // The second read and the write differ in size.
    let (wide, narrow) = ("ld.v2.u32 {r, s}, [a]", "ld.u8 r, [a+5]");
    for (read, write, races) in [
        (wide, "st.u8 [a+5], 0", true),
        (narrow, "st.u64 [a], 0", true),
        (narrow, "st.u8 [a+4], 0", false),
    ] {
        check(&[&by(0, wide), &by(1, read), shuffle, &by(0, write)], races);
    }
}

#[test]
fn races_are_found_by_the_byte() {
    let vector = "st.v4.u32 [a], {0, 0, 0, 0}";
    for (first, second, races) in [
        ("st.u8 [a], 0", "st.u8 [a+1], 0", false),
        (vector, "ld.u8 r, [a+15]", true),
        (vector, "ld.u8 r, [a+16]", false),
        ("ld.u16 h, [a+14]", vector, true),
        ("ld.u64 d, [a+8]", "st.u8 [a+9], 0", true),
        ("ld.u64 d, [a+8]", "st.u8 [a+7], 0", false),
    ] {
        check(&[&by(1, first), &by(2, second)], races);
    }
}

#[test]
fn nothing_orders_blocks() {
    for (first, second) in CONFLICTS {
        let body = format!(
            "setp.eq.u32 p, %ctaid.y, 0; @p {first}; bar.sync 0; {READ}; bar.sync 0; @!p {second}"
        );
        let outcome = two_blocks(&body, threads(1), upload(&[0]));
        assert_fails(
            outcome,
            Code::LaunchFailed,
            "by thread [0, 0, 0] of block [0, 0, 0]",
        );
    }
    two_blocks(READ, threads(2), upload(&[0])).unwrap();
    two_blocks("st.shared.u32 [tile], 0", threads(1), 0).unwrap();
}

#[test]
fn launches_in_place_do_not_race() {
    let body = "mad.lo.u32 s, %ctaid.y, 2, %tid.x; mad.wide.u32 a, s, 8, a;
        ld.u64 d, [a]; not.b64 d, d; st.u64 [a], d";
    let words = random_words(4);
    let buffer = upload(&words);
    two_blocks(body, threads(2), buffer).unwrap();
    let reversed = body.replace("mad.wide", "sub.u32 s, 3, s; mad.wide");
    two_blocks(&reversed, threads(2), buffer).unwrap();
    assert_eq!(download(buffer, 4), words);
}

#[test]
fn a_race_names_both_accesses() {
    let body = format!(
        "setp.eq.u32 q, %ctaid.y, 0; @q exit;\n{};\n{}",
        by(3, WRITE),
        by(40, READ)
    );
    let cause = "this read and the write by thread [3, 0, 0] of block [0, 1, 0] at PTX line 12: \
        setp.eq.u32 p, %tid.x, 3; @p st.u32 [a], 1;\n  at PTX line 13: \
        setp.eq.u32 p, %tid.x, 40; @p ld.u32 r, [a];\n  in thread [40, 0, 0] of block [0, 1, 0]";
    let outcome = two_blocks(&body, threads(64), upload(&[0]));
    assert_fails(outcome, Code::LaunchFailed, cause);
}

#[test]
fn the_budget_covers_what_is_touched_first_and_the_end() {
    let buffer = memory::allocate(0, 1 << 30).unwrap();
    let run = |offset: u32, race_bytes| {
        let body = format!("{}; st.u8 [a+{offset}], 0", by(0, "st.u8 [a+0x100000], 0"));
        let shape = Launch {
            race_bytes,
            ..threads(2)
        };
        launch(&kernel("", &body), shape, buffer)
    };
    run(0, 4096).unwrap();
    for (offset, race_bytes) in [(0, 8192), (0x10_0001, 4096), ((1 << 30) - 1, 4096)] {
        assert_fails(run(offset, race_bytes), Code::LaunchFailed, "data race");
    }
    memory::free(0, buffer).unwrap();
}
