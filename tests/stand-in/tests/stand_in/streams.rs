//! Graphs, the order of streams, and the controls that tests use.

#![allow(unsafe_code)]

use std::ptr;

use cuda_stand_in::Code::{self, Success};
use cuda_stand_in::api::*;

use crate::driver::{bind, get, load, load_increment, start_on, status};
use crate::support::{download, kernel, upload};

type Call<'c> = &'c dyn Fn() -> Code;

/// Makes a new context current, and gives two streams and a kernel that increments a word.
fn fresh() -> ([Handle; 2], impl Fn(Handle, u64) -> Code) {
    bind(0);
    get(|context| cuCtxCreate_v4(context, ptr::null(), 0, 0));
    let (_, function) = load_increment();
    let increment = move |stream, address: u64| start_on(stream, function, 1, 1, &address);
    (
        [(); 2].map(|()| get(|stream| cuStreamCreate(stream, 1))),
        increment,
    )
}

#[test]
fn a_graph_runs_only_when_it_is_launched() {
    let (([stream, other], increment), counter) = (fresh(), upload(&[0]));
    assert_eq!(
        cuStreamBeginCapture_v2(0, 0),
        Code::StreamCaptureUnsupported
    );
    assert_eq!(cuStreamBeginCapture_v2(stream, 0), Success);
    assert_eq!(
        [stream, stream, other].map(|stream| increment(stream, counter)),
        [Success; 3]
    );
    assert_eq!(cuMemFreeAsync(counter, stream), Code::InvalidValue);
    let graph = get(|graph| cuStreamEndCapture(stream, graph));
    let executable = get(|executable| cuGraphInstantiateWithFlags(executable, graph, 0));
    assert_eq!(download(counter, 1), [1]);
    assert_eq!(
        [stream, other].map(|stream| cuGraphLaunch(executable, stream)),
        [Success; 2]
    );
    assert_eq!(download(counter, 1), [5]);
}

#[test]
fn a_call_that_would_wait_ruins_a_capture() {
    let (([stream, _], increment), counter) = (fresh(), upload(&[0]));
    let earlier = get(|event| cuEventCreate(event, 0));
    assert_eq!(cuEventRecord(earlier, stream), Success);
    // SAFETY: the host's array has the byte that is copied.
    let upload_byte = || unsafe { cuMemcpyHtoDAsync_v2(counter, [0].as_ptr(), 1, stream) };
    // SAFETY: as above.
    let download_byte = || unsafe { cuMemcpyDtoHAsync_v2([0].as_mut_ptr(), counter, 1, stream) };
    let unsupported = Code::StreamCaptureUnsupported;
    let calls: [(Call, Code); 8] = [
        (&|| cuStreamSynchronize(stream), unsupported),
        (&|| cuCtxSynchronize(), unsupported),
        (&|| status(|address| cuMemAlloc_v2(address, 8)), unsupported),
        (&|| cuMemFree_v2(counter), unsupported),
        (
            &|| load(kernel("", "ret").as_bytes()).unwrap_err(),
            unsupported,
        ),
        (&upload_byte, unsupported),
        (&download_byte, unsupported),
        (
            &|| cuStreamWaitEvent(stream, earlier, 0),
            Code::StreamCaptureIsolation,
        ),
    ];
    for (call, code) in calls {
        assert_eq!(
            [cuStreamBeginCapture_v2(stream, 0), call()],
            [Success, code]
        );
        assert_eq!(get(|state| cuStreamIsCapturing(stream, state)), 2);
        let after = [
            increment(stream, counter),
            status(|graph| cuStreamEndCapture(stream, graph)),
        ];
        assert_eq!(after, [Code::StreamCaptureInvalidated; 2]);
    }
}

#[test]
fn unordered_uses_are_caught() {
    let ([first, second], increment) = fresh();
    assert_eq!(standInCheckOrder(), Success);
    let event = get(|event| cuEventCreate(event, 0));
    let (record, wait) = (
        || cuEventRecord(event, first),
        || cuStreamWaitEvent(second, event, 0),
    );
    let cases: [(&[Call], Code); 7] = [
        (&[], Code::IllegalState),
        (&[&record, &wait], Success),
        (&[&wait, &record], Code::IllegalState),
        (&[&record, &|| cuEventSynchronize(event)], Success),
        (&[&|| cuStreamSynchronize(first)], Success),
        (&[&|| cuStreamSynchronize(second)], Code::IllegalState),
        (&[&|| cuCtxSynchronize()], Success),
    ];
    for (between, outcome) in cases {
        let counter = upload(&[0]);
        assert_eq!(increment(first, counter), Success);
        assert!(between.iter().all(|call| call() == Success));
        assert_eq!(increment(second, counter), outcome);
    }
}

#[test]
fn a_deferred_fault_sticks_to_its_context() {
    let (([stream, other], increment), counter) = (fresh(), upload(&[0]));
    assert_eq!(
        [standInDeferFaults(), increment(stream, counter + 8)],
        [Success; 2]
    );
    assert_eq!(
        [cuStreamSynchronize(stream), increment(other, counter)],
        [Code::IllegalAddress; 2]
    );
    bind(0);
    assert_eq!(
        [cuCtxSynchronize(), increment(0, counter)],
        [Success, Code::InvalidHandle]
    );
}

#[test]
fn calls_are_logged_and_fail_once_on_request() {
    let (([stream, _], increment), counter) = (fresh(), upload(&[0]));
    let mut log = [0; 100];
    standInWatch();
    // SAFETY: the name is a C string.
    unsafe { standInFail(c"cuLaunchKernel".as_ptr(), 701) };
    let codes = [
        cuStreamSynchronize(stream),
        increment(stream, counter),
        increment(stream, counter),
    ];
    // SAFETY: the buffer is as long as is claimed.
    let length = unsafe { standInCalls(log.as_mut_ptr(), log.len()) };
    assert_eq!(codes, [Success, Code::LaunchOutOfResources, Success]);
    assert_eq!(
        &log[..length],
        b"cuStreamSynchronize\ncuLaunchKernel\ncuLaunchKernel test"
    );
    assert_eq!(download(counter, 1), [1]);
}
