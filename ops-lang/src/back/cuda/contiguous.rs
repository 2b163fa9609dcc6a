//! The loop for tensors that are each one run of elements.

use super::step::Step;

/// What each of a multiprocessor's threads must be waiting for, to keep the fastest memory busy.
pub(super) const BYTES_IN_FLIGHT: usize = 32;

impl Step<'_> {
    /// Whole vectors, if the tensors are all aligned from one position on, and then what is left.
    pub(super) fn contiguous(&self) -> String {
        let width = self.piece();
        let vector = |dtype| format!("Vector<{dtype}, {width}>");
        let head = self.tensors().last().map_or("0".into(), |(name, dtype)| {
            format!("(0 - (u64)a.{name}) / sizeof({dtype}) % {width}")
        });
        let misalignments: String = (self.tensors())
            .map(|(name, dtype)| format!(" | (u64)(a.{name} + head) % sizeof({})", vector(dtype)))
            .collect();

        let looks_ahead = self.input_bytes() * width < BYTES_IN_FLIGHT;
        let mut before = String::new();
        let mut loads = String::new();
        for (name, dtype) in self.inputs() {
            let vector = vector(dtype);
            let packed = format!("Packed<{dtype}, {width}>");
            if looks_ahead {
                let vectors = format!("((const {packed}*)(a.{name} + head))");
                before += &format!(
                    "    {packed} {name}_next = {{}};\n    if (first < vectors) {name}_next = {vectors}[first];\n"
                );
                loads += &format!(
                    "        {vector} {name} = {name}_next.unpack();\n        if (i + threads < vectors) {name}_next = {vectors}[i + threads];\n"
                );
            } else {
                loads += &format!(
                    "        {vector} {name} = ((const {vector}*)(a.{name} + head))[i];\n"
                );
            }
        }
        let stores: String = (self.outputs())
            .map(|(name, dtype)| {
                format!(
                    "        (({}*)(a.{name} + head))[i] = {name};\n",
                    vector(dtype)
                )
            })
            .collect();
        let lanes = self.vector(|_, lane| format!("(head + i * {width} + {lane})"));
        let single = self
            .call
            .print(8, |name| format!("a.{name}[i]"), |_| "i".into());
        format!(
            "    const u64 first = (u64)blockIdx.x * blockDim.x + threadIdx.x, threads = (u64)gridDim.x * blockDim.x;
    const u64 head = {head};
    const bool aligned = (0{misalignments}) == 0;
    const u64 vectors = aligned && head < a.count ? (a.count - head) / {width} : 0;
{before}    #pragma unroll 1
    for (u64 i = first; i < vectors; i += threads) {{
{loads}{lanes}{stores}    }}
    #pragma unroll 1
    for (u64 left = first; left < a.count - vectors * {width}; left += threads) {{
        const u64 i = left < head ? left : left + vectors * {width};
{single}    }}
"
        )
    }
}
