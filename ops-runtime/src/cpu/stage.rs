//! Runs a kernel over a rectangle of each operand, a piece at a time. An operand that isn't a run of
//! the kernel's type goes through a buffer.

use super::copy::{Mover, Rectangle};
use super::isa::{LINE_BYTES, Line, Supported};
use super::mover::{accumulator, mover};
use super::runner::Runner;
use crate::call::plan::{Job, MAX_STREAMS, Source};
use crate::element::{from_number, with_element};
use crate::kernel::vector_loop::VectorLoop;
use crate::lanes::{MAX_LANES, Stream};
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use std::mem::MaybeUninit;

/// Rows shorter than this are taken several at a time.
pub(super) const SHORT_ROW: usize = 2 * MAX_LANES;
/// The most elements in a piece that is copied.
const COPIED_PIECE: usize = 1024;
/// The same where it comes from beyond the caches: a longer one leaves memory idle while it computes.
const UNCACHED_PIECE: usize = 256;
/// The most in a piece whose buffers are filled only once.
const REPEATED_PIECE: usize = 2048;

/// Room for the buffers: a vector of every stream, and little enough to stay in the first cache.
pub(super) type Arena = MaybeUninit<[Line; MAX_STREAMS * MAX_LANES * 8 / LINE_BYTES]>;

/// How the kernel reaches an operand.
#[derive(Clone, Copy)]
enum Way {
    /// Where it lies.
    Direct,
    /// Where it lies, with streaming stores wherever a piece starts on a cache line.
    Bypassing,
    /// As one vector that never changes.
    Constant,
    /// As one vector of the piece's first element.
    Uniform(Mover),
    Copied(Mover),
    /// Its rectangle counts bytes from null.
    Index,
}

struct Port {
    way: Way,
    /// In the kernel's type.
    buffer: Rectangle,
    /// The first element, rows and columns of the input that the buffer holds.
    holds: (*mut u8, usize, usize),
}

pub(super) struct Stage<'s> {
    runner: Runner<'s>,
    inputs: usize,
    ports: ArrayVec<Port, MAX_STREAMS>,
    /// The most rows and columns of a piece.
    piece: (usize, usize),
    /// A loop that needs no buffers, where the tensors are all runs of one kind of half.
    converting: Option<VectorLoop>,
}

impl<'s> Stage<'s> {
    /// A stage for rectangles with the dtypes and steps of these, and with this many columns.
    pub fn new(
        isa: Supported,
        job: &'s Job,
        operands: &[Rectangle],
        columns: usize,
        bypasses: bool,
        arena: &'s mut Arena,
    ) -> Self {
        let inputs = job.outputs().start;
        let packs_rows = columns < SHORT_ROW && job.sizes.len() > 1;
        let mut ports = ArrayVec::<_, MAX_STREAMS>::new();
        let mut longest = usize::MAX;
        for (operand, rectangle) in operands.iter().enumerate() {
            let (dtype, [across, down]) = (job.compute_dtype(operand), rectangle.steps);
            let (own, staged) = ((rectangle.dtype, across), (dtype, 1));
            let is_run = own == staged && (!packs_rows || down == columns as isize);
            let way = match job.operands[operand].source {
                Source::Scalar(_) | Source::Discard => Way::Constant,
                Source::Index => Way::Index,
                Source::Memory(..) if job.is_summed(operand) => {
                    Way::Copied(accumulator(isa, dtype))
                }
                Source::Memory(..) if is_run && bypasses && is_only_written(job, operand) => {
                    Way::Bypassing
                }
                Source::Memory(..) if is_run => Way::Direct,
                Source::Memory(..) if operand >= inputs => Way::Copied(mover(isa, staged, own)),
                Source::Memory(..) if across == 0 && (!packs_rows || down == 0) => {
                    Way::Uniform(mover(isa, own, staged))
                }
                Source::Memory(..) => Way::Copied(mover(isa, own, staged)),
            };
            longest = longest.min(match way {
                Way::Copied(_) if packs_rows && down == 0 && operand < inputs => REPEATED_PIECE,
                Way::Copied(_) if bypasses && operand < inputs => UNCACHED_PIECE,
                Way::Copied(_) | Way::Index => COPIED_PIECE,
                _ => usize::MAX,
            });
            let buffer = Rectangle {
                pointer: std::ptr::null_mut(),
                dtype,
                steps: [1, columns as isize],
            };
            ports.push(Port {
                way,
                buffer,
                holds: (std::ptr::null_mut(), 0, 0),
            });
        }
        let capacity = place_buffers(&mut ports, longest, arena);
        for (port, planned) in ports.iter().zip(&job.operands) {
            if let Source::Scalar(value) = planned.source {
                // SAFETY: the buffer holds a vector of its dtype.
                with_element!(port.buffer.dtype, T => unsafe { port.buffer.row::<[T; MAX_LANES]>(0).write([from_number(value); MAX_LANES]) });
            }
        }
        let piece = match (capacity / columns, packs_rows) {
            // Whole vectors of rows leave no tail.
            (rows @ MAX_LANES.., true) => (rows / MAX_LANES * MAX_LANES, columns),
            (rows @ 1.., true) => (rows, columns),
            _ => (1, capacity),
        };
        let runner = Runner::new(isa, job.description, &job.params);
        let mut tensors =
            (0..ports.len()).filter(|&operand| !matches!(ports[operand].way, Way::Constant));
        let half = tensors
            .clone()
            .next()
            .map(|operand| operands[operand].dtype);
        let converting = half.and_then(|half| runner.converting(half)).filter(|_| {
            !packs_rows
                && tensors.all(|operand| {
                    (Some(operands[operand].dtype), operands[operand].steps[0]) == (half, 1)
                })
        });
        Self {
            runner,
            inputs,
            ports,
            piece,
            converting,
        }
    }

