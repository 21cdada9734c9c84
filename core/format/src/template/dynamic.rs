//! Variables that have a fresh value at each use, such as `{{$guid}}`.

use fake::Fake;
use fake::faker::{
    address, company, creditcard, currency, filesystem, finance, internet, job, lorem, name, phone_number,
};
use jiff::{SignedDuration, Timestamp};

use crate::Value;

type Generator = fn() -> Value;

macro_rules! faked {
    ($faker:expr) => {
        || $faker.fake::<String>().into()
    };
}

const MAX_RANDOM_TEXT: usize = 1_000_000;
const DAY_SECONDS: i64 = 86_400;
const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyz0123456789";
const HEX: &str = "0123456789abcdef";
const DIGITS: &str = "0123456789";

const GENERATORS: &[(&str, Generator)] = &[
    ("$guid", guid),
    ("$uuid", guid),
    ("$randomUUID", guid),
    // A backslash itself would escape a placeholder that follows it.
    ("$backslash", || "\\".into()),
    ("$timestamp", || Timestamp::now().as_second().into()),
    ("$timestampMs", || Timestamp::now().as_millisecond().into()),
    ("$isoTimestamp", || date(0)),
    ("$randomInt", || fastrand::u32(0..=1_000).into()),
    ("$randomBoolean", || fastrand::bool().into()),
    ("$randomPrice", || format!("{}.{:02}", fastrand::u32(1..1_000), fastrand::u32(0..100)).into()),
    ("$randomFirstName", faked!(name::en::FirstName())),
    ("$randomLastName", faked!(name::en::LastName())),
    ("$randomFullName", faked!(name::en::Name())),
    ("$randomNamePrefix", faked!(name::en::Title())),
    ("$randomNameSuffix", faked!(name::en::Suffix())),
    ("$randomUserName", || user_name().into()),
    ("$randomPassword", || (0..15).map(|_| fastrand::alphanumeric()).collect::<String>().into()),
    ("$randomPhoneNumber", || format!("{}-555-{}", fastrand::u32(201..990), characters(DIGITS, 4)).into()),
    ("$randomPhoneNumberExt", faked!(phone_number::en::PhoneNumber())),
    ("$randomJobTitle", faked!(job::en::Title())),
    ("$randomJobArea", faked!(job::en::Field())),
    ("$randomJobDescriptor", faked!(job::en::Seniority())),
    ("$randomJobType", faked!(job::en::Position())),
    ("$randomEmail", email),
    ("$randomExampleEmail", email),
    ("$randomUrl", || format!("https://{}.example.test", word()).into()),
    ("$randomDomainName", || format!("{}.example.test", word()).into()),
    ("$randomDomainWord", || word().into()),
    ("$randomDomainSuffix", faked!(internet::en::DomainSuffix())),
    ("$randomProtocol", || pick("http https").into()),
    ("$randomPort", || fastrand::u16(1024..).into()),
    ("$randomAbbreviation", || pick("API CSS HTTP JSON RAM SQL SSL TCP USB XML").into()),
    ("$randomIP", faked!(internet::en::IPv4())),
    ("$randomIPV6", faked!(internet::en::IPv6())),
    ("$randomMACAddress", faked!(internet::en::MACAddress())),
    ("$randomUserAgent", faked!(internet::en::UserAgent())),
    ("$randomLocale", || pick("ar de en es fr hi it ja ko nl pl pt sv tr zh").into()),
    ("$randomSemver", faked!(filesystem::en::SemverStable())),
    ("$randomCity", faked!(address::en::CityName())),
    ("$randomCountry", faked!(address::en::CountryName())),
    ("$randomCountryCode", faked!(address::en::CountryCode())),
    ("$randomStreetName", faked!(address::en::StreetName())),
    ("$randomStreetAddress", || {
        format!("{} {}", fastrand::u32(1..10_000), address::en::StreetName().fake::<String>()).into()
    }),
    ("$randomStreetSuffix", faked!(address::en::StreetSuffix())),
    ("$randomZipCode", faked!(address::en::ZipCode())),
    ("$randomCardinalDirection", || pick("North East South West").into()),
    ("$randomOrdinalDirection", || pick("Northeast Southeast Southwest Northwest").into()),
    ("$randomDirectionAbbreviation", || pick("N NE E SE S SW W NW").into()),
    ("$randomLatitude", || format!("{:.4}", fastrand::f64() * 180.0 - 90.0).into()),
    ("$randomLongitude", || format!("{:.4}", fastrand::f64() * 360.0 - 180.0).into()),
    ("$randomCompanyName", faked!(company::en::CompanyName())),
    ("$randomCompanySuffix", faked!(company::en::CompanySuffix())),
    ("$randomCatchPhrase", faked!(company::en::CatchPhrase())),
    ("$randomBs", faked!(company::en::Bs())),
    ("$randomBsAdjective", faked!(company::en::BsAdj())),
    ("$randomBsBuzz", faked!(company::en::BsVerb())),
    ("$randomBsNoun", faked!(company::en::BsNoun())),
    ("$randomCatchPhraseAdjective", faked!(company::en::Buzzword())),
    ("$randomCatchPhraseDescriptor", faked!(company::en::BuzzwordMiddle())),
    ("$randomCatchPhraseNoun", faked!(company::en::BuzzwordTail())),
    ("$randomDatabaseColumn", || pick("id name title email status category createdAt updatedAt").into()),
    ("$randomDatabaseType", || pick("bigint boolean date decimal int text timestamp varchar").into()),
    ("$randomDatabaseCollation", || pick("ascii_bin latin1_general_ci utf8_bin utf8_unicode_ci").into()),
    ("$randomDatabaseEngine", || pick("ARCHIVE CSV InnoDB MEMORY MyISAM").into()),
    ("$randomDepartment", faked!(company::en::Industry())),
    ("$randomProduct", || product().into()),
    ("$randomProductAdjective", || adjective().into()),
    ("$randomProductMaterial", || material().into()),
    ("$randomProductName", || format!("{} {} {}", adjective(), material(), product()).into()),
    ("$randomCurrencyCode", faked!(currency::en::CurrencyCode())),
    ("$randomCurrencyName", faked!(currency::en::CurrencyName())),
    ("$randomCurrencySymbol", faked!(currency::en::CurrencySymbol())),
    ("$randomBankAccount", || characters(DIGITS, 8).into()),
    ("$randomBankAccountBic", faked!(finance::en::Bic())),
    ("$randomBankAccountName", || format!("{} Account", pick("Checking Investment Loan Savings")).into()),
    ("$randomBankAccountIban", iban),
    ("$randomBitcoin", || format!("1{}", random_text("1-9A-HJ-NP-Za-km-z", 32)).into()),
    ("$randomCreditCardMask", || characters(DIGITS, 4).into()),
    ("$randomCreditCardNumber", faked!(creditcard::en::CreditCardNumber())),
    ("$randomTransactionType", || pick("deposit invoice payment withdrawal").into()),
    ("$randomFileName", faked!(filesystem::en::FileName())),
    ("$randomFileExt", faked!(filesystem::en::FileExtension())),
    ("$randomFilePath", faked!(filesystem::en::FilePath())),
    ("$randomDirectoryPath", faked!(filesystem::en::DirPath())),
    ("$randomMimeType", faked!(filesystem::en::MimeType())),
    ("$randomFileType", file_type),
    ("$randomCommonFileType", file_type),
    ("$randomCommonFileExt", || common_extension().into()),
    ("$randomCommonFileName", || format!("{}.{}", word(), common_extension()).into()),
    ("$randomImageDataUri", || {
        let svg = "xmlns%3D%22http%3A%2F%2Fwww.w3.org%2F2000%2Fsvg%22";
        format!(
            "data:image/svg+xml;charset=UTF-8,%3Csvg%20{svg}%20width%3D%22{}%22%2F%3E",
            fastrand::u16(1..999)
        )
        .into()
    }),
    ("$randomImageUrl", image),
    ("$randomAvatarImage", image),
    ("$randomAbstractImage", image),
    ("$randomAnimalsImage", image),
    ("$randomBusinessImage", image),
    ("$randomCatsImage", image),
    ("$randomCityImage", image),
    ("$randomFashionImage", image),
    ("$randomFoodImage", image),
    ("$randomNatureImage", image),
    ("$randomNightlifeImage", image),
    ("$randomPeopleImage", image),
    ("$randomSportsImage", image),
    ("$randomTransportImage", image),
    ("$randomWord", || word().into()),
    ("$randomWords", || words().into()),
    ("$randomNoun", faked!(company::en::BsNoun())),
    ("$randomVerb", faked!(company::en::BsVerb())),
    ("$randomIngverb", || pick("building copying indexing parsing reading sending sorting writing").into()),
    ("$randomAdjective", faked!(company::en::BsAdj())),
    ("$randomPhrase", faked!(company::en::CatchPhrase())),
    ("$randomLoremWord", || word().into()),
    ("$randomLoremWords", || words().into()),
    ("$randomLoremSlug", || words().replace(' ', "-").into()),
    ("$randomLoremSentence", faked!(lorem::en::Sentence(4..10))),
    ("$randomLoremSentences", paragraph),
    ("$randomLoremParagraph", paragraph),
    ("$randomLoremParagraphs", || {
        [(); 3].map(|()| crate::template::display(&paragraph()).into_owned()).join("\n \r").into()
    }),
    ("$randomLoremLines", || lorem::en::Sentences(1..6).fake::<Vec<String>>().join("\n").into()),
    ("$randomLoremText", paragraph),
    ("$randomAlphaNumeric", || characters(ALPHANUMERIC, 1).into()),
    ("$randomColor", || pick("black blue brown green grey orange pink purple red teal white yellow").into()),
    ("$randomHexColor", || format!("#{}", characters(HEX, 6)).into()),
    ("$randomDateFuture", || date(fastrand::i64(DAY_SECONDS..365 * DAY_SECONDS))),
    ("$randomDatePast", || date(-fastrand::i64(DAY_SECONDS..365 * DAY_SECONDS))),
    ("$randomDateRecent", || date(-fastrand::i64(1..DAY_SECONDS))),
    ("$randomWeekday", || pick("Monday Tuesday Wednesday Thursday Friday Saturday Sunday").into()),
    ("$randomMonth", || {
        pick("January February March April May June July August September October November December").into()
    }),
];

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    GENERATORS.iter().map(|(name, _)| *name)
}

