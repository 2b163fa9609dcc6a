//! Events, which are complete as soon as they are recorded.

use std::sync::Arc;
use std::time::Instant;

use super::context::{Context, current_context};
use super::handles::Handles;
use super::stream::{Stream, StreamId};
use super::{Handle, Out, entry_point, put};
use crate::order::Clock;
use crate::{Code, Result};

const EVENT_DISABLE_TIMING: u32 = 2;

static EVENTS: Handles<Event> = Handles::new("event");

#[derive(Clone)]
struct Event {
    context: Arc<Context>,
    timed: bool,
    recorded: Option<Instant>,
    /// The work that it comes after.
    clock: Clock<StreamId>,
    /// The stream in whose capture it was recorded.
    captured: Option<StreamId>,
}

/// Makes an event in the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Code {
    entry_point("cuEventCreate", || {
        let new = Event {
            context: current_context()?,
            timed: flags & EVENT_DISABLE_TIMING == 0,
            recorded: None,
            clock: Clock::new(),
            captured: None,
        };
        put(event, EVENTS.insert(new))
    })
}

/// Destroys an event.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Code {
    entry_point("cuEventDestroy", || EVENTS.remove(event).map(drop))
}

/// Notes the time and the stream's work so far, in an event of its context.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Code {
    entry_point("cuEventRecord", || {
        let stream = Stream::find(stream)?;
        stream
            .context
            .require_own(&EVENTS.get(event)?.context, "event")?;
        let clock = stream.context.with_order(|order| order.now(stream.id));
        let captured = stream.with_capture(|_| stream.id);
        EVENTS.update(event, |event| {
            (event.recorded, event.captured) = (Some(Instant::now()), captured);
            event.clock = clock.unwrap_or_default();
        })
    })
}

/// Orders a stream after an event, which may be another context's, but not across a capture's edge.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Code {
    entry_point("cuStreamWaitEvent", || {
        let (stream, event) = (Stream::find(stream)?, EVENTS.get(event)?);
        if event.recorded.is_some() && event.captured != stream.with_capture(|_| stream.id) {
            let refused =
                stream.with_capture(|capture| capture.refuse(Code::StreamCaptureIsolation));
            return refused.unwrap_or_else(|| {
                Err(Code::NotSupported.because("a capture can have only one stream"))
            });
        }
        if Arc::ptr_eq(&stream.context, &event.context) {
            stream
                .context
                .with_order(|order| order.stream_waits(stream.id, &event.clock));
        }
        Ok(())
    })
}

fn wait(event: Handle) -> Result {
    let event = EVENTS.get(event)?;
    event
        .context
        .with_order(|order| order.host_waits(&event.clock));
    Ok(())
}

/// Tells the host that the event is complete.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Code {
    entry_point("cuEventQuery", || wait(event))
}

/// As [`cuEventQuery`].
#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    entry_point("cuEventSynchronize", || wait(event))
}

/// Gives the host's time between two recordings.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime_v2(
    milliseconds: Out<f32>,
    start: Handle,
    end: Handle,
) -> Code {
    entry_point("cuEventElapsedTime", || {
        let time = |event| match EVENTS.get(event)? {
            Event {
                timed: true,
                recorded: Some(time),
                ..
            } => Ok(time),
            _ => Err(Code::InvalidHandle.because("the event has recorded no time")),
        };
        put(
            milliseconds,
            (time(end)? - time(start)?).as_secs_f32() * 1e3,
        )
    })
}

/// The name of [`cuEventElapsedTime_v2`] before CUDA 13.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Code {
    cuEventElapsedTime_v2(milliseconds, start, end)
}
