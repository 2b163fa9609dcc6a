//! The GPU and the driver that the stand-in passes for.

fn number(variable: &str, default: u32) -> u32 {
    let given = std::env::var(variable).ok();
    given.map_or(default, |text| text.parse().expect("a whole number"))
}

/// The compute capability of every device, as in `sm_90`.
pub(crate) fn architecture() -> u32 {
    number("CUDA_STAND_IN_GPU", 90)
}

/// The version of CUDA that the driver is for, as 12040 is 12.4.
pub(crate) fn driver_version() -> u32 {
    number("CUDA_STAND_IN_DRIVER", 13_000)
}