/// A fresh value, if `name` is a dynamic variable.
pub fn generate(name: &str) -> Option<Value> {
    Some(match Recipe::of(name)? {
        Recipe::Number(low, high) => fastrand::i64(low.min(high)..=low.max(high)).into(),
        Recipe::Text(ranges, length) => random_text(ranges, length).into(),
        Recipe::Listed(generate) => generate(),
    })
}

pub fn is_dynamic(name: &str) -> bool {
    Recipe::of(name).is_some()
}

enum Recipe<'a> {
    Number(i64, i64),
    Text(&'a str, usize),
    Listed(Generator),
}

impl<'a> Recipe<'a> {
    fn of(name: &'a str) -> Option<Self> {
        if !name.starts_with('$') {
            return None;
        }
        if let Some(range) = name.strip_prefix("$randomInt(") {
            let (low, high) = range.strip_suffix(')')?.split_once(',')?;
            return Some(Self::Number(low.trim().parse().ok()?, high.trim().parse().ok()?));
        }
        if let Some(arguments) = name.strip_prefix("$randomText(") {
            let (ranges, length) = arguments.strip_suffix(')')?.rsplit_once(',')?;
            let length = length.trim().parse().ok().filter(|length| *length <= MAX_RANDOM_TEXT)?;
            return Some(Self::Text(ranges.trim(), length));
        }
        GENERATORS.iter().find(|(known, _)| *known == name).map(|(_, generate)| Self::Listed(*generate))
    }
}

