//! Runs a grid: one block after another, and in each, every thread in turn up to each barrier.

mod spaces;
mod thread;

use crate::program::Entry;
use crate::ptx::quote_line;
use crate::{Code, Error, Launch, Module, Result};
use spaces::Spaces;
use thread::{Stop, Thread};

pub fn run(module: &Module, entry: &Entry, launch: &Launch, arguments: &[&[u8]]) -> Result {
    let program = &module.program;
    let mut spaces = Spaces::new(
        program,
        module.globals.device,
        launch.dynamic_shared_bytes as usize,
    );
    // A finished thread's storage is used again, so a kernel without barriers needs only one.
    let mut finished = Vec::new();
    let mut waiting = Vec::new();
    for block in positions(launch.grid) {
        spaces.forget_shared();
        let mut steps_left = launch.max_steps;
        let mut resume =
            |mut thread: Box<Thread>, waiting: &mut Vec<Box<Thread>>, finished: &mut Vec<_>| {
                match thread.run(program, &mut spaces, &mut steps_left) {
                    Ok(Stop::Exit) => finished.push(thread),
                    Ok(Stop::Barrier)
                        if waiting
                            .first()
                            .is_none_or(|first| first.last_step() == thread.last_step()) =>
                    {
                        waiting.push(thread)
                    }
                    Ok(Stop::Barrier) => {
                        let error = Code::LaunchFailed
                            .because("the threads of a block wait at different barriers");
                        return Err(locate(error, module, &thread));
                    }
                    Err(error) => return Err(locate(error, module, &thread)),
                }
                Ok(())
            };
        for position in positions(launch.block) {
            let mut thread = finished
                .pop()
                .unwrap_or_else(|| Box::new(Thread::new(program, entry, arguments)));
            thread.restart(
                program.labels[entry.start as usize],
                [position, launch.block, block, launch.grid],
            );
            resume(thread, &mut waiting, &mut finished)?;
        }
        // As on a GPU, a barrier doesn't wait for threads that have exited.
        while !waiting.is_empty() {
            for thread in std::mem::take(&mut waiting) {
                resume(thread, &mut waiting, &mut finished)?;
            }
        }
    }
    Ok(())
}

fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn locate(error: Error, module: &Module, thread: &Thread) -> Error {
    let [position, _, block, _] = thread.coordinates;
    let line = module.program.lines[thread.last_step()];
    error
        .at(quote_line(&module.source, line))
        .at(format_args!("in thread {position:?} of block {block:?}"))
}
