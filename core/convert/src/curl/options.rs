//! curl's options: their names, and which of them take a value.

use testpion_format::{Error, Result};

/// Each is a letter and its long name.
const SHORT: &str = "Xrequest Hheader ddata Fform uuser bcookie Auser-agent ereferer xproxy mmax-time Tupload-file \
    Ecert ooutput wwrite-out ccookie-jar Ddump-header Kconfig rrange Uproxy-user Ccontinue-at Pftp-port Qquote \
    Yspeed-limit yspeed-time ttelnet-option ztime-cond Gget Ihead kinsecure Llocation ssilent Sshow-error vverbose \
    iinclude ffail ggloboff Oremote-name Jremote-header-name Nno-buffer #progress-bar 0http1.0 nnetrc :next qdisable";

const TAKE_A_VALUE: &str = "abstract-unix-socket alt-svc aws-sigv4 cacert capath cert cert-type ciphers config \
    connect-timeout connect-to continue-at cookie cookie-jar create-file-mode crlfile curves data data-ascii \
    data-binary data-raw data-urlencode delegation dns-interface dns-ipv4-addr dns-ipv6-addr dns-servers doh-url \
    dump-header ech egd-file engine etag-compare etag-save expect100-timeout form form-string ftp-account \
    ftp-alternative-to-user ftp-method ftp-port ftp-ssl-ccc-mode happy-eyeballs-timeout-ms haproxy-clientip header \
    hostpubmd5 hostpubsha256 hsts interface ip-tos ipfs-gateway json keepalive-cnt keepalive-time key key-type \
    knownhosts krb libcurl limit-rate local-port login-options mail-auth mail-from mail-rcpt max-filesize max-redirs \
    max-time netrc-file noproxy oauth2-bearer output output-dir parallel-max parallel-max-host pass pinnedpubkey \
    preproxy proto proto-default proto-redir proxy proxy-cacert proxy-capath proxy-cert proxy-cert-type \
    proxy-ciphers proxy-crlfile proxy-header proxy-key proxy-key-type proxy-pass proxy-pinnedpubkey \
    proxy-service-name proxy-tls13-ciphers proxy-tlsauthtype proxy-tlspassword proxy-tlsuser proxy-user proxy1.0 \
    pubkey quote random-file range rate referer request request-target resolve retry retry-delay retry-max-time \
    sasl-authzid service-name sigalgs socks4 socks4a socks5 socks5-gssapi-service socks5-hostname speed-limit \
    speed-time ssl-sessions stderr telnet-option tftp-blksize time-cond tls-max tls13-ciphers tlsauthtype \
    tlspassword tlsuser trace trace-ascii trace-config unix-socket upload-file upload-flags url url-query user \
    user-agent variable vlan-priority write-out";

/// The switches that we act on, and those whose name is also the start of an option that takes a value.
const SWITCHES: &str = "get head insecure location location-trusted globoff digest ntlm silent verbose include compressed \
    crlf netrc parallel ssl socks5-gssapi ftp-ssl ftp-ssl-ccc keepalive";

/// These only change what curl prints or saves, or ask for what is the default here.
const NO_EFFECT: &str = "silent show-error verbose include show-headers fail fail-with-body remote-name \
    remote-header-name no-buffer progress-bar compressed output write-out cookie-jar dump-header http2 \
    no-progress-meter trace trace-ascii stderr disable";

fn lists(list: &str, option: &str) -> bool {
    list.split(' ').any(|known| known == option)
}

pub fn has_no_effect(option: &str) -> bool {
    lists(NO_EFFECT, option)
}

/// Each option by its long name, with its value or an empty text. A word that is no option is a `url`.
pub fn parse(words: impl IntoIterator<Item = String>) -> Result<Vec<(String, String)>> {
    let mut words = words.into_iter();
    let mut found = Vec::new();
    while let Some(word) = words.next() {
        if word == "--" {
            found.extend(words.by_ref().map(|url| ("url".to_owned(), url)));
            break;
        }
        for (option, attached) in options_in(&word) {
            let value = match attached {
                None if lists(TAKE_A_VALUE, option.trim_start_matches("expand-")) => {
                    words.next().ok_or_else(|| Error::parse(format!("curl's {word} needs a value")))?
                }
                attached => attached.unwrap_or_default(),
            };
            found.push((option, value));
        }
    }
    Ok(found)
}

fn options_in(word: &str) -> Vec<(String, Option<String>)> {
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) =
            long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value.to_owned())));
        return vec![(in_full(name).to_owned(), value)];
    }
    let Some(letters) = word.strip_prefix('-') else {
        return vec![("url".to_owned(), Some(word.to_owned()))];
    };
    let mut found = Vec::new();
    let mut letters = letters.chars();
    while let Some(letter) = letters.next() {
        let long = SHORT.split(' ').find_map(|known| known.strip_prefix(letter));
        let long = long.map_or_else(|| letter.to_string(), str::to_owned);
        let value = lists(TAKE_A_VALUE, &long).then(|| letters.by_ref().collect::<String>());
        found.push((long, value.filter(|value| !value.is_empty())));
    }
    found
}

/// curl takes the start of a name that no other shares.
fn in_full(name: &str) -> &str {
    let mut fitting =
        TAKE_A_VALUE.split(' ').chain(SWITCHES.split(' ')).filter(|known| known.starts_with(name));
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => only,
        _ => name,
    }
}