/// `ranges` lists characters as a class of a regular expression does: `a-f0-9_`.
fn random_text(ranges: &str, length: usize) -> String {
    let (written, mut alphabet) = (ranges.chars().collect::<Vec<_>>(), Vec::new());
    let mut rest = &written[..];
    while let [first, more @ ..] = rest {
        rest = match more {
            ['-', last, more @ ..] if first <= last => {
                alphabet.extend(*first..=*last);
                more
            }
            _ => {
                alphabet.push(*first);
                more
            }
        };
    }
    (0..length).filter_map(|_| fastrand::choice(&alphabet)).collect()
}

fn guid() -> Value {
    uuid::Uuid::new_v4().to_string().into()
}

fn date(seconds_from_now: i64) -> Value {
    format!("{:.3}", Timestamp::now() + SignedDuration::from_secs(seconds_from_now)).into()
}

fn user_name() -> String {
    format!("{}{}", crate::words::slug(&name::en::FirstName().fake::<String>()), characters(DIGITS, 6))
}

fn email() -> Value {
    format!("{}@example.test", user_name()).into()
}

fn word() -> String {
    lorem::en::Word().fake()
}

fn words() -> String {
    lorem::en::Words(3..4).fake::<Vec<String>>().join(" ")
}

fn paragraph() -> Value {
    lorem::en::Sentences(3..6).fake::<Vec<String>>().join(" ").into()
}

