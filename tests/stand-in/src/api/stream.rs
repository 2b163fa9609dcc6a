//! Streams and events. With no work ever pending, what is left is to check their handles.

use std::time::Instant;

use super::context::current_device;
use super::handles::Handles;
use super::{Handle, Out, entry_point, put};
use crate::{Code, Result};

/// The null, legacy and per-thread streams are 0, 1 and 2 in every context.
const LAST_BUILT_IN_STREAM: Handle = 2;

const EVENT_DISABLE_TIMING: u32 = 2;

/// The device of each stream.
static STREAMS: Handles<usize> = Handles::new("stream");
static EVENTS: Handles<Event> = Handles::new("event");

#[derive(Clone)]
struct Event {
    device: usize,
    timed: bool,
    recorded: Option<Instant>,
}

/// The current device, which must be the stream's.
pub(super) fn stream_device(stream: Handle) -> Result<usize> {
    let device = current_device()?;
    if stream > LAST_BUILT_IN_STREAM {
        STREAMS.require_on(STREAMS.get(stream)?, device)?;
    }
    Ok(device)
}

/// Makes a stream in the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<Handle>, _flags: u32) -> Code {
    entry_point("cuStreamCreate", || {
        put(stream, STREAMS.insert(current_device()?))
    })
}

/// Destroys a stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Code {
    entry_point("cuStreamDestroy", || STREAMS.remove(stream).map(drop))
}

/// Checks the stream.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Code {
    entry_point("cuStreamSynchronize", || stream_device(stream).map(drop))
}

/// Checks the stream and the event, which may be another device's.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Code {
    entry_point("cuStreamWaitEvent", || {
        stream_device(stream)?;
        EVENTS.get(event).map(drop)
    })
}

/// Makes an event in the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<Handle>, flags: u32) -> Code {
    entry_point("cuEventCreate", || {
        let timed = flags & EVENT_DISABLE_TIMING == 0;
        put(
            event,
            EVENTS.insert(Event {
                device: current_device()?,
                timed,
                recorded: None,
            }),
        )
    })
}

/// Destroys an event.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Code {
    entry_point("cuEventDestroy", || EVENTS.remove(event).map(drop))
}

/// Notes the time in an event of the stream's device.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Code {
    entry_point("cuEventRecord", || {
        EVENTS.require_on(EVENTS.get(event)?.device, stream_device(stream)?)?;
        EVENTS.update(event, |event| event.recorded = Some(Instant::now()))
    })
}

/// Checks the event, which is always complete.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Code {
    entry_point("cuEventQuery", || EVENTS.get(event).map(drop))
}

/// Checks the event.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Code {
    entry_point("cuEventSynchronize", || EVENTS.get(event).map(drop))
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
