//! What a call on the CPU allocates besides its outputs.

use opsmith::Result;
use opsmith::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Measuring;

// SAFETY: it is the system's allocator, with a record that allocates nothing.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

/// The bytes of the largest allocation. The call has a new thread to itself, so no scratch memory is there already.
fn largest_allocation(call: impl FnOnce() -> Result<()> + Send) -> Result<usize> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.unwrap().install(|| call().map(|()| LARGEST.get()))
}

#[test]
fn no_temporary_is_near_the_size_of_the_tensor() -> Result<()> {
    let [rows, columns] = [1024, 1024];
    let bytes = rows * columns * size_of::<f32>();
    let x = Tensor::from_vec(vec![0.5_f32; rows * columns], [rows, columns])?;
    assert_eq!(largest_allocation(|| x.neg().map(drop))?, bytes);

    let mut dx = x.clone();
    let mut dweight = Tensor::<f32>::zeros([columns])?;
    let weight = dweight.clone();
    let found = [
        largest_allocation(|| x.softmax_into([0, 1], &mut dx))?,
        largest_allocation(|| {
            x.rms_norm_backward_into(
                &weight,
                -1,
                1e-6,
                &x,
                Some(dx.view_mut()),
                Some(dweight.view_mut()),
            )
        })?,
        largest_allocation(|| x.mul_backward_into(&weight, &x, None, Some(dweight.view_mut())))?,
    ];
    assert!(found.iter().all(|&size| size <= bytes / 4), "{found:?}");
    Ok(())
}

#[test]
fn a_first_elementwise_call_and_a_repeated_row_call_allocate_nothing() -> Result<()> {
    let x = Tensor::full([3, 40], 0.5_f32)?;
    let (mut out, weight) = (x.clone(), Tensor::full([40], 2.0_f32)?);
    let elementwise = largest_allocation(|| {
        // The first call of a process reads a variable.
        opsmith::Cpu::instruction_set()?;
        LARGEST.set(0);
        x.add_into(&weight, &mut out)?;
        x.flip(1)?.sin_into(&mut out)?;
        x.mul_backward_into(&x, &x, Some(out.view_mut()), None)
    })?;
    let repeated = largest_allocation(|| {
        x.rms_norm_into(&weight, -1, 1e-6, &mut out)?;
        assert!(LARGEST.replace(0) > 0, "the record should see the plan");
        x.rms_norm_into(&weight, -1, 1e-5, &mut out)
    })?;
    assert_eq!((elementwise, repeated), (0, 0));
    Ok(())
}
