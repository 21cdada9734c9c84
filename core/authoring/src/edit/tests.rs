use serde_json::json;

use super::source::Source;
use super::*;

fn at(path: &str) -> Path {
    let segment = |part: &str| part.parse().map_or_else(|_| Segment::Key(part.into()), Segment::Index);
    Path(path.split('.').map(segment).collect())
}

#[track_caller]
fn check(text: &str, edit: Edit, expected: &str) {
    assert_eq!(apply(text, std::slice::from_ref(&edit)).unwrap(), expected);
    let crlf = |text: &str| text.replace('\n', "\r\n");
    if text.contains('\n') {
        assert_eq!(apply(&crlf(text), &[edit]).unwrap(), crlf(expected));
    }
}

#[test]
fn set_keeps_comments_and_quotes() {
    let set = |path, value| Edit::Set(at(path), value);
    check("a: 1  # one\nb: 2\n", set("a", json!(5)), "a: 5  # one\nb: 2\n");
    check("a: 'x' # c\n", set("a", json!("it's")), "a: 'it''s' # c\n");
    check("a: \"x\"\n", set("a", json!("y")), "a: \"y\"\n");
    check("a: # c\nb: 2\n", set("a.k", json!("{{v}}")), "a: # c\n  k: \"{{v}}\"\nb: 2\n");
    check("a: x # c\nb: 2", set("a", json!("l1\nl2\n")), "a: | # c\n  l1\n  l2\nb: 2");
    check("a: x\n    # deep\n", set("a", json!("l1\nl2")), "a: \"l1\\nl2\"\n    # deep\n");
    check("a: | # c\n  old\nb: 2\n", set("a", json!(1)), "a: 1 # c\nb: 2\n");
    check("- { t: s, e: 200 } # c\n", set("0.e", json!([200, 201])), "- { t: s, e: [200, 201] } # c\n");
    check("\u{feff}é: 1\n", set("b.c", json!(true)), "\u{feff}é: 1\nb:\n  c: true\n");
    check("# only this", set("a", json!(1)), "# only this\na: 1\n");
    check("m:\n  a: 1 # c\n  z: 1.00\n", set("m", json!({"n": 0, "a": 2})), "m:\n  n: 0\n  a: 2 # c\n");
}

#[test]
fn items_come_and_go_in_the_lists_own_style() {
    let list = "tests:\n  # first\n  - id: a\n    url: u\n\n  # second\n  - id: b # bee\nnext: 1\n";
    check(
        list,
        Edit::Insert(at("tests").end(), json!({"id": "c"})),
        &list.replace("next", "\n  - id: c\nnext"),
    );
    check(list, Edit::Remove(at("tests.0.id")), &list.replace("id: a\n    ", ""));
    check(
        list,
        Edit::Move(at("tests.1"), 0),
        "tests:\n  # second\n  - id: b # bee\n\n  # first\n  - id: a\n    url: u\nnext: 1\n",
    );
    check("l:\n- a\n- b\n", Edit::Remove(at("l.0")), "l:\n- b\n");
    check("l: # c\n- a\nm: 1\n", Edit::Remove(at("l.0")), "l: [] # c\nm: 1\n");
    check("l: [a, b]\n", Edit::Insert(at("l.0"), json!("x,y")), "l: [\"x,y\", a, b]\n");
    check("l: []\n", Edit::Insert(at("l.0"), json!({"id": "a"})), "l:\n  - id: a\n");
    check("m: { a: 1, b: 2 }\n", Edit::RenameKey(at("m.a"), "c".into()), "m: { c: 1, b: 2 }\n");
    check("a: 1\n", Edit::Remove(at("b.c")), "a: 1\n");
}

#[test]
fn json_stays_json() {
    check(
        "{\n\t\"a\": [\n\t\t1.00\n\t]\n}\n",
        Edit::Insert(at("a.1"), json!({"k": "v"})),
        "{\n\t\"a\": [\n\t\t1.00,\n\t\t{\n\t\t\t\"k\": \"v\"\n\t\t}\n\t]\n}\n",
    );
    check("{\"a\":1}", Edit::Set(at("b"), json!("x")), "{\"a\":1, \"b\": \"x\"}");
}

#[test]
fn shared_values_change_only_where_asked() {
    let text = "a: &s { k: 1 }\nb: *s\nc:\n  <<: *s\n";
    assert_eq!(apply(text, &[Edit::Set(at("a.k"), json!(2))]).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(apply(text, &[Edit::Remove(at("c.k"))]).unwrap_err().kind, ErrorKind::Conflict);
    check(text, Edit::Set(at("b.k"), json!(2)), "a: &s { k: 1 }\nb:\n  k: 2\nc:\n  <<: *s\n");
    check(text, Edit::Set(at("c.k"), json!(2)), &format!("{text}  k: 2\n"));
}

#[test]
fn any_file_can_get_a_tests_list() {
    let nested = |text| nest_under_tests(text).unwrap();
    assert_eq!(nested("# top\n- url: u\n"), "# top\ntests:\n- url: u\n");
    assert_eq!(nested("[{\"url\": \"u\"}]"), "{ \"tests\": [{\"url\": \"u\"}] }");
    assert_eq!(
        nested("# top\nname: A # c\noutput: { a: 1 }\nscript: |\n  x\n\n  y\nurl: u\n"),
        "# top\noutput: { a: 1 }\ntests:\n  - name: A # c\n    script: |\n      x\n\n      y\n    url: u\n"
    );
}

const YAML_SAMPLE: &str = r#"# about the file
name: 'Sample'   # its name
defaults:
    headers: { Accept: "a/b",  X-N: 1.00 }  # odd spacing

tests:
# the first step
- id: one
  url: "{{base}}/é"
  empty:
  script: |
    line 1
    # not a comment

    line 3
  # the checks
  assertions:
    - { type: status, expected: 200 }   # ok
    - type: equals
      expected: [1, [2, 3], {}]

# the second step
-   id: two
    tags: [
      a,   # about a
      b
    ]
    nested:
      - - x
        - y
# the end
"#;

fn paths(value: &Value, path: Path, out: &mut Vec<Path>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        paths(child, path.key(key), out);
    }
    for (i, child) in value.as_array().into_iter().flatten().enumerate() {
        paths(child, path.index(i), out);
    }
    out.push(path);
}