    /// Has buffers filled again, since the memory that they came from has changed.
    pub fn forget(&mut self) {
        self.ports.iter_mut().for_each(|port| port.holds.1 = 0);
    }

    /// # Safety
    /// The rectangles are like those that the stage was made for, with as many columns if its rows are
    /// short. The inputs' elements are readable and the outputs' writable, and no other thread has those.
    pub unsafe fn run(&mut self, operands: &[Rectangle], rows: usize, columns: usize) {
        let mut streams: ArrayVec<_, MAX_STREAMS> = (self.ports.iter())
            .map(|port| {
                Stream::new(
                    port.buffer.pointer,
                    !matches!(port.way, Way::Constant | Way::Uniform(_)),
                )
            })
            .collect();
        let mut row = 0;
        while row < rows {
            // SAFETY: the row is in the caller's rectangles.
            let (height, mut column) = (self.piece.0.min(rows - row), unsafe {
                self.convert(operands, row, columns)
            });
            while column < columns {
                let width = self.piece.1.min(columns - column);
                // SAFETY: the piece is in the caller's rectangles, and fits the buffers.
                unsafe {
                    for (operand, (port, stream)) in
                        self.ports.iter_mut().zip(&mut streams).enumerate()
                    {
                        port.open(
                            operands[operand].from(row, column),
                            height,
                            width,
                            operand < self.inputs,
                            stream,
                        );
                    }
                    self.runner.run(&streams, height * width);
                    for (port, operand) in self.ports.iter().zip(operands).skip(self.inputs) {
                        if let Way::Copied(drain) = port.way {
                            drain(&port.buffer, &operand.from(row, column), height, width);
                        }
                    }
                }
                column += width;
            }
            row += height;
        }
    }

    /// Runs as much of a row as a converting loop can, and gives the column that it reached.
    #[inline(always)]
    unsafe fn convert(&self, operands: &[Rectangle], row: usize, columns: usize) -> usize {
        let Some(converting) = self.converting else {
            return 0;
        };
        let stream = |(port, operand): (&Port, &Rectangle)| match port.way {
            Way::Constant => Stream::new(port.buffer.pointer, false),
            _ => Stream::new(operand.from(row, 0).pointer, true),
        };
        let streams: ArrayVec<_, MAX_STREAMS> =
            self.ports.iter().zip(operands).map(stream).collect();
        // SAFETY: each stream is a vector of f32 or a row of the loop's halves, and the machine has the loop.
        unsafe { converting(&self.runner.span(&streams), 0, columns) }
    }
}

