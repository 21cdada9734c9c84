use std::path::Path;

use serde_json::{Value, json};
use testpion_format::dataset::Dataset;
use testpion_format::{ErrorKind, Result};

use super::*;

fn rows(dataset: Value, base: &Path) -> Result<Vec<Row>> {
    open(&serde_json::from_value::<Dataset>(dataset).unwrap(), base)?.collect()
}

fn file(name: &str, bytes: impl AsRef<[u8]>, mut dataset: Value) -> Result<Vec<Row>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    dataset["path"] = name.into();
    rows(dataset, folder.path())
}

fn values(rows: Result<Vec<Row>>) -> Value {
    rows.unwrap().into_iter().map(Row::into_map).collect()
}

#[test]
fn exports_read_as_clean_files_do() {
    let clean =
        json!([{"id": "007", "name": "Zoë, B", "price": "1.10"}, {"id": "8", "name": "Al", "price": ""}]);
    let comma = "id,name,price\n007,\"Zoë, B\",1.10\n8,Al,\n";
    let tabs = "id\tname\tprice\r\n007\tZoë, B\t1.10\r\n8\tAl\t\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(values(file("a.txt", utf16, json!({}))), clean);
    for (name, text) in [
        ("a.csv", comma.to_owned()),
        ("a.CSV", format!("\u{feff}{}", comma.replace('\n', "\r\n"))),
        ("a.csv", comma.replace('\n', "\r")),
        ("a.csv", comma.replace("\"Zoë, B\"", " \"Zoë, B\" ")),
        ("a.csv", format!("\n{}\n,,\n", comma.replace('\n', "\n\n"))),
        ("a.csv", format!("Customers,,\n{comma}")),
        ("a.csv", format!("Customers\nExported,today\n\n{comma}")),
        ("a.csv", format!("# people, for the sign-up test\n{comma}")),
        ("a.csv", "sep=;\nid;name;price;;\n007;Zoë, B;1.10;;\n8;Al".to_owned()),
        ("a.csv", "id ;name;price\n007;Zoë, B;1.10\n8;Al;\n".to_owned()),
        ("a.tsv", tabs.to_owned()),
        (
            "a.md",
            "# T\n\n| id | name | price |\n|--|:-:|--|\n| 007 | Zoë, B | 1.10 |\n| 8 | Al | |\n\nmore | text"
                .to_owned(),
        ),
    ] {
        assert_eq!(values(file(name, &text, json!({}))), clean, "{text:?}");
    }
    assert_eq!(values(file("a.csv", "tags\na;b\nc;d", json!({}))), json!([{"tags": "a;b"}, {"tags": "c;d"}]));
    assert_eq!(values(file("a.csv", ",n\n0,a", json!({}))), json!([{"column1": "0", "n": "a"}]));
}

