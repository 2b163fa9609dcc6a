//! The loops that work out an offset for each operand: by elements, by vectors and by tiles.

use super::step::Step;
use super::{BLOCK_THREADS, Traversal};
use crate::back::cpp::{StridedLoop, index_types};

/// What a traversal's kernel needs beyond the prelude.
pub(super) fn helpers(traversal: Traversal) -> &'static str {
    match traversal {
        Traversal::Contiguous | Traversal::Strided { .. } => "",
        Traversal::Rows { .. } => include_str!("rows.cuh"),
        Traversal::Tiles { .. } => include_str!("tiles.cuh"),
    }
}

impl Step<'_> {
    pub(super) fn strided(&self) -> String {
        let place = |name: &str| format!("a.{name}[{name}_at]");
        self.walk(&self.call.print(8, place, |name| format!("{name}_at")))
    }

    pub(super) fn rows(&self) -> String {
        let width = self.piece();
        let load = |(name, _)| {
            format!(
                "        const auto {name}_packed = load<{width}>(a.{name} + {name}_at, a.{name}_strides[0] == 0, inside[0]);\n"
            )
        };
        let unpack = |(name, _)| format!("        auto {name} = {name}_packed.unpack();\n");
        let store =
            |(name, _)| format!("        store(a.{name} + {name}_at, {name}, inside[0]);\n");
        let loads: String = self
            .inputs()
            .map(load)
            .chain(self.inputs().map(unpack))
            .collect();
        let stores: String = self.outputs().map(store).collect();
        let lanes = self.vector(|name, lane| {
            format!("({name}_at + min({lane}, inside[0] - 1) * a.{name}_strides[0])")
        });
        self.walk(&format!("{loads}{lanes}{stores}"))
    }

    /// A block reads a tile of every input before it writes any of it, so an input may be an output.
    pub(super) fn tiles(&self) -> String {
        let side = self.piece();
        let (_, offset) = index_types(self.traversal.indices().1);
        let stride = |name: &str, axis| format!("({offset})a.{name}_strides[{axis}]");
        let mut tiles = String::new();
        let mut reads = String::new();
        for (name, dtype) in self.inputs() {
            tiles += &format!("    __shared__ Tile<{dtype}, {side}> {name};\n");
            reads += &format!(
                "        {name}.read<{BLOCK_THREADS}>(a.{name} + {name}_at, {}, {}, inside[0], inside[1]);\n",
                stride(name, 0),
                stride(name, 1)
            );
        }
        let at = |name: &str| {
            format!(
                "({name}_at + x * {} + y * {})",
                stride(name, 0),
                stride(name, 1)
            )
        };
        let place = |name: &str| {
            if self.inputs().any(|input| input.0 == name) {
                format!("{name}.items[y][x]")
            } else {
                format!("a.{name}[{}]", at(name))
            }
        };
        let element = self.call.print(12, place, at);
        let body = format!(
            "{reads}        __syncthreads();
        const int x = threadIdx.x % {side};
        #pragma unroll 1
        for (int y = threadIdx.x / {side}; x < inside[0] && y < inside[1]; y += {BLOCK_THREADS} / {side}) {{
{element}        }}
        __syncthreads();
"
        );
        tiles + &self.walk(&body)
    }

    /// Runs `body` for each element, vector or tile, with each operand's offset as `name_at`, and
    /// the number of elements that it has along each cut axis as `inside`.
    fn walk(&self, body: &str) -> String {
        let (axes, wide) = self.traversal.indices();
        let (count, offset) = index_types(wide);
        let (first, step) = match self.traversal {
            Traversal::Tiles { .. } => ("blockIdx.x", "gridDim.x"),
            _ => (
                "blockIdx.x * blockDim.x + threadIdx.x",
                "gridDim.x * blockDim.x",
            ),
        };
        let cut = self.traversal.cut_axes();
        let piece = self.piece();
        let mut inside = String::new();
        let mut adjust = String::new();
        if cut > 0 {
            inside = format!("        int inside[{cut}] = {{}};\n");
            adjust = format!(
                "            if (axis < {cut}) {{
                position *= {piece};
                inside[axis] = (int)min(({offset})a.extents[axis] - position, ({offset}){piece});
            }}
"
            );
        }
        let strided = StridedLoop {
            unrolled: Some(axes),
            wide,
            adjust: &adjust,
            ..StridedLoop::over("0", "a.rank")
        };
        let offsets = strided.locate("i", self.call.slots);
        format!(
            "    #pragma unroll 1
    for ({count} i = ({count}){first}; i < ({count})a.count; i += ({count}){step}) {{
{inside}{offsets}{body}    }}
"
        )
    }
}
