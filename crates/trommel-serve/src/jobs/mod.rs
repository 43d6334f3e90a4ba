//! Runs. Each has a thread and a WebSocket, whose first message is the order, and ends when that closes.

mod graph;
mod iterate;
mod search;

use std::sync::{Arc, mpsc};

use axum::extract::ws::{Message, WebSocket};
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::Processor;

use crate::Bench;
use crate::notice::Notice;

/// The most that run at once: enough for several pages, while each holds a thread and its memory.
pub const MOST: usize = 16;
/// The most messages that may wait for a job. The page waits for its answers, so a sender that gets further ahead is
/// cut off, and cannot fill the memory.
const MOST_INCOMING: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Search(search::Order),
    Iterate(iterate::Order),
    Graph(graph::Order),
}

/// Why a job ends early.
enum Halt {
    Closed,
    Failed(Notice),
}

impl<T: Into<Notice>> From<T> for Halt {
    fn from(cause: T) -> Halt {
        Halt::Failed(cause.into())
    }
}

/// A job's end of its socket.
struct Link {
    incoming: mpsc::Receiver<Message>,
    /// It holds one message, so a job waits for a slow page.
    outgoing: tokio::sync::mpsc::Sender<Message>,
}

impl Link {
    fn send(&self, message: Message) -> Result<(), Halt> {
        self.outgoing.blocking_send(message).map_err(|_| Halt::Closed)
    }

    fn say(&self, news: Value) -> Result<(), Halt> {
        self.send(Message::text(news.to_string()))
    }

    fn receive(&self) -> Result<Message, Halt> {
        self.incoming.recv().map_err(|_| Halt::Closed)
    }

    fn hear<T: serde::de::DeserializeOwned>(&self) -> Result<T, Halt> {
        Ok(serde_json::from_slice(&self.receive()?.into_data()).map_err(Notice::new)?)
    }

    /// Any message to a search or an iteration means that.
    fn is_told_to_stop(&self) -> Result<bool, Halt> {
        match self.incoming.try_recv() {
            Err(mpsc::TryRecvError::Disconnected) => Err(Halt::Closed),
            incoming => Ok(incoming.is_ok()),
        }
    }
}

/// What does the work, as the status line names it.
fn device(processor: &Processor) -> String {
    format!("{} ({processor})", processor.backend())
}

fn run(bench: &Bench, link: &Link) -> Result<(), Halt> {
    let order = link.hear()?;
    let _slot =
        bench.job_slots.try_acquire().map_err(|_| Notice::new(format!("{MOST} runs are under way; stop one")))?;
    match order {
        Order::Search(order) => search::run(bench, link, &order),
        Order::Iterate(order) => iterate::run(bench, link, &order),
        Order::Graph(order) => graph::run(bench, link, &order),
    }
}

pub async fn serve(bench: Arc<Bench>, mut socket: WebSocket) {
    let (to_job, incoming) = mpsc::sync_channel(MOST_INCOMING);
    let (outgoing, mut from_job) = tokio::sync::mpsc::channel(1);
    tokio::task::spawn_blocking(move || {
        let link = Link { incoming, outgoing };
        if let Err(Halt::Failed(error)) = run(&bench, &link) {
            link.say(json!({"error": error})).ok();
        }
    });
    let mut is_open = true;
    while is_open {
        is_open = tokio::select! {
            message = from_job.recv() => match message {
                Some(message) => socket.send(message).await.is_ok(),
                None => false,
            },
            received = socket.recv() => match received {
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => true,
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(message)) => !matches!(to_job.try_send(message), Err(mpsc::TrySendError::Full(_))),
            },
        };
    }
    // The job ends when it finds its channels closed.
    drop(to_job);
    drop(from_job);
    // To hang up before the page does could lose the last message.
    socket.send(Message::Close(None)).await.ok();
    while let Some(Ok(_)) = socket.recv().await {}
}
