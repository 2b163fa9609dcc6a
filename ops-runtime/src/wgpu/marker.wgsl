// Ends each submission. The count stops for good at the first that didn't run.
@group(0) @binding(0) var<uniform> number: u32;
@group(0) @binding(1) var<storage, read_write> finished: u32;

@compute @workgroup_size(1)
fn mark() {
    if finished + 1u == number {
        finished = number;
    }
}
