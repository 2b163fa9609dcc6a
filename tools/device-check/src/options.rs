//! The command line.

use crate::Result;
use crate::works::{WORKS, Work};
use opsmith::registry::{self, StandardOp};
use std::path::PathBuf;

pub const USAGE: &str = "\
usage: device-check [OPTION...] [cuda] [wgpu] [compare] [huge] [time]

Runs the parts that are named, or all three, through the backends that are named, or both.
It prints a report and saves it, and fails if a result is wrong.
  compare        every standard op in each form, against the CPU
  huge           a tensor of more than 2^32 elements, on CUDA
  time           elementwise and row ops in f32 and bf16, beside a copy and PyTorch

  --report FILE  where the report goes, instead of opsmith-report.md
  --op NAME      compare only this op; may be repeated
  --work NAME    time only this work; may be repeated
  --python PATH  the Python that has PyTorch, instead of python3
  --no-pytorch   time without PyTorch, whose compiler takes minutes
  --quick        for a simulated GPU: small tensors, and without --op, one dtype and layout an op";

/// Naming none of a group is naming all of it.
const GROUPS: [&[&str]; 2] = [&["cuda", "wgpu"], &["compare", "huge", "time"]];

pub struct Options {
    named: Vec<String>,
    pub report: PathBuf,
    pub ops: Vec<&'static StandardOp>,
    pub works: Vec<&'static Work>,
    pub python: Option<PathBuf>,
    pub is_thorough: bool,
    pub is_quick: bool,
}

impl Options {
    pub fn parse(mut args: pico_args::Arguments) -> Result<Self> {
        let is_quick = args.contains("--quick");
        let has_pytorch = !args.contains("--no-pytorch");
        let report = args.opt_value_from_str("--report")?;
        let python = args.opt_value_from_str("--python")?;
        let mut ops =
            args.values_from_fn("--op", |name| opsmith::find(name).ok_or("no such op"))?;
        let works = args.values_from_fn("--work", |name| {
            let work = WORKS.iter().find(|work| work.name == name);
            work.map(|work| work.name).ok_or("no such work")
        })?;
        let named = args.finish().into_iter();
        let named: Vec<String> = named.map(|name| name.to_string_lossy().into()).collect();
        if let Some(unknown) = (named.iter()).find(|name| !GROUPS.concat().contains(&name.as_str()))
        {
            return Err(format!("unknown argument `{unknown}`").into());
        }
        let is_thorough = !is_quick || !ops.is_empty();
        if ops.is_empty() {
            ops.extend(registry::all());
        }
        let is_timed = |work: &&Work| works.is_empty() || works.contains(&work.name);
        Ok(Self {
            named,
            report: report.unwrap_or("opsmith-report.md".into()),
            ops,
            works: WORKS.iter().filter(is_timed).collect(),
            python: has_pytorch.then(|| python.unwrap_or("python3".into())),
            is_thorough,
            is_quick,
        })
    }

    /// Whether a backend or a part is to run.
    pub fn wants(&self, name: &str) -> bool {
        let is_named = |name: &&str| self.named.iter().any(|named| named == name);
        let mut groups = GROUPS.iter().filter(|group| group.contains(&name));
        is_named(&name) || groups.all(|group| !group.iter().any(is_named))
    }
}
