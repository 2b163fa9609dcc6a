//! What the check found, in Markdown. Each line is saved at once, so a crash loses none.

use crate::Result;
use std::error::Error;
use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub struct Report {
    file: File,
    failures: usize,
}

impl Report {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path);
        let file = file.map_err(|error| format!("can't write {}: {error}", path.display()))?;
        let mut report = Self { file, failures: 0 };
        let (system, processor) = (std::env::consts::OS, std::env::consts::ARCH);
        report.line(format_args!(
            "# opsmith {}, on {system} and {processor}",
            env!("CARGO_PKG_VERSION")
        ))?;
        Ok(report)
    }

    pub fn line(&mut self, line: Arguments) -> Result {
        println!("{line}");
        Ok(writeln!(self.file, "{line}")?)
    }

    pub fn failure(&mut self, part: &str, error: Box<dyn Error + Send + Sync>) -> Result {
        self.failures += 1;
        self.line(format_args!("\n**{part}: FAILED.** {error}"))
    }

    /// A backend's devices, or else nothing but a line that says why.
    pub fn opened<T>(&mut self, backend: &str, devices: Result<T>) -> Result<Option<T>> {
        if let Err(error) = &devices {
            self.line(format_args!("\n## {backend}\n\nSkipped: {error}"))?;
        }
        Ok(devices.ok())
    }

    pub fn has_passed(&self) -> bool {
        self.failures == 0
    }
}
