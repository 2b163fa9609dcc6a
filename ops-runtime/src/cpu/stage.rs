//! Runs a kernel over tiles. An operand that isn't a run of the kernel's type goes through a buffer.

use super::copy::{Rectangle, accumulate, copy};
use super::isa::Isa;
use super::tiling::{Tile, Tiling};
use super::vector_loop::{Span, VectorLoop};
use crate::device::Address;
use crate::element::with_element;
use crate::lanes::{MAX_LANES, Stream};
use crate::plan::{Job, MAX_STREAMS, Planned, Source};
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The size of all the staging buffers together, which is enough for a vector of every stream.
pub(super) const STAGE_BYTES: usize = MAX_STREAMS * MAX_LANES * 8;

#[repr(align(64))]
struct Arena {
    _bytes: [u8; STAGE_BYTES],
}

/// One thread's view of one operand.
struct Port<'j> {
    planned: &'j Planned,
    /// The type that the kernel has it in.
    dtype: DType,
    buffer: *mut u8,
    /// The buffer for the last, partial vector.
    tail: *mut u8,
    /// Where this task adds up the operand's terms, if it is summed.
    sums: Option<Address>,
    /// The offset, rows and columns of the input that the buffer holds.
    holds: Option<(isize, usize, usize)>,
}

pub(super) struct Stage<'j> {
    isa: Isa,
    code: VectorLoop,
    job: &'j Job,
    ports: ArrayVec<Port<'j>, MAX_STREAMS>,
}

impl Stage<'_> {
    /// # Safety
    /// As for `Backend::execute`, and no other thread runs these tiles. `sums` has, for each summed
    /// operand, an f64 buffer that its strides fit and that no other thread uses.
    pub unsafe fn run(
        isa: Isa,
        job: &Job,
        tiling: &Tiling,
        tiles: Range<usize>,
        sums: &[(usize, Address)],
    ) {
        let (mut buffers, mut tails) = (
            MaybeUninit::<Arena>::uninit(),
            MaybeUninit::<Arena>::uninit(),
        );
        let code = job
            .description
            .vector_loop
            .expect("the kernel was described for the CPU");
        let mut stage = Stage {
            isa,
            code,
            job,
            ports: ArrayVec::new(),
        };
        let mut bytes = 0;
        for (operand, planned) in job.operands.iter().enumerate() {
            let dtype = job.compute_dtype(operand);
            let buffer = buffers
                .as_mut_ptr()
                .cast::<u8>()
                .wrapping_add(bytes * tiling.capacity);
            let tail = tails
                .as_mut_ptr()
                .cast::<u8>()
                .wrapping_add(bytes * MAX_LANES);
            let sums = sums.iter().find(|sum| sum.0 == operand).map(|sum| sum.1);
            stage.ports.push(Port {
                planned,
                dtype,
                buffer,
                tail,
                sums,
                holds: None,
            });
            bytes += dtype.size();
        }
        assert!(bytes * tiling.capacity <= size_of::<Arena>() && tiling.capacity >= MAX_LANES);
        let mut tile = tiling.tile(job, tiles.start);
        for _ in tiles {
            // SAFETY: the caller's promise. A tile that needs a buffer is within its capacity.
            unsafe { stage.tile(&tile) };
            tiling.advance(job, &mut tile);
        }
    }

    unsafe fn tile(&mut self, tile: &Tile) {
        let first_output = self.job.outputs().start;
        let mut streams = ArrayVec::<_, MAX_STREAMS>::new();
        // SAFETY: the tile is within the job, whose operands the caller vouches for.
        unsafe {
            for (operand, port) in self.ports.iter_mut().enumerate() {
                streams.push(match (port.run(tile), port.planned.source) {
                    (Some(run), _) => run,
                    _ if operand < first_output => port.fill(tile),
                    (_, source) => Stream {
                        pointer: port.buffer,
                        step: usize::from(!matches!(source, Source::Discard)),
                    },
                });
            }
            self.span(&mut streams, tile.rows * tile.columns);
            for port in self.ports[first_output..]
                .iter()
                .filter(|port| port.run(tile).is_none())
            {
                port.drain(tile);
            }
        }
    }

    /// Runs the whole vectors where they are, and the rest in a vector of its own.
    unsafe fn span(&self, streams: &mut [Stream], count: usize) {
        let (params, first_output) = (&self.job.params, self.job.outputs().start);
        let (whole, rest) = (count / MAX_LANES * MAX_LANES, count % MAX_LANES);
        if whole > 0 {
            // SAFETY: each stream has `count` elements, or a vector if it doesn't step.
            unsafe {
                (self.code)(
                    self.isa,
                    &Span {
                        params,
                        streams,
                        count: whole,
                    },
                )
            };
        }
        if rest == 0 {
            return;
        }
        let mut ends = ArrayVec::<_, MAX_STREAMS>::new();
        for (operand, (stream, port)) in streams
            .iter_mut()
            .zip(&self.ports)
            .enumerate()
            .filter(|(_, (stream, _))| stream.step == 1)
        {
            let end = std::mem::replace(&mut stream.pointer, port.tail)
                .wrapping_add(whole * port.dtype.size());
            if operand < first_output {
                // SAFETY: `rest` elements remain in the stream, and the tail holds a vector.
                unsafe {
                    with_element!(port.dtype, T => pad::<T>(end.cast(), port.tail.cast(), rest))
                };
            } else {
                ends.push((port, end));
            }
        }
        // SAFETY: each stream now has a vector, and `rest` elements remain in each output.
        unsafe {
            (self.code)(
                self.isa,
                &Span {
                    params,
                    streams,
                    count: MAX_LANES,
                },
            );
            ends.iter().for_each(|&(port, end)| {
                end.copy_from_nonoverlapping(port.tail, rest * port.dtype.size())
            });
        }
    }
}

