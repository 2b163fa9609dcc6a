//! Planted bugs, each of which must be caught and named.

use cuda_stand_in::{Code, Launch, Module, Result, memory};

use crate::support::{assert_fails, download, kernel, launch, threads, upload};

const VARIABLES: &str = ".shared .align 4 .b8 tile[16]; .shared .align 4 .b8 next[16];
    .extern .shared .align 16 .b8 dynamic[]; .const .u32 table[3] = {1, 2};";
const LOCALS: &str = ".local .align 8 .b8 first[8]; .local .align 8 .b8 second[8]";

fn run_on(body: &str, shape: Launch, argument: u64) -> Result {
    launch(
        &kernel(VARIABLES, &format!("{LOCALS}; {body}")),
        shape,
        argument,
    )
}

/// Runs one thread on a buffer of 24 written bytes.
fn run(body: &str) -> Result {
    run_on(body, threads(1), upload(&[0; 3]))
}

#[test]
fn out_of_bounds() {
    run("ld.global.u32 r, [a+20]; ld.const.u32 r, [table+8]; st.shared.u32 [tile+12], r").unwrap();
    for (body, cause) in [
        (
            "ld.global.u8 r, [a+24]",
            "1 bytes at offset 24 of an allocation of 24 bytes",
        ),
        ("st.u32 [a+-4], 0", "offset -4"),
        ("st.global.v2.u64 [a+16], {0, 0}", "16 bytes at offset 16"),
        ("st.global.u8 [a+0x400000000], 0", "offset 17179869184"),
        ("ld.const.u32 r, [table+12]", "of 12 bytes"),
        ("st.shared.u32 [tile+16], 0", "`tile`"),
        (
            "st.shared.u32 [dynamic], 0",
            "dynamic shared memory of 0 bytes",
        ),
        ("st.local.u32 [first+8], 0", "`first`"),
        ("ld.param.u32 r, [argument+8]", "`argument`"),
        ("mov.u64 a, 0; ld.u32 r, [a]", "never allocated"),
    ] {
        assert_fails(run(body), Code::IllegalAddress, cause);
    }
}

#[test]
fn misaligned() {
    for body in [
        "ld.global.u32 r, [a+2]",
        "st.global.v2.u32 [a+4], {0, 0}",
        "st.shared.u64 [tile], 0",
        "ld.param.u32 r, [argument+2]",
    ] {
        assert_fails(run(body), Code::MisalignedAddress, "misaligned");
    }
}

#[test]
fn wrong_space() {
    for body in [
        "st.local.u32 [a], 0",
        "mov.u64 a, tile; st.global.u32 [a], 0",
    ] {
        assert_fails(run(body), Code::InvalidAddressSpace, "Global");
    }
}

#[test]
fn use_after_free() {
    let buffer = upload(&[0]);
    assert_fails(
        memory::free(0, buffer + 4),
        Code::InvalidValue,
        "not the start",
    );
    memory::free(0, buffer).unwrap();
    upload(&[0]);
    assert_fails(
        run_on("ld.global.u32 r, [a]", threads(1), buffer),
        Code::IllegalAddress,
        "freed",
    );
    assert_fails(memory::read(0, buffer, 1), Code::InvalidValue, "freed");
    assert_fails(memory::free(0, buffer), Code::InvalidValue, "freed");
}

#[test]
fn memory_of_another_device() {
    let buffer = memory::allocate(1, 4).unwrap();
    let outcome = run_on("st.global.u32 [a], 0", threads(1), buffer);
    assert_fails(outcome, Code::IllegalAddress, "belongs to device 1");
}

#[test]
fn unwritten_global_memory() {
    let (buffer, copy) = (memory::allocate(0, 4).unwrap(), upload(&[0]));
    memory::fill(0, buffer, 3, 0).unwrap();
    assert_fails(
        run_on("ld.global.u32 r, [a]", threads(1), buffer),
        Code::IllegalAddress,
        "unwritten",
    );
    memory::copy((0, copy), (0, buffer), 4).unwrap();
    assert_fails(
        memory::read(0, copy, 8),
        Code::InvalidValue,
        "byte 3 of the 8",
    );
}

#[test]
fn variables_start_unwritten_in_each_thread_and_block() {
    let two_blocks = Launch {
        grid: [2, 1, 1],
        ..threads(1)
    };
    for (index, variable, shape) in [
        ("%tid.x", "first", threads(2)),
        ("%ctaid.x", "tile", two_blocks),
    ] {
        let body = format!(
            "mov.u32 r, {index}; setp.eq.u32 p, r, 0; @p st.u32 [{variable}], 1;
            ld.u32 r, [{variable}]; st.global.u32 [a], r"
        );
        run(&body).unwrap();
        assert_fails(
            run_on(&body, shape, upload(&[0])),
            Code::IllegalAddress,
            "unwritten",
        );
    }
}

#[test]
fn copied_padding_is_no_fault_but_is_conspicuous() {
    let output = upload(&[0]);
    let body = "ld.local.u32 r, [first]; st.local.u32 [second], r;
        ld.local.u32 s, [second]; st.global.u32 [a], s";
    run_on(body, threads(1), output).unwrap();
    assert_eq!(download(output, 1), [0xcdcd_cdcd]);
}

