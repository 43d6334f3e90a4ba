//! Trommel's workbench: one page that edits, runs and shows models and shader graphs, served on loopback.
//!
//! The page holds the whole state of its user's work, and sends it with each request. The server keeps only uploads.

mod folder;
mod guard;
mod inspect;
mod jobs;
mod notice;
mod page;
mod routes;
mod rows;
mod source;
mod uploads;
mod zoom;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use axum::serve::ListenerExt;
use tokio::sync::Semaphore;
use trommel::{Backend, graph};

use folder::Folder;
use guard::Guard;
use uploads::Uploads;

/// The stack of a job's thread. It is as much as a program's main thread has, so that what the command can compile
/// compiles here too.
const STACK_BYTES: usize = 8 << 20;

/// What a workbench serves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The model or the document that the page opens with. It must lie in the folder.
    pub file: Option<PathBuf>,
    /// No file outside it is read. The default is that of the file, or else the working directory.
    pub folder: Option<PathBuf>,
    /// The port, or 0 for any that is free.
    pub port: u16,
    /// What does the work.
    pub backend: Backend,
    /// Files by their paths. The models and documents among them make the menu.
    pub examples: &'static [(&'static str, &'static [u8])],
}

/// What all requests share.
struct Bench {
    options: Options,
    folder: Folder,
    uploads: Mutex<Uploads>,
    job_slots: Semaphore,
    graph_backend: OnceLock<Result<graph::Backend, trommel::Error>>,
}

impl Bench {
    fn uploads(&self) -> MutexGuard<'_, Uploads> {
        self.uploads.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A workbench that has its port.
pub struct Server {
    listener: TcpListener,
    guard: Guard,
    bench: Bench,
}

impl Server {
    /// Checks the file and the folder, and listens. An error is a sentence that names the cause.
    pub fn bind(options: Options) -> Result<Server, String> {
        let folder = Folder::new(options.folder.as_deref(), options.file.as_deref())?;
        if let Some(file) = &options.file {
            // A file that cannot be read is refused at once, and not only when the page asks for it.
            folder.text(file)?;
        }
        let cannot_listen = |cause: io::Error| format!("cannot listen on port {}: {cause}", options.port);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).map_err(cannot_listen)?;
        let guard = listener.local_addr().and_then(|address| Guard::new(address.port())).map_err(cannot_listen)?;
        let job_slots = Semaphore::new(jobs::MOST);
        let bench = Bench { options, folder, uploads: Mutex::default(), job_slots, graph_backend: OnceLock::new() };
        Ok(Server { listener, guard, bench })
    }

    /// The address of the page. It holds the token, without which every request is refused.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// Serves until the process ends.
    pub fn run(self) -> io::Result<()> {
        let Server { listener, guard, bench } = self;
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build();
        runtime?.block_on(async {
            // A small message must not wait for the one before it to be acknowledged.
            let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
                stream.set_nodelay(true).ok();
            });
            axum::serve(listener, guard.protect(routes::router(bench))).await
        })
    }
}
