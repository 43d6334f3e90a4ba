//! The best team: a result for each member, with no row given to two of them.

use std::path::Path;
use std::time::Duration;

use trommel_search::Options;
use trommel_table::Data;
use trommel_team::{Member, Solver, Standing};

use crate::checkpoint::TeamCheckpoint;
use crate::found::real;
use crate::text::printable;
use crate::{By, Error, Found, Members, Model, Processor, Settings};

/// A search for the best team. Like a [`Search`](crate::Search), it works only while it is asked to.
///
/// ```
/// use trommel::table::{Contents, Data};
/// use trommel::{By, Members, Overrides, Script, Settings, Team};
///
/// let csv = |name: &str, text: &str| Data::from(Contents { name: name.into(), part: None, bytes: text.into() });
/// let script = Script::from_text("param skill = 1\ntable tools\npick tool from tools\nmaximize skill * tool.power");
/// let overrides = Overrides::default().data("tools", csv("tools.csv", "name,power\naxe,5\nknife,2"));
/// let members = Members::new(&script, &csv("crew.csv", "name,skill\nnovice,1\nmaster,3"), &overrides)?;
/// let mut team = Team::new(&members, By::Total, &Settings::default())?;
/// let results = team.finish()?;
/// assert_eq!((results[1].member(), results[1].number()), (Some("master"), 0));
/// assert_eq!(team.total(), Some(17.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Team<'a> {
    members: &'a Members,
    by: By,
    solver: Solver<'a>,
    checkpoint: Option<TeamCheckpoint>,
    is_out_of_time: bool,
}

/// Whether two tables are the same: their file is, or else they were given as the same columns under one name.
fn are_same((name, data): &(String, Data), (other_name, other): &(String, Data)) -> bool {
    let place = |name: &str| std::fs::canonicalize(name).unwrap_or_else(|_| name.into());
    let are_alike = match (data.contents(), other.contents()) {
        (Some(own), Some(other)) => own.part == other.part && place(&own.name) == place(&other.name),
        (own, other) => own.is_none() && other.is_none() && name == other_name,
    };
    are_alike && data.fingerprint() == other.fingerprint()
}

fn data_of<'m>(model: &'m Model, table: &str) -> &'m (String, Data) {
    model.data().iter().find(|(name, _)| name == table).expect("each table has been read")
}

/// The members as the solver takes them, with the rows of all their tables numbered in one sequence.
fn contenders(members: &Members) -> Vec<Member<'_>> {
    let tables = members.models().iter().flat_map(|model| model.tables().iter().map(|(name, _)| data_of(model, name)));
    let shared: Vec<_> = tables.filter(|(name, _)| members.shared().contains(name)).collect();
    let (mut numbered, mut rows) = (Vec::new(), 0);
    let mut contenders = Vec::new();
    for (model, &weight) in members.models().iter().zip(members.weights()) {
        let mut first_rows = Vec::new();
        for (name, table) in model.tables() {
            let own = data_of(model, name);
            let known = numbered.iter().find(|&&(other, _)| are_same(own, other)).map(|&(_, first)| first);
            if known.is_none() {
                numbered.push((own, rows));
            }
            first_rows.push(Some(known.unwrap_or(rows)).filter(|_| !shared.iter().any(|other| are_same(own, other))));
            rows += if known.is_none() { table.rows() as u32 } else { 0 };
        }
        let name = model.member().unwrap_or_default();
        contenders.push(Member { name, problem: model.problem(), weight, unit: model.score_unit(), first_rows });
    }
    contenders
}

impl<'a> Team<'a> {
    /// Opens the back end. The settings say how to run, and have no goal, question or range.
    pub fn new(members: &'a Members, by: By, settings: &Settings) -> Result<Self, Error> {
        Team::resume(members, by, settings, Standing::default())
    }

    /// The same for one that goes on from a checkpoint file if that is there. It saves itself about so often, when it
    /// is interrupted, and at its end. The file holds the best team and the prices that bound it.
    pub fn with_checkpoint(
        members: &'a Members,
        by: By,
        settings: &Settings,
        path: impl AsRef<Path>,
        interval: Duration,
    ) -> Result<Self, Error> {
        let (checkpoint, standing) = TeamCheckpoint::open(path.as_ref(), members, by, interval)?;
        Ok(Team { checkpoint: Some(checkpoint), ..Team::resume(members, by, settings, standing)? })
    }

    fn resume(members: &'a Members, by: By, settings: &Settings, standing: Standing) -> Result<Self, Error> {
        if members.models().iter().any(Model::iterates) {
            return Err(Error::HasState);
        }
        if Options::of(settings).has_scope() {
            return Err(Error::Question(
                "a team takes no goal, other question, range, shard or known results".to_owned(),
            ));
        }
        let solver = Solver::new(contenders(members), by, settings, standing)?;
        Ok(Team { members, by, solver, checkpoint: None, is_out_of_time: false })
    }

