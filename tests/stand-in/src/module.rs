//! Loaded modules and their kernels.

use std::sync::Arc;

use crate::decode::{Globals, decode};
use crate::program::{Entry, Program};
use crate::{Code, Launch, Result, machine, ptx};

/// PTX that has been decoded for one device.
pub struct Module {
    pub(crate) source: String,
    pub(crate) architecture: u32,
    pub(crate) program: Program,
    pub(crate) globals: Globals,
}

impl Module {
    /// Decodes every function, so an unknown instruction is refused even if it would never run.
    pub fn load(device: usize, source: &str) -> Result<Arc<Self>> {
        let unit = ptx::parse(source)?;
        let (architecture, own) = (unit.architecture, crate::setup::architecture());
        if !(1..=own).contains(&architecture) {
            let cause = format!("the module is for sm_{architecture}, the device sm_{own}");
            return Err(Code::NoBinaryForGpu.because(cause));
        }
        let mut globals = Globals::new(device);
        let program = decode(source, &unit, &mut globals)?;
        Ok(Arc::new(Self {
            source: source.to_owned(),
            architecture,
            program,
            globals,
        }))
    }

    /// Finds a kernel by its name in the PTX.
    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Kernel> {
        match self
            .program
            .entries
            .iter()
            .position(|entry| entry.name == name)
        {
            Some(index) => Ok(Kernel {
                module: self.clone(),
                index,
            }),
            None => Err(Code::NotFound.because(format!("the module has no kernel `{name}`"))),
        }
    }
}

/// An entry point of a [`Module`].
#[derive(Clone)]
pub struct Kernel {
    pub(crate) module: Arc<Module>,
    index: usize,
}

impl Kernel {
    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.entry().name
    }

    /// The size in bytes of each parameter.
    pub fn parameter_sizes(&self) -> impl Iterator<Item = usize> {
        self.entry().parameters.iter().map(|cells| cells.len())
    }

    /// Runs the kernel on this thread, to its end or its first fault.
    pub fn launch(&self, launch: &Launch, arguments: &[&[u8]]) -> Result {
        if !self
            .parameter_sizes()
            .eq(arguments.iter().map(|bytes| bytes.len()))
        {
            return Err(Code::InvalidValue.because("the arguments don't match the parameters"));
        }
        let entry = self.entry();
        let outcome = launch
            .check(entry)
            .and_then(|()| machine::run(&self.module, entry, launch, arguments));
        outcome.map_err(|error| error.at(format_args!("in kernel `{}`", entry.name)))
    }

    fn entry(&self) -> &Entry {
        &self.module.program.entries[self.index]
    }
}
