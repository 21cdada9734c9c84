//! API keys. A saved key is filed under the origin that it was saved for, so a provider that
//! points somewhere else finds none.

use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Remedy, Result};
use testpion_store::{SecretStorage, Secrets};

use crate::models::environment;
use crate::provider::{ANTHROPIC_URL, CLAUDE_APP, OPENAI_URL};
use crate::{Choice, Kind, Model, Models, Provider};

/// The variables that the vendors' own tools read, and the service that each belongs to.
const VENDOR_VARIABLES: [(&str, Kind, &str); 3] = [
    ("ANTHROPIC_API_KEY", Kind::Anthropic, ANTHROPIC_URL),
    ("OPENAI_API_KEY", Kind::OpenaiCompatible, OPENAI_URL),
    ("GEMINI_API_KEY", Kind::Gemini, "https://generativelanguage.googleapis.com"),
];

impl Provider {
    /// The name of the secret whose `TESTPION_SECRET_*` variable supplies the key.
    pub fn key_name(&self) -> String {
        if self.id == CLAUDE_APP {
            "app.anthropic.apiKey".into()
        } else {
            format!("provider.{}.apiKey", self.id)
        }
    }

    pub(crate) fn origin(&self) -> Result<String> {
        Ok(self.url()?.map(|url| url.origin().ascii_serialization()).unwrap_or_default())
    }

    fn saved_key_name(&self) -> Result<String> {
        Ok(format!("{} for {}", self.key_name(), self.origin()?))
    }

    pub fn forget_key(&self) -> Result<()> {
        Secrets::of_user().delete(&self.saved_key_name()?)
    }
}

impl Models {
    /// Asks the provider whether it takes the key, then keeps it for that host alone.
    pub async fn save_key(
        &self,
        choice: &Choice,
        key: &str,
        variables: &(dyn Variables + Sync),
    ) -> Result<SecretStorage> {
        self.permit(choice)?;
        let key = key.trim();
        if key.is_empty() {
            return Err(Error::config("the key is empty"));
        }
        let model = Model::new(
            choice.clone(),
            Some(key.to_owned()),
            false,
            &self.readable(&choice.provider, variables),
        )?;
        model.list().await?;
        Secrets::of_user().set(&choice.provider.saved_key_name()?, key)
    }

    /// The provider's key from the environment or the keychain, and which of them holds it.
    pub fn stored_key(&self, provider: &Provider) -> Option<(String, SecretStorage)> {
        let from_variable = |name: &str| Some((environment(name)?, SecretStorage::EnvironmentVariable));
        from_variable(&Secrets::variable_name(&provider.key_name()))
            .or_else(|| Secrets::of_user().find(&provider.saved_key_name().ok()?))
            .or_else(|| from_variable(self.vendor_variable(provider)?))
    }

    /// A workspace's provider gets a vendor's variable only for that vendor's own host.
    fn vendor_variable(&self, provider: &Provider) -> Option<&'static str> {
        let origin = provider.origin().ok()?;
        let chosen_by_user =
            provider.id != "lm-studio" && self.providers.iter().all(|own| own.id != provider.id);
        let is_vendor = |url: &str| url == origin || url.starts_with(&format!("{origin}/"));
        let mut known = VENDOR_VARIABLES.into_iter();
        known
            .find(|(_, kind, url)| *kind == provider.kind && (chosen_by_user || is_vendor(url)))
            .map(|(name, ..)| name)
    }

    pub(crate) fn key(&self, provider: &Provider, variables: &dyn Variables) -> Result<Option<String>> {
        if provider.kind.default_url().is_none() {
            return Ok(None);
        }
        if let Some((key, _)) = self.stored_key(provider) {
            return Ok(Some(key));
        }
        let headers = provider.headers.enabled().map(|header| header.value.as_str());
        for name in headers.chain([provider.api_key.as_str()]).flat_map(template::names) {
            let is_vendors = |name: &&str| VENDOR_VARIABLES.iter().any(|(variable, ..)| variable == name);
            if let Some(name) = name.strip_prefix("$env.").filter(is_vendors)
                && self.vendor_variable(provider) != Some(name)
            {
                let message = format!("{name} is not sent to {}, which is another host", provider.origin()?);
                return Err(Error { message, kind: ErrorKind::Refused, ..self.missing_key(provider) });
            }
        }
        let written = match template::text(&provider.api_key, variables) {
            Err(error) if error.kind == ErrorKind::Refused => return Err(error),
            written => written.ok().map(|key| key.trim().to_owned()),
        };
        match written.filter(|key| !key.is_empty() && template::names(key).next().is_none()) {
            None if provider.needs_key() => Err(self.missing_key(provider)),
            key => Ok(key),
        }
    }

    fn missing_key(&self, provider: &Provider) -> Error {
        let own = Secrets::variable_name(&provider.key_name());
        let variables =
            self.vendor_variable(provider).map_or(own.clone(), |vendors| format!("{vendors} or {own}"));
        Error::new(ErrorKind::Auth, format!("No API key for {}", provider.title()))
            .hint(format!(
                "Add it in AI Lab ▸ Providers or with `testpion ai setup --key-stdin`, or set {variables}."
            ))
            .remedy(Remedy::AddKey(provider.id.clone()))
    }
}
