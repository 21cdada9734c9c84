//! The requests that a breakpoint has stopped.

use parking_lot::Mutex;
use testpion_traffic::Request;
use tokio::sync::oneshot;

/// A request that waits for a [`Decision`]. Not masked.
#[derive(Clone, Debug)]
pub struct Held {
    pub id: u64,
    pub request: Request,
}

#[derive(Debug)]
pub enum Decision {
    /// Sends the request, with any edits.
    Continue(Box<Request>),
    /// The client gets a 502.
    Drop,
}

#[derive(Default)]
pub(crate) struct Holds(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    last_id: u64,
    requests: Vec<(Held, oneshot::Sender<Decision>)>,
}

impl Holds {
    pub fn hold(&self, request: Request) -> oneshot::Receiver<Decision> {
        let (sender, receiver) = oneshot::channel();
        let mut waiting = self.0.lock();
        waiting.last_id += 1;
        let held = Held { id: waiting.last_id, request };
        waiting.requests.push((held, sender));
        receiver
    }

    /// The one that has waited longest, and how many wait. A client that gave up waits no more.
    pub fn first(&self) -> Option<(Held, usize)> {
        let mut waiting = self.0.lock();
        waiting.requests.retain(|(_, sender)| !sender.is_closed());
        Some((waiting.requests.first()?.0.clone(), waiting.requests.len()))
    }

    pub fn release(&self, id: u64, decision: Decision) {
        let mut waiting = self.0.lock();
        if let Some(at) = waiting.requests.iter().position(|(held, _)| held.id == id) {
            let _ = waiting.requests.remove(at).1.send(decision);
        }
    }
}
