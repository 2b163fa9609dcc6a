//! Chooses an adapter, and finds out what it can do.

use super::device::{OWNER, Options, Shared, Wgpu};
use super::pipeline::{Dispatch, Pipeline};
use super::queue::{GRANULE, Gpu};
use crate::Result;
use crate::error::{Cause, During, Outcome};
use opsmith_lang::back::wgsl::{Adapter, WORKGROUP_SIZE, probe_shader};
use pollster::block_on;
use std::sync::{Arc, Mutex, PoisonError};
use wgpu::{Backend, Features, Instance, PowerPreference};

/// Keeps every offset within an i32.
const LARGEST: u64 = 1 << 31;

/// The bits of an f64 are a u64.
const DOUBLES: Features = Features::SHADER_F64.union(Features::SHADER_INT64);

/// The device stays open, so that each shader is compiled once.
static OPEN: Mutex<Option<Wgpu>> = Mutex::new(None);

impl Wgpu {
    /// Opens the system's most powerful adapter, which may be a software one if there is no other.
    ///
    /// The variable `WGPU_ADAPTER_NAME` chooses by part of a name instead, and wgpu's `WGPU_BACKEND`
    /// and `WGPU_POWER_PREF` apply. It fails, saying what to install, if there is no adapter.
    pub fn new() -> Result<Self> {
        OWNER.refuse_child().during("Wgpu::new")?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        match open
            .as_ref()
            .filter(|device| !device.0.gpu.errors.is_lost())
        {
            Some(device) => Ok(device.clone()),
            None => Ok(open.insert(Options::default().open()?).clone()),
        }
    }

    /// Works on a device of your own, within the features and the limits that you asked for. Its callbacks stay yours.
    ///
    /// Each handle that this gives compiles its own shaders, and is a different device from any other, so make one
    /// and clone it.
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let shared = OWNER
            .refuse_child()
            .and_then(|()| inspect(Gpu::new(device, queue)?, Options::default()));
        Ok(Self(Arc::new(shared.during("Wgpu::from_device")?)))
    }
}

impl Options {
    /// Opens a device of its own.
    pub fn open(self) -> Result<Wgpu> {
        let shared = open(self).during("Wgpu::new")?;
        Ok(Wgpu(Arc::new(shared)))
    }
}

fn open(options: Options) -> Outcome<Shared> {
    let adapter = choose()?;
    let info = adapter.get_info();
    let has_f64 = !options.is_minimal && adapter.features().contains(DOUBLES);
    let limits = match options.is_minimal {
        true => wgpu::Limits::default(),
        false => adapter.limits(),
    };
    let request = adapter.request_device(&wgpu::DeviceDescriptor {
        label: Some("opsmith"),
        required_features: if has_f64 { DOUBLES } else { Features::empty() },
        required_limits: limits,
        ..Default::default()
    });
    let (device, queue) = block_on(request)
        .map_err(|error| Cause::device(format!("wgpu couldn't open {}: {error}", info.name)))?;
    let gpu = Gpu::new(device, queue)?;
    gpu.errors.watch_for_loss();
    inspect(gpu, options)
}

fn inspect(gpu: Gpu, options: Options) -> Outcome<Shared> {
    let (info, limits) = (gpu.device.adapter_info(), gpu.device.limits());
    let has_f64 = gpu.device.features().contains(DOUBLES);
    let invocations = limits.max_compute_invocations_per_workgroup;
    if invocations.min(limits.max_compute_workgroup_size_x) < WORKGROUP_SIZE {
        return Err(Cause::device(format!(
            "the device doesn't allow workgroups of {WORKGROUP_SIZE} invocations: request it with `wgpu::Limits::default()` or more"
        )));
    }
    let mut found = probe(&gpu, has_f64)?;
    // DirectX has only `mad`, which a driver may fuse in one place and not in another.
    found.fuses &= info.backend != Backend::Dx12;
    found.widens = !found.fuses && has_f64 && info.device_type == wgpu::DeviceType::Cpu;
    let largest = limits.max_storage_buffer_binding_size;
    let all_buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage;
    let storage_buffers = limits.max_storage_buffers_per_shader_stage;
    Ok(Shared {
        name: info.name,
        adapter: found,
        has_f64,
        largest: (largest.min(limits.max_buffer_size).min(LARGEST) as usize / GRANULE * GRANULE),
        bindings: storage_buffers.min(all_buffers.saturating_sub(1)) as usize,
        buffers: Default::default(),
        pool: Default::default(),
        unread: gpu.storage(0)?,
        ops: Default::default(),
        stages: Default::default(),
        options,
        gpu,
    })
}

fn choose() -> Outcome<wgpu::Adapter> {
    let missing = |why: String| {
        Cause::device(format!(
            "{why}. wgpu needs Metal, DirectX 12 or a Vulkan driver: install your GPU's, or a software one such as Debian's `mesa-vulkan-drivers`"
        ))
    };
    if Instance::enabled_backend_features().is_empty() {
        return Err(missing("this platform has no backend".into()));
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // A debug build would otherwise load the system's validation layers.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let instance = Instance::new(descriptor.with_env());
    let Ok(wanted) = std::env::var("WGPU_ADAPTER_NAME") else {
        let request = instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: PowerPreference::from_env()
                .unwrap_or(PowerPreference::HighPerformance),
            ..Default::default()
        });
        return block_on(request).map_err(|_| missing("there is no adapter".into()));
    };
    let mut adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let names: Vec<_> = adapters.iter().map(|one| one.get_info().name).collect();
    let is_wanted = |name: &String| name.to_lowercase().contains(&wanted.to_lowercase());
    match names.iter().position(is_wanted) {
        Some(position) => Ok(adapters.swap_remove(position)),
        None if names.is_empty() => Err(missing("there is no adapter".into())),
        None => Err(Cause::device(format!(
            "WGPU_ADAPTER_NAME is `{wanted}`, but the adapters are {names:?}"
        ))),
    }
}

fn probe(gpu: &Gpu, has_f64: bool) -> Outcome<Adapter> {
    let found = gpu.storage(4)?;
    gpu.run([&Dispatch {
        pipeline: Pipeline::new(&gpu.errors, probe_shader(has_f64), "probe", &[true])?,
        arguments: vec![0; 16],
        buffers: vec![found.clone()],
        threads: 1,
    }])?;
    gpu.read_word(&found).map(Adapter::from_probe)
}