fn image() -> Value {
    format!("https://images.example.test/{}.png", characters(HEX, 8)).into()
}

fn file_type() -> Value {
    pick("application audio image text video").into()
}

fn common_extension() -> &'static str {
    pick("gif html jpg mp3 mp4 pdf png txt")
}

/// A German one, with the check digits that a server will ask for.
fn iban() -> Value {
    let account = fastrand::u128(10_u128.pow(17)..10_u128.pow(18));
    // DE00, with the letters as numbers, goes behind the account.
    let check = 98 - (account * 1_000_000 + 131_400) % 97;
    format!("DE{check:02}{account}").into()
}

fn product() -> &'static str {
    pick("Basket Bottle Chair Clock Kettle Lamp Notebook Shelf Table Umbrella")
}

fn adjective() -> &'static str {
    pick("Classic Compact Folding Light Modern Plain Sturdy Tall")
}

fn material() -> &'static str {
    pick("Bamboo Canvas Copper Glass Linen Oak Steel")
}

fn pick(choices: &'static str) -> &'static str {
    fastrand::choice(choices.split(' ').collect::<Vec<_>>()).unwrap_or_default()
}

fn characters(alphabet: &str, length: usize) -> String {
    (0..length).filter_map(|_| fastrand::choice(alphabet.bytes())).map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_gives_a_value() {
        for name in names() {
            assert!(!crate::template::display(&generate(name).unwrap()).is_empty(), "{name}");
        }
        assert_ne!(generate("$guid"), generate("$guid"));
        assert_eq!(generate("$randomInt(7, 7)"), Some(7.into()));
        assert_eq!(generate("$randomText(q-q, 3)"), Some("qqq".into()));
        assert!(
            generate("$randomText(a-f0-9,40)")
                .unwrap()
                .as_str()
                .unwrap()
                .bytes()
                .all(|own| own.is_ascii_hexdigit())
        );
        assert!(generate("$randomEmail").unwrap().as_str().unwrap().ends_with("@example.test"));
        let iban = generate("$randomBankAccountIban").unwrap().as_str().unwrap().to_owned();
        assert_eq!(format!("{}1314{}", &iban[4..], &iban[2..4]).parse::<u128>().unwrap() % 97, 1);
        assert_eq!(generate("$randomNothing"), None);
    }
}
