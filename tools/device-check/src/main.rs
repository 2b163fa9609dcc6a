//! Checks and times opsmith on each GPU of a machine, through CUDA and through wgpu.

mod agreement;
mod compare;
mod gpu;
mod huge;
mod options;
mod pytorch;
mod report;
mod samples;
mod timing;
mod trials;
mod updates;
mod works;

use gpu::Gpu;
use opsmith::cudarc::driver::CudaContext;
use opsmith::{Cuda, Wgpu};
use options::{Options, USAGE};
use report::Report;
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Each NVIDIA GPU, on a stream of its own.
fn cuda_devices() -> Result<Vec<Cuda>> {
    // Unlike cudarc, this explains a missing library.
    Cuda::new(0)?;
    let open = |ordinal| Ok(Cuda::from_stream(CudaContext::new(ordinal)?.new_stream()?)?);
    (0..CudaContext::device_count()? as usize)
        .map(open)
        .collect()
}

type Part<D> = fn(&D, &Options, &mut Report) -> Result;

/// Runs the parts that are wanted. One that fails doesn't stop the others.
fn check<D: Gpu>(device: &D, options: &Options, report: &mut Report) -> Result {
    report.line(format_args!("\n## {}", device.describe()?))?;
    let parts: [(_, Part<D>); 3] = [
        ("compare", compare::run),
        ("huge", D::check_huge),
        ("time", timing::run),
    ];
    for (part, run) in parts.into_iter().filter(|part| options.wants(part.0)) {
        if let Err(error) = run(device, options, report) {
            report.failure(part, error)?;
        }
    }
    Ok(())
}

/// Whether every part passes on every device.
fn check_all(options: &Options) -> Result<bool> {
    let mut report = Report::create(&options.report)?;
    let mut checked = 0;
    if options.wants("cuda") {
        for device in report.opened("CUDA", cuda_devices())?.unwrap_or_default() {
            check(&device, options, &mut report)?;
            checked += 1;
        }
    }
    if options.wants("wgpu")
        && let Some(device) = report.opened("wgpu", Wgpu::new().map_err(Into::into))?
    {
        check(&device, options, &mut report)?;
        checked += 1;
    }
    if checked == 0 {
        report.failure("devices", "none could be opened".into())?;
    }
    println!("\nThe report is in {}", options.report.display());
    Ok(report.has_passed())
}

fn main() -> ExitCode {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let options = Options::parse(args).map_err(|error| format!("{error}\n\n{USAGE}").into());
    match options.and_then(|options| check_all(&options)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("device-check: {error}");
            ExitCode::from(2)
        }
    }
}
