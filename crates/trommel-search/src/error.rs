//! Why a search can fail.

use std::ops::Range;

use trommel_space::Problem;

/// Why a search did not give its answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The range to search runs backwards, or starts past the space.
    #[error("the range {}..{} {}", range.start, range.end, range_fault(range, *size))]
    Range {
        /// The range.
        range: Range<u128>,
        /// The size of the space.
        size: u128,
    },
    /// There is no such shard.
    #[error("there is no shard {shard} of {shards}; they are numbered from 1")]
    Shard {
        /// The one asked for.
        shard: u32,
        /// How many there are.
        shards: u32,
    },
    /// No candidate has this number.
    #[error("there is no candidate {number}; the space has {size}, numbered from 0")]
    Number {
        /// The number.
        number: u128,
        /// The size of the space.
        size: u128,
    },
    /// A problem with dynamics was given to a search.
    #[error("this model has a `state`, so it is one for `iterate`")]
    HasState,
    /// A problem without dynamics was given to an iteration.
    #[error("this model has no `state`, so it is one for `search`")]
    NoState,
    /// Too many candidates meet the requirements of an iteration.
    #[error(
        "at most {most} candidates of this model can iterate at once, and more would start; take a range of them at a time"
    )]
    Population {
        /// The limit, which is lower for a large state.
        most: u128,
    },
    /// What is asked makes no sense, in itself or for this model.
    #[error("{0}")]
    Question(String),
    /// A snapshot does not fit the search that it was given to.
    #[error("the snapshot is of another search")]
    ForeignSnapshot,
    /// A checkpoint cannot be read or merged, or is not one that this search can use.
    #[error("{0}")]
    BadCheckpoint(String),
    /// A checkpoint could not be written.
    #[error("{0}")]
    Unsaved(String),
    /// `distinct` met more keys than it can remember.
    #[error(
        "`distinct` met more than its limit of {most} different keys; search a range at a time, or rank the results"
    )]
    TooManyKeys {
        /// The limit.
        most: usize,
    },
    /// A loop of the model ran out of turns. This is the whole message, with the loop's place.
    #[error("{0}")]
    Overrun(String),
    /// The flag of [`Settings::interrupt`](crate::Settings::interrupt) is set. Unlike the others, this one passes.
    #[error("interrupted")]
    Interrupted,
    /// The GPU failed.
    #[error(transparent)]
    Gpu(#[from] trommel_gpu::Error),
    /// Native code could not be made, or not at the width asked for.
    #[error(transparent)]
    Cpu(#[from] trommel_cpu::Error),
    /// The threads could not be started.
    #[error("the threads could not be started: {0}")]
    Threads(String),
    /// Trommel built a kernel that is not valid, which is a bug.
    #[error(transparent)]
    Kernel(#[from] trommel_ir::Invalid),
}

impl Error {
    /// Whether the cause lies in what was asked for, and not in the run.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Error::Range { .. }
            | Error::Shard { .. }
            | Error::Number { .. }
            | Error::HasState
            | Error::NoState
            | Error::Population { .. }
            | Error::Question(_)
            | Error::BadCheckpoint(_) => true,
            Error::Cpu(cause) => matches!(cause, trommel_cpu::Error::Width(_)),
            Error::ForeignSnapshot
            | Error::Unsaved(_)
            | Error::TooManyKeys { .. }
            | Error::Overrun(_)
            | Error::Interrupted
            | Error::Gpu(_)
            | Error::Threads(_)
            | Error::Kernel(_) => false,
        }
    }

    /// The message as the command prints it.
    pub fn rendered(&self) -> String {
        if let Error::Overrun(message) = self { message.clone() } else { format!("error: {self}") }
    }

    /// The error for the loop at this place in [`Problem::overruns`].
    pub fn overrun(problem: &Problem, place: usize) -> Error {
        Error::Overrun(problem.overruns[place].clone())
    }
}

fn range_fault(range: &Range<u128>, size: u128) -> String {
    if range.start > range.end {
        "runs backwards".to_owned()
    } else {
        format!("starts past the {size} candidates of the space")
    }
}
