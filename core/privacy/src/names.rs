//! Which names of fields, headers and variables hold secrets.

use std::sync::LazyLock;

/// A name is sensitive when it ends with one of these, whatever its letter case and separators.
pub const DEFAULT_NAMES: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "pass",
    "passcode",
    "pwd",
    "pw",
    "otp",
    "totp",
    "secret",
    "token",
    "apiKey",
    "accessKey",
    "secretKey",
    "privateKey",
    "subscriptionKey",
    "apiKeys",
    "authKey",
    "appKey",
    "adminKey",
    "accountKey",
    "encryptionKey",
    "functionsKey",
    "licenseKey",
    "masterKey",
    "sessionKey",
    "sharedKey",
    "signingKey",
    "xAuth",
    "xAuthentication",
    "clientAssertion",
    "codeVerifier",
    "samlResponse",
    "connectionString",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "sessionId",
    "sessId",
    "jwt",
    "ssn",
    "creditCard",
    "cardNumber",
    "cvv",
    "cvc",
];

/// After a sensitive name, these say which one it is, as in `passwordConfirm` and `API_KEY_PROD`.
const QUALIFIERS: &[&str] = &[
    "confirm",
    "confirmation",
    "repeat",
    "again",
    "hash",
    "value",
    "old",
    "new",
    "prod",
    "production",
    "staging",
    "dev",
    "test",
    "live",
];

/// These end like a secret, but say where a list goes on, measure a model's text or are switches.
const LOOKALIKES: &[&str] = &[
    "pagetoken",
    "nextpagetoken",
    "nexttoken",
    "continuationtoken",
    "paginationtoken",
    "synctoken",
    "maxtoken",
    "mintoken",
    "pertoken",
    "tofirsttoken",
    "totaltoken",
    "outputtoken",
    "prompttoken",
    "completiontoken",
    "stoptoken",
    "eostoken",
    "allowcredentials",
    "withcredentials",
];

/// People choose these themselves, so even a short number is a secret.
const CHOSEN: [&str; 5] = ["password", "passcode", "pwd", "secret", "otp"];

/// Query parameters that carry a credential when their value is long.
const QUERY_NAMES: [&str; 7] = ["key", "sig", "signature", "x-amz-signature", "auth", "code", "session"];

/// An ending this short must be a word of its own: `dbPass`, but not `compass`.
const SHORT: usize = 4;

/// The default sensitive names and the user's.
pub(crate) struct Names {
    /// By their last character.
    endings: [Vec<Vec<u8>>; 32],
    /// By the last two characters of each ending, a bit for the one before. It rules out most names at once.
    last_three: Box<[[u32; 32]; 32]>,
}

impl Names {
    pub fn new(more: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut endings: Vec<_> = DEFAULT_NAMES.iter().map(|name| plain(name)).collect();
        endings.extend(more.into_iter().map(|name| plain(name.as_ref())).filter(|name| !name.is_empty()));
        let mut last_three = Box::new([[0; 32]; 32]);
        // `name` starts a pair, whose value may be a secret.
        let others = QUALIFIERS.iter().chain(&["name"]).map(|word| word.as_bytes());
        for ending in endings.iter().map(Vec::as_slice).chain(others) {
            match *ending {
                [.., third, second, last] => last_three[slot(last)][slot(second)] |= 1 << slot(third),
                [second, last] => last_three[slot(last)][slot(second)] = u32::MAX,
                [last] => last_three[slot(last)] = [u32::MAX; 32],
                [] => {}
            }
        }
        let mut by_last: [Vec<_>; 32] = Default::default();
        for ending in endings {
            let last = last_slots(&ending)();
            by_last[last].push(ending);
        }
        Self { endings: by_last, last_three }
    }

