//! The parts of a `.http` file between its `###` lines, as they are written.

const METHODS: [&str; 20] = [
    "GET",
    "POST",
    "PUT",
    "PATCH",
    "DELETE",
    "HEAD",
    "OPTIONS",
    "TRACE",
    "CONNECT",
    "QUERY",
    "PROPFIND",
    "PROPPATCH",
    "MKCOL",
    "COPY",
    "MOVE",
    "LOCK",
    "UNLOCK",
    "GRAPHQL",
    "WEBSOCKET",
    "GRPC",
];

/// One request with what stands around it, or only variables and comments.
#[derive(Default)]
pub(super) struct Block<'a> {
    pub title: &'a str,
    pub comments: Vec<&'a str>,
    /// `# @name login` is `("name", "login")`.
    pub tags: Vec<(&'a str, &'a str)>,
    pub variables: Vec<(&'a str, &'a str)>,
    pub before: Vec<Code<'a>>,
    /// The method in upper case, and the URL.
    pub target: Option<(String, String)>,
    pub headers: Vec<(&'a str, &'a str)>,
    pub body: Vec<&'a str>,
    pub after: Vec<Code<'a>>,
}

pub(super) enum Code<'a> {
    Inline(String),
    File(&'a str),
    /// One of httpYac's `??` lines.
    Assertion(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Before,
    Headers,
    Body,
    After,
}

impl<'a> Block<'a> {
    pub fn tag(&self, name: &str) -> Option<&'a str> {
        self.tags.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    /// Whether a line of the body may look like a request or a response, as in a batch.
    fn may_hold_http(&self) -> bool {
        self.header("content-type")
            .is_some_and(|media| ["multipart", "http", "text/plain"].iter().any(|word| media.contains(word)))
    }

    /// The comments and variables at the end of the body, which belong to the request that follows.
    fn take_next(&mut self) -> Self {
        let is_own = |line: &&str| {
            !line.trim().is_empty() && comment(line.trim()).is_none() && variable(line.trim()).is_none()
        };
        let mut next = Self::default();
        for line in self.body.split_off(self.body.iter().rposition(is_own).map_or(0, |last| last + 1)) {
            next.variables.extend(variable(line.trim()));
            if let Some(comment) = comment(line.trim()) {
                next.add_comment(comment);
            }
        }
        next
    }

    fn add_comment(&mut self, comment: &'a str) {
        match comment.strip_prefix('@') {
            Some(tag) => {
                let (name, value) = tag.split_once([' ', '=', '\t']).unwrap_or((tag, ""));
                self.tags.push((name, value.trim_start_matches([' ', '=']).trim()));
            }
            None if self.target.is_none() => self.comments.push(comment),
            None => {}
        }
    }
}

fn comment(line: &str) -> Option<&str> {
    line.strip_prefix('#').or(line.strip_prefix("//")).map(str::trim)
}

/// `@name = value`.
fn variable(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix('@')?.split_once('=')?;
    let name = name.trim_end_matches(':').trim();
    (!name.is_empty() && !name.contains(' ')).then_some((name, value.trim()))
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once(':')?;
    let is_name = name.starts_with("{{")
        || name.trim_end().chars().all(|own| own.is_alphanumeric() || "-_.!$%*+^|~".contains(own));
    is_name.then(|| (name.trim(), value.trim()))
}

fn starts_request(line: &str) -> bool {
    let Some((method, url)) = line.split_once(' ') else { return false };
    METHODS.contains(&method) && ["http://", "https://", "{{", "/"].iter().any(|start| url.starts_with(start))
}

/// A method and a URL, or a URL alone.
pub(super) fn target(line: &str) -> Option<(String, String)> {
    let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let (method, url) = match word.to_uppercase() {
        method if METHODS.contains(&method.as_str()) && !rest.trim().is_empty() => (method, rest.trim()),
        _ if ["http://", "https://", "{{"].iter().any(|start| line.starts_with(start)) => {
            ("GET".to_owned(), line)
        }
        _ => return None,
    };
    Some((method, without_version(url).to_owned()))
}

fn without_version(url: &str) -> &str {
    url.split_once(" HTTP/").map_or(url, |(url, _)| url.trim_end())
}

/// The script that starts on `line`, which may take more lines.
fn code<'a>(line: &'a str, lines: &mut impl Iterator<Item = &'a str>) -> Option<Code<'a>> {
    if let Some(assertion) = line.strip_prefix("?? ") {
        return Some(Code::Assertion(assertion));
    }
    let is_httpyac =
        line.strip_prefix("{{").is_some_and(|rest| !rest.contains("}}") && !rest.trim().contains(' '));
    let (first, closer) = match line.strip_prefix(['<', '>']).map(str::trim) {
        Some(rest) if rest.starts_with("{%") => (&rest[2..], "%}"),
        Some(path) if path.ends_with(".js") => return Some(Code::File(path)),
        None if is_httpyac => ("", "}}"),
        _ => return None,
    };
    let (mut inside, mut next) = (Vec::new(), Some(first));
    while let Some(line) = next {
        let last = line.trim_end().strip_suffix(closer).filter(|before| closer == "%}" || before.is_empty());
        inside.push(last.unwrap_or(line));
        next = if last.is_some() { None } else { lines.next() };
    }
    Some(Code::Inline(inside.join("\n")))
}

pub(super) fn parse(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut block, mut stage) = (Vec::new(), Block::default(), Stage::Before);
    let mut lines = text.lines();
    while let Some(whole) = lines.next() {
        let line = whole.trim();
        if line.starts_with("###") {
            blocks.push(std::mem::replace(
                &mut block,
                Block { title: line.trim_matches('#').trim(), ..Block::default() },
            ));
            stage = Stage::Before;
            continue;
        }
        if line.starts_with("/*")
            && (stage != Stage::Body || block.body.iter().all(|line| line.trim().is_empty()))
        {
            if !line.contains("*/") {
                lines.find(|line| line.contains("*/"));
            }
            continue;
        }
        // httpYac needs no `###` between requests, and may keep a response after one.
        if stage != Stage::Before && !block.may_hold_http() {
            if starts_request(line) {
                let next = block.take_next();
                blocks.push(std::mem::replace(&mut block, next));
                stage = Stage::Before;
            } else if line.starts_with("HTTP/") {
                stage = Stage::After;
            }
        }
        // In a body, `< file.js` is a file to send.
        let is_upload = stage != Stage::Before && line.starts_with('<');
        if !is_upload && let Some(code) = code(line, &mut lines) {
            if stage == Stage::Before {
                block.before.push(code);
            } else {
                block.after.push(code);
                stage = Stage::After;
            }
            continue;
        }
        match (stage, comment(line), variable(line)) {
            // Where a response is saved, or was.
            (Stage::Headers | Stage::Body, ..) if line.starts_with(">>") || line.starts_with("<> ") => {
                stage = Stage::After
            }
            (Stage::Body, ..) => block.body.push(whole),
            (_, Some(comment), _) => block.add_comment(comment),
            (_, _, Some(variable)) => block.variables.push(variable),
            (Stage::Before, ..) => {
                block.target = target(line);
                stage = if block.target.is_some() { Stage::Headers } else { Stage::Before };
            }
            (Stage::Headers, ..) if line.is_empty() => stage = Stage::Body,
            (Stage::Headers, ..) => match &mut block.target {
                Some((_, url)) if block.headers.is_empty() && line.starts_with(['?', '&', '/']) => {
                    *url += without_version(line)
                }
                _ if let Some(header) = header(line) => block.headers.push(header),
                // Nor does it need an empty line before a body.
                _ => {
                    block.body.push(whole);
                    stage = Stage::Body;
                }
            },
            (Stage::After, ..) => {}
        }
    }
    blocks.push(block);
    for block in &mut blocks {
        // Comments and variables at the end of a body belong to the file.
        while let Some(last) = block.body.last().map(|line| line.trim()) {
            match variable(last) {
                Some(variable) => block.variables.push(variable),
                None if last.is_empty() || comment(last).is_some() => {}
                None => break,
            }
            block.body.pop();
        }
        let blank = block.body.iter().take_while(|line| line.trim().is_empty()).count();
        block.body.drain(..blank);
    }
    blocks
}
