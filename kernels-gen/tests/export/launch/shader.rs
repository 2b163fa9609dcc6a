//! Dispatches WGSL with wgpu.

use super::{Launch, whole};
use opsmith::__private::wgpu::util::{BufferInitDescriptor, DeviceExt};
use opsmith::__private::wgpu::{self, BufferUsages};

pub fn run(launch: Launch) {
    let gpu = opsmith::Wgpu::new().unwrap();
    let (device, queue) = (gpu.device(), gpu.queue());
    let (mut buffers, mut layout) = (Vec::new(), Vec::new());
    for (binding, operand) in launch.bindings() {
        let is_writable = |buffer: &serde_json::Value| {
            whole(&buffer["binding"]) == binding && buffer["writable"] == true
        };
        let read_only = !launch.entry["buffers"]
            .as_array()
            .unwrap()
            .iter()
            .any(is_writable);
        let (contents, usage, ty) = match operand {
            None => (
                &launch.arguments(&[]),
                BufferUsages::UNIFORM,
                wgpu::BufferBindingType::Uniform,
            ),
            Some(operand) => (
                &launch.operands[operand].bytes,
                BufferUsages::STORAGE | BufferUsages::COPY_SRC,
                wgpu::BufferBindingType::Storage { read_only },
            ),
        };
        buffers.push((
            operand,
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents,
                usage,
            }),
        ));
        layout.push(wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
    }
    let entries = layout.iter().zip(&buffers);
    let entries: Vec<_> = entries
        .map(|(entry, buffer)| wgpu::BindGroupEntry {
            binding: entry.binding,
            resource: buffer.1.as_entire_binding(),
        })
        .collect();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &layout,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(
            &device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            }),
        ),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(launch.source.into()),
        }),
        entry_point: Some(launch.name()),
        compilation_options: Default::default(),
        cache: None,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    // That is a workgroup for each row, and one more if they are odd.
    pass.dispatch_workgroups(
        launch.groups(),
        if launch.is_over_rows() { 2 } else { 1 },
        1,
    );
    drop(pass);
    queue.submit([encoder.finish()]);
    for (operand, buffer) in buffers {
        let Some(operand) = operand else { continue };
        let (sender, receiver) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(device, queue, &buffer.slice(..), move |read| {
            sender.send(read.unwrap().to_vec()).unwrap()
        });
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        launch.operands[operand].bytes = receiver.recv().unwrap();
    }
}