/// Whether an operand is an output that isn't read again, as one that is turned or updated in place is.
fn is_only_written(job: &Job, operand: usize) -> bool {
    let place = |operand: usize| match job.operands[operand].source {
        Source::Memory(address, _) => Some((address.0, job.operands[operand].offset)),
        _ => None,
    };
    let inputs = job.outputs().start;
    operand >= inputs
        && job.operands[operand].strides[0] == 1
        && (0..inputs).all(|input| place(input) != place(operand))
}

/// Gives each port that needs one its part of the arena, and returns the most elements in a piece.
fn place_buffers(ports: &mut [Port], longest: usize, arena: &mut Arena) -> usize {
    let bytes = |is_long: bool| -> usize {
        let has_buffer = |port: &&Port| port.buffer_is_long() == Some(is_long);
        ports
            .iter()
            .filter(has_buffer)
            .map(|port| port.buffer.dtype.size())
            .sum()
    };
    let room = size_of::<Arena>() - bytes(false) * MAX_LANES;
    let capacity = room
        .checked_div(bytes(true))
        .map_or(longest, |most| longest.min(most / MAX_LANES * MAX_LANES));
    let mut next = arena.as_mut_ptr().cast::<u8>();
    for port in ports {
        let length = port
            .buffer_is_long()
            .map_or(0, |is_long| if is_long { capacity } else { MAX_LANES });
        port.buffer.pointer = next;
        next = next.wrapping_add(length * port.buffer.dtype.size());
    }
    assert!(capacity >= MAX_LANES && next.addr() - arena.as_ptr().addr() <= size_of::<Arena>());
    capacity
}

impl Port {
    /// If it has a buffer, whether that holds a piece rather than a vector.
    fn buffer_is_long(&self) -> Option<bool> {
        match self.way {
            Way::Direct | Way::Bypassing => None,
            Way::Constant | Way::Uniform(_) => Some(false),
            Way::Copied(_) | Way::Index => Some(true),
        }
    }

    /// Readies the stream for a piece.
    #[inline(always)]
    unsafe fn open(
        &mut self,
        piece: Rectangle,
        rows: usize,
        columns: usize,
        is_input: bool,
        stream: &mut Stream,
    ) {
        // SAFETY: the buffer holds what is written to it, and what is read is in the piece.
        unsafe {
            let way = self.way;
            match way {
                Way::Direct => stream.pointer = piece.pointer,
                Way::Bypassing => {
                    (stream.pointer, stream.bypasses) =
                        (piece.pointer, piece.pointer.cast::<Line>().is_aligned())
                }
                Way::Uniform(fill) if self.is_stale(piece, 1, MAX_LANES) => {
                    fill(&piece, &self.buffer, 1, MAX_LANES)
                }
                Way::Copied(fill) if is_input && self.is_stale(piece, rows, columns) => {
                    fill(&piece, &self.buffer, rows, columns)
                }
                Way::Index => count(piece, self.buffer, rows, columns),
                _ => {}
            }
        }
    }

    /// Whether the buffer lacks this piece, which it is about to get. A broadcast one is often there.
    #[inline(always)]
    fn is_stale(&mut self, piece: Rectangle, rows: usize, columns: usize) -> bool {
        let wanted = (piece.pointer, rows, columns);
        std::mem::replace(&mut self.holds, wanted) != wanted
    }
}

/// Writes a piece's row-major positions.
unsafe fn count(piece: Rectangle, buffer: Rectangle, rows: usize, columns: usize) {
    assert_eq!((piece.dtype, buffer.dtype), (DType::U8, DType::U64));
    for row in 0..rows {
        let (first, indices) = (piece.row::<u8>(row).addr(), buffer.row::<u64>(row));
        for column in 0..columns {
            // SAFETY: the buffer holds these rows and columns.
            unsafe {
                indices
                    .add(column)
                    .write(first.wrapping_add_signed(column as isize * piece.steps[0]) as u64)
            };
        }
    }
}
