//! Cubins that carry their PTX, so that they still load after a stay in a cache on disk.
//!
//! The PTX follows the real cubin. A driver is given no length, so a tag and the PTX's offset go
//! in the seven bytes of padding that end an ELF file's identification, which readers ignore.

use std::ffi::CStr;

use crate::{Code, Result};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const IDENTIFICATION_BYTES: usize = 16;
const PADDING_START: usize = 9;
const TAG: [u8; 3] = *b"PTX";

pub enum Image<'a> {
    Ptx(&'a CStr),
    Cubin { ptx: &'a CStr },
}

/// Just enough of one to carry PTX.
pub fn empty_cubin() -> Vec<u8> {
    let mut cubin = ELF_MAGIC.to_vec();
    cubin.resize(IDENTIFICATION_BYTES, 0);
    cubin
}

/// `ptx` must include its terminating zero. No cubin, as for a virtual architecture, stays none.
pub fn attach_ptx(mut cubin: Vec<u8>, ptx: &[u8]) -> Vec<u8> {
    if cubin.starts_with(ELF_MAGIC) && cubin.len() >= IDENTIFICATION_BYTES {
        let padding = TAG.into_iter().chain((cubin.len() as u32).to_le_bytes());
        cubin.splice(PADDING_START..IDENTIFICATION_BYTES, padding);
        cubin.extend(ptx);
    }
    cubin
}

/// # Safety
///
/// `image` must point to a whole cubin or to a C string, which outlives `'a`.
pub unsafe fn read<'a>(image: *const u8) -> Result<Image<'a>> {
    // SAFETY: both kinds hold a zero: an ELF header has several.
    let text = unsafe { CStr::from_ptr(image.cast()) };
    if !text.to_bytes().starts_with(ELF_MAGIC) {
        return Ok(Image::Ptx(text));
    }
    // SAFETY: an ELF file starts with its identification.
    let identification = unsafe { image.cast::<[u8; IDENTIFICATION_BYTES]>().read() };
    let [.., p, t, x, a, b, c, d] = identification;
    if [p, t, x] != TAG {
        return Err(Code::InvalidImage
            .because("the cubin has no PTX: the stand-in's libnvrtc.so didn't make it"));
    }
    let offset = u32::from_le_bytes([a, b, c, d]) as usize;
    // SAFETY: the tag shows that `attach_ptx` put a C string at this offset.
    let ptx = unsafe { CStr::from_ptr(image.add(offset).cast()) };
    Ok(Image::Cubin { ptx })
}
