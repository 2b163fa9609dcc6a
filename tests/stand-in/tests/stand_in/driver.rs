//! The C interface: contexts, handles and error codes.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::{ptr, thread};

use cuda_stand_in::Code;
use cuda_stand_in::api::*;

use crate::support::{download, kernel, upload};

/// The value that a successful call gives.
#[track_caller]
pub fn get<T>(call: impl FnOnce(Out<T>) -> Code) -> T {
    let mut value = MaybeUninit::uninit();
    assert_eq!(call(Some(&mut value)), Code::Success);
    // SAFETY: a call that succeeds has written its result.
    unsafe { value.assume_init() }
}

pub fn status<T>(call: impl FnOnce(Out<T>) -> Code) -> Code {
    call(Some(&mut MaybeUninit::uninit()))
}

pub fn bind(device: i32) {
    assert_eq!(cuInit(0), Code::Success);
    let context = get(|context| cuDevicePrimaryCtxRetain(context, device));
    assert_eq!(cuCtxSetCurrent(context), Code::Success);
}

/// Loads a cubin or PTX, and returns the module and its kernel `test`.
pub fn load(image: &[u8]) -> Result<(Handle, Handle), Code> {
    let image = [image, b"\0"].concat();
    let mut module = MaybeUninit::new(0);
    // SAFETY: the image ends in a zero, the module is initialized, and the name is a C string.
    unsafe {
        match cuModuleLoadData(Some(&mut module), image.as_ptr()) {
            Code::Success => {
                let module = module.assume_init();
                Ok((
                    module,
                    get(|function| cuModuleGetFunction(function, module, c"test".as_ptr())),
                ))
            }
            code => Err(code),
        }
    }
}

/// Launches along one axis. `argument` must be as large as the kernel's only parameter.
pub fn start<T>(function: Handle, blocks: u32, threads: u32, argument: &T) -> Code {
    start_on(0, function, blocks, threads, argument)
}

pub fn start_on<T>(
    stream: Handle,
    function: Handle,
    blocks: u32,
    threads: u32,
    argument: &T,
) -> Code {
    let arguments = [ptr::from_ref(argument).cast()];
    // SAFETY: every kernel in these tests has one parameter, which its test mirrors as `T`.
    unsafe {
        cuLaunchKernel(
            function,
            blocks,
            1,
            1,
            threads,
            1,
            1,
            0,
            stream,
            arguments.as_ptr(),
            ptr::null(),
        )
    }
}

pub fn load_increment() -> (Handle, Handle) {
    let ptx = kernel(
        "",
        "ld.global.u64 d, [a]; add.u64 d, d, 1; st.global.u64 [a], d",
    );
    load(ptx.as_bytes()).unwrap()
}

#[test]
fn two_devices_of_capability_nine() {
    bind(0);
    assert_eq!(get(|count| cuDeviceGetCount(count)), 2);
    assert_eq!(
        [75, 76].map(|attribute| get(|value| cuDeviceGetAttribute(value, attribute, 1))),
        [9, 0]
    );
    assert_eq!(status(|device| cuDeviceGet(device, 2)), Code::InvalidDevice);
    let mut name = [0xff_u8; 6];
    // SAFETY: the buffer is as long as is claimed.
    let code = unsafe { cuDeviceGetName(name.as_mut_ptr().cast(), 6, 0) };
    assert_eq!((code, &name), (Code::Success, b"Stand\0"));
}

#[test]
fn each_thread_needs_its_own_current_context() {
    bind(0);
    let (buffer, (_, function)) = (upload(&[0]), load_increment());
    let unbound = thread::spawn(move || {
        [
            status(|address| cuMemAllocAsync(address, 8, 0)),
            start(function, 1, 1, &buffer),
            cuMemFreeAsync(buffer, 0),
        ]
    });
    assert_eq!(unbound.join().unwrap(), [Code::InvalidContext; 3]);
}

#[test]
fn handles_belong_to_one_device_and_die() {
    bind(0);
    let (buffer, (module, function)) = (upload(&[0]), load_increment());
    let stream = get(|stream| cuStreamCreate(stream, 1));
    let event = get(|event| cuEventCreate(event, 0));
    assert_eq!(cuEventRecord(event, stream), Code::Success);

    bind(1);
    assert_eq!(start(function, 1, 1, &buffer), Code::InvalidHandle);
    assert_eq!(cuStreamSynchronize(stream), Code::InvalidHandle);
    assert_eq!(cuEventRecord(event, 0), Code::InvalidHandle);
    assert_eq!(cuMemsetD8_v2(buffer, 0, 8), Code::InvalidValue);
    assert_eq!(cuStreamWaitEvent(0, event, 0), Code::Success);

    bind(0);
    assert_eq!(
        [
            cuModuleUnload(module),
            cuStreamDestroy_v2(stream),
            cuEventDestroy_v2(event)
        ],
        [Code::Success; 3]
    );
    let stale = [
        start(function, 1, 1, &buffer),
        cuStreamSynchronize(stream),
        cuEventQuery(event),
    ];
    assert_eq!(stale, [Code::InvalidHandle; 3]);
}

#[test]
fn bytes_make_a_round_trip() {
    bind(1);
    let [first, second] = [(); 2].map(|()| get(|address| cuMemAlloc_v2(address, 4)));
    let mut bytes = [1, 2, 3, 4];
    // SAFETY: the host's array has the four bytes that are copied.
    let codes = unsafe {
        [
            cuMemcpyHtoD_v2(first, bytes.as_ptr(), 4),
            cuMemsetD8_v2(first + 1, 9, 2),
            cuMemcpyDtoD_v2(second, first, 4),
            cuMemFree_v2(first),
            cuMemcpyDtoH_v2(bytes.as_mut_ptr(), second, 4),
        ]
    };
    assert_eq!((codes, bytes), ([Code::Success; 5], [1, 9, 9, 4]));
    assert_eq!(
        status(|address| cuMemAlloc_v2(address, 0)),
        Code::InvalidValue
    );
    assert_eq!(
        status(|address| cuMemAllocAsync(address, usize::MAX, 0)),
        Code::OutOfMemory
    );
}

#[test]
fn threads_launch_at_once_and_faults_do_not_stick() {
    bind(0);
    let (_, function) = load_increment();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                bind(0);
                let counter = upload(&[0]);
                assert_eq!(start(function, 1, 1, &(counter + 8)), Code::IllegalAddress);
                (0..500).for_each(|_| assert_eq!(start(function, 1, 1, &counter), Code::Success));
                assert_eq!(download(counter, 1), [500]);
            });
        }
    });
}

#[test]
fn foreign_images_are_refused() {
    bind(0);
    let mut cubin = [0; 64];
    cubin[..4].copy_from_slice(b"\x7fELF");
    assert_eq!(load(&cubin), Err(Code::InvalidImage));
    assert_eq!(load(b"nonsense"), Err(Code::InvalidImage));
    assert_eq!(
        load(kernel("", "ret").replace("sm_90", "sm_120").as_bytes()),
        Err(Code::NoBinaryForGpu)
    );
}

#[test]
fn errors_have_names() {
    // SAFETY: the names are static C strings.
    let name = unsafe { CStr::from_ptr(get(|name| cuGetErrorName(700, name))) };
    assert_eq!(name, c"CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_eq!(
        status(|name| cuGetErrorString(123_456, name)),
        Code::InvalidValue
    );
}
