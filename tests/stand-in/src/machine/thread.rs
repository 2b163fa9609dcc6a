//! The interpreter's loop.

use super::spaces::Spaces;
use crate::cells::{self, Cell};
use crate::program::{Entry, Label, Program, Register, Step, WARP_SIZE};
use crate::{Code, Result};

pub enum Stop {
    /// At a collective.
    Wait,
    Exit,
}

pub struct Thread {
    next_step: usize,
    registers: Box<[u64]>,
    /// Local variables and parameters.
    private: Box<[Cell]>,
    /// Each function that has been entered, and the step to return to.
    calls: Vec<(Label, usize)>,
}

impl Thread {
    pub fn new(program: &Program, entry: &Entry, arguments: &[&[u8]]) -> Self {
        let private = Cell::unwritten(crate::program::total_size(&program.private));
        for (parameter, bytes) in entry.parameters.iter().zip(arguments) {
            cells::write(&private[parameter.clone()], bytes);
        }
        let mut registers: Box<[u64]> = program.registers.as_slice().into();
        for preload in &entry.preloads {
            let cells = &private[preload.cells.clone()];
            registers[preload.register as usize] = cells::read(cells, preload.signed).0;
        }
        Self {
            next_step: 0,
            registers,
            private,
            calls: Vec::new(),
        }
    }

    /// `coordinates` are in the order of [`crate::program::COORDINATES`].
    #[inline]
    pub fn restart(&mut self, first_step: usize, index: usize, coordinates: [[u32; 3]; 4]) {
        self.next_step = first_step;
        self.calls.clear();
        let coordinates = coordinates.as_flattened();
        let (first, rest) = self.registers.split_at_mut(coordinates.len());
        for (register, &value) in first.iter_mut().zip(coordinates) {
            *register = value.into();
        }
        rest[..2].copy_from_slice(&[(index % WARP_SIZE) as u64, (index / WARP_SIZE) as u64]);
    }

    pub fn get(&self, register: Register) -> u64 {
        self.registers[register as usize]
    }

    pub fn set(&mut self, register: Register, value: u64) {
        self.registers[register as usize] = value;
    }

    /// The step at which the thread stopped.
    pub fn last_step(&self) -> usize {
        self.next_step - 1
    }

    pub fn run(
        &mut self,
        program: &Program,
        spaces: &mut Spaces,
        steps_left: &mut u64,
    ) -> Result<Stop> {
        // Locals, unlike fields, can stay in the host's registers across the calls below.
        let (steps, labels) = (&program.steps[..], &program.labels[..]);
        let (registers, private) = (&mut self.registers[..], &self.private[..]);
        let (mut next, mut budget) = (self.next_step, *steps_left);
        let stop = loop {
            let step = &steps[next];
            next += 1;
            let cost = match step {
                Step::Compute(run) => run.len() as u64,
                _ => 1,
            };
            let Some(left) = budget.checked_sub(cost) else {
                break Err(
                    Code::LaunchTimeout.because("runaway kernel: the block has used up its steps")
                );
            };
            budget = left;
            match *step {
                Step::Compute(ref run) => {
                    for assignment in run {
                        let [a, b, c] = assignment.sources.map(|source| registers[source as usize]);
                        registers[assignment.target as usize] = (assignment.function)(a, b, c);
                    }
                }
                Step::Load(ref access) => {
                    if let Err(error) = spaces.load(access, registers, private) {
                        break Err(error);
                    }
                }
                Step::Store(ref access) => {
                    if let Err(error) = spaces.store(access, registers, private) {
                        break Err(error);
                    }
                }
                Step::Jump(label) => next = labels[label as usize],
                Step::JumpIf {
                    predicate,
                    value,
                    label,
                } => {
                    if (registers[predicate as usize] & 1 != 0) == value {
                        next = labels[label as usize];
                    }
                }
                Step::JumpTable {
                    index,
                    labels: ref table,
                } => match table.get(registers[index as usize] as u32 as usize) {
                    Some(&label) => next = labels[label as usize],
                    None => {
                        break Err(Code::LaunchFailed.because("the branch index is out of range"));
                    }
                },
                Step::Call(callee) => {
                    if self.calls.iter().any(|&(entered, _)| entered == callee) {
                        break Err(Code::NotSupported.because("recursion is not supported"));
                    }
                    self.calls.push((callee, next));
                    next = labels[callee as usize];
                }
                Step::Return => match self.calls.pop() {
                    Some((_, after_call)) => next = after_call,
                    None => break Ok(Stop::Exit),
                },
                Step::Pass { ref from, to } => {
                    let pairs = private[to..].iter().zip(&private[from.clone()]);
                    pairs.for_each(|(target, source)| target.copy_from(source));
                }
                Step::Forget(ref cells) => private[cells.clone()].iter().for_each(Cell::forget),
                Step::Collective(_) => break Ok(Stop::Wait),
                Step::Exit => break Ok(Stop::Exit),
                Step::Trap => break Err(Code::LaunchFailed.because("the kernel trapped")),
            }
        };
        (self.next_step, *steps_left) = (next, budget);
        stop
    }
}
