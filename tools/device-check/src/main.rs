//! Checks and times opsmith on every NVIDIA GPU of a machine.

mod compare;
mod huge;
mod samples;
mod timing;

use opsmith::Cuda;
use opsmith::cudarc::driver::CudaContext;
use opsmith::registry::{self, StandardOp};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "\
usage: device-check [OPTION...] [compare] [huge] [time]

Runs the parts that are named, or all three, on each GPU. It fails if a result is wrong.
  compare      every standard op and gradient, against the CPU's bits
  huge         a tensor of more than 2^32 elements
  time         seven kinds of work in f32 and bf16, beside a copy, and the host's time for a call

  --op NAME    compare only this op; may be repeated
  --side N     time N x N elements, not 8192 x 8192
  --quick      for a simulated GPU: small tensors, and without --op, one dtype and layout an op";

const PARTS: [&str; 3] = ["compare", "huge", "time"];

struct Options {
    parts: Vec<String>,
    ops: Vec<&'static StandardOp>,
    is_thorough: bool,
    is_quick: bool,
    side: usize,
}

impl Options {
    fn parse(mut args: pico_args::Arguments) -> Result<Self> {
        let is_quick = args.contains("--quick");
        let ops = args.values_from_fn("--op", |name| opsmith::find(name).ok_or("no such op"))?;
        let side: Option<std::num::NonZeroU16> = args.opt_value_from_str("--side")?;
        let parts = args.finish().into_iter();
        let parts: Vec<String> = parts.map(|part| part.to_string_lossy().into()).collect();
        if let Some(unknown) = parts.iter().find(|part| !PARTS.contains(&part.as_str())) {
            return Err(format!("unknown argument `{unknown}`").into());
        }
        Ok(Self {
            parts,
            is_thorough: !is_quick || !ops.is_empty(),
            ops: if ops.is_empty() {
                registry::all().iter().collect()
            } else {
                ops
            },
            is_quick,
            side: side.map_or(if is_quick { 32 } else { 8192 }, |side| side.get().into()),
        })
    }
}

/// Whether every part passes on every device. One that fails doesn't stop the others.
fn check(options: &Options) -> Result<bool> {
    // Unlike cudarc, this explains a missing library.
    Cuda::new(0)?;
    let mut passed = true;
    for ordinal in 0..CudaContext::device_count()? as usize {
        let context = CudaContext::new(ordinal)?;
        let (name, (major, minor)) = (context.name()?, context.compute_capability()?);
        println!("GPU {ordinal}: {name}, sm_{major}{minor}");
        let device = Cuda::from_stream(context.new_stream()?)?;
        for (part, run) in PARTS
            .into_iter()
            .zip([compare::run, huge::run, timing::run])
        {
            let is_wanted =
                options.parts.is_empty() || options.parts.iter().any(|name| name == part);
            if is_wanted && let Err(error) = run(&device, options) {
                println!("{part}: FAILED: {error}");
                passed = false;
            }
        }
    }
    Ok(passed)
}

fn main() -> ExitCode {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let options = Options::parse(args).map_err(|error| format!("{error}\n\n{USAGE}").into());
    match options.and_then(|options| check(&options)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("device-check: {error}");
            ExitCode::from(2)
        }
    }
}