/// A random edit, made on `model` too, by other means than the draft's.
fn random_edit(random: &mut fastrand::Rng, model: &mut Value) -> (Edit, Path) {
    let values = [
        json!(null),
        json!("007"),
        json!("a: b # c"),
        json!("{{x}}, [y]"),
        json!("two\n  lines\n"),
        json!([]),
        json!({"id": "n", "deep": {"list": [1, {"k": "ü"}]}}),
        json!([true, "it's"]),
    ];
    let value = values[random.usize(..values.len())].clone();
    let mut all = Vec::new();
    paths(model, Path::root(), &mut all);
    all.retain(|path| path.find(model).is_some_and(|found| found.is_array() || found.is_object()));
    let parent = all.swap_remove(random.usize(..all.len()));
    let pointer: String = parent
        .0
        .iter()
        .map(|segment| match segment {
            Segment::Key(key) => format!("/{key}"),
            Segment::Index(index) => format!("/{index}"),
        })
        .collect();
    let fresh = format!("key {}", random.u32(..));
    match (model.pointer_mut(&pointer).unwrap(), random.u8(..4)) {
        (Value::Array(items), choice) if choice > 0 && !items.is_empty() => {
            let (from, to) = (random.usize(..items.len()), random.usize(..items.len()));
            let (old, path) = (items.remove(from), parent.index(from));
            match choice {
                1 => (Edit::Remove(path.clone()), path),
                2 => (items.insert(to, old), (Edit::Move(path, to), parent)).1,
                _ => (items.insert(from, value.clone()), (Edit::Set(path.clone(), value), path)).1,
            }
        }
        (Value::Array(items), _) => {
            let index = random.usize(..=items.len());
            items.insert(index, value.clone());
            (Edit::Insert(parent.index(index), value), parent.end())
        }
        (Value::Object(map), choice) if choice > 0 && map.len() > 1 => {
            let key = map.keys().nth(random.usize(..map.len())).unwrap().clone();
            let (old, path) = (map.shift_remove(&key).unwrap(), parent.key(&key));
            match choice {
                1 => (Edit::Remove(path.clone()), path),
                2 => (map.insert(fresh.clone(), old), (Edit::RenameKey(path.clone(), fresh), path)).1,
                _ => (map.insert(key, value.clone()), (Edit::Set(path.clone(), value), path)).1,
            }
        }
        (map, _) => {
            map[&fresh] = value.clone();
            (Edit::Set(parent.key(&fresh), value), parent.key(fresh))
        }
    }
}

/// The text of the value at `path`, from its key on.
fn source_of<'t>(text: &'t str, path: &Path) -> Option<&'t str> {
    let root = yaml::parse(text).unwrap();
    let source = Source(text);
    let (mut node, mut range) = (&root, 0..text.len());
    let mut from = 0;
    for segment in &path.0 {
        let mut places = source.places(node, from)?.into_iter();
        let place = match segment {
            Segment::Key(key) => places.find(|place| place.key.and_then(yaml::Node::as_str) == Some(key)),
            Segment::Index(index) => places.nth(*index),
        }?;
        (node, range, from) = (place.value, place.start..place.end, place.value_from);
    }
    Some(&text[range])
}

#[test]
fn random_edits_change_only_what_they_name() {
    let json_sample = serde_json::to_string_pretty(&yaml::to_value(YAML_SAMPLE).unwrap()).unwrap();
    let samples = [YAML_SAMPLE.to_owned(), YAML_SAMPLE.replace('\n', "\r\n"), json_sample];
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = samples[seed as usize % samples.len()].clone();
        let mut model = yaml::to_value(&text).unwrap();
        for _ in 0..6 {
            let before = model.clone();
            let (edit, touched) = random_edit(&mut random, &mut model);
            let edited = apply(&text, std::slice::from_ref(&edit));
            let edited = edited.unwrap_or_else(|error| panic!("seed {seed}, {edit:?}: {error}\n{text}"));
            let context = format!("seed {seed}, {edit:?}\n{text}\n{edited}");
            assert_eq!(yaml::to_value(&edited).unwrap(), model, "{context}");
            assert_eq!(Source(&edited).is_json(), Source(&text).is_json(), "{context}");
            assert!(!text.contains('\r') || !edited.replace("\r\n", "").contains('\n'), "{context}");

            let replaced =
                if matches!(edit, Edit::Move(..)) { "" } else { source_of(&text, &touched).unwrap_or("") };
            for comment in text.lines().filter_map(|line| line.find("# ").map(|hash| &line[hash..])) {
                let is_data = comment.starts_with("# c") || comment.starts_with("# not a comment");
                assert!(
                    is_data || replaced.contains(comment) || edited.contains(comment),
                    "{comment}: {context}"
                );
            }
            let mut others = Vec::new();
            paths(&before, Path::root(), &mut others);
            let around = &touched.0[..touched.0.len().min(2)];
            for other in others.iter().filter(|other| other.0.len() == 2 && !other.0.starts_with(around)) {
                assert!(edited.contains(source_of(&text, other).unwrap()), "{other}: {context}");
            }
            text = edited;
        }
    }
}
