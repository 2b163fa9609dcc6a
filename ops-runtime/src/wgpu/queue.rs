//! Submissions, of which only a few are ever waiting, and copies from the device.
//!
//! Metal may fail a submission without wgpu telling. So each ends with a shader that counts it, and a copy to the host
//! brings that count along.

use super::errors::{Errors, failed};
use super::pipeline::{Dispatch, Pipeline};
use crate::error::Outcome;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wgpu::{BufferUsages, SubmissionIndex};

/// Every buffer is a multiple of so many bytes, which is the most in a piece.
pub(super) const GRANULE: usize = 32;

/// With more submissions waiting, a call waits for the older half. Each holds some memory of the driver's.
const MOST_WAITING: usize = 64;

/// The room for the arguments of a submission, until one needs more.
const ARGUMENT_BYTES: usize = 16 << 10;

pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub errors: Errors,
    marker: Pipeline,
    /// The number of the last submission up to which all have run.
    finished: wgpu::Buffer,
    /// It is locked from the writing of a submission's arguments until it is queued.
    submissions: Mutex<Submissions>,
}

struct Submissions {
    /// It may wrap.
    count: u32,
    waiting: VecDeque<SubmissionIndex>,
    /// The queue orders a write after the work before it, so one buffer serves all.
    arguments: wgpu::Buffer,
}

const STORAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);
const UNIFORM: BufferUsages = BufferUsages::UNIFORM.union(BufferUsages::COPY_DST);

