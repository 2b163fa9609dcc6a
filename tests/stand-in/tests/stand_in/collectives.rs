//! Shuffles, votes and barriers, against the PTX ISA's definitions, and their misuse.

use cuda_stand_in::{Code, Launch, Module, Result};

use crate::support::{assert_fails, download, kernel, launch, threads, upload};

/// Runs `body` with the thread's index in `s`, and returns each thread's `r`, which starts as `s`.
fn run_block(block: [u32; 3], body: &str) -> Result<Vec<u64>> {
    let body = format!(
        "mov.u32 s, %tid.x; mad.lo.u32 s, %tid.y, %ntid.x, s; mov.u32 r, s; \
        mad.wide.u32 a, s, 8, a; {body}; st.global.u32 [a], r"
    );
    let count = block.iter().product::<u32>() as usize;
    let output = upload(&vec![0; count]);
    launch(
        &kernel("", &body),
        Launch {
            block,
            ..threads(1)
        },
        output,
    )?;
    Ok(download(output, count))
}

fn run(count: u32, body: &str) -> Result<Vec<u64>> {
    run_block([count, 1, 1], body)
}

#[track_caller]
fn check(count: u32, body: &str, expected: impl Fn(u64) -> u64) {
    let expected: Vec<_> = (0..count.into()).map(expected).collect();
    assert_eq!(run(count, body).unwrap(), expected, "{body}");
}

#[test]
fn warps_are_cut_from_the_threads_in_order() {
    let body = "mov.u32 r, %laneid; mad.lo.u32 r, %warpid, 1000, r; add.u32 r, r, WARP_SZ";
    let expected: Vec<_> = (32..64).chain(1032..1040).collect();
    assert_eq!(run_block([10, 4, 1], body).unwrap(), expected);
}

#[test]
fn shuffles() {
    // The thread that each reads, if in range. A width of 8 is a segment mask of 0x18.
    type Source = fn(u64) -> Option<u64>;
    let cases: [(&str, &str, Source); 12] = [
        ("up", "3, 0", |i| (i % 32 >= 3).then(|| i - 3)),
        ("up", "3, 0x1800", |i| (i % 8 >= 3).then(|| i - 3)),
        ("up", "1, 4", |i| (i % 32 >= 5).then(|| i - 1)),
        ("down", "5, 31", |i| (i % 32 < 27).then_some(i + 5)),
        ("down", "5, 0x181f", |i| (i % 8 < 3).then_some(i + 5)),
        ("down", "33, 9", |i| (i % 32 < 9).then_some(i + 1)),
        ("bfly", "21, 31", |i| Some(i ^ 21)),
        // A segment can read earlier segments, but not later ones.
        ("bfly", "8, 0x181f", |i| (i & 8 != 0).then(|| i - 8)),
        ("idx", "39, 31", |i| Some(i / 32 * 32 + 7)),
        ("idx", "10, 0x181f", |i| Some(i / 8 * 8 + 2)),
        ("idx", "10, 9", |_| None),
        ("idx", "%laneid, 3", |i| (i % 32 <= 3).then_some(i)),
    ];
    for (mode, operands, source) in cases {
        let body = format!("shfl.sync.{mode}.b32 r, r, {operands}, -1");
        check(64, &body, |i| source(i).unwrap_or(i));
        let body = format!("shfl.sync.{mode}.b32 r|p, r, {operands}, -1; @p add.u32 r, r, 100");
        check(64, &body, |i| source(i).map_or(i, |found| found + 100));
    }
}

#[test]
fn votes() {
    // True in all of the first warp, some of the second and none of the third.
    for (mode, expected) in [("all", [1, 0, 0]), ("any", [1, 1, 0]), ("uni", [1, 0, 1])] {
        let body =
            format!("setp.lt.u32 p, s, 40; vote.sync.{mode}.pred p, p, -1; selp.u32 r, 1, 0, p");
        check(96, &body, |i| expected[i as usize / 32]);
    }
    let body = "setp.lt.u32 p, s, 40; vote.sync.ballot.b32 r, !p, -1";
    check(96, body, |i| [0, 0xffff_ff00, 0xffff_ffff][i as usize / 32]);
}

