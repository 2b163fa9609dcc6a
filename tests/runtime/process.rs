//! Calls in a process that is short of threads or memory, has forked, or has odd arithmetic.

use opsmith::__private::testing::report_skip;
use opsmith::Result;
use opsmith::prelude::*;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Whether this is a process for the one test, which may then change it. If not, it runs one, through
/// any `launcher`, and that must pass.
fn is_alone(test: &str, launcher: &[&str]) -> bool {
    if std::env::var_os("OPSMITH_TEST_IS_ALONE").is_some() {
        return true;
    }
    let output = Command::new("env")
        .args(launcher)
        .arg(std::env::current_exe().unwrap())
        .args([&format!("process::{test}"), "--exact"])
        .env("OPSMITH_TEST_IS_ALONE", "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(text.contains("ok. 1 passed"), "{text}");
    false
}

fn limit(resource: libc::c_int, most: u64) {
    let limit = libc::rlimit {
        rlim_cur: most,
        rlim_max: most,
    };
    // SAFETY: this only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(resource as _, &limit) }, 0);
}

/// Runs `body` in a forked child, and tells whether it gave true within ten seconds.
fn in_a_fork(body: impl FnOnce() -> Result<bool>) -> bool {
    let mut status = 0;
    // SAFETY: the child runs only `body`, and leaves without unwinding into the test.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(10);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
            libc::_exit(i32::from(!matches!(outcome, Ok(Ok(true)))));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    status == 0
}

#[test]
fn with_no_thread_to_be_had_a_call_runs_on_the_caller() -> Result<()> {
    if is_alone("with_no_thread_to_be_had_a_call_runs_on_the_caller", &[]) {
        // The limit doesn't hold for root. Anyone else stays who they are.
        // SAFETY: this only changes the process's user.
        unsafe { libc::setuid(65534) };
        limit(libc::RLIMIT_NPROC as _, 1);
        assert!(std::thread::Builder::new().spawn(|| ()).is_err());
        let x = Tensor::from_vec(vec![30.0_f32; 1 << 20], [1 << 20])?;
        assert!(x.tanh()?.into_vec()? == vec![1.0; 1 << 20]);
        assert_eq!(x.add_backward(1.0, 1.0)?.1.to_vec()?, [1_048_576.0]);
    }
    Ok(())
}

/// Limits the address space to what is mapped now, and so much more.
fn leave_room_for(bytes: i64) {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: i64 = sizes.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: this only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    limit(libc::RLIMIT_AS as _, (pages * page + bytes) as u64);
}

const LARGE: usize = 100 << 20;

fn hold_one_and_drop_three() -> Result<Tensor<u8>> {
    let [held, dropped @ ..] = [(); 4].map(|()| Tensor::zeros([LARGE]));
    drop(dropped);
    held
}

#[test]
fn under_a_limit_no_dropped_tensor_is_kept() -> Result<()> {
    if is_alone("under_a_limit_no_dropped_tensor_is_kept", &[]) {
        leave_room_for(9 * LARGE as i64 / 2);
        let held = hold_one_and_drop_three()?;
        assert!(Vec::<u8>::new().try_reserve(3 * LARGE).is_ok());
        assert_eq!(held.to_vec()?.len(), LARGE);
    }
    Ok(())
}

#[test]
fn what_was_kept_before_a_limit_is_given_back() -> Result<()> {
    if is_alone("what_was_kept_before_a_limit_is_given_back", &[]) {
        let held = hold_one_and_drop_three()?;
        leave_room_for(LARGE as i64 / 2);
        assert_eq!(held.to_vec()?.len(), LARGE);
    }
    Ok(())
}

#[test]
fn a_child_never_waits_for_a_thread_that_it_does_not_have() {
    if !is_alone(
        "a_child_never_waits_for_a_thread_that_it_does_not_have",
        &[],
    ) {
        return;
    }
    let call = || Ok(Tensor::<f32>::zeros([1 << 18])?.cos()?.to_vec()?[1000] == 1.0);
    let allocate = |count| Tensor::<u8>::zeros([count]).map(|_| true);
    let is_done = AtomicBool::new(false);
    let failures = std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(call().unwrap());
            while !is_done.load(Relaxed) {
                allocate(16 << 20).unwrap();
            }
        });
        let child = |turn| in_a_fork(|| Ok(allocate(8 << 20)? && (turn % 50 != 0 || call()?)));
        let failures = (0..500).find(|&turn| !child(turn));
        is_done.store(true, Relaxed);
        failures
    });
    assert_eq!(failures, None);
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
#[test]
fn a_child_is_refused_its_parents_gpu() -> Result<()> {
    fn check<D: Device>(device: &D) -> Result<()> {
        let x = crate::common::vector(device, &[1.0_f32])?;
        let is_refused = |error: opsmith::Error| error.to_string().contains("was forked");
        assert!(in_a_fork(|| Ok(
            x.neg().is_err_and(is_refused) && x.to_vec().is_err_and(is_refused)
        )));
        assert_eq!(x.neg()?.to_vec()?, [-1.0]);
        Ok(())
    }
    #[cfg(feature = "cuda")]
    opsmith::__private::testing::cuda().map_or(Ok(()), |cuda| check(&cuda))?;
    #[cfg(feature = "wgpu")]
    opsmith::__private::testing::wgpu().map_or(Ok(()), |wgpu| check(&wgpu))?;
    Ok(())
}

