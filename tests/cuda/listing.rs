//! A kernel's machine code, by NVIDIA's disassembler.

use crate::stand_in::{Result, folder, text};
use opsmith::__private::testing::compile_cubin;
use std::collections::HashMap;
use std::process::Command;

#[derive(Debug)]
struct Instruction {
    /// Such as `LDG.E.128`.
    opcode: String,
    is_conditional: bool,
    /// The label or the function that it names.
    target: Option<String>,
}

impl Instruction {
    fn parse(line: &str) -> Option<Self> {
        let (_, text) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        let opcode = text
            .split([' ', ';'])
            .find(|word| !word.is_empty() && !word.starts_with('@'))?;
        let target = text
            .split_once("`(")
            .and_then(|(_, rest)| rest.split_once(')'));
        Some(Self {
            opcode: opcode.into(),
            // A branch may have its condition as an operand.
            is_conditional: text.trim().starts_with('@') || text.contains(','),
            target: target.map(|(name, _)| name.into()),
        })
    }

    fn is(&self, operation: &str) -> bool {
        self.opcode.split('.').next() == Some(operation)
    }

    /// Whether it calls a `rare!` branch, or what divides and takes roots of extreme numbers.
    fn is_rare_call(&self) -> bool {
        let is_rare = |name: &String| name.contains("_rare") || name.contains("slowpath");
        self.is("CALL") && self.target.as_ref().is_some_and(is_rare)
    }
}

/// One kernel, and then the functions that it calls.
#[derive(Debug)]
pub struct Listing {
    instructions: Vec<Instruction>,
    labels: HashMap<String, usize>,
    /// The kernel's own instructions.
    own: usize,
}

impl Listing {
    /// That of the kernel whose name ends so.
    pub fn of(source: &str, kernel: &str, architecture: i32) -> Result<Self> {
        let cubin = folder(&format!("{:?}", std::thread::current().id()))?.join("kernel.cubin");
        std::fs::write(&cubin, compile_cubin(source, architecture)?)?;
        let disassembler = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/nvdisasm");
        let output = Command::new(disassembler)
            .arg("--print-code")
            .arg(cubin)
            .output()?;
        let printed = text(&output);
        assert!(
            output.status.success() && printed.contains(&format!("sm_{architecture}")),
            "{printed}"
        );
        let is_wanted = |section: &&str| section.split(':').next().unwrap().ends_with(kernel);
        let section = printed.split("\n.text.").skip(1).find(is_wanted);
        let section = section.ok_or("there is no such kernel")?;
        let (mut instructions, mut labels, mut own) = (Vec::new(), HashMap::new(), None);
        for line in section.lines() {
            instructions.extend(Instruction::parse(line));
            if let Some(label) = line.strip_suffix(':') {
                labels.insert(label.to_string(), instructions.len());
                own = own.or(label.starts_with('$').then_some(instructions.len()));
            }
        }
        Ok(Self {
            own: own.unwrap_or(instructions.len()),
            instructions,
            labels,
        })
    }

    /// Of the kernel's own instructions.
    pub fn count(&self, operation: &str, modifier: &str) -> usize {
        let matches = |one: &&Instruction| one.is(operation) && one.opcode.contains(modifier);
        self.instructions[..self.own].iter().filter(matches).count()
    }

    /// A spill would store to local memory. The only loads from there are a called function's results.
    pub fn spills(&self) -> bool {
        self.count("STL", "") > 0 || self.count("LDL", "") > 0 && self.count("CALL", "") == 0
    }

    /// The opcodes on the longest way once round a loop that stores 128 bits, with those of the functions that it calls.
    /// The way takes no rare call, and goes once through any inner loop. So a loop can't be the main one if such a
    /// loop within it multiplies floats.
    pub fn main_loop(&self) -> Vec<&str> {
        let rounds = self.back_edges().into_iter();
        let rounds: Vec<_> =
            (rounds.filter_map(|(end, start)| self.longest(start, Some(end)))).collect();
        let has = |round: &[usize], operation, modifier| {
            let mut instructions = round.iter().map(|&at| &self.instructions[at]);
            instructions.any(|one| one.is(operation) && one.opcode.contains(modifier))
        };
        let repeats_work = |outer: &Vec<usize>| {
            let is_within = |inner: &&Vec<usize>| {
                inner.last() != outer.last()
                    && inner.last().is_some_and(|start| outer.contains(start))
            };
            (rounds.iter().filter(is_within))
                .any(|inner| has(inner, "FFMA", "") || has(inner, "FMUL", ""))
        };
        let candidates = rounds
            .iter()
            .filter(|round| has(round, "STG", ".128") && !repeats_work(round));
        let main = candidates.max_by_key(|round| round.len());
        let main = main.expect("a loop that stores 128 bits");
        main.iter()
            .map(|&at| &*self.instructions[at].opcode)
            .collect()
    }

    fn successors(&self, at: usize) -> Vec<usize> {
        let instruction = &self.instructions[at];
        let is_jump = ["BRA", "EXIT", "RET"]
            .iter()
            .any(|jump| instruction.is(jump));
        let target = instruction
            .target
            .as_ref()
            .filter(|_| instruction.is("BRA"));
        let next = (!is_jump || instruction.is_conditional).then_some(at + 1);
        target
            .map(|label| self.labels[label])
            .into_iter()
            .chain(next)
            .collect()
    }

    /// The instructions that `start` leads to, each after all that it leads to other than round a loop.
    fn post_order(&self, start: usize) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.instructions.len()]);
        let mut pending = vec![(start, self.successors(start))];
        is_seen[start] = true;
        while let Some((at, successors)) = pending.last_mut() {
            match successors.pop() {
                Some(next) if is_seen[next] => {}
                Some(next) => {
                    is_seen[next] = true;
                    pending.push((next, self.successors(next)));
                }
                None => {
                    order.push(*at);
                    pending.pop();
                }
            }
        }
        order
    }

    /// The last and the first instruction of each loop.
    fn back_edges(&self) -> Vec<(usize, usize)> {
        let (mut edges, mut is_done) = (Vec::new(), vec![false; self.instructions.len()]);
        for at in self.post_order(0) {
            let earlier = self
                .successors(at)
                .into_iter()
                .filter(|&next| !is_done[next]);
            edges.extend(earlier.map(|next| (at, next)));
            is_done[at] = true;
        }
        edges
    }

    /// The longest way to `end`, or else to the function's return, that goes round no loop. Its last instruction is first.
    fn longest(&self, start: usize, end: Option<usize>) -> Option<Vec<usize>> {
        let mut ways = HashMap::<usize, Vec<usize>>::new();
        for at in self.post_order(if end.is_some() { 0 } else { start }) {
            let instruction = &self.instructions[at];
            let onward = self
                .successors(at)
                .into_iter()
                .filter_map(|next| ways.get(&next));
            let way = match end.map_or(instruction.is("RET"), |end| end == at) {
                true => Some(Vec::new()),
                false => onward.max_by_key(|way| way.len()).cloned(),
            };
            let is_skipped = instruction.is_rare_call() && !instruction.is_conditional;
            let Some(mut way) = way.filter(|_| !is_skipped) else {
                continue;
            };
            if instruction.is("CALL") && !instruction.is_rare_call() {
                way.extend(self.longest(self.labels[instruction.target.as_ref()?], None)?);
            }
            way.push(at);
            ways.insert(at, way);
        }
        ways.remove(&start)
    }
}
