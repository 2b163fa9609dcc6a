//! The devices, and what they say about themselves.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Out, entry_point, put};
use crate::launch::{MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS};
use crate::setup::{architecture, driver_version};
use crate::{Code, Result, memory};

pub(super) const DEVICES: usize = 2;

/// So few that a grid sized to the device makes grid-stride loops repeat on small inputs.
const MULTIPROCESSORS: u32 = 4;

static INITIALIZED: AtomicBool = AtomicBool::new(false);

pub(super) fn require_initialized() -> Result {
    match INITIALIZED.load(Relaxed) {
        true => Ok(()),
        false => Err(Code::NotInitialized.because("cuInit has not been called")),
    }
}

pub(super) fn device_index(ordinal: c_int) -> Result<usize> {
    require_initialized()?;
    let index = usize::try_from(ordinal)
        .ok()
        .filter(|&index| index < DEVICES);
    index.ok_or_else(|| Code::InvalidDevice.because(format!("there is no device {ordinal}")))
}

/// Must come before any call that concerns a device.
#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Code {
    entry_point("cuInit", || {
        if flags != 0 {
            return Err(Code::InvalidValue.because("the flags must be 0"));
        }
        INITIALIZED.store(true, Relaxed);
        Ok(())
    })
}

/// Gives CUDA 13.0, unless `CUDA_STAND_IN_DRIVER` says otherwise.
#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<c_int>) -> Code {
    entry_point("cuDriverGetVersion", || {
        put(version, driver_version() as c_int)
    })
}

/// Gives the number of devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<c_int>) -> Code {
    entry_point("cuDeviceGetCount", || {
        require_initialized()?;
        put(count, DEVICES as c_int)
    })
}

/// Gives a device's handle, which is its ordinal.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<c_int>, ordinal: c_int) -> Code {
    entry_point("cuDeviceGet", || {
        put(device, device_index(ordinal)? as c_int)
    })
}

/// Gives as much of a device's name as fits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(
    buffer: *mut c_char,
    capacity: c_int,
    device: c_int,
) -> Code {
    entry_point("cuDeviceGetName", || {
        let mut name = format!("Stand-in GPU {}", device_index(device)?);
        if buffer.is_null() || capacity < 1 {
            return Err(Code::InvalidValue.because("there is no room for the name"));
        }
        name.truncate(capacity as usize - 1);
        name.push('\0');
        // SAFETY: the caller's buffer holds `capacity` bytes, and the name is no longer.
        unsafe { buffer.copy_from(name.as_ptr().cast(), name.len()) };
        Ok(())
    })
}

/// Gives the size of a device's memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: c_int) -> Code {
    entry_point("cuDeviceTotalMem", || {
        device_index(device)?;
        put(bytes, memory::CAPACITY)
    })
}

/// Gives one of the attributes that bear on a launch, and refuses to invent the others.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: c_int) -> Code {
    entry_point("cuDeviceGetAttribute", || {
        device_index(device)?;
        let answer = match attribute {
            1 => MAX_THREADS,
            2..=4 => MAX_BLOCK[attribute as usize - 2],
            5..=7 => MAX_GRID[attribute as usize - 5],
            8 | 97 => MAX_SHARED_BYTES, // per block, without and with opting in
            10 => 32,                   // warp size
            16 => MULTIPROCESSORS,
            39 => 2048,    // threads per multiprocessor
            41 | 115 => 1, // unified addressing, memory pools
            75 => architecture() / 10,
            76 => architecture() % 10,
            106 => 32, // blocks per multiprocessor
            _ => return Err(Code::NotSupported.because(format!("unknown attribute {attribute}"))),
        };
        put(value, answer)
    })
}
