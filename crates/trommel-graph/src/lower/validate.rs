//! Checking every node of every function, callees first.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Planner;
use super::body::Body;
use super::builder::Builder;
use super::unit::{Unit, Usage};
use crate::document::Document;
use crate::plan::Target;
use crate::types::Ty;
use crate::{Fault, FaultKind, limits};

/// What is known of a function before it is lowered.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(super) returns: Ty,
    /// The types of the `array_construct` nodes that an `array_set` changes.
    pub(super) arrays: Vec<(usize, Ty)>,
    /// Those of the arrays that are assigned to locals of type `T[]`.
    pub(super) lists: Vec<(String, Ty)>,
    /// What it does itself, and through its calls.
    pub(super) usage: Usage,
}

/// A depth-first search of the call graph. A call to a function that is not finished closes a cycle.
struct Order<'d> {
    document: &'d Document,
    /// Whether each function that has been met is finished.
    met: FxHashMap<usize, bool>,
    finished: Vec<usize>,
    faults: Vec<Fault>,
}

impl Order<'_> {
    fn visit(&mut self, place: usize) {
        let document = self.document;
        let function = &self.document.functions[place];
        self.met.insert(place, false);
        for node in function.nodes.iter().filter(|node| node.op == "call_func") {
            let Some(&callee) = node.json["func"].as_str().and_then(|id| document.function_places.get(id)) else {
                continue;
            };
            match self.met.get(&callee) {
                None => limits::with_stack(|| self.visit(callee)),
                Some(true) => {}
                Some(false) => {
                    let message =
                        format!("{:?} calls itself, directly or through others", document.functions[callee].id);
                    self.faults.push(Fault::new(FaultKind::Recursion, message).at(&function.id, Some(&node.id)));
                }
            }
        }
        self.met.insert(place, true);
        self.finished.push(place);
    }
}

/// Finds the signatures of a document's functions, and the faults in their nodes.
pub(crate) fn check(document: &mut Document) -> Vec<Fault> {
    let mut order = Order { document, met: FxHashMap::default(), finished: Vec::new(), faults: Vec::new() };
    for place in 0..document.functions.len() {
        if !order.met.contains_key(&place) {
            order.visit(place);
        }
    }
    let Order { finished, faults, .. } = order;
    let signatures = RefCell::new(vec![None; document.functions.len()]);
    let planner = Planner { faults: Some(faults.into()), ..Planner::new(document, Target::default(), None) };
    for place in finished {
        let builder = Builder::new(1);
        let unit = Unit::checking(&planner, &builder, &signatures);
        let signature = Body::check(&unit, place);
        signatures.borrow_mut()[place] = signature;
    }
    let mut faults = planner.faults.unwrap_or_default().into_inner();
    let mut seen = FxHashSet::default();
    faults.retain(|fault| seen.insert(fault.clone()));
    document.signatures = signatures.into_inner();
    faults
}
