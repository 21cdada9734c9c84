//! Typed facts about a failure. They name no cause: `assets/triage/weights.yaml` says what each speaks for.

use serde::{Deserialize, Serialize};

/// What was observed. Each has a row in `weights.yaml`, and those that start with `Said` have their phrases
/// in `vocabulary.yaml`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Sign {
    Unreachable,
    ConnectionBroke,
    TimedOut,
    Guarded,
    Untrusted,
    VariableUnset,
    VariableMisspelt,
    VariableSetLater,
    ValueNotExtracted,
    TestBroken,
    SaidBlocked,
    SaidRateLimit,
    SaidSchemaBehind,
    SaidExhausted,
    SaidContention,
    SaidDependencyDown,
    SaidMisconfigured,
    SaidCrash,
    SaidBilling,
    SaidRetired,
    SaidBadCredential,
    SaidNoPermission,
    SaidNotReady,
    SaidUnavailable,
    SaidExists,
    SaidDatePassed,
    SaidNoRoute,
    SaidWrongState,
    SaidAbsent,
    SaidTimedOut,
    SaidUnknownField,
    SaidRequired,
    SaidInvalid,
    SaidInternal,
    StatusUnauthorized,
    StatusForbidden,
    StatusConflict,
    StatusGone,
    StatusTooMany,
    StatusTooEarly,
    StatusServerError,
    StatusGateway,
    StatusRefused,
    RetryAfter,
    QuotaEmpty,
    ProxyAnswered,
    SignInPage,
    RightsChanged,
    LoginRefused,
    CredentialEmpty,
    FixtureMissing,
    WriteNotSeen,
    DeletedEarlier,
    RouteMissing,
    DemandsUnsent,
    DemandsSent,
    OwnValueRefused,
    Deprecated,
    NewVersion,
    NewBuild,
    AnswerChanged,
    NeverPassed,
    TooSlow,
    MoreWork,
    Unfinished,
    WaitRanOut,
    AcceptedForLater,
    CachedAnswer,
    AcceptsBadRequest,
    WriteLost,
    TieBroken,
    EchoesRequest,
    MangledValue,
    Leak,
    BreaksSchema,
    OnlyAdditions,
    PathMisspelt,
    PinsGenerated,
    ValueVaries,
    CertificateEnding,
    RecordModified,
    CounterMoved,
    ListGrew,
    ListChanged,
    ListShrank,
    ListReordered,
    RowsRepeated,
    RowsForeign,
    QueryIgnored,
    CountDisagrees,
    TestUnchanged,
    CheckEdited,
    RequestEdited,
    EarlierStepEdited,
    AddressChanged,
    VariableChanged,
    RowChanged,
    HostFailsEverywhere,
    CredentialFailsEverywhere,
    CredentialWorksElsewhere,
    HostWorksElsewhere,
    HealthFails,
    OutageElsewhere,
    DataMissingElsewhere,
    CameAndWent,
    RoundsDiffer,
    Lasting,
    ContractBroken,
    ValidRequestRefused,
    ContractAgainstTest,
    ContractDeprecates,
    PassesAgain,
    PassesLater,
    FailsAgain,
    PassesWithNewValue,
    PassesAfterWait,
    FailsAfterWait,
    PassesAlone,
    OldTestPasses,
    OldTestFails,
    ControlPasses,
    ControlFails,
    DeleteDoesNothing,
    OwnRule,
}

/// One observation about a failure, with the sentence that shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub sign: Sign,
    /// The share of the sign's weights that counts, from 0 to 1.
    pub strength: f64,
    /// May quote the run.
    pub text: String,
    /// The text is the API's own words and no more.
    pub is_quote: bool,
}

/// The facts about one failure. A sign is there at most once, at its greatest strength.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts(Vec<Fact>);

impl Facts {
    pub fn add(&mut self, sign: Sign, text: impl Into<String>) {
        self.add_at(sign, 1.0, text);
    }

    pub fn add_at(&mut self, sign: Sign, strength: f64, text: impl Into<String>) {
        if strength > self.strength(sign) {
            self.remove(sign);
            self.0.push(Fact { sign, strength, text: text.into(), is_quote: false });
        }
    }

    pub fn add_quote(&mut self, sign: Sign, strength: f64, words: &str) {
        if strength > self.strength(sign) {
            self.remove(sign);
            self.0.push(Fact { sign, strength, text: format!("The API said: {words}"), is_quote: true });
        }
    }

    pub fn remove(&mut self, sign: Sign) {
        self.0.retain(|fact| fact.sign != sign);
    }

    /// 0 for a sign that is not there.
    pub fn strength(&self, sign: Sign) -> f64 {
        self.0.iter().find(|fact| fact.sign == sign).map_or(0.0, |fact| fact.strength)
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.strength(sign) > 0.0
    }

    pub fn has_any(&self, signs: &[Sign]) -> bool {
        signs.iter().any(|sign| self.has(*sign))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fact> {
        self.0.iter()
    }
}
