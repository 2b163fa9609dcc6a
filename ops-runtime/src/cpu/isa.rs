//! The processor: its cache lines, and its instruction set, which is chosen at run time.

use crate::error::{Cause, Outcome};
use fearless_simd::Level;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) const LINE_BYTES: usize = 64;

/// A cache line.
#[repr(align(64))]
pub(super) struct Line {
    _bytes: [u8; LINE_BYTES],
}

/// An instruction set, from the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    Baseline,
    Neon,
    Avx2,
    Avx512,
}

const ALL: [Isa; 4] = [Isa::Baseline, Isa::Neon, Isa::Avx2, Isa::Avx512];

/// A position in [`ALL`], once it is known. A lock could be held across a fork.
static DEFAULT: AtomicUsize = AtomicUsize::new(usize::MAX);

fn detect() -> Outcome<Isa> {
    let setting = std::env::var_os("OPSMITH_ISA")
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let cap = match setting.trim() {
        "" => Isa::Avx512,
        name => ALL
            .into_iter()
            .find(|isa| isa.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| Cause::InstructionSet(setting.clone()))?,
    };
    Ok(Isa::supported()
        .filter(|&isa| isa <= cap)
        .max()
        .unwrap_or(Isa::Baseline))
}

thread_local! {
    static CURRENT: Cell<Option<Supported>> = const { Cell::new(None) };
}

impl Isa {
    pub fn name(self) -> &'static str {
        ["baseline", "neon", "avx2", "avx512"][self as usize]
    }

    /// Those that the machine has.
    pub fn supported() -> impl Iterator<Item = Self> {
        ALL.into_iter().filter(|isa| match isa {
            Self::Baseline => true,
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Level::new().as_neon().is_some(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => Level::new().as_avx2().is_some(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx512 => Level::new().as_avx512().is_some(),
            _ => false,
        })
    }

    /// The one for calls that this thread makes.
    pub(crate) fn current() -> Outcome<Supported> {
        Self::chosen().map_or_else(Self::first_call, Ok)
    }

    /// The same, if the thread has made a call before.
    #[inline(always)]
    pub(crate) fn chosen() -> Option<Supported> {
        CURRENT.get()
    }

    #[cold]
    fn first_call() -> Outcome<Supported> {
        let known = ALL.get(DEFAULT.load(Relaxed)).copied();
        let isa = Supported(known.map_or_else(detect, Ok)?);
        DEFAULT.store(isa.0 as usize, Relaxed);
        CURRENT.set(Some(isa));
        Ok(isa)
    }
}

/// An instruction set that the machine has.
#[derive(Clone, Copy)]
pub(crate) struct Supported(Isa);

impl Supported {
    #[inline]
    pub fn get(self) -> Isa {
        self.0
    }

    /// For code that is compiled once for each.
    pub fn level(self) -> Level {
        #[cfg(target_arch = "x86_64")]
        if let (Isa::Avx2, Some(avx2)) = (self.0, Level::new().as_avx2()) {
            return fearless_simd::Simd::level(avx2);
        }
        match self.0 {
            Isa::Baseline => Level::baseline(),
            _ => Level::new(),
        }
    }
}

/// Makes the calls in `body` use `isa`, so that one process can compare them all.
pub fn with_isa<R>(isa: Isa, body: impl FnOnce() -> R) -> R {
    assert!(
        Isa::supported().any(|supported| supported == isa),
        "this machine lacks {isa:?}"
    );
    let outer = CURRENT.replace(Some(Supported(isa)));
    let result = body();
    CURRENT.set(outer);
    result
}