#[test]
fn masks_split_a_warp() {
    let halves = "setp.lt.u32 p, s, 16; selp.u32 r, 0xffff, 0xffff0000, p";
    let body = format!("{halves}; setp.ne.u32 q, s, 1; vote.sync.ballot.b32 r, q, r");
    check(32, &body, |i| if i < 16 { 0xfffd } else { 0xffff_0000 });
    // The upper half waits for the whole warp while the lower is still among itself.
    let body = "setp.lt.u32 p, s, 16; @p shfl.sync.bfly.b32 r, r, 1, 31, 0xffff;
        shfl.sync.bfly.b32 r, r, 16, 31, -1";
    check(32, body, |i| if i < 16 { i + 16 } else { i ^ 17 });
    check(4, "shfl.sync.bfly.b32 r, r, 2, 31, 15", |i| i ^ 2);
}

#[test]
fn lanes_may_meet_at_different_instructions() {
    let body = "setp.eq.u32 p, s, 0; @p shfl.sync.idx.b32 r, 70, 1, 31, 3;
        @!p shfl.sync.idx.b32 r, 80, 0, 31, 3";
    assert_eq!(run(2, body).unwrap(), [80, 70]);
}

#[test]
fn barriers_that_reduce() {
    for (limit, all, any) in [(0, 0, 0), (1, 0, 1), (69, 0, 1), (70, 1, 1)] {
        let vote = format!("setp.lt.u32 p, s, {limit}");
        for (mode, expected) in [("and", all), ("or", any)] {
            let body = format!("{vote}; bar.red.{mode}.pred p, 0, p; selp.u32 r, 1, 0, p");
            check(70, &body, |_| expected);
        }
        let body = format!("{vote}; barrier.cta.red.popc.aligned.u32 r, 1, !p");
        check(70, &body, |_| 70 - limit);
    }
}

#[test]
fn bad_masks() {
    for instruction in [
        "shfl.sync.bfly.b32 r, r, 0, 31,",
        "vote.sync.any.pred q, p,",
        "bar.warp.sync",
    ] {
        for (before, mask, cause) in [
            ("", "-1", "names lane 31, but the warp has 8 lanes"),
            ("", "0x7f", "lacks the calling lane, 7"),
            ("", "0", "lacks the calling lane, 0"),
            (
                "@p exit;",
                "0xff",
                "thread [5, 0, 0] has exited at PTX line",
            ),
            ("@p bar.sync 0;", "0xff", "lane 5, which never arrives"),
            ("@p vote.sync.all.pred q, p, 0xff;", "0xff", "never arrives"),
            (
                "selp.u32 r, 0x3f, 0xff, p;",
                "r",
                "with the mask 0x0000003f",
            ),
        ] {
            let body = format!("setp.eq.u32 p, s, 5; {before} {instruction} {mask}");
            assert_fails(run(8, &body), Code::LaunchFailed, cause);
        }
    }
}

#[test]
fn a_shuffle_reads_only_its_members() {
    let body = "setp.ge.u32 p, s, 48; @p exit; setp.lt.u32 p, s, 32; @p exit;
        shfl.sync.down.b32 r, r, 1, 31, 0xffff";
    let cause = "lane 15 reads from lane 16, outside the mask 0x0000ffff\n  at PTX line 12: shfl";
    assert_fails(run(64, body), Code::LaunchFailed, cause);
    assert_fails(run(64, body), Code::LaunchFailed, "in thread [47, 0, 0]");
    run(64, &body.replace("1, 31", "1, 15")).unwrap();
}

#[test]
fn every_thread_must_reach_a_barrier() {
    for barrier in ["bar.sync 0", "bar.red.or.pred q, 0, p"] {
        for thread in [0, 63] {
            for body in [
                format!("@p exit; {barrier}"),
                format!("{barrier}; @!p {barrier}"),
            ] {
                let body = format!("setp.eq.u32 p, s, {thread}; {body}");
                let cause = format!("misses a barrier: thread [{thread}, 0, 0] has exited");
                assert_fails(run(64, &body), Code::LaunchFailed, &cause);
            }
        }
        let body = format!("setp.lt.u32 p, s, 32; @p {barrier};\n@!p {barrier}");
        let cause = "different barriers: thread [32, 0, 0] waits at PTX line 12";
        assert_fails(run(64, &body), Code::LaunchFailed, cause);
    }
}

#[test]
fn what_has_no_exact_meaning_here_is_refused() {
    for (body, cause) in [
        ("activemask.b32 r", "how a GPU schedules"),
        ("shfl.down.b32 r, r, 1, 31", "unsupported instruction"),
        ("vote.any.pred p, p", "unsupported instruction"),
        ("bar.sync 1, 64", "unsupported instruction"),
        ("bar.arrive 1, 64", "unsupported instruction"),
    ] {
        assert_fails(Module::load(0, &kernel("", body)), Code::InvalidPtx, cause);
    }
}
