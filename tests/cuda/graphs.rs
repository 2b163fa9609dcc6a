//! Calls captured in CUDA graphs.

use crate::common::{tensor, vector};
use crate::stand_in::{Result, assert_says, on_new_stream, own_context, stand_in};
use opsmith::Cuda;
use opsmith::cudarc::driver::CudaGraph;
use opsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use opsmith::prelude::*;

fn capture(device: &Cuda, calls: impl FnOnce() -> opsmith::Result<()>) -> Result<CudaGraph> {
    device
        .stream()
        .begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    calls()?;
    Ok(device
        .stream()
        .end_capture(CUgraphInstantiate_flags(0))?
        .expect("a graph"))
}

#[test]
fn a_graph_freezes_scalars_but_reads_tensors_again() -> Result {
    stand_in!();
    let (stream, device) = on_new_stream(&own_context()?)?;
    let mut x = tensor(&device, &[0.0_f32; 1024], &[32, 32])?;
    let (mut y, mut rate) = (x.cast::<f32>()?, tensor(&device, &[0.0_f32], &[])?);
    let mut step = |scalar: f32| {
        x.sub_assign(&rate)?;
        x.t().sub_into(scalar, &mut y)
    };
    step(0.0)?;
    let graph = capture(&device, || step(100.0))?;
    assert_eq!(y.to_vec()?, [0.0; 1024], "a capture runs nothing");
    for (value, total) in [(1.0, -101.0), (2.0, -103.0)] {
        stream.memcpy_htod(&[value], &mut rate)?;
        graph.launch()?;
        assert_eq!(y.to_vec()?, [total; 1024]);
    }
    Ok(())
}

#[test]
fn a_graph_can_hold_sums() -> Result {
    stand_in!();
    let (_, device) = on_new_stream(&own_context()?)?;
    let (mut dy, bias) = (
        vector(&device, &[1.0_f32; 40_000])?,
        vector(&device, &[0.0_f32])?,
    );
    let mut gradient = bias.cast::<f32>()?;
    let mut step = || {
        dy.sub_assign(1.0)?;
        dy.sub_backward_into(&bias, &dy, None, Some(gradient.view_mut()))
    };
    step()?;
    let graph = capture(&device, step)?;
    graph.launch()?;
    graph.launch()?;
    assert_eq!(gradient.to_vec()?, [80_000.0]);
    Ok(())
}

#[test]
fn what_cannot_be_captured_is_refused_and_spoils_nothing() -> Result {
    stand_in!();
    let (_, device) = on_new_stream(&own_context()?)?;
    let mut x = vector(&device, &[5.0_f32])?;
    x.sub_assign(1.0)?;
    let graph = capture(&device, || {
        let cure = "while a graph is being captured: make this call before the capture begins";
        assert_says(
            x.neg_assign(),
            &["neg_assign: can't load a new kernel", cure],
        );
        assert_says(x.to_vec(), &["to_vec: can't copy to the host", cure]);
        assert_says(
            vector(&device, &[1.0_f32]),
            &["to_device: can't copy from the host", cure],
        );
        x.sub_assign(1.0)
    })?;
    graph.launch()?;
    assert_eq!(x.neg()?.to_vec()?, [-3.0]);
    Ok(())
}
