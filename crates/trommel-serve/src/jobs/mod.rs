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
use crate::trouble::Trouble;

/// The most that run at once.
pub const MOST: usize = 16;
/// The most messages that may wait for a job.
const MOST_UNHEARD: usize = 4;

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
    Failed(Trouble),
}

impl<T: Into<Trouble>> From<T> for Halt {
    fn from(cause: T) -> Halt {
        Halt::Failed(cause.into())
    }
}

/// A job's end of its socket.
struct Link {
    heard: mpsc::Receiver<Message>,
    /// It holds one message, so a job waits for a slow page.
    said: tokio::sync::mpsc::Sender<Message>,
}

impl Link {
    fn send(&self, message: Message) -> Result<(), Halt> {
        self.said.blocking_send(message).map_err(|_| Halt::Closed)
    }

    fn say(&self, news: Value) -> Result<(), Halt> {
        self.send(Message::text(news.to_string()))
    }

    fn receive(&self) -> Result<Message, Halt> {
        self.heard.recv().map_err(|_| Halt::Closed)
    }

    fn hear<T: serde::de::DeserializeOwned>(&self) -> Result<T, Halt> {
        Ok(serde_json::from_slice(&self.receive()?.into_data()).map_err(Trouble::new)?)
    }

    /// Any message to a search or an iteration means that.
    fn is_told_to_stop(&self) -> Result<bool, Halt> {
        match self.heard.try_recv() {
            Err(mpsc::TryRecvError::Disconnected) => Err(Halt::Closed),
            heard => Ok(heard.is_ok()),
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
        bench.job_slots.try_acquire().map_err(|_| Trouble::new(format!("{MOST} runs are under way; stop one")))?;
    match order {
        Order::Search(order) => search::run(bench, link, &order),
        Order::Iterate(order) => iterate::run(bench, link, &order),
        Order::Graph(order) => graph::run(bench, link, &order),
    }
}

pub async fn serve(bench: Arc<Bench>, mut socket: WebSocket) {
    let ((tell, heard), (said, mut news)) = (mpsc::sync_channel(MOST_UNHEARD), tokio::sync::mpsc::channel(1));
    tokio::task::spawn_blocking(move || {
        let link = Link { heard, said };
        if let Err(Halt::Failed(error)) = run(&bench, &link) {
            link.say(json!({"error": error})).ok();
        }
    });
    let mut is_open = true;
    while is_open {
        is_open = tokio::select! {
            news = news.recv() => match news {
                Some(news) => socket.send(news).await.is_ok(),
                None => false,
            },
            heard = socket.recv() => match heard {
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => true,
                Some(Ok(Message::Close(_)) | Err(_)) | None => false,
                Some(Ok(message)) => !matches!(tell.try_send(message), Err(mpsc::TrySendError::Full(_))),
            },
        };
    }
    drop((tell, news));
    // To hang up before the page does could lose the last message.
    socket.send(Message::Close(None)).await.ok();
    while let Some(Ok(_)) = socket.recv().await {}
}
