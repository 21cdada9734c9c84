//! Several clients for one way of connecting, since each keeps a single HTTP/2 connection to a server.

use std::sync::Arc;

/// Servers allow about 100 at once on an HTTP/2 connection. More would wait here, and that would count as
/// the server's time.
const REQUESTS_PER_LANE: usize = 32;

/// A request holds its lane until its response has ended, so the count of clones tells how busy that is.
pub struct Lanes<Client>(Vec<Arc<Client>>);

impl<Client> Default for Lanes<Client> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Client> Lanes<Client> {
    pub fn with_room(&self) -> Option<Arc<Client>> {
        self.0.iter().find(|lane| Arc::strong_count(lane) <= REQUESTS_PER_LANE).cloned()
    }

    pub fn add(&mut self, client: Client) -> Arc<Client> {
        self.0.push_mut(Arc::new(client)).clone()
    }
}
