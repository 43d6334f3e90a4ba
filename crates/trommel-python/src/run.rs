//! A search or an iteration under way.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use trommel::checkpoint::{Checkpoint, INTERVAL, IterationCheckpoint, Merge, leaders};
use trommel::{Columns, Datum, Error, Goal, Iteration, Search};

use crate::batch::Batch;
use crate::errors::of_search;
use crate::model::Model;
use crate::pool::Pool;
use crate::settings::Settings;

enum Engine<'a> {
    Search(Box<Search<'a>>),
    Iteration(Box<Iteration<'a>>),
}

self_cell::self_cell!(
    struct Held {
        owner: Arc<trommel::Model>,
        #[not_covariant]
        dependent: Engine,
    }
);

struct State {
    held: Held,
    /// The results that have not been taken.
    ready: Columns,
    /// What takes the candidates of a merge, until there are no more.
    sender: Option<Sender<Vec<u128>>>,
    /// The settings of an iteration whose indices have yet to be checked.
    unchecked: Option<trommel::Settings>,
}

/// Locks what one thread at a time may use.
pub fn exclusive<'a, T>(mutex: &'a Mutex<T>, what: &str) -> PyResult<MutexGuard<'a, T>> {
    mutex.try_lock().map_err(|cause| {
        PyRuntimeError::new_err(match cause {
            TryLockError::WouldBlock => format!("another thread is using this {what}"),
            TryLockError::Poisoned(_) => format!("this {what} has failed before"),
        })
    })
}

/// A score as Python has it.
pub fn number<'py>(py: Python<'py>, score: Option<Datum<'_>>) -> PyResult<Option<Bound<'py, PyAny>>> {
    match score {
        Some(Datum::Int(score)) => score.into_bound_py_any(py).map(Some),
        Some(Datum::U64(score)) => score.into_bound_py_any(py).map(Some),
        Some(Datum::Real(score)) => score.into_bound_py_any(py).map(Some),
        _ => Ok(None),
    }
}

/// The fields of `trommel._meter.Progress`.
type Progress = (u128, u128, u128, u128, Option<u64>);

#[pyclass(frozen, module = "trommel._native")]
pub struct Run {
    state: Mutex<State>,
    pool: Pool,
    interrupt: Arc<AtomicBool>,
}

