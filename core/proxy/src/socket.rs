//! Passes a connection on after it has left HTTP, and records a WebSocket's messages on the way.

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use testpion_traffic::socket::Direction;
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};

use crate::tee::Recording;

const BUFFER: usize = 16 << 10;

pub async fn pass(client: OnUpgrade, server: OnUpgrade, recording: Recording) {
    let (Ok(client), Ok(server)) = (client.await, server.await) else { return };
    let (mut client, mut server) = (TokioIo::new(client), TokioIo::new(server));
    let headers = recording.exchange.response.as_ref().map(|response| &response.headers);
    let protocol = headers.and_then(|headers| testpion_format::result::header(headers, "upgrade"));
    if !protocol.is_some_and(|name| name.eq_ignore_ascii_case("websocket")) {
        drop(recording);
        let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
        return;
    }
    let recording = Mutex::new(recording);
    let ((from_client, to_client), (from_server, to_server)) =
        (tokio::io::split(client), tokio::io::split(server));
    // A connection that breaks has ended like any other.
    let _ = tokio::try_join!(
        copy(from_client, to_server, Direction::Sent, &recording),
        copy(from_server, to_client, Direction::Received, &recording),
    );
}

async fn copy(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    direction: Direction,
    recording: &Mutex<Recording>,
) -> std::io::Result<()> {
    let mut buffer = vec![0; BUFFER];
    loop {
        let length = from.read(&mut buffer).await?;
        if length == 0 {
            return to.shutdown().await;
        }
        recording.lock().transcript.get_or_insert_default().take(direction, &buffer[..length]);
        to.write_all(&buffer[..length]).await?;
        to.flush().await?;
    }
}
