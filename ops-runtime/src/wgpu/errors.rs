//! Turns wgpu's errors, which would otherwise be panics or silence, into ours.

use crate::error::{Cause, Outcome};
use std::sync::{Arc, OnceLock};
use wgpu::ErrorFilter;

#[derive(Clone)]
pub(super) struct Errors {
    pub device: wgpu::Device,
    /// Why the device was lost. Nothing that is done to a lost device is an error to wgpu.
    loss: Arc<OnceLock<String>>,
}

impl Errors {
    pub fn of(device: wgpu::Device) -> Self {
        Self {
            device,
            loss: Arc::default(),
        }
    }

    /// This takes the place of any other callback, so it is only for a device of our own.
    pub fn watch_for_loss(&self) {
        let noted = Arc::clone(&self.loss);
        self.device
            .set_device_lost_callback(move |reason, message| {
                let _ = noted.set(format!("{reason:?} {message}"));
            });
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    /// From now on every attempt fails.
    pub fn give_up(&self, reason: &str) {
        let _ = self.loss.set(reason.into());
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
}

pub(super) fn failed(what: &str, error: impl std::fmt::Display) -> Cause {
    Cause::device(format!("wgpu couldn't {what}: {error}"))
}
