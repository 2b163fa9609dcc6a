//! Times `add` and `gelu` on wgpu beside WGSL that is written by hand, on the same device and buffers.
//!
//! `tests/with-devices cargo bench --profile dev --features wgpu --bench shaders` runs it on lavapipe.

use opsmith::prelude::*;
use opsmith::{Wgpu, wgpu};
use std::time::Instant;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const COUNT: usize = 1 << 22;
const TURNS: usize = 21;

const ADD: &str = "fn op(x: Item, y: Item) -> Item { return x + y; }";

/// As shaders mostly have it: Abramowitz and Stegun's 7.1.26 for `erf`, which WGSL lacks, over the built-in `exp`.
const GELU: &str = "
fn op(x: Item, y: Item) -> Item {
    let z = abs(x) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return 0.5 * (x + abs(x) * (1.0 - series * exp(-z * z)));
}";

/// A call of a shader whose invocations each take one `f32`, or one `vec4f`.
fn by_hand(gpu: &Wgpu, op: &str, lanes: usize, buffers: &[wgpu::Buffer]) -> impl Fn() + use<> {
    let (item, last) = (["f32", "vec4f"][lanes / 4], buffers.len() - 1);
    let declarations = (0..=last).map(|at| {
        let access = if at == last { "read_write" } else { "read" };
        format!("@group(0) @binding({at}) var<storage, {access}> tensor{at}: array<Item>;\n")
    });
    let second = ["Item()", "tensor1[id.x]"][last - 1];
    let source = format!(
        "alias Item = {item};\n{}{op}
        @compute @workgroup_size(256)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            if id.x < arrayLength(&tensor0) {{ tensor{last}[id.x] = op(tensor0[id.x], {second}); }}
        }}",
        String::from_iter(declarations)
    );
    let (device, queue) = (gpu.device().clone(), gpu.queue().clone());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = buffers
        .iter()
        .zip(0..)
        .map(|(buffer, binding)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &Vec::from_iter(entries),
    });
    move || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups((COUNT / lanes / 256) as u32, 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
}

/// Prints the median times of an op, in turn with its two shaders by hand, once it has checked that they agree.
fn compare(
    name: &str,
    source: &str,
    inputs: &[&Tensor<f32, Wgpu>],
    ours: impl Fn(&mut Tensor<f32, Wgpu>) -> opsmith::Result<()>,
) -> Result {
    let gpu = inputs[0].device();
    let mut outputs = [(); 3].map(|()| Tensor::zeros_on(gpu, [COUNT]).expect("there is room"));
    let theirs = [(1, &outputs[1]), (4, &outputs[2])].map(|(lanes, output)| {
        let buffers = inputs
            .iter()
            .copied()
            .chain([output])
            .map(wgpu::Buffer::from);
        by_hand(gpu, source, lanes, &Vec::from_iter(buffers))
    });
    let mut times = [const { Vec::new() }; 3];
    for turn in 0..3 * TURNS {
        let began = Instant::now();
        match turn % 3 {
            0 => ours(&mut outputs[0])?,
            other => theirs[other - 1](),
        }
        gpu.synchronize()?;
        times[turn % 3].push(began.elapsed().as_secs_f64() * 1e3);
    }
    for other in &outputs[1..] {
        let distance = outputs[0].sub(other)?.abs()?.amax(0)?.to_vec()?[0];
        assert!(
            distance < 1e-5,
            "the results of {name} are {distance} apart"
        );
    }
    let [ours, scalars, vectors] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[TURNS / 2]
    });
    let ratio = ours / scalars.min(vectors);
    println!("| `{name}` | {ours:.1} | {scalars:.1} | {vectors:.1} | {ratio:.2} |");
    Ok(())
}

fn main() -> Result {
    let gpu = Wgpu::new()?;
    let mut random = fastrand::Rng::with_seed(0);
    let mut uniform = || {
        let values = std::iter::repeat_with(|| 8.0 * random.f32() - 4.0).take(COUNT);
        Tensor::from_vec(values.collect(), [COUNT])?.to_device(&gpu)
    };
    let (x, y) = (uniform()?, uniform()?);
    println!("{COUNT} f32 on {gpu:?}, in milliseconds\n");
    println!(
        "| op | opsmith | by hand, `f32` | by hand, `vec4f` | ours over the quicker |\n| --- | --- | --- | --- | --- |"
    );
    compare("add", ADD, &[&x, &y], |out| x.add_into(&y, out))?;
    compare("gelu", GELU, &[&x], |out| x.gelu_into(out))
}
