//! A request to an operation as values, and those values as the texts that are sent.

use std::collections::BTreeMap;

use testpion_format::definition::entries;
use testpion_format::{Value, template};

use crate::{Api, Direction, Encoding, Media, Operation, Parameter, Place, Purpose, Sampler, SchemaId};

/// One request, before it is written in any style. Its values may be changed freely.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub api: &'a Api,
    pub operation: &'a Operation,
    /// What is sent, by position in the operation's parameters.
    pub values: BTreeMap<usize, Value>,
    pub media: Option<&'a Media>,
    pub body: Option<Value>,
}

/// A body as its media type wants it.
#[derive(Clone, Debug, PartialEq)]
pub enum BodyForm<'a> {
    Json(&'a Value),
    UrlEncoded(Vec<FormField>),
    Multipart(Vec<FormField>),
    Text(String),
    /// Any bytes; the definition does not say which.
    File,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FormField {
    pub name: String,
    pub text: String,
    pub is_file: bool,
}

impl<'a> Call<'a> {
    /// A valid request: with what is required or, for `Purpose::FullRequest`, with everything.
    /// Ids of records are only samples.
    pub fn sample(api: &'a Api, operation: &'a Operation, sampler: &mut Sampler) -> Self {
        let given = |examples: &[String], schema: Option<SchemaId>, is_wanted: bool| {
            let example = api.example(examples)?;
            let fits = || schema.is_none_or(|id| api.schemas.accepts(id, example, Direction::Request));
            (is_wanted && fits()).then(|| example.clone())
        };
        let mut values = BTreeMap::new();
        for (position, own) in operation.parameters.iter().enumerate() {
            let is_sent =
                own.required || (sampler.purpose == Purpose::FullRequest && sampler.takes_optional());
            if is_sent && !own.is_reserved() {
                let value = given(&own.examples, Some(own.schema), !sampler.is_random());
                values.insert(position, value.unwrap_or_else(|| sampler.value(own.schema, &own.name)));
            }
        }
        let media = operation.request_media();
        let body = media.map(|media| {
            match (
                given(&media.examples, media.schema, !sampler.is_random() || media.schema.is_none()),
                media.schema,
            ) {
                (Some(example), Some(schema)) => sampler.adapted(schema, example),
                (Some(example), None) => example,
                (None, Some(schema)) => sampler.value(schema, ""),
                (None, None) if media.is_json() => Value::Object(Default::default()),
                (None, None) => "sample".into(),
            }
        });
        Self { api, operation, values, media, body }
    }

    /// The parameters that are sent in one place, with their values.
    pub fn sent(&self, place: Place) -> impl Iterator<Item = (&'a Parameter, &Value)> {
        let all = self.values.iter().map(|(position, value)| (&self.operation.parameters[*position], value));
        all.filter(move |(parameter, _)| parameter.place == place)
    }

    /// The path with its parameters filled in. `escape` is `encode_segment` for a request to send.
    pub fn path(&self, escape: &dyn Fn(&str) -> String) -> String {
        let written = self.operation.path.split('#').next().unwrap_or_default();
        let mut path = String::new();
        for (index, piece) in written.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                path += piece;
            } else if let Some((own, value)) = self.sent(Place::Path).find(|(own, _)| own.name == piece) {
                path += &own.encoding.text(piece, value, escape);
            }
        }
        path
    }

    /// The names and texts of the query, the headers or the cookies, not yet percent-encoded.
    pub fn pairs(&self, place: Place) -> Vec<(String, String)> {
        self.sent(place).flat_map(|(own, value)| own.encoding.pairs(&own.name, value)).collect()
    }

    /// The schema of the body, or of the option of it that the body is.
    pub fn body_schema(&self) -> Option<SchemaId> {
        let (schemas, schema) = (&self.api.schemas, self.media?.schema?);
        Some(match &self.body {
            Some(body) => schemas.option_for(schema, body, Direction::Request),
            None => schemas.first_option(schema),
        })
    }

    /// The Content-Type to send, without a multipart boundary.
    pub fn content_type(&self) -> Option<&'a str> {
        self.media.map(Media::content_type)
    }

    pub fn body_form(&self) -> Option<BodyForm<'_>> {
        let (media, body) = (self.media?, self.body.as_ref()?);
        let essence = media.essence();
        Some(if media.schema.is_some_and(|id| self.api[id].is_file()) && !essence.starts_with("text/") {
            BodyForm::File
        } else if media.is_json() {
            BodyForm::Json(body)
        } else if essence.starts_with("multipart/") {
            BodyForm::Multipart(self.form_fields(media, body, true))
        } else if essence.contains("form") {
            BodyForm::UrlEncoded(self.form_fields(media, body, false))
        } else if let Some(schema) = media.schema
            && media.is_xml()
            && !body.is_string()
        {
            BodyForm::Text(self.api.xml(schema, body, Direction::Request))
        } else if essence.starts_with("text/") || essence.contains("xml") || essence.contains("yaml") {
            BodyForm::Text(template::display(body).into_owned())
        } else {
            BodyForm::File
        })
    }

    fn form_fields(&self, media: &Media, body: &Value, is_multipart: bool) -> Vec<FormField> {
        let schema = self.body_schema().map(|id| &self.api[id]);
        let mut fields = Vec::new();
        for (name, value) in entries(body) {
            let own = schema.and_then(|schema| schema.properties.get(name)).map(|id| &self.api[*id]);
            let is_file = own.is_some_and(|own| own.items.map_or(own, |items| &self.api[items]).is_file());
            let pairs = match media.encodings.get(name) {
                Some(encoding) => encoding.pairs(name, value),
                None if is_multipart && value.is_object() => vec![(name.to_owned(), value.to_string())],
                None => Encoding::FORM.pairs(name, value),
            };
            fields.extend(pairs.into_iter().map(|(name, text)| FormField { name, text, is_file }));
        }
        fields
    }
}