fn buffer(device: &wgpu::Device, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        // No binding may be empty.
        size: bytes.max(1).next_multiple_of(GRANULE) as u64,
        usage,
        mapped_at_creation: false,
    })
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Outcome<Self> {
        let errors = Errors::of(device.clone());
        let marker = Pipeline::new(&errors, include_str!("marker.wgsl").into(), "mark", &[true])?;
        let (finished, arguments) = errors.attempt("allocate", || {
            (
                buffer(&device, 4, STORAGE),
                buffer(&device, ARGUMENT_BYTES, UNIFORM),
            )
        })?;
        let submissions = Submissions {
            count: 0,
            waiting: VecDeque::new(),
            arguments,
        };
        Ok(Self {
            device,
            queue,
            errors,
            marker,
            finished,
            submissions: Mutex::new(submissions),
        })
    }

    fn submissions(&self) -> MutexGuard<'_, Submissions> {
        self.submissions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// A new buffer of zeros, for shaders.
    pub fn storage(&self, bytes: usize) -> Outcome<wgpu::Buffer> {
        self.errors
            .attempt("allocate", || buffer(&self.device, bytes, STORAGE))
    }

    /// Queues the dispatches, in order. If one is invalid, none runs.
    pub fn run<'d>(&self, dispatches: impl IntoIterator<Item = &'d Dispatch>) -> Outcome<()> {
        self.submit("run a shader", Vec::from_iter(dispatches), |_| {})
    }

    pub fn clear(&self, buffer: &wgpu::Buffer) -> Outcome<()> {
        self.submit("clear memory", Vec::new(), |encoder| {
            encoder.clear_buffer(buffer, 0, None)
        })
    }

    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Outcome<()> {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        self.submit("copy to the device", Vec::new(), |_| {
            if !words.is_empty() {
                self.queue.write_buffer(buffer, 0, words);
            }
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(buffer, words.len() as u64, &last);
            }
        })
    }

    /// Queues whatever `first` does, the dispatches, and the marker.
    fn submit(
        &self,
        what: &str,
        dispatches: Vec<&Dispatch>,
        first: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Outcome<()> {
        let mut submissions = self.submissions();
        if submissions.waiting.len() == MOST_WAITING {
            let newest = submissions.waiting.drain(..MOST_WAITING / 2).next_back();
            self.wait(newest)?;
        }
        let number = submissions.count.wrapping_add(1);
        let marker = Dispatch {
            pipeline: self.marker.clone(),
            arguments: [number, 0, 0, 0].map(u32::to_le_bytes).concat(),
            buffers: vec![self.finished.clone()],
            threads: 1,
        };
        let alignment = self.device.limits().min_uniform_buffer_offset_alignment as usize;
        let (mut arguments, mut placed) = (Vec::new(), Vec::new());
        for dispatch in dispatches.into_iter().chain([&marker]) {
            arguments.resize(arguments.len().next_multiple_of(alignment), 0);
            placed.push((dispatch, arguments.len() as u64));
            arguments.extend(&dispatch.arguments);
        }
        if arguments.len() as u64 > submissions.arguments.size() {
            let larger = || buffer(&self.device, arguments.len().next_power_of_two(), UNIFORM);
            submissions.arguments = self.errors.attempt(what, larger)?;
        }
        let commands = self.errors.attempt(what, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            first(&mut encoder);
            self.queue
                .write_buffer(&submissions.arguments, 0, &arguments);
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (dispatch, offset) in placed {
                dispatch.record(&self.device, &mut pass, &submissions.arguments, offset);
            }
            drop(pass);
            encoder.finish()
        })?;
        let index = self
            .errors
            .attempt(what, || self.queue.submit([commands]))?;
        submissions.waiting.extend(index);
        submissions.count = number;
        Ok(())
    }

    /// Counts a submission that never runs, as one that Metal fails doesn't.
    pub fn lose_submission(&self) {
        self.submissions().count += 1;
    }

    /// Waits for the queued work, and shows a buffer's first `bytes` to `take`.
    pub fn read<R>(
        &self,
        source: &wgpu::Buffer,
        bytes: usize,
        take: impl FnOnce(&[u8]) -> R,
    ) -> Outcome<R> {
        const WHAT: &str = "copy from the device";
        let (sender, receiver) = mpsc::channel();
        let (submissions, words) = (self.submissions(), bytes.next_multiple_of(4) as u64);
        let count = submissions.count;
        let (staging, submission) = self.errors.attempt(WHAT, || {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let staging = [bytes, 4].map(|bytes| buffer(&self.device, bytes, usage));
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(source, 0, &staging[0], 0, words);
            encoder.copy_buffer_to_buffer(&self.finished, 0, &staging[1], 0, 4);
            let submission = self.queue.submit([encoder.finish()]);
            for (staging, sender) in staging.iter().zip([sender.clone(), sender]) {
                staging.map_async(wgpu::MapMode::Read, .., move |mapped| {
                    let _ = sender.send(mapped);
                });
            }
            (staging, submission)
        })?;
        drop(submissions);
        let mut unmapped = staging.len();
        while unmapped > 0 {
            self.wait(submission.clone())?;
            // Another thread that waits may be the one to deliver the news.
            match receiver.recv_timeout(Duration::from_millis(1)) {
                Ok(mapped) => {
                    unmapped -= mapped.map(|()| 1).map_err(|error| failed(WHAT, error))?
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(failed(WHAT, error)),
            }
        }
        let [found, finished] = staging.each_ref().map(|staging| {
            staging
                .get_mapped_range(..)
                .map_err(|error| failed(WHAT, error))
        });
        if finished?[..4] != count.to_le_bytes() {
            self.errors.give_up("work that was queued on it didn't run");
        }
        let found = found?;
        self.errors.attempt(WHAT, || take(&found[..bytes]))
    }

    pub fn read_word(&self, buffer: &wgpu::Buffer) -> Outcome<u32> {
        self.read(buffer, 4, |bytes| {
            u32::from_le_bytes(std::array::from_fn(|at| bytes[at]))
        })
    }

    /// For one submission, or else for all.
    pub fn wait(&self, submission_index: Option<SubmissionIndex>) -> Outcome<()> {
        const WHAT: &str = "wait for the device";
        let wait = wgpu::PollType::Wait {
            submission_index,
            timeout: None,
        };
        // wgpu has no way but a panic to say that the device was lost while it waited.
        let poll = || catch_unwind(AssertUnwindSafe(|| self.device.poll(wait)));
        match self.errors.attempt(WHAT, poll)? {
            Ok(polled) => polled.map(drop).map_err(|error| failed(WHAT, error)),
            Err(_) => Err(failed(WHAT, "the driver failed")),
        }
    }
}
