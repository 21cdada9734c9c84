//! What a server's methods take and give: from .proto files or by reflection, once for each run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;
use prost_reflect::{DescriptorPool, MethodDescriptor};
use prost_types::FileDescriptorProto;
use protox::file::{ChainFileResolver, FileResolver, GoogleFileResolver, IncludeFileResolver};
use testpion_files::Files;
use testpion_format::step::protocol::Grpc;
use testpion_format::{Error, ErrorKind, Result, words};
use testpion_http::Prepared;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};

use super::wire::{self, Reply};
use crate::shared::Shared;
use crate::{Call, Record, broken};

const MAX_FILES: usize = 2_000;
const UNIMPLEMENTED: u8 = 12;

#[derive(Default)]
pub(crate) struct Descriptors(Shared<Methods>);

type Methods = Arc<[MethodDescriptor]>;

impl Descriptors {
    /// `name` is `package.Service/Method`, where the package may be left out and the slash be a dot.
    pub(super) async fn method(
        &self,
        step: &Grpc,
        name: &str,
        server: &Prepared,
        call: &Call<'_>,
        record: &mut Record,
    ) -> Result<MethodDescriptor> {
        let name = name.trim().trim_start_matches('/');
        let (service, method) = name.rsplit_once(['/', '.']).ok_or_else(|| {
            Error::config(format!("`{name}` does not name a method"))
                .hint("write it as package.Service/Method")
        })?;
        let methods = self.get(step, Some(service), server, call, record).await?;
        let found = methods
            .iter()
            .find(|known| known.name() == method && is_called(known.parent_service().full_name(), service));
        found.cloned().ok_or_else(|| {
            let names: Vec<_> = methods.iter().map(super::path_of).collect();
            Error::not_found(format!("there is no method {name}")).hint(
                match words::nearest(name, names.iter().map(String::as_str)) {
                    Some(near) => format!("did you mean {near}?"),
                    None => format!("the methods are {}", words::prefix(&names.join(", "), 400)),
                },
            )
        })
    }

    /// At least the methods of `service`, if there is one of that name; otherwise those of every service.
    pub(super) async fn get(
        &self,
        step: &Grpc,
        service: Option<&str>,
        server: &Prepared,
        call: &Call<'_>,
        record: &mut Record,
    ) -> Result<Methods> {
        if step.protos.is_empty() {
            let key = format!("{} {service:?}", server.url());
            return self.0.get(&key, async { Box::pin(reflect(service, server, call, record)).await }).await;
        }
        let written = step.protos.iter().map(|path| call.text(path)).collect::<Result<Vec<_>>>()?;
        let key = format!("{:?} {written:?}", call.folder);
        let compiled = async {
            let allowed = call.http.files().clone();
            let files = written.iter().map(|path| allowed.find(path, &[call.root, call.folder]));
            let files = files.collect::<Result<Vec<_>>>()?;
            tokio::task::spawn_blocking(move || compile(&files, &allowed))
                .await
                .map_err(|_| Error::cancelled())?
        };
        self.0.get(&key, compiled).await
    }
}

fn is_called(full_name: &str, name: &str) -> bool {
    full_name.strip_suffix(name).is_some_and(|package| package.is_empty() || package.ends_with('.'))
}

/// A folder in which imports are looked for.
struct Imports {
    folder: PathBuf,
    allowed: Files,
}

impl FileResolver for Imports {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        IncludeFileResolver::new(self.folder.clone()).resolve_path(path)
    }

    fn open_file(&self, name: &str) -> Result<protox::file::File, protox::Error> {
        let path = self.folder.join(name);
        self.allowed.resolve(&path).map_err(|_| protox::Error::file_not_found(name))?;
        protox::file::File::open(name, &path)
    }
}

/// Imports are looked for beside each file, then in each folder above.
fn compile(files: &[PathBuf], allowed: &Files) -> Result<Methods> {
    let mut methods: Vec<MethodDescriptor> = Vec::new();
    // Each by itself, since one file may have two names: as the user lists it, and as another imports it.
    for file in files {
        allowed.open(file)?;
        let mut imports = ChainFileResolver::new();
        for folder in file.ancestors().skip(1) {
            imports.add(Imports { folder: folder.to_owned(), allowed: allowed.clone() });
        }
        imports.add(GoogleFileResolver::new());
        let invalid =
            |error: protox::Error| Error::parse(format!("cannot compile {}: {error:?}", file.display()));
        let mut compiler = protox::Compiler::with_file_resolver(imports);
        let mut found = methods_of(&compiler.open_file(file).map_err(invalid)?.descriptor_pool());
        found.retain(|new| methods.iter().all(|known| known.full_name() != new.full_name()));
        methods.extend(found);
    }
    if methods.is_empty() {
        return Err(
            Error::parse("the .proto files define no service").hint("name the file that has `service` in it")
        );
    }
    Ok(methods.into())
}

