//! A search, an iteration or a team under way.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use trommel::text::why_none;
use trommel::{Datum, Error, Iteration, Processor, Search, Settings, Step, Team};
use trommel_clock::Instant;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::failure::Failure;
use crate::feed::Feed;
use crate::model::{Compiled, Models};
use crate::order::{Kind, Order, numbers};
use crate::rows::{Rows, plain};
use crate::turns::Turns;

/// How long one call works. Progress then looks live, and the messages between two calls cost little.
const STINT: Duration = Duration::from_millis(100);
/// It ends sooner with so many bytes of results, which the page reads in a few milliseconds.
const MOST_BYTES: usize = 1 << 18;
/// The same for the numbers of a shard.
const MOST_NUMBERS: usize = 1 << 14;

enum Engine<'a> {
    Search(Box<Search<'a>>),
    Iteration(Box<Iteration<'a>>),
    Team(Box<Team<'a>>),
}

self_cell::self_cell!(
    struct Held {
        owner: Rc<Models>,
        #[not_covariant]
        dependent: Engine,
    }
);

/// What a run has found, and the caller has not taken.
#[derive(Default)]
struct Findings {
    rows: Rows,
    /// Those of a shard, which has no rows.
    numbers: Option<Vec<u128>>,
}

impl Engine<'_> {
    /// Works for a moment or gives a result, and says whether there may be more to do.
    fn step(&mut self, Findings { rows, numbers }: &mut Findings) -> Result<bool, Error> {
        Ok(match (self, numbers) {
            (Engine::Search(search), Some(numbers)) => search.next_numbers()?.map(|new| numbers.extend(new)).is_some(),
            (Engine::Search(search), None) => match search.step()? {
                Step::Found(found) => {
                    rows.push(&found);
                    true
                }
                step => matches!(step, Step::Worked),
            },
            (Engine::Iteration(iteration), _) if iteration.has_unread() => {
                iteration.next().transpose()?.inspect(|found| rows.push(found)).is_some()
            }
            (Engine::Iteration(iteration), _) => iteration.refill()?,
            (Engine::Team(team), _) => {
                let goes_on = team.step()?;
                if !goes_on {
                    team.results()?.iter().for_each(|found| rows.push(found));
                }
                goes_on
            }
        })
    }

    fn has_unread(&self) -> bool {
        match self {
            Engine::Search(search) => search.has_unread(),
            Engine::Iteration(iteration) => iteration.has_unread(),
            Engine::Team(_) => false,
        }
    }

    fn processor(&self) -> Option<Processor> {
        match self {
            Engine::Search(search) => Some(search.processor().clone()),
            Engine::Iteration(iteration) => Some(iteration.processor().clone()),
            Engine::Team(team) => team.processor(),
        }
    }

    /// Its counts, in the order of `Progress` in JavaScript, and what else its kind can tell.
    fn progress(&self) -> ([u128; 4], Value) {
        match self {
            Engine::Search(search) => {
                let now = search.progress();
                (
                    [now.candidates, now.covered, now.evaluated, now.results],
                    json!({"best": search.best_score().map(plain)}),
                )
            }
            Engine::Iteration(iteration) => {
                let now = iteration.standing();
                let counts = [now.started, now.finished + now.dropped, now.started, now.finished];
                (counts, json!({"steps": now.steps.saturating_sub(1)}))
            }
            Engine::Team(team) => {
                let [best, bound] = [team.total(), team.bound()].map(|sum| sum.map(Datum::Real).map(plain));
                ([0; 4], json!({"best": best, "bound": bound}))
            }
        }
    }
}

/// Its answers are JSON, in which large numbers are text.
#[wasm_bindgen]
pub struct Run {
    held: Held,
    findings: Findings,
    kind: Kind,
    settings: Settings,
    feed: Feed,
    /// The warnings from before its first step.
    warnings: Vec<String>,
    /// What the next call fails with. The results before it come first.
    failure: Option<Error>,
    turns: Turns,
}

fn texts(numbers: &[u128]) -> Vec<String> {
    numbers.iter().map(u128::to_string).collect()
}

#[wasm_bindgen]
impl Run {
    pub async fn start(compiled: &Compiled, order: &str) -> Result<Run, Failure> {
        let order: Order = serde_json::from_str(order)?;
        let (settings, turns) = (order.settings()?, Turns::new(&order.backend()).await);
        let models = compiled.sharing(&order.shared)?;
        let feed = Feed::default();
        let held = Held::try_new(models, |models| {
            let model = &models.all()[order.member];
            Ok::<_, Failure>(match (order.kind, &**models) {
                (Kind::Search | Kind::Shard, _) => Engine::Search(Search::new(model, &settings)?.into()),
                (Kind::Merge, _) => Engine::Search(Search::among(model, &settings, feed.clone())?.into()),
                (Kind::Iterate, _) => Engine::Iteration(Iteration::new(model, &settings)?.into()),
                (Kind::Team, Models::Members(members)) => {
                    Engine::Team(Team::new(members, order.by(), &settings)?.into())
                }
                (Kind::Team, Models::One(_)) => return Err(Failure::bad_input("a team needs members")),
            })
        })?;
        let model = &held.borrow_owner().all()[order.member];
        let warnings = (order.kind == Kind::Iterate).then(|| trommel::index_warnings(model, &settings).ok());
        Ok(Run {
            findings: Findings { numbers: (order.kind == Kind::Shard).then(Vec::new), ..Findings::default() },
            warnings: warnings.flatten().unwrap_or_default(),
            held,
            kind: order.kind,
            settings,
            feed,
            failure: None,
            turns,
        })
    }

    fn engine<T>(&mut self, act: impl FnOnce(&mut Engine<'_>, &mut Findings) -> T) -> T {
        self.held.with_dependent_mut(|_, engine| act(engine, &mut self.findings))
    }

    /// Asks what only a search knows. For other runs, the answer is the default.
    fn search<T: Default>(&mut self, act: impl FnOnce(&mut Search<'_>) -> T) -> T {
        self.engine(|engine, _| if let Engine::Search(search) = engine { act(search) } else { T::default() })
    }

    fn is_full(&self) -> bool {
        let Findings { rows, numbers } = &self.findings;
        rows.size() >= MOST_BYTES || numbers.as_ref().is_some_and(|numbers| numbers.len() >= MOST_NUMBERS)
    }

    /// Works for a stint, and says whether there may be more to do. A merge that awaits more takes only what it has been fed.
    pub async fn advance(&mut self) -> Result<bool, Failure> {
        if let Some(failure) = self.failure.clone() {
            return Err(failure.into());
        }
        let began = Instant::now();
        loop {
            match self.engine(|engine, findings| engine.step(findings)) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(failure) => {
                    self.failure = Some(failure);
                    return Ok(true);
                }
            }
            let has_unread = self.engine(|engine, _| engine.has_unread());
            // A search can hand its rest over only with nothing unread, so reading gets some more time.
            let time = if has_unread { 2 * STINT } else { STINT };
            if self.is_full() || !has_unread && self.feed.is_hungry() || began.elapsed() >= time {
                return Ok(true);
            }
            if !has_unread {
                self.turns.pause().await;
            }
        }
    }

    /// The results since the last call.
    pub fn take(&mut self) -> String {
        self.findings.rows.take()
    }

    /// How far it has come, and the warnings and a shard's numbers since the last call.
    pub fn news(&mut self) -> String {
        let (mut warnings, is_shard) = (std::mem::take(&mut self.warnings), self.kind == Kind::Shard);
        let (is_full, is_hungry) = (self.is_full(), self.feed.is_hungry());
        self.engine(|engine, findings| {
            warnings.extend(match engine {
                Engine::Search(search) if is_shard => search.take_device_warnings(),
                Engine::Search(search) => search.take_warnings(),
                Engine::Iteration(iteration) => iteration.take_warnings(),
                Engine::Team(team) => team.take_warnings(),
            });
            let ((counts, mut progress), processor) = (engine.progress(), engine.processor());
            progress["backend"] = json!(processor.as_ref().map(Processor::backend));
            progress["device"] = json!(processor.as_ref().map(Processor::to_string));
            let news = json!({
                "counts": texts(&counts),
                "progress": progress,
                "warnings": warnings,
                "numbers": findings.numbers.as_mut().map(|numbers| texts(&std::mem::take(numbers))),
                "isFull": is_full,
                "isHungry": is_hungry && !engine.has_unread(),
            });
            news.to_string()
        })
    }

    /// How it has ended. `has_none` asks why there are no results, which can take some seconds.
    pub fn ending(&mut self, has_none: bool) -> String {
        let ending = self.engine(|engine, _| match engine {
            Engine::Search(search) => {
                let is_complete = !search.is_out_of_time();
                let obstacle = (has_none && is_complete).then(|| why_none(search.obstacle()));
                let bound = if is_complete { search.best_score() } else { search.bound() };
                json!({"complete": is_complete, "obstacle": obstacle, "bound": bound.map(plain), "hint": search.hint()})
            }
            Engine::Iteration(iteration) => {
                let obstacle = (iteration.standing().started == 0).then(|| why_none(iteration.obstacle()));
                json!({"complete": true, "obstacle": obstacle})
            }
            Engine::Team(team) => json!({"complete": team.is_complete(), "obstacle": team.why_none()}),
        });
        ending.to_string()
    }

    /// Whether shards could share the search, and whether it loses nothing by handing its rest to them.
    pub fn sharing(&mut self) -> String {
        let in_shards = self.settings.clone().shard(1, 2);
        let can_share = self.search(|search| trommel::check(search.model(), &in_shards).is_ok());
        let is_in_order = self.search(|search| search.goes_in_order());
        json!({"canShare": can_share, "isInOrder": is_in_order}).to_string()
    }

    /// What the search has dealt with from its first candidate on, and the results that it holds. There is nothing to tell
    /// while some are unread.
    pub fn settled(&mut self) -> Option<String> {
        let snapshot = self.search(|search| search.snapshot().filter(|_| !search.has_unread()))?;
        // What one round of several has settled is open again in the next.
        let covered = if snapshot.has_rounds() && !snapshot.is_complete { 0 } else { snapshot.settled.covered };
        let settled = json!({
            "covered": covered.to_string(),
            "results": snapshot.settled.results.to_string(),
            "kept": texts(&snapshot.kept),
        });
        Some(settled.to_string())
    }

    /// What a shard should start from: the bar of a merge, or the results that it holds for a question.
    pub fn lead(&mut self) -> String {
        let bar = self.search(|search| search.bar()).map(|bar| bar.to_string());
        let kept = self.search(|search| search.snapshot()).filter(|it| it.has_rounds()).map(|it| texts(&it.kept));
        json!({"bar": bar, "known": kept.unwrap_or_default()}).to_string()
    }

    /// Gives a merge the numbers of some candidates, or says that there are no more.
    pub fn feed(&mut self, batch: Option<Vec<String>>) -> Result<(), Failure> {
        self.feed.give(batch.as_deref().map(numbers).transpose()?);
        Ok(())
    }
}
