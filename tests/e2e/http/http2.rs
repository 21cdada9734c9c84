use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::Response;
use h2::server::SendResponse;
use testpion_tests::Project;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::{errors, passes, tls_config};

const STREAMS: u32 = 40;

/// A project whose `{{baseUrl}}` speaks only HTTP/2, and leaves each request to `answer`.
pub fn serving(answer: impl Fn(SendResponse<Bytes>) + Clone + Send + 'static) -> (Project, Runtime) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let mut config = tls_config(&made.cert, &made.signing_key);
    config.alpn_protocols = vec![b"h2".to_vec()];
    let (acceptor, runtime) = (tokio_rustls::TlsAcceptor::from(Arc::new(config)), Runtime::new().unwrap());
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let project = Project::with_base_url(&format!("https://{}", listener.local_addr().unwrap()));
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (secured, answer) = (acceptor.accept(stream), answer.clone());
            tokio::spawn(async move {
                let stream = secured.await.ok()?;
                let opening = h2::server::Builder::new().max_concurrent_streams(STREAMS).handshake(stream);
                let mut connection = opening.await.ok()?;
                while let Some(Ok((_, response))) = connection.accept().await {
                    answer(response);
                }
                Some(())
            });
        }
    });
    (project, runtime)
}

/// Runs more steps than a connection has streams, against a server that answers once all are there.
pub fn all_reach_the_server_at_once(run: impl FnOnce(&Project, &[&str])) {
    let workers = 2 * STREAMS as usize;
    let all_here = Arc::new(tokio::sync::Barrier::new(workers));
    let (project, _serving) = serving(move |mut response| {
        let all_here = all_here.clone();
        tokio::spawn(async move {
            all_here.wait().await;
            response.send_response(Response::new(()), true).map(drop)
        });
    });
    project.write("tests/a.yaml", "- url: '{{baseUrl}}'\n".repeat(workers));
    run(&project, &["test", "-k", "-c", &workers.to_string()]);
}

#[test]
fn workers_do_not_wait_for_one_connection() {
    all_reach_the_server_at_once(|project, command| drop(project.run(command).exits(0)));
}

#[test]
fn a_write_is_sent_again_only_if_the_server_says_that_it_did_not_take_it() {
    let seen = Arc::new(AtomicUsize::new(0));
    let count = seen.clone();
    let (project, _serving) = serving(move |mut response| match count.fetch_add(1, Ordering::Relaxed) {
        0..5 => response.send_reset(h2::Reason::REFUSED_STREAM),
        5 => drop(response.send_response(Response::new(()), true)),
        _ => response.send_reset(h2::Reason::INTERNAL_ERROR),
    });
    let step = "{ method: POST, url: '{{baseUrl}}', settings: { insecure: true } }";
    passes(&project, step);
    errors(&project, step, "network", "broke");
    assert_eq!(seen.load(Ordering::Relaxed), 7);
}