    /// Works for some tens of milliseconds, and says whether there is more to do. Its time limit ends it, with the best
    /// team so far.
    pub fn step(&mut self) -> Result<bool, Error> {
        let outcome = self.solver.advance();
        let is_pausing = matches!(outcome, Ok(false) | Err(Error::Interrupted));
        if is_pausing || self.checkpoint.as_ref().is_some_and(TeamCheckpoint::is_due) {
            self.save()?;
        }
        if outcome == Err(Error::Interrupted) && self.solver.interrupt().is_late() {
            self.is_out_of_time = true;
        } else if outcome != Ok(false) {
            return outcome;
        }
        self.stop();
        Ok(false)
    }

    /// Runs to the end, and gives the [results](Team::results).
    pub fn finish(&mut self) -> Result<Vec<Found<'a>>, Error> {
        while self.step()? {}
        self.results()
    }

    /// Saves it now, if it has a checkpoint.
    pub fn save(&mut self) -> Result<(), Error> {
        self.checkpoint.as_mut().map_or(Ok(()), |checkpoint| checkpoint.save(self.solver.standing()))
    }

    /// Ends it early, and leaves its checkpoint as it was last saved.
    pub fn stop(&mut self) {
        self.solver.stop();
        self.checkpoint = None;
    }

    /// Whether the team is proved to be the best, or it is proved that there is none.
    pub fn is_complete(&self) -> bool {
        self.solver.standing().is_complete
    }

    /// Whether its [time limit](Settings::time_limit) has stopped it.
    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time
    }

    fn reports(&self, numbers: &[u128]) -> Result<Vec<Found<'a>>, Error> {
        self.members.models().iter().zip(numbers).map(|(model, &number)| Found::of(model, number)).collect()
    }

    /// The team's sum, if the members had these results.
    fn sum(&self, results: &[Found<'_>], alone: &[Found<'_>]) -> f64 {
        let term = |((found, alone), weight): ((&Found<'_>, &Found<'_>), &f64)| match self.by {
            By::Share => weight * real(found.score()) / real(alone.score()),
            _ => weight * real(found.score()),
        };
        results.iter().zip(alone).zip(self.members.weights()).map(term).sum()
    }

    /// The result of each member in the best team so far, with [`Found::alone`] and [`Found::total`]. There are none until
    /// a team is found.
    pub fn results(&self) -> Result<Vec<Found<'a>>, Error> {
        let standing = self.solver.standing();
        let (mut results, alone) = (self.reports(&standing.team)?, self.reports(&standing.alone)?);
        let total = self.sum(&results, &alone);
        for (found, alone) in results.iter_mut().zip(alone) {
            found.tags.team = alone.score().map(|alone| (alone, total));
        }
        Ok(results)
    }

    /// The sum of the best team so far.
    pub fn total(&self) -> Option<f64> {
        self.results().ok()?.first()?.total()
    }

    /// A sum that no team can beat, once one is known. It equals the [total](Team::total) at the end.
    pub fn bound(&self) -> Option<f64> {
        let standing = self.solver.standing();
        if standing.is_complete {
            return self.total();
        }
        let alone = self.reports(&standing.alone).ok()?;
        let sign = if alone.first()?.model.problem().objective?.maximize { 1.0 } else { -1.0 };
        Some(self.sum(&alone, &alone) - sign * standing.least_loss)
    }

    /// If there is no team, the names of some members who cannot all be served, though they could without any one of them.
    /// Under [`By::Priority`] it is the one who is left without.
    pub fn unserved(&self) -> Vec<&'a str> {
        self.solver.standing().unserved.iter().filter_map(|&place| self.members.models()[place].member()).collect()
    }

    /// The same as a sentence.
    pub fn why_none(&self) -> Option<String> {
        let names: Vec<_> = self.unserved().into_iter().map(printable).collect();
        Some(match &names[..] {
            [] => return None,
            [only] if self.solver.standing().alone.is_empty() => format!("{only} has no result, even alone"),
            [only] => format!("nothing that is left suits {only}"),
            [first, second] => format!("{first} and {second} cannot both be served"),
            [others @ .., last] => format!("{} and {last} cannot all be served", others.join(", ")),
        })
    }

    /// What has run the last search of a member.
    pub fn processor(&self) -> Option<Processor> {
        self.solver.processor()
    }

    /// How many searches of single members it has made.
    pub fn searches(&self) -> u64 {
        self.solver.searches()
    }

    /// The failures of a GPU that have been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.solver.take_warnings()
    }
}
