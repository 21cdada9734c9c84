//! Masking, and the preview of a large response.

use std::hint::black_box;
use std::sync::Arc;

use serde_json::{Value, json};
use testpion_checks::{Body, Subject};
use testpion_ops::ai::{Planned, Task, TaskInput};
use testpion_ops::{Context, Surface};
use testpion_privacy::{Level, Masker, Policy};
use testpion_runner::Live;
use testpion_tests::Project;

use crate::Bench;

const SIZE: usize = 10_000_000;

/// Orders, each with an address to mask and with ids, times and prices to leave alone.
fn orders() -> String {
    let order = |id: usize| {
        json!({
            "id": 1_000_000 + id, "state": "shipped", "createdAt": "2026-10-17T15:40:00Z", "price": 19.99,
            "customer": {"name": "Ann Lee", "email": format!("ann{id}@example.com"), "city": "Oslo"},
            "note": "Leave the parcel with the neighbour if nobody is at home in the afternoon.",
            "lines": [{"sku": format!("SKU-{id}"), "count": 2}],
        })
    };
    json!({"items": (0..SIZE / order(0).to_string().len()).map(order).collect::<Value>()}).to_string()
}

fn log() -> String {
    let line = |id: usize| {
        format!(
            "2026-10-17 15:40:00 INFO GET /orders/{id}?page=2&q=a%20b answered 200 in 12 ms for \"client\" token=t0k3n{id}\n"
        )
    };
    (0..SIZE / line(0).len()).map(line).collect()
}

pub fn run(bench: &Bench) {
    let masker = Masker::new((0..20).map(|number| format!("secret-value-{number}-9f8e7d")), [""; 0], b"key");
    let for_a_model = masker.redact(&[], Policy { level: Level::Full, mask_personal_data: true, room: 0 });
    let project = Project::new();
    let context = Context::new(Some(project.workspace()), project.home(), Surface::App);
    for (kind, text) in [("JSON", orders()), ("log", log())] {
        let rate = |name: &str, work: &dyn Fn()| {
            let time = bench.time(&format!("{name}, 10 MB of {kind}"), 7, work);
            println!("  {:.0} MB/s", text.len() as f64 / 1e6 / time.as_secs_f64());
        };
        rate("masking secrets", &|| drop(black_box(masker.text(&text))));
        rate("masking secrets, credentials and personal data", &|| drop(black_box(for_a_model.text(&text))));

        let subject = Subject { status: 200, body: Body::new(text.clone()), ..Subject::default() };
        let live = Some(Arc::new(Live { exchange: None, subject: Some(Arc::new(subject)) }));
        let input =
            TaskInput { provider: Some("mock".into()), live, ..TaskInput::new(Task::ExplainResponse) };
        bench.time(&format!("the preview of a 10 MB {kind} response"), 7, || {
            drop(black_box(Planned::new(&context, &input).unwrap()))
        });
    }
}
