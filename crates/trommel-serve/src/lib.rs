//! Trommel's workbench: one page that edits, runs and shows models and shader graphs, served on loopback.

mod guard;
mod page;
mod routes;
mod socket;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use axum::serve::ListenerExt;
use tokio::sync::Semaphore;
use trommel::{Backend, Tuning};
use trommel_workbench::{Bench, Folder, Setup};

use guard::Guard;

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
    /// It serves tests.
    #[doc(hidden)]
    pub tuning: Tuning,
}

/// What all requests share.
struct Shared {
    bench: Bench,
    job_slots: Semaphore,
}

/// A workbench that has its port.
pub struct Server {
    listener: TcpListener,
    guard: Guard,
    shared: Shared,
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
        let Options { file, backend, examples, tuning, .. } = options;
        let bench = Bench::new(Setup { file, folder, backend, examples, tuning });
        Ok(Server { listener, guard, shared: Shared { bench, job_slots: Semaphore::new(socket::MOST) } })
    }

    /// The address of the page. It holds the token, without which every request is refused.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// Serves until the process ends.
    pub fn run(self) -> io::Result<()> {
        let Server { listener, guard, shared } = self;
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build();
        runtime?.block_on(async {
            // A small message must not wait for the one before it to be acknowledged.
            let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
                stream.set_nodelay(true).ok();
            });
            axum::serve(listener, guard.protect(routes::router(shared))).await
        })
    }
}
