//! Chains, branches and loops, as structured control flow.
//!
//! A node that several links lead to, a *join*, is lowered once, after the branch that dominates it. A chain that
//! reaches it only sets a flag, under which the join then runs. Copying it into each arm could double the code at every
//! branch.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::builder::{Expr, Var};
use super::{Outcome, fault};
use crate::document::{Chains, Region};
use crate::plan::Command;
use crate::types::Scalar;
use crate::{FaultKind, limits};

/// So many turns take about a millisecond, beside which a call to the host costs nothing.
const TURNS_BETWEEN_POLLS: i32 = 1 << 14;

/// A region that is being lowered.
struct Walk<'a, 'p> {
    chains: &'a Chains,
    region: Region,
    /// For each join whose turn has not come, whether a thread is bound for it.
    flags: FxHashMap<usize, Var<'p>>,
    /// Where each chain so far has led: to such a join, or to its end.
    exits: Vec<Option<usize>>,
}

impl<'p> Body<'p> {
    pub fn run_roots(&mut self) -> Outcome<()> {
        for &root in &self.function.roots {
            let chains = Chains::from_root(self.function, root);
            self.unit.spend(chains.nodes.len())?;
            self.unless_returned(0, |body| body.region(&chains, Some(root)))?;
        }
        Ok(())
    }

    /// Lowers what is skipped after any return but the first so many.
    fn unless_returned(&mut self, earlier: usize, lower: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<()> {
        let goes_on = if self.returns.len() > earlier { !self.has_returned.get() } else { self.builder.truth(true) };
        self.unit.builder.when(goes_on, || lower(self)).unwrap_or(Ok(()))
    }

    fn region(&mut self, chains: &Chains, start: Option<usize>) -> Outcome<()> {
        let Some(first) = start else { return Ok(()) };
        let region = chains.region(self.function, first);
        self.unit.spend(region.size)?;
        self.chain(&mut Walk { chains, region, flags: FxHashMap::default(), exits: Vec::new() }, start)
    }

    fn chain(&mut self, walk: &mut Walk<'_, 'p>, mut next: Option<usize>) -> Outcome<()> {
        while let Some(place) = next {
            if let Some(flag) = walk.flags.get(&place) {
                flag.set(self.builder.truth(true));
                break;
            }
            self.forget();
            let node = &self.function.nodes[place];
            let [first, second] = walk.chains.nodes[&place].0;
            match node.op {
                "flow_branch" => return limits::with_stack(|| self.branch(walk, place, [first, second])),
                "flow_loop" => {
                    let earlier = self.returns.len();
                    self.within(place, |body| body.repeat(walk.chains, second))?;
                    if self.returns.len() > earlier {
                        walk.exits.push(None);
                        return self.unless_returned(earlier, |body| limits::with_stack(|| body.chain(walk, first)));
                    }
                }
                _ if node.is_statement => self.within(place, Body::statement)?,
                _ => {
                    // A pure node in a chain does nothing, except that an array with a hidden variable starts here.
                    self.started_array(place)?;
                }
            }
            next = first;
        }
        walk.exits.push(next);
        Ok(())
    }

    fn branch(&mut self, walk: &mut Walk<'_, 'p>, place: usize, arms: [Option<usize>; 2]) -> Outcome<()> {
        let builder = self.builder;
        let earlier = walk.exits.len();
        let joins = walk.region.joins.remove(&place).unwrap_or_default();
        walk.flags.extend(joins.iter().map(|&join| (join, builder.variable(builder.truth(false)))));
        let condition = self.within(place, |body| body.scalar("cond", Scalar::Bool))?;

        for (arm, condition) in arms.into_iter().zip([condition, !condition]) {
            builder.when(condition, || self.chain(walk, arm)).transpose()?;
        }
        for join in joins {
            let mut exits = walk.exits.split_off(earlier);
            let flag = walk.flags.remove(&join);
            let is_reached = exits.contains(&Some(join));
            let is_certain = exits.iter().all(|&exit| exit == Some(join));
            self.unit.spend(exits.len())?;
            exits.retain(|&exit| exit != Some(join));
            walk.exits.append(&mut exits);
            // The flag is needed only if some chains lead to the join and others do not.
            let condition = flag.filter(|_| is_reached && !is_certain).map_or(builder.truth(is_reached), Var::get);
            builder.when(condition, || self.chain(walk, Some(join))).transpose()?;
        }
        Ok(())
    }

    pub fn loop_start(&mut self) -> Outcome<Expr<'p>> {
        let start = self.optional("start", Body::whole)?.filter(|_| self.node().get("count").is_none());
        Ok(start.unwrap_or(self.builder.int(0)))
    }

    pub fn loop_end(&mut self) -> Outcome<Expr<'p>> {
        let key = ["count", "end"].into_iter().find(|key| self.node().get(key).is_some());
        self.whole(key.ok_or_else(|| fault(FaultKind::MissingArgument, "`flow_loop` needs `count` or `end`"))?)
    }

    fn repeat(&mut self, chains: &Chains, body: Option<usize>) -> Outcome<()> {
        let builder = self.builder;
        let place = self.place;
        let earlier = self.returns.len();
        let counter = builder.variable(self.loop_start()?);
        let target = self.unit.planner.target;
        let polls = target.polls && (self.unit.stage.is_none() || !target.is_gpu);
        let outer_turns = self.unit.turns.get();
        self.unit.turns.set(outer_turns.or_else(|| polls.then(|| builder.variable(builder.int(0)))));
        let outcome = builder.repeat(|| {
            self.forget();
            self.poll();
            let turn = counter.get();
            self.counters.insert(place, turn);
            builder.break_if(self.loop_end()?.le(turn));
            self.region(chains, body)?;
            if self.returns.len() > earlier {
                builder.break_if(self.has_returned.get());
            }
            self.counters.remove(&place);
            counter.set(turn + 1);
            Ok(())
        });
        self.unit.turns.set(outer_turns);
        outcome
    }

    fn poll(&self) {
        let Some(turns) = self.unit.turns.get() else { return };
        let next = turns.get() + 1;
        turns.set(next);
        self.builder.when(self.builder.int(TURNS_BETWEEN_POLLS).le(next), || {
            turns.set(self.builder.int(0));
            self.unit.command(Command::Poll, &[]);
        });
    }
}
