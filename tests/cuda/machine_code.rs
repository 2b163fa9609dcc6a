//! What NVIDIA's assembler makes of the kernels, by NVIDIA's disassembler.

use crate::listing::Listing;
use crate::stand_in::{Result, stand_in};
use opsmith::__private::testing::compile_cubin;
use opsmith::__private::{DType, ir::Op};
use opsmith::ops::{add, gelu, rms_norm, sin, softmax};
use opsmith_lang::back::cuda::{self, Access, Course, RowTraversal, Traversal};
use opsmith_lang::back::{OperandKind, RowSpec, Spec};
use opsmith_lang::ir::form::Form;
use opsmith_lang::middle::rows::{Operand, Program};

macro_rules! definition {
    ($op:ident) => {
        <<opsmith::__private::Anchor as $op>::__Op as opsmith::__private::Declared>::OP
    };
}
pub(crate) use definition;

const ROWS: Traversal = Traversal::Rows {
    axes: 4,
    wide: false,
};
const STRIDED: Traversal = Traversal::Strided {
    axes: 4,
    wide: false,
};
const TILES: Traversal = Traversal::Tiles {
    axes: 4,
    wide: false,
};

fn listing(op: &Op, spec: &Spec, traversal: Traversal, architecture: i32) -> Result<Listing> {
    Listing::of(&cuda::source(op, spec, &[traversal]), "", architecture)
}

impl Listing {
    #[track_caller]
    fn assert_wide_and_in_registers(&self, inputs: usize, what: &str) {
        assert!(self.count("LDG", ".128") >= inputs, "{what}: {self:?}");
        assert_eq!(self.count("STG", ".128"), 1, "{what}: {self:?}");
        assert!(!self.spills(), "{what}: {self:?}");
    }
}

#[test]
fn the_contiguous_kernel_moves_128_bits_and_never_spills_on_any_architecture() -> Result {
    stand_in!();
    for architecture in [75, 80, 86, 89, 90, 100, 120] {
        for (op, dtype) in [
            (definition!(add), DType::F32),
            (definition!(gelu), DType::BF16),
        ] {
            let spec = Spec::plain(op, &[dtype]);
            let code = listing(op, &spec, Traversal::Contiguous, architecture)?;
            code.assert_wide_and_in_registers(
                spec.inputs.len(),
                &format!("{} on sm_{architecture}", op.name),
            );
        }
    }
    Ok(())
}

#[test]
fn every_width_moves_128_bits_with_a_scalar_and_in_rows() -> Result {
    stand_in!();
    let op = definition!(add);
    for dtype in [DType::U8, DType::F16, DType::BF16, DType::F32, DType::F64] {
        let mut spec = Spec::plain(op, &[dtype]);
        listing(op, &spec, ROWS, 90)?.assert_wide_and_in_registers(2, &format!("rows of {dtype}"));
        spec.inputs[1] = OperandKind::Scalar;
        listing(op, &spec, Traversal::Contiguous, 90)?
            .assert_wide_and_in_registers(1, dtype.name());
    }
    Ok(())
}

#[test]
fn long_bodies_with_rare_branches_move_128_bits() -> Result {
    stand_in!();
    for op in [definition!(gelu), definition!(sin)] {
        let code = listing(
            op,
            &Spec::plain(op, &[DType::F32]),
            Traversal::Contiguous,
            90,
        )?;
        code.assert_wide_and_in_registers(1, op.name);
    }
    Ok(())
}

/// A GPU divides integers by way of a reciprocal, which nothing else in these kernels needs.
#[test]
fn only_wide_indices_are_divided() -> Result {
    stand_in!();
    let op = definition!(add);
    let spec = Spec::plain(op, &[DType::F32]);
    for architecture in [75, 120] {
        for traversal in [STRIDED, ROWS, TILES] {
            let code = listing(op, &spec, traversal, architecture)?;
            assert_eq!(
                code.count("MUFU", "RCP") + code.count("STL", ""),
                0,
                "{traversal:?}"
            );
            assert_eq!(code.count("STS", "") > 0, traversal == TILES);
        }
    }
    let wide = Traversal::Strided {
        axes: 4,
        wide: true,
    };
    assert!(listing(op, &spec, wide, 90)?.count("MUFU", "RCP") > 0);
    Ok(())
}

#[test]
fn the_largest_tiles_fit_in_shared_memory() -> Result {
    stand_in!();
    let op = definition!(add);
    let source = cuda::source(op, &Spec::plain(op, &[DType::U8]), &[TILES]);
    // Bytes have the most padding.
    let bytes = cuda::MAX_TILED_BYTES;
    compile_cubin(
        &format!("{source}static_assert({bytes} * sizeof(Tile<u8, 32>) <= 48 << 10);"),
        75,
    )?;
    Ok(())
}

/// The kernel that keeps an aligned row of bf16 in registers.
pub fn kept_row(op: &'static Op, architecture: i32) -> Result<Listing> {
    let program = Program::link(op, Form::Value, &[DType::BF16])?;
    let ports = Spec::plain(op, &[DType::BF16]).inputs;
    let input = |operand: &Operand| match *operand {
        Operand::Port(port) => ports[port],
        Operand::Statistic(_) => unreachable!("it has one stage"),
    };
    let spec = RowSpec {
        inputs: program.inputs.iter().map(input).collect(),
        outputs: vec![DType::BF16],
        tables: Vec::new(),
    };
    let traversal = RowTraversal {
        access: Access::Vectors { repeated: 0 },
        course: Course::Kept,
        has_whole_warps: true,
        axes: 4,
        wide: false,
    };
    Listing::of(
        &cuda::row_kernel(op.name, &program, &spec, traversal).source,
        "",
        architecture,
    )
}

#[test]
fn a_kept_row_is_read_once_in_128_bits_and_shuffled_and_never_spills() -> Result {
    stand_in!();
    for (op, inputs, architecture) in [
        (definition!(softmax), 1, 90),
        (definition!(softmax), 1, 75),
        (definition!(rms_norm), 2, 90),
    ] {
        let code = kept_row(op, architecture)?;
        let counts = [("LDG", ".128"), ("STG", ""), ("STG", ".128"), ("STL", "")];
        // A thread has four vectors of each tensor.
        assert_eq!(
            counts.map(|(operation, modifier)| code.count(operation, modifier)),
            [4 * inputs, 4, 4, 0],
            "{}: {:?}",
            op.name,
            code
        );
        assert!(code.count("SHFL", "BFLY") >= 5, "{}: {:?}", op.name, code);
    }
    Ok(())
}