#[test]
fn unknown_or_approximate_instructions_are_refused_at_load() {
    for (body, cause) in [
        (
            "frobnicate.b32 r, r",
            "unknown instruction `frobnicate.b32`",
        ),
        ("add.fancy.s32 r, r, r", "unknown modifier `.fancy`"),
        ("cvt.rn.relu.f16.f32 h, r", "unknown modifier `.relu`"),
        ("add.rn.f16 h, h, h", "unsupported type F16"),
        ("cvt.f32.f64 r, d", "unsupported instruction"),
        ("ex2.approx.f32 r, r", "approximate"),
        ("add.rn.ftz.f32 r, r, r", "approximate"),
        ("div.full.f32 r, r, r", "approximate"),
        ("mul.f32 r, r, r", "--fmad=false"),
        ("add.s32 r, r", "expected 2 source operands"),
        ("mov.u32 r, %clock", "`%clock` is not defined"),
        ("bra nowhere", "`nowhere` is not defined"),
        ("mov.u32 r, 0xfg", "malformed number"),
    ] {
        let ptx = kernel("", &format!("ret; {body}"));
        assert_fails(Module::load(0, &ptx), Code::InvalidPtx, cause);
        assert_fails(
            Module::load(0, &ptx),
            Code::InvalidPtx,
            &format!("line 11: ret; {body}"),
        );
    }
}

#[test]
fn truncated_ptx_is_refused() {
    let ptx = kernel(VARIABLES, "@p ld.global.v2.u32 {r, s}, [a+8] /* é */");
    for (end, _) in ptx.char_indices() {
        let kernel = Module::load(0, &ptx[..end]).and_then(|module| module.kernel("test"));
        assert!(kernel.is_err(), "{}", &ptx[..end]);
    }
}

#[test]
fn a_fault_says_where_it_happened() {
    let body = "mov.u32 r, %tid.x; setp.eq.u32 p, r, 5;\n@p trap";
    let cause = "trapped\n  at PTX line 13: @p trap;\n  in thread [5, 0, 0] of block [0, 0, 0]\n  \
        in kernel `test`";
    assert_fails(run_on(body, threads(8), 0), Code::LaunchFailed, cause);
}

#[test]
fn runaway_loops() {
    let shape = Launch {
        max_steps: 10_000,
        ..threads(4)
    };
    for body in ["again: bra again", "again: bar.sync 0; bra again"] {
        assert_fails(run_on(body, shape, 0), Code::LaunchTimeout, "runaway");
    }
}

#[test]
fn bad_control_flow() {
    let split = "mov.u32 r, %tid.x; setp.eq.u32 p, r, 0; @p bar.sync 0; @!p bar.sync 0";
    assert_fails(
        run_on(split, threads(2), 0),
        Code::LaunchFailed,
        "different barriers",
    );
    let jump = "targets: .branchtargets only; brx.idx 1, targets; only: ret";
    assert_fails(run(jump), Code::LaunchFailed, "out of range");
    let recursive = kernel(".func again() { call again; ret; }", "call again");
    assert_fails(
        launch(&recursive, threads(1), 0),
        Code::NotSupported,
        "recursion",
    );
}

#[test]
fn launch_limits() {
    let one = threads(1);
    let tile = "mov.u32 r, tile";
    run_on(
        tile,
        Launch {
            dynamic_shared_bytes: 49_136,
            ..threads(1024)
        },
        0,
    )
    .unwrap();
    for (shape, cause) in [
        (
            Launch {
                grid: [0, 1, 1],
                ..one
            },
            "grid",
        ),
        (
            Launch {
                grid: [1 << 31, 1, 1],
                ..one
            },
            "grid",
        ),
        (
            Launch {
                grid: [1, 65_536, 1],
                ..one
            },
            "grid",
        ),
        (
            Launch {
                block: [1, 1, 65],
                ..one
            },
            "block",
        ),
        (
            Launch {
                block: [32, 33, 1],
                ..one
            },
            "more than 1024 threads",
        ),
        (
            Launch {
                dynamic_shared_bytes: 49_137,
                ..one
            },
            "shared memory",
        ),
    ] {
        assert_fails(run_on(tile, shape, 0), Code::InvalidValue, cause);
    }
    let bounded = kernel("", "ret").replace("argument) {", "argument) .maxntid 64, 1, 1 {");
    assert_fails(
        launch(&bounded, threads(65), 0),
        Code::InvalidValue,
        "more than 64 threads",
    );
}

#[test]
fn huge_allocations() {
    assert_fails(
        memory::allocate(0, memory::MAX_ALLOCATION + 1),
        Code::OutOfMemory,
        "can't allocate",
    );
    let buffer = memory::allocate(0, memory::MAX_ALLOCATION).unwrap();
    // Across 4 GiB, and so across pages.
    let (middle, bytes) = (buffer + (4 << 30) - 2, [1, 2, 3, 4, 5]);
    memory::write(0, middle, &bytes).unwrap();
    memory::copy((0, buffer + 65_533), (0, middle), 5).unwrap();
    assert_eq!(memory::read(0, buffer + 65_533, 5).unwrap(), bytes);
    memory::free(0, buffer).unwrap();
}
