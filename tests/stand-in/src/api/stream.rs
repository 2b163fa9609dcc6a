//! Streams, whose work is run at once or captured.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::context::{Context, current_context};
use super::graph::{self, Capture};
use super::handles::Handles;
use super::{Handle, Out, entry_point, put, report};
use crate::{Code, Result, memory};

/// The context of each stream.
static STREAMS: Handles<Arc<Context>> = Handles::new("stream");

/// A stream, within its context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum StreamId {
    Legacy,
    PerThread(ThreadId),
    Created(Handle),
}

pub(super) struct Stream {
    pub context: Arc<Context>,
    pub id: StreamId,
}

impl Stream {
    /// A stream of the current context.
    pub fn find(handle: Handle) -> Result<Self> {
        let context = current_context()?;
        let id = match handle {
            0 | 1 => StreamId::Legacy,
            2 => StreamId::PerThread(thread::current().id()),
            _ => {
                context.require_own(&*STREAMS.get(handle)?, "stream")?;
                StreamId::Created(handle)
            }
        };
        Ok(Self { context, id })
    }

    /// Does nothing unless the stream is being captured.
    pub fn with_capture<R>(&self, change: impl FnOnce(&mut Capture) -> R) -> Option<R> {
        self.context.state().captures.get_mut(&self.id).map(change)
    }

    pub fn refuse_capture(&self) -> Result {
        graph::refuse_if(&self.context, |&id, _| id == self.id)
    }

    /// Runs or captures `work`.
    pub fn queue(&self, work: impl Fn() -> Result + Send + Sync + 'static) -> Result {
        if let Some(capture) = self.context.state().captures.get_mut(&self.id) {
            return capture.add(Box::new(work));
        }
        self.run(work)
    }

    pub fn run(&self, work: impl FnOnce() -> Result) -> Result {
        let outcome = if self.context.with_order(|_| ()).is_some() {
            memory::touched_by(work)
        } else {
            work().map(|()| Vec::new())
        };
        let mut state = self.context.state();
        match outcome {
            Ok(touched) => {
                (state.order.as_mut()).map_or(Ok(()), |order| order.work(self.id, &touched))
            }
            Err(error) if state.defers_faults && error.code.is_fault() => {
                report(&format!("for a later call: {error}"));
                state.fault = Some(error.code);
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}

/// Makes a stream in the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<Handle>, _flags: u32) -> Code {
    entry_point("cuStreamCreate", || {
        put(stream, STREAMS.insert(current_context()?))
    })
}

/// Destroys a stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    entry_point("cuStreamDestroy", || STREAMS.remove(stream).map(drop))
}

/// Waits for a stream that isn't being captured.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    entry_point("cuStreamSynchronize", || {
        let stream = Stream::find(stream)?;
        stream.refuse_capture()?;
        stream
            .context
            .with_order(|order| order.host_waits(&order.now(stream.id)));
        Ok(())
    })
}