impl Run {
    fn start(
        py: Python<'_>,
        model: &Model,
        given: &Settings,
        sender: Option<Sender<Vec<u128>>>,
        start: impl for<'a> FnOnce(&'a trommel::Model, &trommel::Settings) -> Result<Engine<'a>, Error> + Send,
    ) -> PyResult<Run> {
        let interrupt = Arc::new(AtomicBool::new(false));
        let settings = given.convert()?.interrupt(interrupt.clone());
        let pool = Pool::new(given.threads)?;
        let open = || Held::try_new(model.0.clone(), |model| start(model, &settings));
        let held = pool.run_interruptibly(py, &interrupt, open)?.map_err(of_search)?;
        let unchecked = model.0.iterates().then_some(settings);
        let state = State { held, ready: Columns::new(&model.0), sender, unchecked };
        Ok(Run { state: Mutex::new(state), pool, interrupt })
    }

    /// Does what may take long, without the GIL and until Ctrl-C.
    fn work<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
        self.pool.run_interruptibly(py, &self.interrupt, work)
    }

    fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        exclusive(&self.state, "search")
    }

    fn with_engine<T>(&self, act: impl FnOnce(&mut Engine<'_>) -> T) -> PyResult<T> {
        Ok(self.state()?.held.with_dependent_mut(|_, engine| act(engine)))
    }

    /// Asks what only a search knows. For an iteration, the answer is the default.
    fn with_search<T: Default>(&self, act: impl FnOnce(&mut Search<'_>) -> T) -> PyResult<T> {
        self.with_engine(|engine| if let Engine::Search(search) = engine { act(search) } else { T::default() })
    }
}

#[pymethods]
impl Run {
    #[staticmethod]
    fn search(py: Python<'_>, model: &Model, settings: Settings) -> PyResult<Run> {
        let path = settings.checkpoint.clone();
        let interval = settings.interval();
        let earlier = settings.start_from.clone();
        Run::start(py, model, &settings, None, |model, settings| {
            let known = earlier.iter().map(|path| leaders(path, model)).collect::<Result<Vec<_>, _>>()?;
            let settings = &settings.clone().start_from(known.concat());
            let Some(path) = path else { return Ok(Engine::Search(Search::new(model, settings)?.into())) };
            let mut checkpoint = Checkpoint::open(path, model, settings)?;
            if let Some(interval) = interval {
                checkpoint = checkpoint.every(interval);
            }
            Ok(Engine::Search(Search::with_checkpoint(model, settings, checkpoint)?.into()))
        })
    }

    /// The search of which these are the checkpoints of all shards.
    #[staticmethod]
    fn of_shards(py: Python<'_>, model: &Model, settings: Settings, paths: Vec<PathBuf>) -> PyResult<Run> {
        Run::start(py, model, &settings, None, |model, _| Ok(Engine::Search(Merge::open(paths)?.search(model)?.into())))
    }

    /// The most results if there is a limit, and whether they are only counted.
    fn goal(&self) -> PyResult<(Option<usize>, bool)> {
        self.with_search(|search| match search.goal() {
            Goal::Top(wanted) => (Some(wanted), false),
            Goal::All => (None, false),
            Goal::Count => (None, true),
        })
    }

    #[staticmethod]
    fn iterate(py: Python<'_>, model: &Model, settings: Settings) -> PyResult<Run> {
        let path = settings.checkpoint.clone();
        let interval = settings.interval().unwrap_or(INTERVAL);
        Run::start(py, model, &settings, None, |model, settings| {
            let Some(path) = path else { return Ok(Engine::Iteration(Iteration::new(model, settings)?.into())) };
            let checkpoint = IterationCheckpoint::open(path, model, settings)?.every(interval);
            Ok(Engine::Iteration(Iteration::with_checkpoint(model, settings, checkpoint)?.into()))
        })
    }

    /// A search of the candidates that it is fed, a batch in each step.
    #[staticmethod]
    fn merge(py: Python<'_>, model: &Model, settings: Settings) -> PyResult<Run> {
        let (sender, receiver) = channel();
        let batches = std::iter::from_fn(move || match receiver.try_recv() {
            Err(TryRecvError::Disconnected) => None,
            // The search must not wait for Python, which feeds it between two steps.
            Err(TryRecvError::Empty) => Some(Vec::new()),
            Ok(batch) => Some(batch),
        });
        Run::start(py, model, &settings, Some(sender), |model, settings| {
            Ok(Engine::Search(Search::among(model, settings, batches)?.into()))
        })
    }

    /// Gives a merge candidate numbers of 16 bytes each, or says that there are no more.
    fn feed(&self, numbers: Option<&[u8]>) -> PyResult<()> {
        let sender = &mut self.state()?.sender;
        match sender.as_ref().zip(numbers) {
            Some((sender, bytes)) => {
                let batch = bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes).collect();
                // A search that has ended wants no more.
                sender.send(batch).ok();
            }
            None => *sender = None,
        }
        Ok(())
    }

    /// Works for a moment, and says whether there may be more to do.
    fn advance(&self, py: Python<'_>) -> PyResult<bool> {
        let State { held, ready, .. } = &mut *self.state()?;
        let work = || {
            let columns = held.with_dependent_mut(|_, engine| match engine {
                Engine::Search(search) => search.next_columns(),
                Engine::Iteration(iteration) => iteration.next_columns(),
            });
            let Some(columns) = columns? else { return Ok(false) };
            ready.append(&columns);
            Ok(true)
        };
        self.work(py, work)?.map_err(of_search)
    }

    /// The same for a shard: the numbers of its next results in 16 bytes each, or none at the end.
    fn advance_numbers(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        let bytes = |numbers: &[u128]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        let next = |search: &mut Search<'_>| search.next_numbers().map(|numbers| numbers.map(bytes)).transpose();
        let outcome = self.pool.run(py, || self.with_search(next))?;
        outcome.transpose().map_err(of_search)
    }

    fn take(&self) -> PyResult<Batch> {
        let State { held, ready, .. } = &mut *self.state()?;
        Ok(Batch(std::mem::replace(ready, Columns::new(held.borrow_owner()))))
    }

    /// Whether the next step only reports results that have been found.
    fn has_unread(&self) -> PyResult<bool> {
        self.with_search(|search| search.has_unread())
    }

    /// Saves any checkpoint and lets go of it, and ends the search.
    fn stop(&self, py: Python<'_>) -> PyResult<()> {
        let stop = |engine: &mut Engine<'_>| match engine {
            Engine::Search(search) => {
                let saved = search.save();
                search.stop();
                saved
            }
            Engine::Iteration(iteration) => iteration.save_and_release(),
        };
        self.pool.run(py, || self.with_engine(stop))?.map_err(of_search)
    }

    fn bar(&self) -> PyResult<Option<u128>> {
        self.with_search(|search| search.bar())
    }

    fn is_out_of_time(&self) -> PyResult<bool> {
        self.with_search(|search| search.is_out_of_time())
    }

    fn bound<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        number(py, self.pool.run(py, || self.with_search(|search| search.bound()))?)
    }

    /// The best score and the bound, in words.
    fn scores(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.pool.run(py, || self.with_search(|search| trommel::text::scores(search)))
    }

    /// How many candidates are dealt with from the first on, the results among them, and the keys of those.
    fn settled<'py>(&self, py: Python<'py>) -> PyResult<Option<(u128, u128, Bound<'py, PyBytes>)>> {
        let Some(snapshot) = self.with_search(|search| search.snapshot())? else { return Ok(None) };
        let keys = PyBytes::new(py, bytemuck::cast_slice(&snapshot.keys));
        // What one round of several has settled is open again in the next.
        let covered = if snapshot.has_rounds() && !snapshot.is_complete { 0 } else { snapshot.settled.covered };
        Ok(Some((covered, snapshot.settled.results, keys)))
    }

    /// The numbers of the results that a question holds so far, before its goal cuts them.
    fn kept(&self) -> PyResult<Vec<u128>> {
        // The snapshot of any other goal may copy very many keys.
        let snapshot =
            self.with_search(|search| matches!(search.goal(), Goal::Top(_)).then(|| search.snapshot())?)?;
        Ok(snapshot.filter(|snapshot| snapshot.has_rounds()).map(|snapshot| snapshot.kept).unwrap_or_default())
    }

    fn is_per_row(&self) -> PyResult<bool> {
        self.with_search(|search| search.is_per_row())
    }

    fn hint(&self) -> PyResult<Option<String>> {
        self.with_search(|search| search.hint().map(str::to_owned))
    }

    fn take_warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let State { held, unchecked, .. } = &mut *self.state()?;
        self.work(py, || match unchecked.take() {
            Some(settings) => trommel::index_warnings(held.borrow_owner(), &settings).unwrap_or_default(),
            None => held.with_dependent_mut(|_, engine| match engine {
                Engine::Search(search) => search.take_warnings(),
                Engine::Iteration(iteration) => iteration.take_warnings(),
            }),
        })
    }

    /// The same for a shard, whose indices the driver checks.
    fn take_device_warnings(&self) -> PyResult<Vec<String>> {
        self.with_search(|search| search.take_device_warnings())
    }

    fn faulted(&self, py: Python<'_>) -> PyResult<Option<u128>> {
        self.work(py, || self.with_search(|search| search.faulted()))?
    }

    fn progress(&self) -> PyResult<Progress> {
        self.with_engine(|engine| match engine {
            Engine::Search(search) => {
                let progress = search.progress();
                (progress.candidates, progress.covered, progress.evaluated, progress.results, None)
            }
            Engine::Iteration(iteration) => {
                let standing = iteration.standing();
                let stopped = standing.finished + standing.dropped;
                (standing.started, stopped, standing.started, standing.finished, Some(standing.steps.saturating_sub(1)))
            }
        })
    }

    fn device(&self) -> PyResult<String> {
        self.with_engine(|engine| match engine {
            Engine::Search(search) => search.processor().to_string(),
            Engine::Iteration(iteration) => iteration.processor().to_string(),
        })
    }

    fn obstacle(&self, py: Python<'_>) -> PyResult<Option<String>> {
        let obstacle = |engine: &mut Engine<'_>| match engine {
            Engine::Search(search) => search.obstacle(),
            Engine::Iteration(iteration) => iteration.obstacle(),
        };
        Ok(self.work(py, || self.with_engine(obstacle))??.map(|obstacle| obstacle.to_string()))
    }
}