fn methods_of(pool: &DescriptorPool) -> Vec<MethodDescriptor> {
    pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect()
}

async fn reflect(
    service: Option<&str>,
    server: &Prepared,
    call: &Call<'_>,
    record: &mut Record,
) -> Result<Methods> {
    let mut mirror = Mirror { server, call, record, version: "v1" };
    let listed = match mirror.ask(MessageRequest::ListServices(String::new())).await {
        Err(error) if error.kind == ErrorKind::NotFound => {
            mirror.version = "v1alpha";
            mirror.ask(MessageRequest::ListServices(String::new())).await
        }
        listed => listed,
    };
    let MessageResponse::ListServicesResponse(listed) = listed? else {
        return Err(broken("the server's reflection lists no services"));
    };
    let mut names: Vec<_> = listed
        .service
        .into_iter()
        .map(|service| service.name)
        .filter(|name| !name.starts_with("grpc.reflection."))
        .collect();
    if let Some(service) = service.filter(|service| names.iter().any(|name| is_called(name, service))) {
        names.retain(|name| is_called(name, service));
    }
    let mut questions: Vec<_> = names.into_iter().map(MessageRequest::FileContainingSymbol).collect();
    let mut files = HashMap::new();
    while let Some(question) = questions.pop() {
        if matches!(&question, MessageRequest::FileByFilename(name) if files.contains_key(name)) {
            continue;
        }
        let MessageResponse::FileDescriptorResponse(answer) = mirror.ask(question).await? else { continue };
        for bytes in answer.file_descriptor_proto {
            let file = FileDescriptorProto::decode(&bytes[..])
                .map_err(|error| broken(format!("the server's reflection is damaged: {error}")))?;
            if !files.contains_key(file.name()) {
                questions.extend(file.dependency.iter().cloned().map(MessageRequest::FileByFilename));
                files.insert(file.name().to_owned(), file);
            }
        }
        if files.len() > MAX_FILES {
            return Err(Error::limit(format!("the server's reflection has more than {MAX_FILES} files")));
        }
    }
    let mut pool = DescriptorPool::new();
    let added = pool.add_file_descriptor_protos(files.into_values());
    added.map_err(|error| {
        broken(format!("the server's reflection cannot be used: {error}"))
            .hint("name the .proto files in `protos`")
    })?;
    Ok(methods_of(&pool).into())
}

/// A server's reflection service. Its two versions differ only in name.
struct Mirror<'a> {
    server: &'a Prepared,
    call: &'a Call<'a>,
    record: &'a mut Record,
    version: &'static str,
}

impl Mirror<'_> {
    async fn ask(&mut self, question: MessageRequest) -> Result<MessageResponse> {
        let absent = || {
            Error::not_found("the server does not describe itself by reflection")
                .hint("name its .proto files in `protos`")
        };
        let question = ServerReflectionRequest { host: String::new(), message_request: Some(question) };
        let mut request = self.server.clone();
        let method = format!("grpc.reflection.{}.ServerReflection/ServerReflectionInfo", self.version);
        wire::address(&mut request, &method, &[question.encode_to_vec()], None)?;
        let reply = Reply::open(request, self.call, self.record).await;
        let mut reply =
            reply.map_err(|error| if error.kind == ErrorKind::NotFound { absent() } else { error })?;
        if let Some(bytes) = reply.next().await? {
            self.record.exchange = Default::default();
            return ServerReflectionResponse::decode(bytes)
                .ok()
                .and_then(|answer| answer.message_response)
                .ok_or_else(absent);
        }
        Err(match reply.finish(self.record)? {
            status if status.code == UNIMPLEMENTED => absent(),
            status => {
                broken(format!("the server's reflection answered {}: {}", status.name(), status.message))
            }
        })
    }
}
