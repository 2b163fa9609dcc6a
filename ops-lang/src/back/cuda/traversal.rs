//! The ways in which a kernel can find its elements.

/// The threads in a block.
pub const BLOCK_THREADS: u32 = 256;

/// The widest access.
pub const VECTOR_BYTES: usize = 16;

/// The most that the inputs' elements may add up to in a tiled kernel: then their padded tiles fit
/// in the 48 KiB of shared memory that every GPU gives a block.
pub const MAX_TILED_BYTES: usize = 42;

/// How a kernel finds its elements.
///
/// All but the first take at most `axes` axes, innermost first. Unless they are `wide`, the number
/// of elements and every offset fit in an i32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Traversal {
    /// Every tensor is one run of elements.
    Contiguous,
    /// Any strides, an element at a time.
    Strided { axes: usize, wide: bool },
    /// A vector at a time. The first axis has a stride of 1, or in an input of 0.
    Rows { axes: usize, wide: bool },
    /// Any strides, a square of the first two axes at a time, so that each input can be read along
    /// either.
    Tiles { axes: usize, wide: bool },
}

impl Traversal {
    /// The room for axes in its arguments, and whether its indices have 64 bits.
    pub fn indices(self) -> (usize, bool) {
        match self {
            Self::Contiguous => (0, true),
            Self::Strided { axes, wide }
            | Self::Rows { axes, wide }
            | Self::Tiles { axes, wide } => (axes, wide),
        }
    }

    /// How many of the first axes have their sizes given in pieces, and their extents in elements.
    pub fn cut_axes(self) -> usize {
        match self {
            Self::Contiguous | Self::Strided { .. } => 0,
            Self::Rows { .. } => 1,
            Self::Tiles { .. } => 2,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Contiguous => "contiguous",
            Self::Strided { .. } => "strided",
            Self::Rows { .. } => "rows",
            Self::Tiles { .. } => "tiles",
        }
    }
}
