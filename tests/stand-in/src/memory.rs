//! Global memory: allocations, and the host's access to them.
//!
//! Each allocation sits in the middle of its own 64 GiB of address space, which is never used
//! again. So a stray or stale pointer can't land in another allocation.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, RwLock};

use crate::cells::{self, Cell};
use crate::{Code, Error, Result};

/// The memory of one device, in bytes.
pub const CAPACITY: usize = 80 << 30;

/// The size of the largest allocation, in bytes.
pub const MAX_ALLOCATION: usize = 8 << 30;

/// Lower addresses belong to a kernel's own variables.
pub(crate) const FIRST_ADDRESS: u64 = 1 << 40;

const REGION: u64 = 1 << 36;

/// Pages are made on first use, so a huge allocation costs only what is touched.
const PAGE: usize = 1 << 16;

static HEAP: RwLock<Heap> = RwLock::new(Heap {
    next_region: FIRST_ADDRESS / REGION,
    live: BTreeMap::new(),
});

thread_local! {
    /// The allocations that have been looked up, during [`touched_by`].
    static TOUCHED: RefCell<Option<Vec<u64>>> = const { RefCell::new(None) };
}

fn touch(base: u64) {
    _ = TOUCHED.try_with(|touched| {
        touched
            .borrow_mut()
            .iter_mut()
            .for_each(|list| list.push(base))
    });
}

/// The address of each allocation that `work` makes, uses or frees.
pub(crate) fn touched_by(work: impl FnOnce() -> Result) -> Result<Vec<u64>> {
    TOUCHED.set(Some(Vec::new()));
    let (outcome, touched) = (work(), TOUCHED.take());
    outcome.map(|()| touched.unwrap_or_default())
}

struct Heap {
    next_region: u64,
    live: BTreeMap<u64, Arc<Allocation>>,
}

impl Heap {
    fn used(&self, device: usize) -> usize {
        let owned = self
            .live
            .values()
            .filter(|allocation| allocation.device == device);
        owned.map(|allocation| allocation.size).sum()
    }
}

pub(crate) struct Allocation {
    device: usize,
    base: u64,
    size: usize,
    pages: Box<[OnceLock<Box<[Cell]>>]>,
}

impl Allocation {
    /// The live allocation that `address` is in or near.
    pub fn near(device: usize, address: u64) -> Result<Arc<Self>> {
        let heap = HEAP.read().unwrap();
        let cause = match heap.live.get(&(address / REGION)) {
            Some(allocation) if allocation.device == device => {
                touch(allocation.base);
                return Ok(allocation.clone());
            }
            Some(other) => format!("belongs to device {}, not device {device}", other.device),
            None if address >= FIRST_ADDRESS && address / REGION < heap.next_region => {
                "is used after it was freed".into()
            }
            None => "was never allocated".into(),
        };
        Err(Code::IllegalAddress.because(format!("address {address:#x} {cause}")))
    }