    /// False for nearly every text that does not end with a sensitive name.
    #[inline]
    pub fn may_end(&self, text: &[u8]) -> bool {
        let ends = |text: &[u8]| {
            let mut next = last_slots(&text[text.len().saturating_sub(4)..]);
            self.last_three[next()][next()] != 0
        };
        ends(text) || before_number(text).is_some_and(ends)
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.has_unnumbered(name) || before_number(name).is_some_and(|name| self.has_unnumbered(name))
    }

    fn has_unnumbered(&self, name: &[u8]) -> bool {
        let mut next = last_slots(name);
        if self.last_three[next()][next()] >> next() & 1 == 0 {
            return false;
        }
        let last = last_slots(name)();
        let qualifiers = QUALIFIERS.iter().map(|word| word.as_bytes());
        let mut likely = qualifiers.filter(|word| word.last().is_some_and(|letter| slot(*letter) == last));
        let mut qualifier = || likely.find_map(|word| start_of(name, word));
        self.has_ending(name) || qualifier().is_some_and(|start| self.has_ending(&name[..start]))
    }

    fn has_ending(&self, name: &[u8]) -> bool {
        let is_word = |ending: &[u8]| start_of(name, ending).is_some_and(|start| starts_word(name, start));
        let fits = |ending: &Vec<u8>| {
            if ending.len() > SHORT { start_of(name, ending).is_some() } else { is_word(ending) }
        };
        self.endings[last_slots(name)()].iter().any(fits)
            && !LOOKALIKES.iter().any(|ending| is_word(ending.as_bytes()))
    }

    /// Whether the text is nothing but one of the names, such as the password `password`.
    pub fn is_bare(&self, text: &str) -> bool {
        self.endings.iter().flatten().any(|ending| ending.eq_ignore_ascii_case(text.as_bytes()))
    }
}

/// The same for a letter in either case.
fn slot(letter: u8) -> usize {
    usize::from(letter & 31)
}

/// Gives the slots of the text's letters from its end, then zeros.
fn last_slots(text: &[u8]) -> impl FnMut() -> usize {
    let mut letters = text.iter().rev().filter(|byte| is_letter(**byte));
    move || letters.next().map_or(0, |letter| slot(*letter))
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

fn plain(name: &str) -> Vec<u8> {
    name.bytes().filter(|byte| is_letter(*byte)).map(|byte| byte.to_ascii_lowercase()).collect()
}

/// `password` for `password2`.
fn before_number(name: &[u8]) -> Option<&[u8]> {
    let digits = name.iter().rev().take(2).take_while(|byte| byte.is_ascii_digit()).count();
    (digits > 0).then(|| &name[..name.len() - digits])
}

/// Where `ending` starts, if the name's letters end with it.
fn start_of(name: &[u8], ending: &[u8]) -> Option<usize> {
    let mut letters = name.iter().enumerate().rev().filter(|(_, byte)| is_letter(**byte));
    let mut start = 0;
    for wanted in ending.iter().rev() {
        (start, _) = letters.next().filter(|(_, byte)| byte.to_ascii_lowercase() == *wanted)?;
    }
    Some(start)
}

fn starts_word(name: &[u8], start: usize) -> bool {
    start == 0
        || !is_letter(name[start - 1])
        || (name[start].is_ascii_uppercase() && !name[start - 1].is_ascii_uppercase())
}

pub(crate) fn is_chosen_by_people(name: &str) -> bool {
    CHOSEN.iter().any(|ending| start_of(name.as_bytes(), ending.as_bytes()).is_some())
}

/// Whether the byte can be part of a name that stands in a text.
pub(crate) fn is_name_part(byte: u8) -> bool {
    is_letter(byte) || b"_-.[]%".contains(&byte)
}

pub(crate) fn is_query_credential(name: &[u8]) -> bool {
    QUERY_NAMES.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

/// By the default names alone; `Masker::is_sensitive_name` also knows the user's.
pub fn is_sensitive_name(name: &str) -> bool {
    static DEFAULTS: LazyLock<Names> = LazyLock::new(|| Names::new([""; 0]));
    DEFAULTS.has(name.as_bytes())
}