/// Fills a vector by repeating the last element, so that spare lanes only do what a real one does.
unsafe fn pad<T: Copy>(elements: *const T, vector: *mut T, count: usize) {
    // SAFETY: the caller has `count` elements, at least one, and room for a vector.
    unsafe {
        vector
            .cast::<[T; MAX_LANES]>()
            .write([elements.add(count - 1).read(); MAX_LANES]);
        vector.copy_from_nonoverlapping(elements, count);
    }
}

impl Port<'_> {
    fn offset(&self, tile: &Tile) -> isize {
        let steps = tile
            .position
            .iter()
            .zip(&self.planned.strides)
            .map(|(&position, stride)| position as isize * stride);
        self.planned.offset + steps.sum::<isize>()
    }

    fn steps(&self) -> [isize; 2] {
        [self.planned.strides[0], self.planned.strides[1]]
    }

    fn memory(&self, address: Address, dtype: DType, tile: &Tile) -> Rectangle {
        Rectangle {
            pointer: address
                .0
                .wrapping_offset(self.offset(tile) * dtype.size() as isize),
            dtype,
            steps: self.steps(),
        }
    }

    fn staged(&self, columns: usize) -> Rectangle {
        Rectangle {
            pointer: self.buffer,
            dtype: self.dtype,
            steps: [1, columns as isize],
        }
    }

    /// The tile's own elements, if the kernel can use them where they are.
    fn run(&self, tile: &Tile) -> Option<Stream> {
        let Source::Memory(address, dtype) = self.planned.source else {
            return None;
        };
        let [across, down] = self.steps();
        let is_run = across == 1 && (tile.rows == 1 || down == tile.columns as isize);
        (is_run && dtype == self.dtype && self.sums.is_none()).then(|| Stream {
            pointer: self.memory(address, dtype, tile).pointer,
            step: 1,
        })
    }

    /// Brings an input into the buffer, unless it is there already, as a broadcast one often is.
    unsafe fn fill(&mut self, tile: &Tile) -> Stream {
        let ([across, down], offset) = (self.steps(), self.offset(tile));
        let is_uniform = across == 0 && (tile.rows == 1 || down == 0);
        let (rows, columns) = if is_uniform {
            (1, MAX_LANES)
        } else {
            (tile.rows, tile.columns)
        };
        if self.holds.replace((offset, rows, columns)) != Some((offset, rows, columns)) {
            // SAFETY: the buffer holds these rows and columns, and the source's are in the tile.
            unsafe {
                match self.planned.source {
                    Source::Memory(address, dtype) => copy(
                        self.memory(address, dtype, tile),
                        self.staged(columns),
                        rows,
                        columns,
                    ),
                    Source::Scalar(value) => with_element!(self.dtype, T => {
                        self.buffer.cast::<[T; MAX_LANES]>().write([crate::element::from_number(value); MAX_LANES]);
                    }),
                    Source::Index | Source::Discard => {
                        assert_eq!(self.dtype, DType::U64);
                        for row in 0..rows {
                            let (first, indices) = (
                                offset + row as isize * down,
                                self.buffer.cast::<u64>().add(row * columns),
                            );
                            (0..columns).for_each(|column| {
                                indices
                                    .add(column)
                                    .write((first + column as isize * across) as u64)
                            });
                        }
                    }
                }
            }
        }
        Stream {
            pointer: self.buffer,
            step: usize::from(!is_uniform),
        }
    }

    /// Sends an output from the buffer to where it belongs.
    unsafe fn drain(&self, tile: &Tile) {
        let results = self.staged(tile.columns);
        // SAFETY: the kernel has written the buffer, and the target's elements are in the tile.
        unsafe {
            match (self.sums, self.planned.source) {
                (Some(sums), _) => accumulate(
                    results,
                    self.memory(sums, DType::F64, tile),
                    tile.rows,
                    tile.columns,
                ),
                (None, Source::Memory(address, dtype)) => copy(
                    results,
                    self.memory(address, dtype, tile),
                    tile.rows,
                    tile.columns,
                ),
                (None, _) => {}
            }
        }
    }
}
