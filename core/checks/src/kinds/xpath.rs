//! The XPath check, for SOAP and other XML.

use sxd_document::dom::Element;
use sxd_xpath::Value as Found;
use testpion_format::{Error, Result, Value, template};

use crate::compare::order;
use crate::item::quoted;
use crate::question::{Question, Verdict};

/// The XPath library recurses through both the document and the expression.
const MAX_DEPTH: usize = 200;
const MAX_EXPRESSION_BYTES: usize = 1_000;

pub fn xpath(question: &Question) -> Result<Verdict> {
    let texts = find(question)?;
    let Some(first) = texts.first() else { return Ok(Verdict::fail("the path matches nothing")) };
    let Some(expected) = question.get("expected")? else {
        return Ok(Verdict::default().actual(crate::bounded(first)));
    };
    let equality = question.equality()?;
    let wanted = template::display(&expected);
    let differs = |found: &&Value| {
        let text = template::display(found);
        equality.folded(&text) != equality.folded(&wanted)
            && !(expected.is_number() && order(&text, &wanted).is_some_and(|way| way.is_eq()))
    };
    let wrong = texts.iter().find(differs);
    let verdict =
        Verdict::unless(wrong.map(|found| format!("expected {}, got {}", quoted(&expected), quoted(found))));
    Ok(verdict.expected(&expected).actual(crate::bounded(wrong.unwrap_or(first))))
}

/// The text of each node, or the value of the expression. With nothing to compare it to, `false` is no match.
fn find(question: &Question) -> Result<Vec<Value>> {
    let path = question.path()?.unwrap_or_default();
    if path.len() > MAX_EXPRESSION_BYTES {
        return Err(Error::limit(format!("an XPath may be {MAX_EXPRESSION_BYTES} bytes long")));
    }
    let package = sxd_document::parser::parse(&question.subject.body.text());
    let package = package.map_err(|error| Error::parse(format!("the body is not XML: {error}")))?;
    let root = package.as_document().root();
    let mut context = sxd_xpath::Context::new();
    let mut prefixes = vec!["xml".to_owned()];
    context.set_namespace("xml", "http://www.w3.org/XML/1998/namespace");
    let mut declare = |prefix: &str, uri: &str| {
        context.set_namespace(prefix, uri);
        if !prefixes.iter().any(|known| known == prefix) {
            prefixes.push(prefix.to_owned());
        }
    };
    let given = question.get("namespaces")?;
    let given = given.as_deref().and_then(Value::as_object);
    let mut pending: Vec<(Element, usize)> =
        root.children().iter().filter_map(|child| Some((child.element()?, 1))).collect();
    while let Some((element, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(Error::limit(format!("the XML nests more than {MAX_DEPTH} deep")));
        }
        for namespace in &element.namespaces_in_scope() {
            declare(namespace.prefix(), namespace.uri());
        }
        // People write a default namespace's elements as the document does, with no prefix.
        if element.preferred_prefix().is_none() && given.is_none() {
            element.set_name(element.name().local_part());
        }
        pending.extend(element.children().iter().filter_map(|child| Some((child.element()?, depth + 1))));
    }
    for (prefix, uri) in given.into_iter().flatten() {
        declare(prefix, &template::display(uri));
    }
    if let Some(unknown) = prefixes_of(&path).find(|used| !prefixes.iter().any(|known| known == used)) {
        return Err(
            Error::parse(format!("the document has no prefix `{unknown}`")).hint("add it under `namespaces`")
        );
    }
    let invalid = |why: &dyn std::fmt::Display| Error::parse(format!("{path} is not a valid XPath: {why}"));
    let compiled = sxd_xpath::Factory::new().build(&path).map_err(|error| invalid(&error))?;
    let found = compiled
        .ok_or_else(|| invalid(&"it is empty"))?
        .evaluate(&context, root)
        .map_err(|error| invalid(&error))?;
    Ok(match found {
        Found::Nodeset(nodes) => {
            nodes.document_order().iter().map(|node| node.string_value().into()).collect()
        }
        scalar if !scalar.boolean() && question.check.expected().is_none() => Vec::new(),
        scalar => vec![scalar.string().into()],
    })
}

/// The library panics on a prefix that it was not given.
fn prefixes_of(path: &str) -> impl Iterator<Item = &str> {
    let mut quote = None;
    let is_quoted = move |c: char| {
        let was_inside = quote.is_some();
        quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "'\"".contains(*c))) };
        was_inside || quote.is_some()
    };
    let names = path.split(is_quoted).flat_map(|code| code.split("::"));
    let names = names.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c)));
    names.filter_map(|name| Some(name.split_once(':')?.0))
}
