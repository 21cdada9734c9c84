//! Rewrites `{{x}}` in source code into a look-up, so that a value can never become code.
//!
//! Lines keep their numbers. The scanner knows just enough of each language to tell code from
//! strings, regular expressions and comments.

use testpion_format::template;

/// The language of the source that is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    JavaScript,
    /// JavaScript in which a path into the response gives `undefined` where a part is missing.
    Expression,
    Rhai,
}

/// A `{{name}}` that was found in source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub name: String,
    /// Inside quotes the value's text is wanted, and not the value.
    pub quoted: bool,
}

/// Source code with a look-up in place of each placeholder.
pub struct Rewritten<'a> {
    pub code: String,
    /// The identifiers that are not a member of something.
    pub names: Vec<&'a str>,
}

/// The calls that scripts of both languages have for look-ups.
pub fn look_up(placeholder: Placeholder) -> String {
    let function = if placeholder.quoted { "__text" } else { "__value" };
    format!("{function}({})", quote(&placeholder.name))
}

pub fn rewrite<'a>(
    source: &'a str,
    syntax: Syntax,
    look_up: &mut dyn FnMut(Placeholder) -> String,
) -> Rewritten<'a> {
    let out = Rewritten { code: String::with_capacity(source.len()), names: Vec::new() };
    let mut scanner = Scanner { rest: source, syntax, look_up, out, previous: ["", ""], in_path: false };
    scanner.code();
    scanner.out
}

