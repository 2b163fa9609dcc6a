//! What NVIDIA's assembler makes of the kernels, by NVIDIA's disassembler.

use crate::stand_in::{Result, folder, stand_in, text};
use opsmith::__private::testing::compile_cubin;
use opsmith::__private::{Anchor, DType, Declared, ir::Op};
use opsmith::ops::{add, gelu, rms_norm, sin, softmax};
use opsmith_lang::back::cuda::{self, Access, Course, RowTraversal, Traversal};
use opsmith_lang::back::{OperandKind, RowSpec, Spec};
use opsmith_lang::ir::form::Form;
use opsmith_lang::middle::rows::{Operand, Program};
use std::process::Command;

macro_rules! definition {
    ($op:ident) => {
        <<Anchor as $op>::__Op as Declared>::OP
    };
}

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

/// The opcodes of a kernel, such as `LDG.E.128`, without the functions that it calls.
struct Code(Vec<String>);

impl Code {
    fn of(op: &Op, spec: &Spec, traversal: Traversal, architecture: &str) -> Result<Self> {
        Self::compiled(&cuda::source(op, spec, &[traversal]), architecture)
    }

    fn compiled(source: &str, architecture: &str) -> Result<Self> {
        let cubin = folder(&format!("{:?}", std::thread::current().id()))?.join("kernel.cubin");
        std::fs::write(&cubin, compile_cubin(source, architecture)?)?;
        let disassembler = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/nvdisasm");
        let output = Command::new(disassembler)
            .arg("--print-code")
            .arg(cubin)
            .output()?;
        let listing = text(&output);
        assert!(
            output.status.success() && listing.contains(architecture),
            "{listing}"
        );
        let opcode = |line: &str| {
            let mut words = line.trim().strip_prefix("/*")?.split_whitespace().skip(1);
            words.find(|word| !word.starts_with('@')).map(String::from)
        };
        let own = listing.lines().take_while(|line| !line.starts_with('$'));
        Ok(Self(own.filter_map(opcode).collect()))
    }

    fn count(&self, operation: &str, modifier: &str) -> usize {
        let matches = |opcode: &&String| {
            opcode.split('.').next() == Some(operation) && opcode.contains(modifier)
        };
        self.0.iter().filter(matches).count()
    }

    /// A spill would store to local memory. The only loads from there are a rare function's results.
    #[track_caller]
    fn assert_wide_and_in_registers(&self, inputs: usize, what: &str) {
        assert!(self.count("LDG", ".128") >= inputs, "{what}: {:?}", self.0);
        assert_eq!(self.count("STG", ".128"), 1, "{what}: {:?}", self.0);
        assert_eq!(self.count("STL", ""), 0, "{what}: {:?}", self.0);
        assert!(
            self.count("LDL", "") == 0 || self.count("CALL", "") > 0,
            "{what}"
        );
    }
}

#[test]
fn the_contiguous_kernel_moves_128_bits_and_never_spills_on_any_architecture() -> Result {
    stand_in!();
    for architecture in [
        "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120",
    ] {
        for (op, dtype) in [
            (definition!(add), DType::F32),
            (definition!(gelu), DType::BF16),
        ] {
            let spec = Spec::plain(op, &[dtype]);
            let code = Code::of(op, &spec, Traversal::Contiguous, architecture)?;
            code.assert_wide_and_in_registers(
                spec.inputs.len(),
                &format!("{} on {architecture}", op.name),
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
        Code::of(op, &spec, ROWS, "sm_90")?
            .assert_wide_and_in_registers(2, &format!("rows of {dtype}"));
        spec.inputs[1] = OperandKind::Scalar;
        Code::of(op, &spec, Traversal::Contiguous, "sm_90")?
            .assert_wide_and_in_registers(1, dtype.name());
    }
    Ok(())
}

#[test]
fn long_bodies_with_rare_branches_move_128_bits() -> Result {
    stand_in!();
    for op in [definition!(gelu), definition!(sin)] {
        let code = Code::of(
            op,
            &Spec::plain(op, &[DType::F32]),
            Traversal::Contiguous,
            "sm_90",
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
    for architecture in ["sm_75", "sm_120"] {
        for traversal in [STRIDED, ROWS, TILES] {
            let code = Code::of(op, &spec, traversal, architecture)?;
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
    assert!(Code::of(op, &spec, wide, "sm_90")?.count("MUFU", "RCP") > 0);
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
        "sm_75",
    )?;
    Ok(())
}

/// The kernel that keeps an aligned row of bf16 in registers.
fn kept_row(op: &'static Op, architecture: &str) -> Result<Code> {
    let program = Program::link(op, Form::Value, &[DType::BF16])?;
    let ports = Spec::plain(op, &[DType::BF16]).inputs;
    let input = |operand: &Operand| match *operand {
        Operand::Port(port) => ports[port],
        Operand::Statistic(_) => unreachable!("it has one stage"),
    };
    let spec = RowSpec {
        inputs: program.inputs.iter().map(input).collect(),
        outputs: vec![DType::BF16],
    };
    let traversal = RowTraversal {
        access: Access::Vectors { repeated: 0 },
        course: Course::Kept,
        axes: 4,
        wide: false,
    };
    Code::compiled(
        &cuda::row_kernel(op.name, &program, &spec, traversal).source,
        architecture,
    )
}

#[test]
fn a_kept_row_is_read_once_in_128_bits_and_shuffled_and_never_spills() -> Result {
    stand_in!();
    for (op, inputs, architecture) in [
        (definition!(softmax), 1, "sm_90"),
        (definition!(softmax), 1, "sm_75"),
        (definition!(rms_norm), 2, "sm_90"),
    ] {
        let code = kept_row(op, architecture)?;
        let counts = [("LDG", ".128"), ("STG", ""), ("STG", ".128"), ("STL", "")];
        // A thread has two vectors of each tensor.
        assert_eq!(
            counts.map(|(operation, modifier)| code.count(operation, modifier)),
            [2 * inputs, 2, 2, 0],
            "{}: {:?}",
            op.name,
            code.0
        );
        assert!(code.count("SHFL", "BFLY") >= 5, "{}: {:?}", op.name, code.0);
    }
    Ok(())
}