#[test]
fn faults_name_their_line() {
    for (name, bytes, expected) in [
        ("a.csv", &b"a,b\r\n\r\n1,2\r\n1,2,3\r\n"[..], "a.csv:4: this row has more cells"),
        ("a.csv", b"price\n1,5\n2,5", "a.csv:2: this row has more cells"),
        ("a.csv", b"a,b\n1,\"2\n3,4\n", "a.csv:2: a quote is opened"),
        ("a.csv", b"a,b\n1,\"{\"c\":2}\"\n", "a.csv:2: a quoted cell in this row goes on"),
        ("a.csv", b"a,b\n1,2\n3,Zo\xEB\n", "a.csv:3: the text is not UTF-8"),
        ("a.csv", b"a,a\n1,2", "a.csv:1: two columns are named `a`"),
        ("a.jsonl", b"{}\n\n{\"a\":}", "a.jsonl:3:6: bad JSON"),
        ("a.json", b"[{},\n{},]", "a.json:2:4: bad JSON: trailing comma"),
        ("a.md", b"|a|\n|-|\n|1|\n\n|2|", "a.md:5: the table goes on"),
        ("a.xlsx", b"", "a.xlsx: a workbook"),
    ] {
        let error = file(name, bytes, json!({})).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn json_rows_are_found_and_keep_their_digits() {
    let read = |text: &str, dataset| values(file("a.json", text, dataset)).to_string();
    let row = r#"{"n":1.00,"big":1736184243098437392}"#;
    for text in [
        format!("[{row}]"),
        format!(r#"{{"data":[1],"records":[{row}]}}"#),
        format!(r#"{{"records":5,"data":[{row}]}}"#),
        row.to_owned(),
    ] {
        assert_eq!(read(&text, json!({})), format!("[{row}]"));
    }
    assert_eq!(read(r#"{"a":[0,{"b":["x"]}]}"#, json!({"recordsPath": "$.a[1].b"})), r#"[{"input":"x"}]"#);
    assert!(file("a.json", "{}", json!({"recordsPath": "a"})).unwrap_err().message.contains("no list"));
    assert_eq!(values(file("a.jsonl", "// note\n1\r\n\n{}", json!({}))), json!([{"input": 1}, {}]));
}

#[test]
fn rows_have_ids_and_typed_cells() {
    let text = "ID,v\na,1\nb,42\n,\"[1]\"\nd,4";
    let rows = file("a.csv", text, json!({"offset": 1, "limit": 2})).unwrap();
    assert_eq!(rows.iter().map(|row| (row.index, row.id.as_str())).collect::<Vec<_>>(), [(1, "b"), (2, "3")]);
    assert_eq!((rows[0].get("v"), rows[0].typed("v")), (Some(&json!("42")), Some(json!(42))));
    assert_eq!((rows[1].typed("v"), rows[1].structured("v")), (None, Some(json!([1]))));
    assert!(file("a.csv", text, json!({"idField": "key"})).unwrap_err().message.contains("ID, v"));
    for cell in ["007", "1.10", "+1", "-0", "1e3", "NaN", "inf", "TRUE", "9007199254740993", " 1", ""] {
        assert_eq!(typed_cell(cell), None, "{cell}");
    }
    assert_eq!(["0", "-1.5", "true"].map(typed_cell), [json!(0), json!(-1.5), json!(true)].map(Some));
}

#[test]
fn sqlite_is_only_read() {
    let folder = tempfile::tempdir().unwrap();
    let database = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
    database.execute_batch("CREATE TABLE t (id, v); INSERT INTO t VALUES (1, '007'), (2, NULL)").unwrap();
    let query =
        |query: Value, params| rows(json!({"path": "a.db", "query": query, "params": params}), folder.path());
    assert_eq!(
        values(query(json!("-- one\nSELECT v FROM t WHERE id = :n;"), json!({"n": 1}))),
        json!([{"v": "007"}])
    );
    for writes in
        ["DELETE FROM t", "WITH x AS (SELECT 1) DELETE FROM t RETURNING id", "SELECT 1; DELETE FROM t"]
    {
        assert!(query(json!(writes), Value::Null).is_err(), "{writes}");
    }
    assert_eq!(values(query(Value::Null, Value::Null)), json!([{"id": 1, "v": "007"}, {"id": 2, "v": null}]));
}

/// `.ci/services` starts the servers, each with a table `people` and a function `forget` that writes.
fn server_is_only_read(variable: &str, placeholder: &str, many: &str) {
    let Ok(address) = std::env::var(variable) else {
        // Written past the test harness, which hides what a passing test prints.
        return drop(std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: {variable} is not set\n").as_bytes(),
        ));
    };
    let query = |query: &str, params| {
        rows(json!({"connection": address, "query": query, "params": params}), Path::new(""))
    };
    for writes in ["DELETE FROM people", "SELECT forget()", "SELECT 1; DELETE FROM people"] {
        assert!(query(writes, Value::Null).is_err(), "{writes}");
    }
    let found = query(&format!("SELECT * FROM people WHERE id >= {placeholder} ORDER BY id;"), json!(["1"]));
    let expected = r#"[{"id":1,"name":"Zoë","price":1.10,"born":"2020-01-31","seen":"2020-01-31T08:05:00"},{"id":9007199254740993,"name":null,"price":null,"born":null,"seen":null}]"#;
    assert_eq!(values(found).to_string(), expected);
    assert_eq!(
        rows(json!({"path": address, "query": many, "limit": 200}), Path::new("")).unwrap().len(),
        200
    );

    let wrong = address.replace(":secret@", ":mistaken@");
    let error = rows(json!({"connection": wrong, "query": "SELECT 1"}), Path::new("")).unwrap_err();
    assert!(error.kind == ErrorKind::Connect && !error.message.contains("mistaken"), "{error}");
}

#[test]
fn postgres_is_only_read() {
    server_is_only_read("TESTPION_TEST_POSTGRES", "$1", "SELECT generate_series(1, 100000000) AS n");
}

#[test]
fn mysql_is_only_read() {
    server_is_only_read("TESTPION_TEST_MYSQL", "?", "SELECT seq FROM seq_1_to_100000000");
}