/// Goes through a source once, token by token, to tell what surrounds each placeholder.
struct Scanner<'a, 'f> {
    rest: &'a str,
    syntax: Syntax,
    look_up: &'f mut dyn FnMut(Placeholder) -> String,
    out: Rewritten<'a>,
    /// The last two tokens, latest first.
    previous: [&'a str; 2],
    in_path: bool,
}

/// Stands for any literal in `previous`.
const OPERAND: &str = "0";

impl<'a> Scanner<'a, '_> {
    fn code(&mut self) {
        // One entry for each open brace: whether it is a template literal's `${`.
        let mut braces = Vec::new();
        while let Some(first) = self.rest.chars().next() {
            if first.is_whitespace() {
                self.copy(first.len_utf8());
            } else if self.rest.starts_with("//") {
                self.copy(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if self.rest.starts_with("/*") {
                self.copy(self.rest.find("*/").map_or(self.rest.len(), |end| end + 2));
            } else if let Some(code) = self.placeholder(false) {
                self.out.code.push_str(&code);
                self.saw(OPERAND);
            } else if first == '"' || first == '\'' {
                self.string(first);
            } else if first == '`' || (first == '}' && braces.pop() == Some(true)) {
                braces.extend(self.template_text().then_some(true));
            } else if first == '/' && self.syntax != Syntax::Rhai && self.expects_operand() {
                self.regex();
            } else if is_word(first) {
                self.word();
            } else {
                braces.extend((first == '{').then_some(false));
                self.punctuation(first);
            }
        }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn copy(&mut self, bytes: usize) -> &'a str {
        let taken = self.take(bytes);
        self.out.code.push_str(taken);
        taken
    }

    fn saw(&mut self, token: &'a str) {
        self.previous = [token, self.previous[0]];
    }

    fn expects_operand(&self) -> bool {
        match self.previous[0] {
            "return" | "typeof" | "case" | "in" | "of" | "await" | "else" | "void" | "throw" => true,
            ")" | "]" => false,
            "+" | "-" if self.previous[0] == self.previous[1] => false,
            token => !token.starts_with(is_word),
        }
    }

    fn placeholder(&mut self, quoted: bool) -> Option<String> {
        let (name, length) = placeholder_at(self.rest, quoted)?;
        self.take(length);
        Some((self.look_up)(Placeholder { name: name.to_owned(), quoted }))
    }

    fn word(&mut self) {
        let word = self.take(word_length(self.rest));
        let is_member = self.previous[0] == "." && self.previous[1] != ".";
        self.saw(word);
        if !is_member && self.syntax == Syntax::Expression && !word.starts_with(|c: char| c.is_ascii_digit())
        {
            self.in_path = matches!(word, "$" | "body" | "vars");
            // Looking one variable up is much cheaper than building all of `vars`.
            let member = self.rest.strip_prefix('.').map(word_length).filter(|&length| length > 0);
            if let ("vars", Some(length)) = (word, member) {
                let name = self.take(length + 1)[1..].to_owned();
                let code = (self.look_up)(Placeholder { name, quoted: false });
                return self.out.code.push_str(&code);
            }
        }
        self.out.names.extend((!is_member).then_some(word));
        self.out.code.push_str(word);
    }

    fn punctuation(&mut self, mark: char) {
        let continues = self.in_path
            && !self.expects_operand()
            && !self.previous[0].starts_with(|c: char| c.is_ascii_digit());
        match mark {
            '.' if continues => self.out.code.push('?'),
            '[' if continues => self.out.code.push_str("?."),
            '.' | ']' => {}
            _ => self.in_path = false,
        }
        let token = self.copy(mark.len_utf8());
        self.saw(token);
    }

    /// Reads up to the end of a string or regular expression. Gives the text between
    /// placeholders, and the look-up that follows each piece but the last.
    fn pieces(&mut self, mut ends: impl FnMut(char) -> bool, fill: bool) -> (Vec<&'a str>, Vec<String>) {
        let (mut texts, mut values) = (Vec::new(), Vec::new());
        let mut length = 0;
        let mut escaped = false;
        while let Some(next) = self.rest[length..].chars().next() {
            if !escaped && (next == '\n' || ends(next)) {
                break;
            }
            if !escaped && fill && placeholder_at(&self.rest[length..], true).is_some() {
                texts.push(self.take(std::mem::take(&mut length)));
                values.extend(self.placeholder(true));
                continue;
            }
            escaped = !escaped && next == '\\';
            length += next.len_utf8();
        }
        texts.push(self.take(length));
        (texts, values)
    }

    fn closing(&mut self, mark: char) -> &'a str {
        self.take(usize::from(self.rest.starts_with(mark)))
    }

    fn string(&mut self, mark: char) {
        self.take(1);
        // `replaceIn` fills its own argument; filling it first would expand what a value holds.
        let fill = self.previous != ["(", "replaceIn"] && self.previous != ["(", "replace_in"];
        let (texts, values) = self.pieces(|next| next == mark, fill);
        let closing = self.closing(mark);
        let code = if values.is_empty() || closing.is_empty() {
            format!("{mark}{}{closing}", texts.concat())
        } else {
            let literals = texts.iter().map(|text| format!("{mark}{text}{mark}"));
            let is_key = matches!(self.previous[0], "{" | ",") && self.rest.trim_start().starts_with(':');
            match self.syntax {
                Syntax::Rhai => format!("({})", interleave(literals, values).join(" + ")),
                _ if is_key => format!("[{}]", concat(literals, values)),
                _ => concat(literals, values),
            }
        };
        self.out.code.push_str(&code);
        self.saw(OPERAND);
    }

    fn regex(&mut self) {
        self.take(1);
        let mut in_class = false;
        let ends = |next| {
            in_class = next == '[' || (in_class && next != ']');
            next == '/' && !in_class
        };
        let (texts, values) = self.pieces(ends, true);
        let closing = self.closing('/');
        let code = if values.is_empty() {
            format!("/{}{closing}", texts.concat())
        } else {
            let escaped = values.iter().map(|value| format!("RegExp.escape({value})")).collect();
            let flags = self.take(word_length(self.rest));
            format!("RegExp({}, {})", concat(texts.into_iter().map(quote), escaped), quote(flags))
        };
        self.out.code.push_str(&code);
        self.saw(OPERAND);
    }

    /// Copies a template literal from its backtick or a `}`. True when it stopped at a `${`.
    fn template_text(&mut self) -> bool {
        let fill = self.previous != ["(", "replaceIn"];
        self.copy(1);
        while let Some(next) = self.rest.chars().next() {
            if let Some(code) = fill.then(|| self.placeholder(true)).flatten() {
                self.out.code.extend(["${", &code, "}"]);
            } else if self.rest.starts_with("${") && placeholder_at(&self.rest[1..], true).is_none() {
                self.copy(2);
                self.saw("(");
                return true;
            } else if next == '\\' && self.syntax != Syntax::Rhai {
                self.copy(self.rest.chars().take(2).map(char::len_utf8).sum());
            } else if self.copy(next.len_utf8()) == "`" {
                break;
            }
        }
        self.saw(OPERAND);
        false
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word(c)).unwrap_or(text.len())
}

/// As [`template::placeholder_at`], but in code only what looks like a name is one.
fn placeholder_at(text: &str, quoted: bool) -> Option<(&str, usize)> {
    let (name, length) = template::placeholder_at(text)?;
    // Outside quotes, `{{ f() }}` is two blocks of code.
    let has_arguments = quoted || name.starts_with("$random");
    let allowed = |c: char| is_word(c) || " .-:[]@/".contains(c) || (has_arguments && "(),".contains(c));
    (name.starts_with(is_word) && name.chars().all(allowed)).then_some((name, length))
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn interleave(literals: impl Iterator<Item = String>, values: Vec<String>) -> Vec<String> {
    let mut values = values.into_iter();
    literals.flat_map(|literal| std::iter::once(literal).chain(values.next())).collect()
}

/// Starts with a literal, as the string did: a parenthesis could join it to the line above.
fn concat(literals: impl Iterator<Item = String>, values: Vec<String>) -> String {
    let parts = interleave(literals, values);
    format!("{}.concat({})", parts[0], parts[1..].join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(source: &str, syntax: Syntax) -> String {
        rewrite(source, syntax, &mut look_up).code
    }

    #[test]
    fn placeholders_become_look_ups() {
        for (source, expected) in [
            ("2 * {{count}}", r#"2 * __value("count")"#),
            ("f('a {{ x }}!')", r#"f('a '.concat(__text("x"), '!'))"#),
            ("`${{price}} ${ {{n}} }`", r#"`$${__text("price")} ${ __value("n") }`"#),
            ("x = {'{{k}}': 1}", r#"x = {[''.concat(__text("k"), '')]: 1}"#),
            (r"/^{{x}}\d/i.test(s)", r#"RegExp("^".concat(RegExp.escape(__text("x")), "\\d"), "i").test(s)"#),
        ] {
            assert_eq!(rewritten(source, Syntax::JavaScript), expected);
        }
        assert_eq!(rewritten(r#""a{{x}}""#, Syntax::Rhai), r#"("a" + __text("x") + "")"#);
    }

    #[test]
    fn other_code_is_left_alone() {
        for source in [
            "// it's {{x}}\n/* {{y}} */ a / b / c",
            r#"s.replace(/['"/]/g, '\{{x}}')"#,
            "if (a) {{ f() }}",
            "tp.variables.replaceIn('{{x}}')",
            "'open",
            "`open ${",
            "é\\",
        ] {
            assert_eq!(rewritten(source, Syntax::JavaScript), source);
        }
    }

    #[test]
    fn paths_in_expressions_tolerate_missing_parts() {
        let code = rewritten("$.a[0].b > 1.5 && vars.n && Math.abs(1)", Syntax::Expression);
        assert_eq!(code, r#"$?.a?.[0]?.b > 1.5 && __value("n") && Math.abs(1)"#);
    }
}
