//! Calls that are large enough to be shared among threads.

use opsmith::Result;
use opsmith::prelude::*;
use rayon::prelude::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, RwLock, mpsc};
use std::thread;
use std::time::Duration;

#[op]
fn plus_position(x: u64, #[index] position: u64) -> u64 {
    x + position
}

#[test]
fn threads_cover_each_element_once() -> Result<()> {
    let (rows, columns) = (1201, 1003);
    let x = Tensor::from_vec(
        (0..rows * columns).map(|i| i as u64).collect(),
        [rows, columns],
    )?;
    let transposed: Vec<_> = (0..rows * columns)
        .map(|i| (i % rows * columns + i / rows + i) as u64)
        .collect();
    let pool = pool(5);
    assert!(pool.install(|| x.t().plus_position())?.into_vec()? == transposed);
    let mut doubled = x.clone();
    pool.install(|| doubled.add_assign(&x))?;
    assert!(
        doubled
            .into_vec()?
            .into_iter()
            .zip(0..)
            .all(|(found, i)| found == 2 * i)
    );
    Ok(())
}

/// Only an optimised build makes these follow closely enough to be shared.
#[test]
fn a_series_of_middling_calls_covers_each_element_once() -> Result<()> {
    let (count, calls) = (131 * 577, if cfg!(debug_assertions) { 3 } else { 300 });
    let step = Tensor::from_vec((0..count).collect(), [131, 577])?;
    let mut total = Tensor::<u32>::zeros([131, 577])?;
    pool(3).install(|| (0..calls).try_for_each(|_| total.add_assign(&step)))?;
    assert!(
        total
            .into_vec()?
            .into_iter()
            .eq((0..count).map(|step| step * calls))
    );
    Ok(())
}

#[test]
fn calls_from_inside_rayon_may_write_interleaved_views() -> Result<()> {
    let mut x = Tensor::<u64>::zeros([900_000, 2])?;
    let (even, odd) = x.view_mut().split_at(1, 1)?;
    [(even, 1), (odd, 2)]
        .into_par_iter()
        .try_for_each(|(mut column, amount)| column.add_assign(amount))?;
    assert!(x.into_vec()?.chunks(2).all(|row| row == [1, 2]));
    Ok(())
}

/// Enough that a sine is shared among threads.
const SHARED: usize = 1 << 18;

/// A result and a summed gradient.
fn waves() -> Result<(Vec<f32>, Vec<f32>)> {
    let x = Tensor::from_vec(
        (0..SHARED).map(|n| n as f32 / 97.0).collect(),
        [SHARED / 64, 64],
    )?;
    let y = x.sin()?;
    let (_, d_scale) = x.mul_backward(x.index_axis(0, 1)?, &y)?;
    Ok((y.into_vec()?, d_scale.into_vec()?))
}

fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new();
    builder.num_threads(threads).build().unwrap()
}

#[test]
fn callers_at_once_inside_and_outside_rayon_get_the_same_bits() -> Result<()> {
    let alone = pool(1).install(waves)?;
    let check = || waves().map(|found| assert!(found == alone));
    let (own, start) = (pool(3), Barrier::new(6));
    let callers: [&(dyn Fn() -> Result<()> + Sync); 3] = [&check, &|| own.install(check), &|| {
        (0..2).into_par_iter().try_for_each(|_| check())
    }];
    thread::scope(|scope| {
        for caller in callers.repeat(2) {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                caller().unwrap()
            });
        }
    });
    Ok(())
}

#[test]
fn a_call_ends_though_every_worker_waits_for_its_caller() {
    let lock = Arc::new(RwLock::new(()));
    let (held, wanted) = (lock.write().unwrap(), lock.clone());
    rayon::spawn_broadcast(move |_| drop(wanted.read()));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(waves().is_ok()));
    let ended = receiver.recv_timeout(Duration::from_secs(300));
    drop(held);
    assert_eq!(ended, Ok(true));
}

/// Another job might want a lock that the caller holds, as in `total.lock().add_assign(part)`.
#[test]
fn a_worker_runs_no_other_job_during_a_call() -> Result<()> {
    thread_local!(static IS_CALLING: Cell<bool> = const { Cell::new(false) });
    static INTRUDED: AtomicBool = AtomicBool::new(false);
    let (pool, mut x) = (pool(4), Tensor::<f32>::zeros([SHARED])?);
    thread::scope(|scope| {
        let calls = || {
            IS_CALLING.set(true);
            let result = (0..4).try_for_each(|_| x.sin_assign());
            IS_CALLING.set(false);
            result
        };
        let caller = scope.spawn(|| pool.install(calls));
        while !caller.is_finished() {
            pool.spawn(|| _ = INTRUDED.fetch_or(IS_CALLING.get(), Ordering::Relaxed));
            thread::sleep(Duration::from_micros(50));
        }
        caller.join().unwrap()
    })?;
    assert!(!INTRUDED.load(Ordering::Relaxed));
    Ok(())
}
