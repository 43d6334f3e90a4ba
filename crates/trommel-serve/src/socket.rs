//! A job's line to the page. Each has a thread and a WebSocket.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use axum::extract::ws::{Message, WebSocket};
use trommel_workbench::{Line, Message as Told, failure};

use crate::Shared;

/// The most that run at once: enough for several pages, while each holds a thread and its memory.
pub const MOST: usize = 16;
/// The most messages that may wait for a job. The page waits for its answers, so a sender that gets further ahead is
/// cut off, and cannot fill the memory.
const MOST_INCOMING: usize = 4;

struct Channels {
    incoming: mpsc::Receiver<Message>,
    /// It holds one message, so a job waits for a slow page.
    outgoing: tokio::sync::mpsc::Sender<Message>,
    stop: Arc<AtomicBool>,
}

impl Line for Channels {
    fn send(&self, message: Told) -> bool {
        let message = match message {
            Told::Text(text) => Message::text(text),
            Told::Bytes(bytes) => Message::binary(bytes),
        };
        self.outgoing.blocking_send(message).is_ok()
    }

    fn receive(&self) -> Option<Vec<u8>> {
        self.incoming.recv().ok().map(|message| message.into_data().into())
    }

    fn stop_flag(&self) -> &Arc<AtomicBool> {
        &self.stop
    }

    fn pause(&self) -> Pin<Box<dyn Future<Output = ()> + '_>> {
        Box::pin(async {})
    }
}

pub async fn serve(shared: Arc<Shared>, mut socket: WebSocket) {
    let (to_job, incoming) = mpsc::sync_channel(MOST_INCOMING);
    let (outgoing, mut from_job) = tokio::sync::mpsc::channel(1);
    let stop = Arc::<AtomicBool>::default();
    let line = Channels { incoming, outgoing, stop: stop.clone() };
    tokio::task::spawn_blocking(move || match shared.job_slots.try_acquire() {
        Ok(_slot) => pollster::block_on(shared.bench.run(&line)),
        Err(_) => {
            line.send(Told::Text(failure(format!("{MOST} runs are under way; stop one")).to_string()));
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
                Some(Ok(Message::Text(text))) if text == "\"stop\"" => {
                    stop.store(true, Ordering::Relaxed);
                    true
                }
                Some(Ok(message)) => !matches!(to_job.try_send(message), Err(mpsc::TrySendError::Full(_))),
            },
        };
    }
    // The job ends when it finds its channels closed.
    stop.store(true, Ordering::Relaxed);
    drop(to_job);
    drop(from_job);
    // To hang up before the page does could lose the last message.
    socket.send(Message::Close(None)).await.ok();
    while let Some(Ok(_)) = socket.recv().await {}
}
