//! A program's own device, queue and buffers.

use crate::common::vector;
use opsmith::__private::testing::wgpu as available;
use opsmith::prelude::*;
use opsmith::wgpu::{self, BufferUsages};
use opsmith::{Result, Wgpu};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn own_device(required_limits: wgpu::Limits) -> Option<(wgpu::Device, wgpu::Queue)> {
    available()?;
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(descriptor);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let request = adapter.request_device(&wgpu::DeviceDescriptor {
        required_limits,
        ..Default::default()
    });
    Some(pollster::block_on(request).unwrap())
}

fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

/// With none of opsmith.
fn read(device: &wgpu::Device, queue: &wgpu::Queue, source: &wgpu::Buffer) -> Vec<f32> {
    let staging = buffer(
        device,
        source.size(),
        BufferUsages::MAP_READ | BufferUsages::COPY_DST,
    );
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(source, 0, &staging, 0, source.size());
    queue.submit([encoder.finish()]);
    staging.map_async(wgpu::MapMode::Read, .., |mapped| mapped.unwrap());
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let bytes = staging.get_mapped_range(..).unwrap();
    let word = |word: &[u8]| f32::from_le_bytes(word.try_into().unwrap());
    bytes.chunks(4).map(word).collect()
}

#[test]
fn calls_work_on_a_programs_buffers_in_the_order_of_its_queue() -> Result<()> {
    let (device, queue) = or_skip!(own_device(wgpu::Limits::default()));
    let gpu = Wgpu::from_device(device.clone(), queue.clone())?;
    // The second is a large call, in buffers that end within a vector.
    for count in [6, 20_002] {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let [x, y] = [(); 2].map(|()| buffer(&device, 4 * count as u64 + 4, usage));
        let values = (0..=count).map(|at| at as f32);
        queue.write_buffer(
            &x,
            0,
            &Vec::from_iter(values.clone().flat_map(f32::to_le_bytes)),
        );
        gpu.scope(|scope| {
            let mut out = scope.view_mut::<f32>(&y, [count])?;
            scope.view::<f32>(&x, [count])?.neg_into(&mut out)?;
            out.mul_assign(2.0)
        })?;
        let expected = values.take(count).map(|x| -2.0 * x).chain([0.0]);
        assert_eq!(read(&device, &queue, &y), Vec::from_iter(expected));
    }
    Ok(())
}

#[test]
fn a_tensors_buffer_outlives_it_and_is_never_reused() -> Result<()> {
    let (device, queue) = or_skip!(own_device(wgpu::Limits::default()));
    let gpu = Wgpu::from_device(device.clone(), queue.clone())?;
    let x = vector(&gpu, &[1.0_f32, 2.0])?;
    let kept = wgpu::Buffer::from(&x.add(1.0)?);
    assert_eq!(x.neg()?.to_vec()?, [-1.0, -2.0]);
    assert_eq!(read(&device, &queue, &kept)[..2], [2.0, 3.0]);
    Ok(())
}

#[test]
fn what_does_not_suit_is_refused() -> Result<()> {
    let (device, queue) = or_skip!(own_device(wgpu::Limits::default()));
    let gpu = Wgpu::from_device(device.clone(), queue)?;
    let refusal = |buffer: wgpu::Buffer, count: usize| {
        let result = gpu.scope(|scope| scope.view::<u16>(&buffer, [count])?.to_vec());
        result.unwrap_err().to_string()
    };
    let storage = |size| buffer(&device, size, BufferUsages::STORAGE);
    assert!(refusal(storage(8), 5).contains("has 8 bytes, too few for [5] of u16"));
    assert!(refusal(storage(6), 3).contains("whole number of 4-byte words"));
    assert!(refusal(storage((128 << 20) + 4), 1).contains("more than 134217728 bytes"));
    assert!(refusal(buffer(&device, 8, BufferUsages::VERTEX), 1).contains("`STORAGE`"));
    let foreign = buffer(or_skip!(available()).device(), 8, BufferUsages::STORAGE);
    assert!(refusal(foreign, 1).contains("wgpu couldn't run a shader"));

    let x = storage(8);
    let aliased = gpu.scope(|scope| {
        scope
            .view::<f32>(&x, [2])?
            .flip(0)?
            .neg_into(scope.view_mut(&x, [2])?)
    });
    assert!(
        aliased
            .unwrap_err()
            .to_string()
            .contains("wgpu couldn't run a shader")
    );
    assert_eq!(vector(&gpu, &[1_i32])?.neg()?.to_vec()?, [-1]);

    let (small, queue) = or_skip!(own_device(wgpu::Limits {
        max_compute_invocations_per_workgroup: 128,
        ..Default::default()
    }));
    assert!(
        Wgpu::from_device(small, queue)
            .unwrap_err()
            .to_string()
            .contains("workgroups of 256")
    );
    Ok(())
}

#[test]
fn the_program_keeps_its_callback_and_a_loss_is_still_an_error() -> Result<()> {
    let (device, queue) = or_skip!(own_device(wgpu::Limits::default()));
    let was_told = Arc::new(AtomicBool::new(false));
    let told = was_told.clone();
    device.set_device_lost_callback(move |_, _| told.store(true, Relaxed));
    let x = vector(&Wgpu::from_device(device.clone(), queue)?, &[1.0_f32])?;
    device.destroy();
    assert!(x.neg().and_then(Tensor::into_vec).is_err());
    let _ = device.poll(wgpu::PollType::wait_indefinitely());
    assert!(was_told.load(Relaxed));
    Ok(())
}
