//! A graph as text, for people.

use crate::{Bounds, Graph, Node, NodeId};

/// Lists the nodes behind the named outputs, each with its type and bounds, and then the outputs.
pub fn listing(graph: &Graph, outputs: &[(String, NodeId)]) -> String {
    let roots: Vec<_> = outputs.iter().map(|output| output.1).collect();
    let mut lines = Vec::new();
    list_nodes(graph, &graph.needed(&roots), "", &mut lines);
    lines.extend(outputs.iter().map(|(label, id)| format!("{label}: {}", name(graph, *id))));
    lines.join("\n") + "\n"
}

fn name(graph: &Graph, id: NodeId) -> String {
    match graph.value(id) {
        Some(value) if graph.ty(id).is_float() => format!("{:?}", value.as_float()),
        Some(value) => value.as_int().to_string(),
        None => format!("v{}", id.index()),
    }
}

fn names(graph: &Graph, ids: &[NodeId]) -> String {
    ids.iter().map(|&id| name(graph, id)).collect::<Vec<_>>().join(", ")
}

fn list_nodes(graph: &Graph, nodes: &[NodeId], indent: &str, lines: &mut Vec<String>) {
    for &id in nodes {
        let made = match &graph[id] {
            Node::Const(_) | Node::Provided(_) => continue,
            Node::Input(number) => format!("input {number}"),
            Node::Apply(op, operands) => {
                format!("{} {}", format!("{op:?}").to_lowercase(), names(graph, &operands[..op.arity()]))
            }
            Node::Lookup(table, index) => format!("lookup {} of {}", name(graph, *index), table.values().len()),
            Node::Load(memory, index) => format!("load {} of memory {}", name(graph, *index), memory.0),
            Node::Exit(repeat, place) => format!("exit {}.{place}", name(graph, *repeat)),
            Node::Array(items) if items.iter().all(|&item| item == items[0]) => {
                format!("array of {} times {}", items.len(), name(graph, items[0]))
            }
            Node::Array(items) => format!("array {}", names(graph, items)),
            Node::Item(operands) => format!("item {}", names(graph, operands)),
            Node::Store(operands) => format!("store {}", names(graph, operands)),
            Node::Loop(repeat) => {
                let variables = names(graph, &repeat.variables);
                let init = names(graph, &repeat.init);
                lines.push(format!("{indent}{} = loop ({variables}) from ({init}) {{", name(graph, id)));
                list_nodes(graph, &repeat.body, &format!("{indent}    "), lines);
                lines.push(format!("{indent}}} next ({})", names(graph, &repeat.next)));
                continue;
            }
        };
        let note = match graph.bounds(id) {
            bounds if bounds == Bounds::of_type(graph.ty(id)) => String::new(),
            Bounds::Int { lo, hi } => format!("  # {lo}..={hi}"),
            Bounds::Float { lo, hi, nan } => format!("  # {lo:?}..={hi:?}{}", if nan { " or NaN" } else { "" }),
        };
        lines.push(format!("{indent}{}: {} = {made}{note}", name(graph, id), graph.ty(id)));
    }
}
