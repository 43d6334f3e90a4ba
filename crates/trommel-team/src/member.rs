//! One member: its builds, and its problem under prices.

use trommel_ir::{Compiler, Evaluator, NodeId, Op, Type, Value};
use trommel_search::{Error, by_item};
use trommel_space::{Arrangement, LOOP_BUDGET, Objective, Problem, Reading, Stock, load_inputs, slot_input};

use crate::Standing;

/// The most members of a team. The linear program's time grows with the cube of their number.
const MOST_MEMBERS: usize = 100;
/// The turns that loops get where a neighbour is only tried.
const TRIED_TURNS: u32 = LOOP_BUDGET >> 15;

/// A member of a team.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its rule.
    pub problem: &'a Problem,
    /// What its score counts for.
    pub weight: f64,
    /// What a 1 of its objective comes to.
    pub unit: f64,
    /// For each of its tables, the number that its first row has among those of all members, unless the table is shared.
    pub first_rows: Vec<Option<u32>>,
}

/// Fails unless the members can form a team, and the standing can be theirs.
pub(crate) fn check(members: &[Member<'_>], standing: &Standing) -> Result<(), Error> {
    let refuse = |cause: String| Err(Error::Question(cause));
    if !(1..=MOST_MEMBERS).contains(&members.len()) {
        return refuse(format!("a team has from 1 to {MOST_MEMBERS} members, and this has {}", members.len()));
    }
    for Member { name, problem, weight, .. } in members {
        let count = problem.objectives().count();
        if count != 1 {
            return refuse(format!("each member of a team needs one objective, and {name} has {count}"));
        }
        if problem.distinct.is_some() {
            return refuse(format!("`distinct` has no meaning in a team, and the model of {name} has it"));
        }
        if !(weight.is_finite() && *weight > 0.0) {
            return refuse(format!("a weight must be a positive number, and that of {name} is {weight}"));
        }
    }
    if let Some(other) = members.iter().find(|member| member.sign() != members[0].sign()) {
        let (first, other) = (members[0].name, other.name);
        return refuse(format!(
            "all members must `maximize`, or all `minimize`; {first} and {other} go in different directions"
        ));
    }
    let fits = |numbers: &[u128]| {
        let are_in_space = numbers.iter().zip(members).all(|(&number, member)| number < member.problem.space.size());
        numbers.is_empty() || numbers.len() == members.len() && are_in_space
    };
    let has_places = standing.unserved.iter().all(|&place| place < members.len());
    let has_alone = standing.team.len() <= standing.alone.len();
    if fits(&standing.alone) && fits(&standing.team) && has_places && has_alone {
        Ok(())
    } else {
        Err(Error::ForeignSnapshot)
    }
}

/// What a member is asked for, besides a high value.
#[derive(Default)]
pub(crate) struct Terms<'t> {
    /// What a 1 of its objective is worth.
    pub factor: f64,
    /// The price of each row; none past its end.
    pub prices: &'t [f64],
    pub banned: Vec<u32>,
    pub needed: Vec<u32>,
    /// The least that a build must be worth less its prices.
    pub least: Option<f64>,
}

