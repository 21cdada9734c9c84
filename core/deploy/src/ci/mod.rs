//! Pipelines for CI systems. This module works out the commands; each system's module lays them out.

mod azure;
mod github;
mod gitlab;
mod install;
mod jenkins;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::saved::load;
use testpion_format::{Error, ErrorKind, Map, Result, Value, template, yaml};
use testpion_operation::Context;
use testpion_store::{Owner, Secrets, relative_to, replace_file, repository_of};

use self::install::SOURCE_VARIABLE;

/// Folders of the CI job, from the repository's root.
const TOOL: &str = ".testpion";
const REPORTS: &str = "testpion-reports";
const SHARDS: &str = "testpion-shards";
/// For the systems that hand history on as one file.
const HISTORY: &str = "testpion-history.tgz";
/// As many runs as flaky detection and triage look at.
const RUNS_KEPT: usize = testpion_store::runs::FLAKY_WINDOW;
const MOST_SHARDS: u32 = 99;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CiSystem {
    #[default]
    Github,
    Gitlab,
    Azure,
    Jenkins,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CiInput {
    pub system: CiSystem,
    pub suite: Option<String>,
    pub collection: Option<String>,
    /// Files and folders. Default: the tests folder.
    pub tests: Vec<String>,
    /// In place of those three: the arguments of testpion, such as `test -t smoke`.
    pub run: Option<String>,
    pub environment: Option<String>,
    pub shards: Option<u32>,
    /// A shell command that starts the API.
    pub start: Option<String>,
    /// A URL that answers once the API is up.
    pub wait_for: Option<String>,
    /// The workspace's folder, from the repository's root. Default: where it is in its git repository.
    pub workspace_dir: Option<String>,
    /// A shell command that puts testpion on the PATH. Default: fetch this version's archive, or else build it.
    pub install: Option<String>,
    /// The container image of a GitLab job. Default: Node's, which also has Python and a C compiler.
    pub image: Option<String>,
    /// An OpenAPI file. A pull request then fails when it makes a breaking change to it.
    pub openapi: Option<String>,
    /// Where to write the file. Default: where the system looks for it.
    pub out: Option<PathBuf>,
    /// Replaces a file that exists.
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Pipeline {
    pub path: PathBuf,
    pub content: String,
    pub secrets: Vec<Needed>,
    /// Settings of the CI system that are no secrets.
    pub variables: Vec<Needed>,
    pub command: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Needed {
    pub name: String,
    pub purpose: String,
}

/// The shell lines of a pipeline, which are the same for every system.
#[derive(Clone)]
struct Recipe {
    install: Option<String>,
    image: Option<String>,
    /// The command that starts the API, and the line that waits for it.
    start: Option<String>,
    wait: Option<String>,
    /// The flag that names the workspace, if it needs one.
    workspace: String,
    /// The workspace's runs, and the test files as those runs read them, from the repository's root.
    history: [String; 2],
    command: String,
    shards: u32,
    secrets: Vec<String>,
    /// The definition that pull requests compare, as a shell word.
    openapi: Option<String>,
}

/// What a run of the chosen test files would be, as the engine resolves it.
pub struct ResolvedTests {
    pub suite: Option<String>,
    pub paths: Vec<String>,
    /// The id of the environment.
    pub environment: Option<String>,
    /// Every file that the run reads.
    pub files: Vec<String>,
}

pub type ResolveTests = fn(&Context, &CiInput) -> Result<ResolvedTests>;

pub fn write_pipeline(context: &Context, input: CiInput, resolve: ResolveTests) -> Result<Pipeline> {
    let root = context.workspace()?.root();
    let repository = repository_of(root).unwrap_or(root);
    let shards = input.shards.unwrap_or(1);
    if !(1..=MOST_SHARDS).contains(&shards) || (shards > 1 && input.collection.is_some()) {
        return Err(Error::config(format!(
            "tests run in 1 to {MOST_SHARDS} shards, and a collection in one"
        )));
    }
    let (arguments, secrets) = selection(context, &input, resolve)?;
    let folder = input.workspace_dir.clone().unwrap_or_else(|| relative_to(repository, root));
    let within = |name: &str| match folder.trim_end_matches('/') {
        "" | "." => name.to_owned(),
        folder => format!("{folder}/{name}"),
    };
    let workspace = match folder.as_str() {
        "" | "." => String::new(),
        folder => format!(" --workspace {}", word(folder)?),
    };
    let recipe = Recipe {
        install: input.install.clone(),
        image: input.image.clone(),
        start: input.start.clone(),
        wait: input.wait_for.as_deref().map(wait_line).transpose()?,
        command: format!("testpion {arguments}{workspace}"),
        workspace,
        history: ["runs", ".local/definitions"].map(within),
        shards,
        openapi: input.openapi.as_deref().map(|path| definition(context, repository, path)).transpose()?,
        secrets: secrets.iter().map(|secret| secret.name.clone()).collect(),
    };
    let (usual_path, content) = match input.system {
        CiSystem::Github => (".github/workflows/testpion.yml", yaml::to_text(&github::pipeline(&recipe))),
        CiSystem::Gitlab => (".gitlab-ci.yml", yaml::to_text(&gitlab::pipeline(&recipe))),
        CiSystem::Azure => ("azure-pipelines.yml", yaml::to_text(&azure::pipeline(&recipe))),
        CiSystem::Jenkins => ("Jenkinsfile", jenkins::pipeline(&recipe)),
    };
    let path = match input.out {
        Some(typed) => typed,
        None => context.files()?.allowing([repository]).resolve(repository.join(usual_path))?,
    };
    if !input.dry_run {
        write(&path, &content, input.force)?;
    }
    let source = Needed {
        name: SOURCE_VARIABLE.into(),
        purpose: "the address of testpion's repository, for its release or its source".into(),
    };
    let variables = input.install.is_none().then_some(source).into_iter().collect();
    Ok(Pipeline { path, content, secrets, variables, command: recipe.command })
}

/// The file is outside the workspace as often as not, so it has no undo, and is replaced only on request.
fn write(path: &Path, content: &str, force: bool) -> Result<()> {
    if !force && path.exists() && std::fs::read(path).ok().as_deref() != Some(content.as_bytes()) {
        let error = Error::new(ErrorKind::Conflict, format!("{} exists already", path.display()));
        return Err(error.hint("Write to another file, or ask to replace it (--force)."));
    }
    replace_file(path, content)
}

/// The arguments of the test command, and the secrets that it will ask for.
fn selection(context: &Context, input: &CiInput, resolve: ResolveTests) -> Result<(String, Vec<Needed>)> {
    let workspace = context.workspace()?;
    let mut lists =
        vec![(Owner::Workspace, "the workspace".to_owned(), workspace.manifest()?.value.variables)];
    let collection = input.collection.as_ref().map(|name| load(workspace, name)).transpose()?;
    let (mut arguments, mut environment, mut files) =
        (input.run.clone().unwrap_or_default(), input.environment.clone(), Vec::new());
    if let Some(collection) = &collection {
        arguments = format!("run-collection {}", word(&collection.value.id)?);
        lists.push((
            Owner::Collection(&collection.value.id),
            collection.value.name.clone(),
            collection.value.variables.clone(),
        ));
        files.push(collection.path.clone());
    } else if input.run.is_none() {
        let tests = resolve(context, input)?;
        arguments = match &tests.suite {
            Some(suite) => format!("run --suite {}", word(suite)?),
            None => tests.paths.iter().try_fold("test".to_owned(), |line, path| {
                Ok::<_, Error>(format!("{line} {}", word(path)?))
            })?,
        };
        environment = tests.environment;
        files.extend(tests.files);
    }
    let environment =
        environment.map(|name| workspace.environment(&name)).transpose()?.map(|document| document.value);
    if let Some(environment) = &environment {
        arguments = format!("{arguments} --environment {}", word(&environment.id)?);
        lists.push((
            Owner::Environment(&environment.id),
            environment.name.clone(),
            environment.variables.clone(),
        ));
    }
    if context.allow_production {
        arguments += " --allow-production";
    }
    let needed = |name: &str, purpose| Needed { name: Secrets::variable_name(name), purpose };
    let mut secrets = Vec::new();
    for (owner, title, variables) in lists {
        let keys = variables.enabled().filter(|variable| variable.secret).map(|variable| &variable.key);
        secrets
            .extend(keys.map(|key| needed(&workspace.secret_name(owner, key), format!("{key} of {title}"))));
    }
    for file in files
        .iter()
        .filter(|path| testpion_format::file::is_test_file(path))
        .filter_map(|path| workspace.read(path).ok())
    {
        let names = template::names(&file.text).filter_map(|name| name.strip_prefix("$secret."));
        secrets.extend(names.map(|name| needed(name, format!("$secret.{name} in {}", file.path))));
    }
    secrets.sort_by(|a, b| a.name.cmp(&b.name));
    secrets.dedup_by(|a, b| a.name == b.name);
    Ok((arguments.trim_start_matches("testpion ").to_owned(), secrets))
}

/// A job starts in the repository's root.
fn definition(context: &Context, repository: &Path, path: &str) -> Result<String> {
    let file = context.locate(path)?;
    if !file.starts_with(repository) {
        return Err(Error::config(format!("{path} is outside the repository, so a pipeline cannot read it")));
    }
    word(&format!("./{}", relative_to(repository, &file)))
}

/// One word of a shell command. CI systems fill in `${{ }}` and `$( )` before the shell sees any quotes.
fn word(text: &str) -> Result<String> {
    let quoted = if text.contains(['$', '\n']) { None } else { shlex::try_quote(text).ok() };
    quoted.map(Into::into).ok_or_else(|| {
        Error::config(format!("{text} cannot stand in a pipeline, because of its $ or line break"))
    })
}

fn wait_line(url: &str) -> Result<String> {
    Ok(format!(
        "curl --fail --silent --show-error --output /dev/null --retry 60 --retry-delay 2 --retry-all-errors {}",
        word(url)?
    ))
}

impl Recipe {
    /// Whether the job gets testpion by itself, and so has something to cache.
    fn fetches_tool(&self) -> bool {
        self.install.is_none()
    }

    fn install_lines(&self) -> Vec<String> {
        self.install.clone().map_or_else(install::lines, |own| vec![own])
    }

    /// For a script that follows a step with the [`install::lines`].
    fn path_lines(&self) -> Vec<String> {
        vec![self.install.clone().unwrap_or_else(install::path_line)]
    }

    /// `shard` is how the system spells this job's number, counted from 1.
    fn test_lines(&self, shard: &str) -> Vec<String> {
        let test = match self.shards {
            1 => format!("{} --triage --out {REPORTS}", self.command),
            // The merge gives the verdict, so a failed test is a finished shard.
            count => format!(
                r#"{} --shard "{shard}/{count}" --reporter console --out "{SHARDS}/{shard}" || [ $? -eq 1 ]"#,
                self.command
            ),
        };
        // The API's log goes where the job's artifacts are.
        let folder = if self.shards == 1 { REPORTS.to_owned() } else { format!("{SHARDS}/{shard}") };
        let start = self.start.iter().flat_map(|command| {
            [format!(r#"mkdir -p "{folder}""#), format!(r#"({command}) > "{folder}/api.log" 2>&1 &"#)]
        });
        let prune = (self.shards == 1).then(|| self.prune_line());
        prune.into_iter().chain(start).chain(self.wait.clone()).chain([test]).collect()
    }

    /// `base` is the commit that the pull request is compared with, and `more` ends the command.
    fn diff_lines(&self, base: &str, more: &str) -> Option<Vec<String>> {
        let diff = format!(
            "testpion openapi-diff {base} {}{} --fail-on-breaking{more}",
            self.openapi.as_ref()?,
            self.workspace
        );
        Some(vec![diff])
    }

    fn merge_lines(&self) -> Vec<String> {
        vec![self.prune_line(), format!("testpion merge {SHARDS}{} --triage --out {REPORTS}", self.workspace)]
    }

    /// It comes before the tests, which may end the script.
    fn prune_line(&self) -> String {
        format!("testpion history prune --keep {RUNS_KEPT}{}", self.workspace)
    }

    fn unpack_history_line(&self) -> String {
        format!("[ ! -f {HISTORY} ] || tar -xzf {HISTORY}")
    }

    fn pack_history_line(&self) -> String {
        let paths = self.history.each_ref().map(|path| shlex::try_quote(path).unwrap_or_default()).join(" ");
        format!("mkdir -p {paths} && tar -czf {HISTORY} {paths}")
    }

    /// Each secret's name with the system's way of reading it.
    fn secret_values(&self, read: impl Fn(&str) -> String) -> Map {
        self.secrets.iter().map(|name| (name.clone(), Value::from(read(name)))).collect()
    }
}