#[cfg(target_arch = "x86_64")]
#[test]
#[allow(deprecated)]
fn a_thread_that_flushes_subnormals_changes_no_result() -> Result<()> {
    use std::arch::x86_64::{_mm_getcsr, _mm_setcsr};
    /// Flushing of results and of operands, and rounding toward zero.
    const ODD: u32 = 0xffc0;
    // SAFETY: the threads do no arithmetic of their own in this mode.
    let set_mode = |mode| unsafe { _mm_setcsr(mode) };
    let builder = rayon::ThreadPoolBuilder::new().num_threads(3);
    let pool = builder
        .start_handler(move |_| set_mode(ODD))
        .build()
        .unwrap();
    let (tiny, least) = (1e-20_f32, f32::from_bits(3));
    let expected = [tiny * tiny, least + least].map(f32::to_bits);
    for count in [8, 1 << 21] {
        let filled = |value| Tensor::from_vec(vec![value; count], [count]);
        let (x, y) = (filled(tiny)?, filled(least)?);
        let (results, mode) = pool.install(|| {
            let results = [x.square(), y.add(least)];
            // SAFETY: this only reads the mode.
            (results, unsafe { _mm_getcsr() } & ODD)
        });
        assert_eq!(mode, ODD);
        for (result, expected) in results.into_iter().zip(expected) {
            assert!(
                result?
                    .into_vec()?
                    .iter()
                    .all(|each| each.to_bits() == expected)
            );
        }
    }
    Ok(())
}

#[cfg(target_arch = "x86_64")]
#[test]
fn mul_add_rounds_once_without_fma() -> Result<()> {
    let emulator = ["qemu-x86_64", "-cpu", "Nehalem"];
    let is_emulated = std::env::var_os("OPSMITH_TEST_IS_ALONE").is_some();
    if !is_emulated && Command::new(emulator[0]).arg("--version").output().is_err() {
        report_skip("`mul_add` without FMA, which needs qemu-user");
    } else if is_alone("mul_add_rounds_once_without_fma", &emulator) {
        assert_eq!(Cpu::instruction_set()?, "baseline");
        // Each product is just over half a step, by less than an f64 of the sum can show.
        for [a, b, c] in [
            [0x9700_0800, 0x1cff_f001, 0x0001_0002],
            [0x1700_0800, 0x1cff_f001, 0x8001_0002],
        ] {
            let [a, b, c] = [a, b, c].map(f32::from_bits);
            let expected = c.to_bits() - 1;
            assert_eq!(mul_add(a, b, c).to_bits(), expected);
            assert_eq!(
                Tensor::scalar(a).mul_add(b, c)?.to_vec()?[0].to_bits(),
                expected
            );
        }
    }
    Ok(())
}
