//! Compiles CUDA source with NVRTC's default options, and launches it with cudarc.

use super::{Launch, whole};
use opsmith::cudarc::driver::{DevicePtr, DeviceRepr, LaunchConfig, PushKernelArg};
use opsmith::cudarc::nvrtc::compile_ptx;

/// The start of a block of arguments. The driver copies as many bytes as the kernel takes.
#[repr(C, align(8))]
struct Block([u8; 4096]);

// SAFETY: it is plain bytes.
unsafe impl DeviceRepr for Block {}

pub fn run(launch: Launch) {
    let device = opsmith::Cuda::new(0).unwrap();
    let stream = device.stream();
    let module = stream
        .context()
        .load_module(compile_ptx(launch.source).unwrap())
        .unwrap();
    let function = module.load_function(launch.name()).unwrap();

    let upload = |bytes: &Vec<u8>| (!bytes.is_empty()).then(|| stream.clone_htod(bytes).unwrap());
    let buffers: Vec<_> = launch
        .operands
        .iter()
        .map(|data| upload(&data.bytes))
        .collect();
    let addresses: Vec<_> = buffers
        .iter()
        .map(|buffer| {
            buffer
                .as_ref()
                .map_or(0, |buffer| buffer.device_ptr(stream).0)
        })
        .collect();
    let (arguments, mut block) = (launch.arguments(&addresses), Block([0; 4096]));
    block.0[..arguments.len()].copy_from_slice(&arguments);
    let config = LaunchConfig {
        grid_dim: (launch.groups(), 1, 1),
        block_dim: (whole(&launch.entry["group_size"]) as u32, 1, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the arguments are laid out as the manifest says, and every position is within its buffer.
    unsafe { stream.launch_builder(&function).arg(&block).launch(config) }.unwrap();
    for (data, buffer) in launch.operands.iter_mut().zip(&buffers) {
        if let Some(buffer) = buffer {
            data.bytes = stream.clone_dtoh(buffer).unwrap();
        }
    }
}
