//! Compiled shaders, and their dispatches. Binding 0 is a uniform, and the rest are storage buffers.

use super::errors::Errors;
use crate::error::{Cause, Outcome};
use opsmith_lang::back::wgsl::WORKGROUP_SIZE;
use wgpu::{BindingResource, BufferBindingType};

/// What every adapter allows on one axis.
const MOST_WORKGROUPS: u32 = 65_535;

#[derive(Clone)]
pub(super) struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroupLayout,
}

impl Pipeline {
    /// `written` says of each storage buffer whether the shader writes it.
    pub fn new(
        errors: &Errors,
        source: String,
        entry_point: &str,
        written: &[bool],
    ) -> Outcome<Self> {
        let storage = written
            .iter()
            .map(|&is_written| BufferBindingType::Storage {
                read_only: !is_written,
            });
        let entry = |(ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let types = std::iter::once(BufferBindingType::Uniform).chain(storage);
        let entries: Vec<_> = types.zip(0..).map(entry).collect();
        let (device, label) = (&errors.device, Some(entry_point));
        let mut remarks = Vec::new();
        let compiled = errors.attempt("compile a shader", || {
            let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label,
                source: wgpu::ShaderSource::Wgsl(source.into()),
            });
            remarks = pollster::block_on(module.get_compilation_info()).messages;
            let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&bindings)],
                immediate_size: 0,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &module,
                entry_point: Some(entry_point),
                compilation_options: Default::default(),
                cache: None,
            });
            Self { pipeline, bindings }
        });
        // wgpu's error doesn't say what the compiler found.
        compiled.map_err(|cause| {
            let remarks = remarks.iter().map(|remark| remark.message.as_str());
            Cause::device(format!("{cause}{}", remarks.collect::<String>()))
        })
    }
}

pub(super) struct Dispatch {
    pub pipeline: Pipeline,
    /// The bytes of the uniform.
    pub arguments: Vec<u8>,
    pub buffers: Vec<wgpu::Buffer>,
    /// The least number of invocations.
    pub threads: u64,
}

impl Dispatch {
    /// Its arguments are in the `uniform`, from `offset` on.
    pub fn record(
        &self,
        device: &wgpu::Device,
        pass: &mut wgpu::ComputePass,
        uniform: &wgpu::Buffer,
        offset: u64,
    ) {
        let arguments = BindingResource::Buffer(wgpu::BufferBinding {
            buffer: uniform,
            offset,
            size: wgpu::BufferSize::new(self.arguments.len() as u64),
        });
        let buffers = self.buffers.iter().map(wgpu::Buffer::as_entire_binding);
        let entries = std::iter::once(arguments).chain(buffers).zip(0..);
        let entries = entries.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.bindings,
            entries: &entries.collect::<Vec<_>>(),
        });
        let workgroups = self.threads.div_ceil(WORKGROUP_SIZE.into()) as u32;
        let rows = workgroups.div_ceil(MOST_WORKGROUPS);
        pass.set_pipeline(&self.pipeline.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups.div_ceil(rows), rows, 1);
    }
}
