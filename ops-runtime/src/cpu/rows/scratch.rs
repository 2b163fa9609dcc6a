//! Shares out a worker's memory. Buffers are used again wherever they can be, to keep within the cache.

use crate::cpu::isa::LINE_BYTES;
use crate::lanes::MAX_LANES;
use opsmith_lang::DType;

/// The number of a stream, which starts out at a buffer. Some instructions point it elsewhere.
pub(super) type Place = usize;

#[derive(Default)]
pub(super) struct Scratch {
    /// For each place, the offset of its buffer, which starts a cache line, and whether it steps.
    pub places: Vec<(usize, bool)>,
    pub bytes: usize,
    /// Room for the work of reducing a piece.
    pub spare: Place,
    /// The bools that a worker starts by clearing, and how many each has.
    pub truths: Vec<(Place, usize)>,
    /// The buffers for a piece that nothing is in, with the size of their elements.
    free: Vec<(Place, usize)>,
}

impl Scratch {
    /// For pieces of up to so many elements.
    pub fn new(piece: usize) -> Self {
        let mut scratch = Self::default();
        scratch.spare = scratch.buffer(2 * piece.max(MAX_LANES), DType::U64);
        scratch
    }

    /// One of its own, for at least a vector.
    pub fn buffer(&mut self, elements: usize, dtype: DType) -> Place {
        self.places.push((self.bytes, true));
        // A spare line keeps equal positions in two buffers out of one cache set.
        self.bytes +=
            (elements.max(MAX_LANES) * dtype.size()).next_multiple_of(LINE_BYTES) + LINE_BYTES;
        self.places.len() - 1
    }

    /// A vector that every step of a loop reads.
    pub fn vector(&mut self, dtype: DType) -> Place {
        let place = self.buffer(0, dtype);
        self.places[place].1 = false;
        place
    }

    /// Another place that starts out at the same buffer, and steps.
    pub fn alias(&mut self, buffer: Place) -> Place {
        self.places.push((self.places[buffer].0, true));
        self.places.len() - 1
    }

    /// One for a `piece`, until it is [released](Self::release).
    pub fn temporary(&mut self, piece: usize, dtype: DType) -> Place {
        match self.free.iter().rposition(|free| free.1 == dtype.size()) {
            Some(position) => self.free.remove(position).0,
            None => self.buffer(piece, dtype),
        }
    }

    pub fn release(&mut self, temporary: Place, dtype: DType) {
        self.free.push((temporary, dtype.size()));
    }
}