    pub fn is_near(&self, address: u64) -> bool {
        address / REGION == self.base / REGION
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The offset and the cells of an aligned access, which can't straddle two pages.
    #[inline(always)]
    pub fn cells(&self, address: u64, size: usize) -> Result<(usize, &[Cell])> {
        let offset = self.offset(address, size)?;
        Ok((offset, &self.rest_of_page(offset)[..size]))
    }

    #[inline(always)]
    fn offset(&self, address: u64, size: usize) -> Result<usize> {
        let offset = address.wrapping_sub(self.base) as usize;
        if offset <= self.size && size <= self.size - offset {
            Ok(offset)
        } else {
            Err(out_of_bounds(size, offset, "an allocation", self.size))
        }
    }

    #[inline(always)]
    fn rest_of_page(&self, offset: usize) -> &[Cell] {
        let page = offset / PAGE;
        let make = || Cell::unwritten(PAGE.min(self.size - page * PAGE));
        &self.pages[page].get_or_init(make)[offset % PAGE..]
    }
}

#[cold]
pub(crate) fn out_of_bounds(size: usize, offset: usize, owner: &str, capacity: usize) -> Error {
    Code::IllegalAddress.because(format!(
        "out of bounds: {size} bytes at offset {} of {owner} of {capacity} bytes",
        offset as isize
    ))
}

/// Makes an allocation with no byte written, and returns its address.
pub fn allocate(device: usize, size: usize) -> Result<u64> {
    let mut heap = HEAP.write().unwrap();
    if size > MAX_ALLOCATION || heap.used(device) + size > CAPACITY {
        return Err(Code::OutOfMemory.because(format!("can't allocate {size} bytes")));
    }
    let region = heap.next_region;
    let base = region * REGION + REGION / 2;
    let pages = (0..size.div_ceil(PAGE)).map(|_| OnceLock::new()).collect();
    heap.live.insert(
        region,
        Arc::new(Allocation {
            device,
            base,
            size,
            pages,
        }),
    );
    heap.next_region += 1;
    touch(base);
    Ok(base)
}

/// Frees the allocation that starts at `address`.
pub fn free(device: usize, address: u64) -> Result {
    if Allocation::near(device, address)
        .map_err(bad_argument)?
        .base
        != address
    {
        let cause = format!("address {address:#x} is not the start of an allocation");
        return Err(Code::InvalidValue.because(cause));
    }
    HEAP.write().unwrap().live.remove(&(address / REGION));
    Ok(())
}

/// How many bytes are allocated on a device.
pub fn used(device: usize) -> usize {
    HEAP.read().unwrap().used(device)
}

/// Copies from the host.
pub fn write(device: usize, address: u64, bytes: &[u8]) -> Result {
    visit(device, address, bytes.len(), |done, cells| {
        cells::write(cells, &bytes[done..]);
        Ok(())
    })
}

/// Copies to the host. Every byte must have been written.
pub fn read(device: usize, address: u64, size: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    visit(device, address, size, |done, cells| {
        if let Some(index) = cells.iter().position(|cell| !cell.is_written()) {
            let cause = format!(
                "byte {} of the {size} at {address:#x} is unwritten",
                done + index
            );
            return Err(Code::InvalidValue.because(cause));
        }
        bytes.extend(cells.iter().map(Cell::value));
        Ok(())
    })?;
    Ok(bytes)
}

/// Sets `size` bytes to `value`.
pub fn fill(device: usize, address: u64, size: usize, value: u8) -> Result {
    visit(device, address, size, |_, cells| {
        cells.iter().for_each(|cell| cell.set(value));
        Ok(())
    })
}

/// Copies between two places, each a device and an address. Unwritten bytes stay unwritten.
pub fn copy(to: (usize, u64), from: (usize, u64), size: usize) -> Result {
    if to.1.abs_diff(from.1) < size as u64 {
        return Err(Code::InvalidValue.because("the source and the destination overlap"));
    }
    // Check both ranges whole before the first byte changes.
    visit(from.0, from.1, size, |_, _| Ok(()))?;
    visit(to.0, to.1, size, |start, targets| {
        visit(
            from.0,
            from.1 + start as u64,
            targets.len(),
            |done, sources| {
                let pairs = targets[done..].iter().zip(sources);
                pairs.for_each(|(target, source)| target.copy_from(source));
                Ok(())
            },
        )
    })
}

/// Passes a range to `each` a page at a time, with the number of bytes that came before.
fn visit(
    device: usize,
    address: u64,
    size: usize,
    mut each: impl FnMut(usize, &[Cell]) -> Result,
) -> Result {
    if size == 0 {
        return Ok(());
    }
    let allocation = Allocation::near(device, address).map_err(bad_argument)?;
    let start = allocation.offset(address, size).map_err(bad_argument)?;
    let mut done = 0;
    while done < size {
        let page = allocation.rest_of_page(start + done);
        let cells = &page[..page.len().min(size - done)];
        each(done, cells)?;
        done += cells.len();
    }
    Ok(())
}

/// A bad address from the host is an invalid argument, not a fault.
fn bad_argument(error: Error) -> Error {
    Error {
        code: Code::InvalidValue,
        ..error
    }
}
