//! The calls into wgpu, whose errors would otherwise be panics.

use crate::error::{Cause, Outcome};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use wgpu::{BufferUsages, ErrorFilter, SubmissionIndex};

pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Why the device was lost. Nothing that is done to a lost device is an error to wgpu.
    loss: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let loss = Arc::new(OnceLock::new());
        let noted = Arc::clone(&loss);
        device.set_device_lost_callback(move |reason, message| {
            let _ = noted.set(format!("{reason:?} {message}"));
        });
        Self {
            device,
            queue,
            loss,
        }
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    /// Catches the errors that `body` causes on this thread, while it tries to do `what`.
    pub fn attempt<R>(&self, what: &str, body: impl FnOnce() -> R) -> Outcome<R> {
        // The last is reported first: running out of memory leads to errors of validation.
        let filters = [
            ErrorFilter::Validation,
            ErrorFilter::Internal,
            ErrorFilter::OutOfMemory,
        ];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = body();
        let mut failure = None;
        for scope in scopes.into_iter().rev() {
            let error = pollster::block_on(scope.pop());
            failure = failure.or(error.map(|error| error.to_string()));
        }
        let loss = self.loss.get();
        match loss.map(|loss| format!("the device is lost ({})", loss.trim())) {
            Some(loss) => Err(failed(what, loss)),
            None => failure.map_or(Ok(result), |error| Err(failed(what, error))),
        }
    }

    pub fn buffer(&self, bytes: usize, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            // Accesses are of whole words, and no binding may be empty.
            size: bytes.max(1).next_multiple_of(8) as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A buffer of zeros, for shaders.
    pub fn storage(&self, bytes: usize) -> Outcome<wgpu::Buffer> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let allocate = || self.attempt("allocate", || self.buffer(bytes, usage));
        // Queued work holds on to the memory of tensors that have been dropped.
        allocate().or_else(|_| self.wait(None).and_then(|()| allocate()))
    }

    pub fn write(&self, buffer: &wgpu::Buffer, bytes: &[u8]) -> Outcome<()> {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        self.attempt("copy to the device", || {
            if !words.is_empty() {
                self.queue.write_buffer(buffer, 0, words);
            }
            if !rest.is_empty() {
                let mut last = [0; 4];
                last[..rest.len()].copy_from_slice(rest);
                self.queue.write_buffer(buffer, words.len() as u64, &last);
            }
            // Until a submission, wgpu keeps a copy of the bytes.
            self.queue.submit([]);
        })
    }

    /// Waits for the queued work, and shows a buffer's bytes to `take`.
    pub fn read<R>(&self, buffer: &wgpu::Buffer, take: impl FnOnce(&[u8]) -> R) -> Outcome<R> {
        const WHAT: &str = "copy from the device";
        let (sender, receiver) = mpsc::channel();
        let (staging, submission) = self.attempt(WHAT, || {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let staging = self.buffer(buffer.size() as usize, usage);
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size());
            let submission = self.queue.submit([encoder.finish()]);
            staging.map_async(wgpu::MapMode::Read, .., move |mapped| {
                let _ = sender.send(mapped);
            });
            (staging, submission)
        })?;
        loop {
            self.wait(submission.clone())?;
            // Another thread that waits may be the one to deliver the news.
            match receiver.recv_timeout(Duration::from_millis(1)) {
                Ok(mapped) => break mapped.map_err(|error| failed(WHAT, error))?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(failed(WHAT, error)),
            }
        }
        let bytes = staging.get_mapped_range(..);
        Ok(take(&bytes.map_err(|error| failed(WHAT, error))?))
    }

    pub fn read_word(&self, buffer: &wgpu::Buffer) -> Outcome<u32> {
        self.read(buffer, |bytes| {
            u32::from_le_bytes(std::array::from_fn(|at| bytes[at]))
        })
    }

    fn wait(&self, submission_index: Option<SubmissionIndex>) -> Outcome<()> {
        const WHAT: &str = "wait for the device";
        let wait = wgpu::PollType::Wait {
            submission_index,
            timeout: None,
        };
        // wgpu has no way but a panic to say that the device was lost while it waited.
        let poll = || catch_unwind(AssertUnwindSafe(|| self.device.poll(wait)));
        match self.attempt(WHAT, poll)? {
            Ok(polled) => polled.map(drop).map_err(|error| failed(WHAT, error)),
            Err(_) => Err(failed(WHAT, "the driver failed")),
        }
    }
}

fn failed(what: &str, error: impl std::fmt::Display) -> Cause {
    Cause::Wgpu(format!("wgpu couldn't {what}: {error}"))
}
