//! Schedules the threads of a block, and checks that they meet where they must.

use super::collective::{lanes, reduce, source_lane};
use super::spaces::Spaces;
use super::thread::{Stop, Thread};
use super::{ThreadName, positions};
use crate::program::{Collective, Entry, Operation, Step, WARP_SIZE};
use crate::ptx::quote_line;
use crate::{Code, Error, Launch, Module, Result};

/// Runs each block of a launch in turn. A thread's index is its place in the order x, y, z.
pub struct Block<'a> {
    module: &'a Module,
    entry: &'a Entry,
    launch: &'a Launch,
    arguments: &'a [&'a [u8]],
    spaces: Spaces<'a>,
    position: [u32; 3],
    steps_left: u64,
    members: Vec<Member<'a>>,
    /// The lanes of the running warp that wait for other lanes.
    blocked: u32,
    /// A finished thread's storage is used again, so a kernel that never waits needs only one.
    #[allow(clippy::vec_box)]
    spare: Vec<Box<Thread>>,
}

struct Member<'a> {
    position: [u32; 3],
    /// The step at which it last waited or exited.
    stopped_at: usize,
    /// `None` before it starts and after it exits.
    waiting: Option<(Box<Thread>, &'a Collective)>,
}

impl<'a> Block<'a> {
    pub fn new(
        module: &'a Module,
        entry: &'a Entry,
        launch: &'a Launch,
        arguments: &'a [&'a [u8]],
    ) -> Self {
        let member = |position| Member {
            position,
            stopped_at: 0,
            waiting: None,
        };
        Self {
            module,
            entry,
            launch,
            arguments,
            spaces: Spaces::new(module, launch),
            position: [0; 3],
            steps_left: 0,
            members: positions(launch.block).map(member).collect(),
            blocked: 0,
            spare: Vec::new(),
        }
    }

    pub fn run(&mut self, position: [u32; 3]) -> Result {
        (self.position, self.steps_left) = (position, self.launch.max_steps);
        self.spaces.start_block();
        loop {
            let count = self.members.len();
            for first in (0..count).step_by(WARP_SIZE) {
                self.spaces.races.start_warp();
                (first..count.min(first + WARP_SIZE)).try_for_each(|index| self.resume(index))?;
                while self.blocked != 0 {
                    self.release_lanes(first)?;
                }
            }
            match self.members.iter().position(|each| each.waiting.is_some()) {
                Some(index) => self.pass_barrier(index)?,
                None => return Ok(()),
            }
        }
    }

    /// Starts a thread, or continues it if it waits, until it waits again or exits.
    fn resume(&mut self, index: usize) -> Result {
        let program = &self.module.program;
        let member = &mut self.members[index];
        let mut thread = match member.waiting.take() {
            Some((thread, _)) => thread,
            None => {
                let new = || Box::new(Thread::new(program, self.entry, self.arguments));
                let mut thread = self.spare.pop().unwrap_or_else(new);
                let Launch { block, grid, .. } = *self.launch;
                thread.restart(
                    program.labels[self.entry.start as usize],
                    index,
                    [member.position, block, self.position, grid],
                );
                thread
            }
        };
        self.spaces.races.clock.switch_to(index);
        let stop = thread.run(program, &mut self.spaces, &mut self.steps_left);
        member.stopped_at = thread.last_step();
        match stop {
            Ok(Stop::Exit) => self.spare.push(thread),
            Ok(Stop::Wait) => {
                let Step::Collective(collective) = &program.steps[member.stopped_at] else {
                    unreachable!("a thread waits only at a collective");
                };
                member.waiting = Some((thread, collective));
                if let Some(mask) = self.mask(index) {
                    self.check_mask(index, mask)?;
                    self.blocked |= 1 << (index % WARP_SIZE);
                }
            }
            Err(error) => return Err(self.locate(error, index)),
        }
        Ok(())
    }

    fn check_mask(&self, index: usize, mask: u32) -> Result {
        let lane = index % WARP_SIZE;
        let (size, last) = (self.members.len() - (index - lane), mask.checked_ilog2());
        let cause = match last {
            Some(last) if last as usize >= size => {
                format!("the mask {mask:#010x} names lane {last}, but the warp has {size} lanes")
            }
            _ if mask >> lane & 1 == 0 => {
                format!("the mask {mask:#010x} lacks the calling lane, {lane}")
            }
            _ => return Ok(()),
        };
        Err(self.fail(cause, index))
    }

    /// Completes one collective of the warp that starts at thread `first`, and resumes its lanes.
    fn release_lanes(&mut self, first: usize) -> Result {
        let ready = lanes(self.blocked).find(|lane| self.absent(first + lane).is_none());
        let index = first + ready.unwrap_or(self.blocked.trailing_zeros() as usize);
        let mask = self.mask(index).expect("a blocked lane has a mask");
        if ready.is_none() {
            let lane = self.absent(index).expect("no lane is ready");
            let cause = format!(
                "the mask {mask:#010x} names lane {lane}, which never arrives: {}",
                self.whereabouts(first + lane)
            );
            return Err(self.fail(cause, index));
        }
        match self.waiter(index).1.operation {
            Operation::Barrier => self.spaces.races.clock.pass_warp_barrier(mask),
            Operation::Reduce(reduction) => {
                let votes = lanes(mask).map(|lane| (lane, self.vote(first + lane)));
                let result = reduce(reduction, votes);
                lanes(mask).for_each(|lane| self.deliver(first + lane, result, false));
            }
            Operation::Shuffle(mode) => {
                // A target may also be the source, so every lane reads before any writes.
                let mut results = [(0, false); WARP_SIZE];
                for lane in lanes(mask) {
                    let [_, offset, bounds] = self.sources(first + lane);
                    let found = source_lane(mode, lane, offset, bounds);
                    let source = found.unwrap_or(lane);
                    if mask >> source & 1 == 0 {
                        let cause = format!(
                            "lane {lane} reads from lane {source}, outside the mask {mask:#010x}"
                        );
                        return Err(self.fail(cause, first + lane));
                    }
                    results[lane] = (self.sources(first + source)[0], found.is_some());
                }
                for lane in lanes(mask) {
                    self.deliver(first + lane, results[lane].0, results[lane].1);
                }
            }
        }
        self.blocked &= !mask;
        lanes(mask).try_for_each(|lane| self.resume(first + lane))
    }

    /// A lane that a blocked thread still waits for. Since sm_70 lanes may meet at different
    /// instructions, if those have the same modifiers and mask.
    fn absent(&self, index: usize) -> Option<usize> {
        let (mask, operation) = (self.mask(index), self.waiter(index).1.operation);
        lanes(mask?).find(|lane| {
            let other = index - index % WARP_SIZE + lane;
            self.mask(other) != mask || self.waiter(other).1.operation != operation
        })
    }

    /// Completes the barrier at which thread `index` waits, now that no thread can run.
    fn pass_barrier(&mut self, index: usize) -> Result {
        let (step, everyone) = (self.members[index].stopped_at, 0..self.members.len());
        if let Some(other) = self.members.iter().position(|each| each.stopped_at != step) {
            let problem = match self.members[other].waiting {
                Some(_) => "the threads of a block wait at different barriers",
                None => "a thread misses a barrier",
            };
            return Err(self.fail(format!("{problem}: {}", self.whereabouts(other)), index));
        }
        if let Operation::Reduce(reduction) = self.waiter(index).1.operation {
            let votes = everyone.clone().map(|each| (each, self.vote(each)));
            let result = reduce(reduction, votes);
            everyone.for_each(|each| self.deliver(each, result, false));
        }
        self.spaces.races.clock.pass_block_barrier();
        Ok(())
    }

    fn waiter(&self, index: usize) -> (&Thread, &'a Collective) {
        let waiting = self.members[index].waiting.as_ref();
        let (thread, collective) = waiting.expect("the thread waits");
        (thread, collective)
    }

    /// The member mask, if the thread waits for lanes of its warp.
    fn mask(&self, index: usize) -> Option<u32> {
        let (thread, collective) = self.members[index].waiting.as_ref()?;
        Some(thread.get(collective.mask?) as u32)
    }

    fn sources(&self, index: usize) -> [u64; 3] {
        let (thread, collective) = self.waiter(index);
        collective.sources.map(|source| thread.get(source))
    }

    fn vote(&self, index: usize) -> bool {
        self.sources(index)[0] & 1 != 0
    }

    fn deliver(&mut self, index: usize, result: u64, in_range: bool) {
        let waiting = self.members[index].waiting.as_mut();
        let (thread, collective) = waiting.expect("the thread waits");
        if let Some(target) = collective.target {
            thread.set(target, result);
        }
        if let Some(target) = collective.in_range {
            thread.set(target, in_range.into());
        }
    }

    fn whereabouts(&self, index: usize) -> String {
        let state = match (&self.members[index].waiting, self.mask(index)) {
            (None, _) => "has exited".into(),
            (_, None) => "waits".into(),
            (_, Some(mask)) => format!("waits with the mask {mask:#010x}"),
        };
        let position = self.members[index].position;
        format!("thread {position:?} {state} {}", self.line(index))
    }

    fn line(&self, index: usize) -> String {
        let line = self.module.program.lines[self.members[index].stopped_at];
        quote_line(&self.module.source, line)
    }

    fn fail(&self, cause: String, index: usize) -> Error {
        self.locate(Code::LaunchFailed.because(cause), index)
    }

    #[cold]
    fn locate(&self, error: Error, index: usize) -> Error {
        let name = ThreadName {
            thread: self.members[index].position,
            block: self.position,
        };
        error.at(self.line(index)).at(format_args!("in {name}"))
    }
}