impl Member<'_> {
    fn objective(&self) -> Objective {
        self.problem.objective.expect("a member has an objective")
    }

    /// 1 if more is better, and else -1.
    pub(crate) fn sign(&self) -> f64 {
        if self.objective().maximize { 1.0 } else { -1.0 }
    }

    /// The number of the first row of a slot's table, if the slot takes rows that others may want.
    fn first_row(&self, slot: usize) -> Option<u32> {
        if let Stock::Rows(table) = self.problem.holdings[slot].stock { self.first_rows[table] } else { None }
    }

    fn contested_slots(&self) -> impl Iterator<Item = (usize, u32)> {
        (0..self.problem.holdings.len()).filter_map(|slot| Some((slot, self.first_row(slot)?)))
    }

    /// The rows that a slot can take.
    fn rows_of_slot(&self, slot: usize) -> impl Iterator<Item = u32> {
        let (own, holding) = (self.problem.space.slots()[slot], &self.problem.holdings[slot]);
        let first = self.first_row(slot).unwrap_or(0);
        (own.least..=own.greatest).filter_map(move |position| Some(first + holding.at(position)? as u32))
    }

    /// One more than the highest row that it can take.
    pub(crate) fn row_count(&self) -> usize {
        self.contested_slots().flat_map(|(slot, _)| self.rows_of_slot(slot)).max().map_or(0, |row| row as usize + 1)
    }

    /// Writes the rows of the candidate at some positions, each once.
    pub(crate) fn rows_at(&self, positions: &[u64], rows: &mut Vec<u32>) {
        rows.clear();
        let row = |(slot, first): (usize, u32)| Some(first + self.problem.holdings[slot].at(positions[slot])? as u32);
        rows.extend(self.contested_slots().filter_map(row));
        rows.sort_unstable();
        rows.dedup();
    }

    /// Its problem without some rows, ranked as it is.
    pub(crate) fn without(&self, banned: &[u32]) -> Problem {
        let mut problem = self.problem.clone();
        for (slot, first) in self.contested_slots().filter(|_| !banned.is_empty()) {
            let is_free = |row: Option<i128>| row.is_none_or(|row| !banned.contains(&(first + row as u32)));
            let holds = by_item(&mut problem, slot, Type::Bool, |row| Value::bool(is_free(row)));
            problem.require(holds);
        }
        problem
    }

    /// Its problem on some terms, ranked by value less prices.
    pub(crate) fn priced(&self, terms: &Terms<'_>) -> Problem {
        let mut problem = self.without(&terms.banned);
        for &needed in &terms.needed {
            let mut holders = problem.graph.int(Type::I32, 0);
            for (slot, first) in self.contested_slots() {
                let holds = |row: Option<i128>| Value::int(row.is_some_and(|row| first + row as u32 == needed).into());
                let holds = by_item(&mut problem, slot, Type::I32, holds);
                holders = problem.graph.binary(Op::Add, holders, holds);
            }
            let none = problem.graph.int(Type::I32, 0);
            let holds = problem.graph.binary(Op::Lt, none, holders);
            problem.require(holds);
        }
        let cost = self.cost(&mut problem, terms.prices);
        let graph = &mut problem.graph;
        let score = graph.cast(self.objective().score, Type::F64);
        let value = if terms.factor == 0.0 {
            graph.float(Type::F64, 0.0)
        } else {
            graph.with_float(Op::Mul, score, terms.factor)
        };
        let net = graph.binary(Op::Sub, value, cost);
        problem.objective = Some(Objective { score: net, maximize: true });
        if let Some(least) = terms.least {
            let least = problem.graph.float(Type::F64, least);
            let holds = problem.graph.binary(Op::Le, least, net);
            problem.require(holds);
        }
        problem
    }

    /// The sum of the prices of a candidate's rows. A row that several of its slots take is paid for once.
    fn cost(&self, problem: &mut Problem, prices: &[f64]) -> NodeId {
        let price = |row: u32| prices.get(row as usize).copied().unwrap_or(0.0);
        let mut cost = problem.graph.float(Type::F64, 0.0);
        let mut earlier: Vec<(usize, Vec<u32>)> = Vec::new();
        for (slot, first) in self.contested_slots() {
            let dear: Vec<_> = self.rows_of_slot(slot).filter(|&row| price(row) > 0.0).collect();
            let rivals = earlier.iter().filter(|(_, theirs)| theirs.iter().any(|row| dear.contains(row)));
            let repeats: Vec<_> = rivals.filter_map(|&(other, _)| self.is_repeat(problem, other, slot)).collect();
            let own =
                by_item(problem, slot, Type::F64, |row| Value::float(row.map_or(0.0, |row| price(first + row as u32))));
            let graph = &mut problem.graph;
            let (is_repeat, nothing) = (graph.any(&repeats), graph.float(Type::F64, 0.0));
            let paid = graph.select(is_repeat, nothing, own);
            cost = if earlier.is_empty() { paid } else { graph.binary(Op::Add, cost, paid) };
            earlier.push((slot, dear));
        }
        cost
    }

    /// Whether a slot has the row that an earlier one of the same file holds, unless their pick rules that out.
    fn is_repeat(&self, problem: &mut Problem, earlier: usize, slot: usize) -> Option<NodeId> {
        let Problem { space, holdings, .. } = self.problem;
        let (pick, slots) = space.pick_of(slot);
        // Only the later slots of a pick that repeats in any order are lowered.
        let may_repeat = match holdings[slot].reading {
            Reading::IfChosen(_) => false,
            Reading::Lowered(by) => by > 0 || pick.arrangement() == Arrangement::Repeating,
        };
        if slots.contains(&earlier) && !may_repeat {
            return None;
        }
        let graph = &mut problem.graph;
        let is_same = graph.binary(Op::Eq, holdings[earlier].node, holdings[slot].node);
        let Reading::IfChosen(_) = holdings[earlier].reading else { return Some(is_same) };
        let position = slot_input(graph, space, earlier);
        let is_chosen = graph.with_int(Op::Eq, position, 1);
        Some(graph.and(is_same, is_chosen))
    }
}

/// Computes a member's scores.
pub(crate) struct Appraiser {
    /// Its outputs are whether a candidate is a result, and its objective as a real.
    evaluator: Evaluator,
    inputs: Vec<Value>,
}

impl Appraiser {
    pub fn new(member: &Member<'_>, compiler: Option<Compiler>) -> Appraiser {
        let mut graph = member.problem.graph.clone();
        let mut conditions = member.problem.conditions();
        conditions.push(graph.with_int(Op::Eq, member.problem.stuck, 0));
        let outputs = [graph.all(&conditions), graph.cast(member.objective().score, Type::F64)];
        Appraiser { evaluator: Evaluator::new(&graph, &outputs, compiler), inputs: Vec::new() }
    }

    fn run(&mut self, positions: &[u64], turns: u32) -> f64 {
        load_inputs(&mut self.inputs, turns, positions);
        self.evaluator.run(&self.inputs);
        self.evaluator.output(1).as_float()
    }

    /// The objective of a result.
    pub fn score(&mut self, positions: &[u64]) -> f64 {
        self.run(positions, LOOP_BUDGET)
    }

    /// The objective of a candidate, if it soon proves to be a result.
    pub fn try_out(&mut self, positions: &[u64]) -> Option<f64> {
        Some(self.run(positions, TRIED_TURNS)).filter(|_| self.evaluator.output(0).as_bool())
    }
}
