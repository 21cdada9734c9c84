//! Large collections from other tools: imported, and imported again as an update.

use serde_json::{Value, json};
use testpion_tests::Project;

use crate::Bench;

const REQUESTS: usize = 1_000;

pub fn run(bench: &Bench) {
    let (project, numbers) = (Project::new(), 0..bench.size(REQUESTS));
    println!("{} requests, each source twice", numbers.len());
    let url = |number: usize| format!("{{{{baseUrl}}}}/items/{number}");

    project.write(
        "bruno/bruno.json",
        json!({ "version": "1", "name": "Bruno", "type": "collection" }).to_string(),
    );
    for number in numbers.clone() {
        let meta = format!("meta {{\n  name: Item {number}\n  type: http\n}}\n");
        let text =
            format!("{meta}\nget {{\n  url: {}\n}}\n\nassert {{\n  res.status: eq 200\n}}\n", url(number));
        project.write(format!("bruno/area{}/{number}.bru", number / 500), text);
    }

    let in_text = |number| format!("### Item {number}\nPOST {}\n\n{{\"count\": 1}}\n\n", url(number));
    project.write("requests.http", numbers.clone().map(in_text).collect::<String>());

    let resource = |number| json!({ "_id": format!("req_{number}"), "_type": "request", "parentId": "wrk_1", "name": format!("Item {number}"), "method": "GET", "url": url(number) });
    let top = json!({ "_id": "wrk_1", "_type": "workspace", "name": "Insomnia" });
    let resources: Value = numbers.clone().map(resource).chain([top]).collect();
    project.write(
        "insomnia.json",
        json!({ "_type": "export", "__export_format": 4, "resources": resources }).to_string(),
    );

    let item = |number| json!({ "name": format!("Item {number}"), "request": { "method": "GET", "url": url(number) } });
    let info = json!({ "name": "Postman", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json" });
    project.write(
        "postman.json",
        json!({ "info": info, "item": numbers.map(item).collect::<Value>() }).to_string(),
    );

    for source in ["bruno", "requests.http", "insomnia.json", "postman.json"] {
        for _ in 0..2 {
            bench.command(&project, &format!("import {source}"));
        }
    }
    bench.tools(&project, [("import", json!({ "path": "postman.json" }))]);
}
