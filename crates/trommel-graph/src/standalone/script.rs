//! The JavaScript generator: a host kernel to one flat function. Numbers keep their IR types by being rounded or
//! wrapped.

use rustc_hash::FxHashSet;
use trommel_ir::{Access, Kernel, MemoryId, Node, NodeId, Op, Statement, Type};

use crate::plan::Pass;

struct Writer<'a> {
    kernel: &'a Kernel,
    bindings: &'a [usize],
    calls: &'a [String],
    in_scope: FxHashSet<NodeId>,
    declared: FxHashSet<usize>,
    code: String,
}

/// `async function entry(runtime, store)`. Each call starts with its text among `calls`.
pub(super) fn function(host: &Pass, calls: &[String]) -> String {
    let mut writer = Writer {
        kernel: &host.kernel,
        bindings: &host.bindings,
        calls,
        in_scope: FxHashSet::default(),
        declared: FxHashSet::default(),
        code: String::new(),
    };
    for memory in &host.kernel.memories {
        if let Access::Private { words } = memory.access {
            writer.code += &format!("const {} = new Uint32Array({words});\n", memory.name);
        }
    }
    writer.code += "async function entry(runtime, store) {\n";
    writer.block(&host.kernel.body, 1);
    writer.code + "}\n"
}

fn expression(op: Op, ty: Type, to: Type, [a, b, c]: [String; 3]) -> String {
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    let method = || format!("Math.{}", format!("{op:?}").to_lowercase());
    let raw = match (op, ty) {
        (Op::Select, _) => return format!("{a} ? {b} : {c}"),
        (Op::Eq, _) => infix("==="),
        (Op::Lt, _) => infix("<"),
        (Op::Le, _) => infix("<="),
        (Op::And, Type::Bool) => infix("&&"),
        (Op::Or, Type::Bool) => infix("||"),
        (Op::Xor, Type::Bool) => infix("!=="),
        (Op::Not, Type::Bool) => format!("!{a}"),
        (Op::Add, _) => infix("+"),
        (Op::Sub, _) => infix("-"),
        (Op::Mul, Type::F32) => infix("*"),
        (Op::Mul, _) => format!("Math.imul({a}, {b})"),
        (Op::Div, Type::F32) => infix("/"),
        (Op::Div, _) => format!("{a} / ({b} || 1)"),
        (Op::Rem, _) => infix("%"),
        (Op::And, _) => infix("&"),
        (Op::Or, _) => infix("|"),
        (Op::Xor, _) => infix("^"),
        (Op::Not, _) => format!("~{a}"),
        (Op::Neg, _) => format!("-{a}"),
        (Op::Shl, _) => infix("<<"),
        (Op::Shr, _) => infix(if ty.is_signed() { ">>" } else { ">>>" }),
        (Op::Round, _) => format!("roundToEven({a})"),
        (Op::Bitcast, Type::F32) => return format!("bitsOf({a})"),
        (Op::Bitcast, _) => return format!("floatOf({a})"),
        (Op::Cast, Type::F32) => format!("Math.min(Math.max({a}, {}), {})", to.limits().0, to.limits().1),
        (Op::Cast, _) => a,
        (Op::Abs | Op::Floor | Op::Ceil | Op::Trunc | Op::Sqrt, _) => format!("{}({a})", method()),
        (Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan, _) => format!("{}({a})", method()),
        (Op::Min | Op::Max | Op::Atan2 | Op::Pow, _) => format!("{}({a}, {b})", method()),
        (Op::Modulo | Op::LtNear | Op::LeNear | Op::Unscale | Op::Single, _)
        | (Op::Popcount | Op::LeadingZeros | Op::TrailingZeros, _) => unreachable!("host code has no {op:?}"),
    };
    match to {
        Type::F32 => format!("Math.fround({raw})"),
        Type::I32 => format!("({raw}) | 0"),
        Type::U32 => format!("({raw}) >>> 0"),
        Type::Bool => raw,
        Type::I64 | Type::U64 | Type::I128 | Type::F64 => unreachable!("host code has no {to}"),
    }
}

impl Writer<'_> {
    fn name(&self, id: NodeId) -> String {
        match (self.kernel.graph.value(id), self.kernel.graph.ty(id)) {
            (None, _) => format!("v{}", id.index()),
            (Some(value), Type::Bool) => value.as_bool().to_string(),
            (Some(value), ty) => format!("({})", value.to_f64(ty)).replace("inf", "Infinity"),
        }
    }

    fn word(&self, memory: MemoryId, index: NodeId, word: usize) -> String {
        let declared = &self.kernel.memories[memory.0];
        let words = if declared.access.is_bound() {
            format!("store[{}]", self.bindings[memory.0])
        } else {
            declared.name.clone()
        };
        if declared.width() == 1 {
            format!("{words}[{}]", self.name(index))
        } else {
            format!("{words}[{} * {} + {word}]", self.name(index), declared.width())
        }
    }

    fn block(&mut self, statements: &[Statement], depth: usize) {
        let graph = &self.kernel.graph;
        let indent = "  ".repeat(depth);
        let mut defined = Vec::new();
        for statement in statements {
            let mut lines = Vec::new();
            for id in graph.needed_past(&statement.operands(), |id| self.in_scope.contains(&id)) {
                if let Node::Apply(op, operands) = graph[id] {
                    let value = expression(op, graph.ty(operands[0]), graph.ty(id), operands.map(|id| self.name(id)));
                    lines.push(format!("const {} = {value};", self.name(id)));
                }
                self.in_scope.insert(id);
                defined.push(id);
            }
            lines.extend(self.statement(statement));
            self.code.extend(lines.iter().map(|line| format!("{indent}{line}\n")));
            if matches!(statement, Statement::If { .. } | Statement::Loop(_)) {
                self.block(statement.body(), depth + 1);
                self.code += &format!("{indent}}}\n");
            }
        }
        for id in &defined {
            self.in_scope.remove(id);
        }
    }

    fn statement(&mut self, statement: &Statement) -> Vec<String> {
        vec![match *statement {
            Statement::Get { variable, result } => format!("const {} = r{};", self.name(result), variable.0),
            Statement::Set { variable, value } => {
                let keyword = if self.declared.insert(variable.0) { "let " } else { "" };
                format!("{keyword}r{} = {};", variable.0, self.name(value))
            }
            Statement::Read { memory, index, ref results } => {
                let read = |(word, &id)| format!("const {} = {} >>> 0;", self.name(id), self.word(memory, index, word));
                return results.iter().enumerate().map(read).collect();
            }
            Statement::Write { memory, index, ref values } => {
                let write = |(word, &id)| format!("{} = {};", self.word(memory, index, word), self.name(id));
                return values.iter().enumerate().map(write).collect();
            }
            Statement::Call { number, ref arguments } => {
                let arguments: Vec<_> = arguments.iter().map(|&id| self.name(id)).collect();
                format!("{}[{}]);", self.calls[number as usize], arguments.join(", "))
            }
            Statement::If { condition, .. } => format!("if ({}) {{", self.name(condition)),
            Statement::Loop(_) => "for (;;) {".to_owned(),
            Statement::Break => "break;".to_owned(),
            Statement::Compute(_) => return Vec::new(),
            Statement::Builtin { .. }
            | Statement::ReadTexel { .. }
            | Statement::WriteTexel { .. }
            | Statement::Emit(_)
            | Statement::Atomic { .. }
            | Statement::SubgroupAdd { .. }
            | Statement::Barrier => unreachable!("host code has no {statement:?}"),
        }]
    }
}
