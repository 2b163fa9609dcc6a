//! Capturing one stream's work as a graph, and what is refused meanwhile.

use std::sync::Arc;
use std::thread::{self, ThreadId};

use super::context::Context;
use super::handles::Handles;
use super::stream::{Stream, StreamId};
use super::{Handle, Out, entry_point, put};
use crate::{Code, Result, memory};

const MODE_RELAXED: u32 = 2;

static GRAPHS: Handles<Arc<Graph>> = Handles::new("graph");
static EXECUTABLES: Handles<Arc<Graph>> = Handles::new("executable graph");

/// A launch, a copy or a fill, with its arguments as they were when it was queued.
pub(super) type Work = Box<dyn Fn() -> Result + Send + Sync>;

#[derive(Default)]
struct Graph {
    nodes: Vec<Work>,
    /// The device and address of what it both allocates and frees.
    temporaries: Vec<(usize, u64)>,
}

impl Drop for Graph {
    fn drop(&mut self) {
        for &(device, address) in &self.temporaries {
            _ = memory::free(device, address);
        }
    }
}

pub(super) struct Capture {
    graph: Graph,
    allocations: Vec<u64>,
    /// The thread that mustn't make unsafe calls. None in relaxed mode.
    thread: Option<ThreadId>,
    is_invalid: bool,
}

impl Capture {
    pub fn add(&mut self, work: Work) -> Result {
        self.require_valid()?;
        self.graph.nodes.push(work);
        Ok(())
    }

    pub fn allocated(&mut self, address: u64) {
        self.allocations.push(address);
    }

    pub fn free(&mut self, device: usize, address: u64) -> Result {
        let position = self.allocations.iter().position(|&own| own == address);
        let foreign = || Code::InvalidValue.because("a graph can free only what it allocated");
        self.allocations.swap_remove(position.ok_or_else(foreign)?);
        self.graph.temporaries.push((device, address));
        Ok(())
    }

    /// Fails a call, and with it the capture.
    pub fn refuse(&mut self, code: Code) -> Result {
        self.is_invalid = true;
        Err(code.because("this can't be done while a stream is being captured"))
    }

    fn require_valid(&self) -> Result {
        match self.is_invalid {
            true => Err(Code::StreamCaptureInvalidated.because("an earlier call was refused")),
            false => Ok(()),
        }
    }
}

/// Refuses a call if any of the context's captures is one that it would disturb.
pub(super) fn refuse_if(
    context: &Context,
    disturbs: impl Fn(&StreamId, &Capture) -> bool,
) -> Result {
    let mut state = context.state();
    let disturbed = state
        .captures
        .iter_mut()
        .find(|(id, capture)| disturbs(id, capture));
    disturbed.map_or(Ok(()), |(_, capture)| {
        capture.refuse(Code::StreamCaptureUnsupported)
    })
}

/// Refuses a call that may synchronise, on a thread that is capturing.
pub(super) fn refuse_on_capturing_thread(context: &Context) -> Result {
    refuse_if(context, |_, capture| {
        capture.thread == Some(thread::current().id())
    })
}

/// From now on the stream's work is kept, and not run. The global mode acts as the thread-local one.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) -> Code {
    entry_point("cuStreamBeginCapture", || {
        let stream = Stream::find(stream)?;
        if stream.id == StreamId::Legacy {
            return Err(
                Code::StreamCaptureUnsupported.because("the default stream can't be captured")
            );
        }
        let mut state = stream.context.state();
        if state.captures.contains_key(&stream.id) {
            return Err(Code::IllegalState.because("the stream is already being captured"));
        }
        let capture = Capture {
            graph: Graph::default(),
            allocations: Vec::new(),
            thread: (mode != MODE_RELAXED).then(|| thread::current().id()),
            is_invalid: false,
        };
        state.captures.insert(stream.id, capture);
        Ok(())
    })
}

/// Gives 0 for no capture, 1 for a valid one and 2 for an invalid one.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamIsCapturing(stream: Handle, status: Out<u32>) -> Code {
    entry_point("cuStreamIsCapturing", || {
        let state = Stream::find(stream)?.with_capture(|capture| 1 + u32::from(capture.is_invalid));
        put(status, state.unwrap_or(0))
    })
}

/// Ends a capture, and gives its graph if it is valid.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Code {
    entry_point("cuStreamEndCapture", || {
        let stream = Stream::find(stream)?;
        let capture = stream.context.state().captures.remove(&stream.id);
        let capture =
            capture.ok_or_else(|| Code::IllegalState.because("the stream isn't being captured"))?;
        capture.require_valid()?;
        put(graph, GRAPHS.insert(Arc::new(capture.graph)))
    })
}

/// Makes a graph ready to launch.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(
    executable: Out<Handle>,
    graph: Handle,
    _flags: u64,
) -> Code {
    entry_point("cuGraphInstantiate", || {
        put(executable, EXECUTABLES.insert(GRAPHS.get(graph)?))
    })
}

/// Runs a graph's work, in order.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Code {
    entry_point("cuGraphLaunch", || {
        let graph = EXECUTABLES.get(executable)?;
        Stream::find(stream)?.queue(move || graph.nodes.iter().try_for_each(|node| node()))
    })
}

/// Destroys what [`cuGraphInstantiateWithFlags`] gave.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(executable: Handle) -> Code {
    entry_point("cuGraphExecDestroy", || {
        EXECUTABLES.remove(executable).map(drop)
    })
}

/// Destroys a graph.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Code {
    entry_point("cuGraphDestroy", || GRAPHS.remove(graph).map(drop))
}
