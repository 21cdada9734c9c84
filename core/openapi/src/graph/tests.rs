use crate::tests::api;
use crate::*;

/// A definition from lines of `METHOD /path [request schema] [-> response schema]`.
fn defined(operations: &str, schemas: &str) -> Api {
    let mut root = serde_json::json!({ "openapi": "3.0.3" });
    root["components"]["schemas"] = testpion_format::yaml::to_value(schemas).unwrap();
    let content = |name: &str| serde_json::json!({ "content": { "application/json": { "schema": { "$ref": format!("#/components/schemas/{name}") } } } });
    for line in operations.lines() {
        let (request, response) =
            line.split_once(" -> ").map_or((line, None), |(one, other)| (one, Some(other)));
        let words: Vec<&str> = request.split_whitespace().collect();
        let operation = &mut root["paths"][words[1]][words[0].to_lowercase()];
        let status = if words[0] == "POST" && response.is_some() { "201" } else { "200" };
        operation["responses"][status] = response.map_or(serde_json::json!({}), content);
        if let Some(body) = words.get(2) {
            operation["requestBody"] = content(body);
        }
    }
    api(&root.to_string())
}

/// The aim of an operation and where its needs come from, in short.
fn plan(api: &Api, operation: &str) -> String {
    let graph = Graph::of(api);
    let plan = &graph[api.operations.iter().find(|own| own.to_string() == operation).unwrap().id];
    let aim = match &plan.aim {
        Aim::Creates(id) => format!("creates {}", graph[*id].noun),
        Aim::Changes(id) => format!("changes {}", graph[*id].noun),
        other => format!("{other:?}"),
    };
    let source = |need: &Need| match &need.source {
        Source::Made(id, Key::Response(path)) => format!("{}.{}", graph[*id].noun, path.join(".")),
        Source::Made(id, key) => format!("{}.{key:?}", graph[*id].noun),
        Source::Listed(_, path) => path.clone(),
        other => format!("{other:?}"),
    };
    [aim].into_iter().chain(plan.needs.iter().map(source)).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_path_gets_the_value_that_it_asks_for() {
    let api = defined(
        "POST /user/repos -> Repo\nGET /repos/{owner}/{repo} -> Repo\nDELETE /repos/{owner}/{repo}\n\
         POST /repos/{owner}/{repo}/issues -> Issue\nPATCH /repos/{o}/{r}/issues/{index}/lock\n\
         PATCH /repos/{owner}/{repo}/issues/{index}\nPOST /orgs/{org}/repos -> Repo\nPOST /orgs -> Wrapped\n\
         POST /Keys.json -> Key\nDELETE /Keys/{Sid}.json",
        "Repo: { properties: { id: { type: integer }, name: { type: string }, owner: { properties: { login: {} } } } }\n\
         Issue: { properties: { id: { type: integer }, number: { type: integer } } }\n\
         Wrapped: { properties: { data: { properties: { id: { type: integer }, slug: { type: string } } } } }\n\
         Key: { properties: { id: {}, sid: {} } }",
    );
    assert_eq!(
        plan(&api, "PATCH /repos/{owner}/{repo}/issues/{index}"),
        "changes issue, repo.owner.login, repo.name, issue.number"
    );
    assert_eq!(plan(&api, "POST /orgs/{org}/repos"), "creates repo, org.data.slug");
    assert_eq!(plan(&api, "DELETE /Keys/{Sid}.json"), "changes key, key.sid");
    let graph = Graph::of(&api);
    let under_org = graph.resources.iter().find(|own| own.variant_of.is_some()).unwrap();
    assert_eq!(api[under_org.delete.unwrap()].path, "/repos/{owner}/{repo}");
}

#[test]
fn a_body_refers_to_records_by_name() {
    let api = defined(
        "POST /accounts -> Thing\nGET /accounts/{id}\nGET /plans -> Things\nPOST /transfers Transfer -> Thing\n\
         POST /claims Claim -> Thing",
        "Thing: { properties: { id: { type: integer } } }\nThings: { items: { $ref: '#/components/schemas/Thing' } }\n\
         Transfer: { required: [fromAccountId, toAccountId, plan], properties: { fromAccountId: {}, toAccountId: {}, \
           plan: { type: integer }, externalId: {} } }\n\
         Claim: { required: [policy_id], properties: { policy_id: { type: integer } } }",
    );
    assert_eq!(plan(&api, "POST /transfers"), "creates transfer, account.id, account.id, $[0].id");
    assert!(Graph::of(&api).plans[3].needs[1].is_another);
    assert!(plan(&api, "POST /claims").contains("policy_id names a record that the tests cannot create"));
}

#[test]
fn only_our_own_records_are_changed() {
    let api = defined(
        "POST /keys -> Thing\nDELETE /keys/{id}\nDELETE /keys\nDELETE /legacy/keys/{id}\nPATCH /me\nGET /logout\n\
         DELETE /threads/{id}\nPOST /search Thing\nPOST /webhooks -> Thing\nPOST /admin/reindex\n\
         POST /keys/actions Thing -> Thing\nPOST /tags Thing -> Bare\nDELETE /tags/{tag_id}",
        "Thing: { properties: { id: { type: integer } } }\nBare: { properties: { ok: { type: boolean } } }",
    );
    assert_eq!(plan(&api, "DELETE /keys/{id}"), "changes key, key.id");
    assert_eq!(plan(&api, "POST /search"), "Reads");
    for (operation, reason) in [
        ("DELETE /keys", "any or all"),
        ("POST /admin/reindex", "any or all"),
        ("DELETE /legacy/keys/{id}", "cannot create"),
        ("DELETE /threads/{id}", "cannot create"),
        ("POST /keys/actions", "any or all"),
        ("POST /tags", "found again"),
        ("PATCH /me", "caller's own account"),
        ("GET /logout", "changes something"),
        ("POST /webhooks", "another host"),
    ] {
        assert!(plan(&api, operation).contains(reason), "{operation}: {}", plan(&api, operation));
    }
}

#[test]
fn links_and_the_location_header_name_a_record() {
    let api = api("openapi: 3.0.3
paths:
  /notes: { post: { responses: { 201: { headers: { Location: {} } } } } }
  /notes/{id}: { delete: {} }
  /uploads: { post: { responses: { 201: { links: { a: { operationId: drop, parameters: { at: '$response.body#/ticket' } } } } } } }
  /store/{at}: { delete: { operationId: drop } }");
    assert_eq!(plan(&api, "DELETE /notes/{id}"), "changes note, note.Location");
    assert_eq!(plan(&api, "DELETE /store/{at}"), "changes upload, upload.ticket");
}

#[test]
fn a_new_records_own_name_refers_to_no_other_record() {
    let api = defined(
        "POST /users Named -> Named\nGET /users/{username}\nPOST /orgs Named -> Named\nDELETE /orgs/{org}\n\
         POST /orgs/{org}/members Named -> Named\nDELETE /orgs/{org}/members/{username}",
        "Named: { required: [username], properties: { username: { type: string } } }",
    );
    assert_eq!(plan(&api, "POST /orgs"), "creates org");
    assert_eq!(plan(&api, "POST /orgs/{org}/members"), "creates member, org.username, user.username");
}

#[test]
fn a_name_says_whether_an_operation_reads_or_reaches_out() {
    let api = defined(
        "POST /get_due_runs Link\nPOST /get_or_create_runs Link\nGET /registration-token\nPOST /links/test Link\n\
         POST /disks/{id}/format\nPOST /storages/s3/validate Link",
        "Link: { properties: { host: { type: string } } }",
    );
    assert_eq!(plan(&api, "POST /get_due_runs"), "Reads");
    assert_ne!(plan(&api, "POST /get_or_create_runs"), "Reads");
    assert!(plan(&api, "GET /registration-token").contains("issue a token"));
    assert!(plan(&api, "POST /disks/{id}/format").contains("cannot create"));
    assert!(plan(&api, "POST /storages/s3/validate").contains("another host"));
    assert!(plan(&api, "POST /links/test").contains("another host"));
}

#[test]
fn records_that_are_put_under_a_name_belong_where_they_are_put() {
    let api = api("openapi: 3.0.3
paths:
  /team/secrets/{name}: &secret { put: { summary: Create a secret, requestBody: { content: {} } }, delete: {} }
  /user/secrets/{name}: *secret");
    assert_eq!(plan(&api, "PUT /user/secrets/{name}"), "creates secret, Fresh");
}

#[test]
fn the_id_of_a_task_or_another_record_is_not_taken_for_the_new_ones() {
    let api = defined(
        "POST /servers Server -> Task\nGET /servers/{id} -> Server\nDELETE /servers/{id}\n\
         POST /disks Server -> Task\nGET /disks/{disk_id} -> Server\nDELETE /disks/{disk_id}\n\
         POST /prompts Server -> PromptVersion\nDELETE /prompts/{prompt}\nGET /prompt_versions/{id} -> PromptVersion\n\
         POST /todos Task -> Task\nGET /todos/{id} -> Task\nDELETE /todos/{id}",
        "Server: { required: [name], properties: { id: { type: integer, readOnly: true }, name: { type: string } } }\n\
         Task: { properties: { id: { type: integer }, disk_id: { type: integer, readOnly: true } } }\n\
         PromptVersion: { properties: { id: { type: string } } }",
    );
    assert!(plan(&api, "DELETE /servers/{id}").starts_with("Unsafe"));
    assert!(plan(&api, "POST /servers").starts_with("Unsafe"));
    assert_eq!(plan(&api, "DELETE /disks/{disk_id}"), "changes disk, disk.disk_id");
    assert_eq!(plan(&api, "DELETE /prompts/{prompt}"), "changes prompt, prompt.Sent(Field([\"name\"]))");
    assert_eq!(plan(&api, "DELETE /todos/{id}"), "changes todo, todo.id");
}

#[test]
fn the_location_of_work_that_is_put_off_is_no_address_of_the_record() {
    let definition = "openapi: 3.1.0
paths:
  /servers: { post: { responses: { 202: { headers: { Location: {} } } } } }
  /servers/{id}: { delete: {} }";
    assert_eq!(plan(&api(definition), "DELETE /servers/{id}"), "changes server, server.Location");
    let with_jobs = api(&format!("{definition}\n  /jobs/{{id}}: {{ get: {{}} }}"));
    assert!(plan(&with_jobs, "DELETE /servers/{id}").starts_with("Unsafe"));
}

#[test]
fn a_word_after_a_record_is_an_action_and_a_plain_text_names_no_strangers_child() {
    let api = defined(
        "POST /sets Named -> Named\nDELETE /sets/{id}\nPOST /sets/{id}/add Named\n\
         POST /sets/{id}/labels Named -> Named\nDELETE /sets/{id}/labels/{label}\n\
         POST /charts Chart -> Chart\nDELETE /charts/{id}",
        "Named: { properties: { id: { type: integer }, name: { type: string } } }\n\
         Chart: { required: [label], properties: { id: { type: integer }, label: { type: string } } }",
    );
    assert_eq!(plan(&api, "POST /sets/{id}/add"), "changes set, set.id");
    assert_eq!(plan(&api, "POST /charts"), "creates chart");
}

#[test]
fn a_stream_that_may_never_end_is_not_asked_for() {
    let api = api("openapi: 3.1.0
paths:
  /a: { get: { responses: { 200: { content: { text/event-stream: {} } } } } }
  /b: { get: { description: Server-Sent Events, responses: { 200: { content: { application/json: { schema: {} } } } } } }
  /c: { get: { description: Or use SSE, responses: { 200: { content: { application/json: { schema: { type: array } } } } } } }");
    let is_sent = |operation| plan(&api, operation) == "Reads";
    assert_eq!(["GET /a", "GET /b", "GET /c"].map(is_sent), [false, false, true]);
}

#[test]
fn a_number_that_is_called_after_a_list_is_never_a_sample() {
    let api = defined(
        "GET /roles\nPOST /rules Rule -> Rule\nDELETE /rules/{id}",
        "Rule: { required: [roles], properties: { id: { type: integer }, roles: { type: array, items: { type: integer } } } }",
    );
    assert!(plan(&api, "POST /rules").contains("its roles names a record"));
}

#[test]
fn no_list_of_numbers_is_made_up_for_a_write_under_our_record() {
    let api = api("openapi: 3.1.0
paths:
  /layers:
    post:
      requestBody: { content: { application/json: { schema: { required: [scores], properties: { scores: &numbers { type: array, items: { type: integer } }, slices: *numbers } } } } }
  /layers/{id}: { delete: {} }
  /layers/{id}/notes:
    delete: { parameters: [{ name: q, in: query, schema: *numbers }] }
    put: { requestBody: { content: { application/json: { schema: *numbers } } } }
  /pins: { get: { responses: { 200: { content: { application/json: { schema: { items: { properties: { id: { type: integer } } } } } } } } } }
  /layers/{id}/pins: { delete: { parameters: [{ name: pin, in: query, schema: { type: integer } }] } }");
    assert_eq!(plan(&api, "DELETE /layers/{id}/pins"), "changes layer, layer.id, Unknown");
    assert_eq!(plan(&api, "POST /layers"), "creates layer, Unknown");
    assert_eq!(plan(&api, "DELETE /layers/{id}/notes"), "changes layer, layer.id, Unknown");
    assert!(plan(&api, "PUT /layers/{id}/notes").contains("its body names a record"));
}

#[test]
fn a_get_that_says_that_it_acts_is_not_sent() {
    let is_sent = |(path, operation): (&str, &str)| {
        let api = api(&format!("openapi: 3.1.0\npaths:\n  '{path}': {{ get: {{ {operation} }} }}"));
        plan(&api, &format!("GET {path}")).starts_with("Reads")
    };
    let chooser = "parameters: [{ name: action, in: query, schema: { enum: [status, stop] } }]";
    for acting in [
        ("/trips/{id}/cancel", ""),
        ("/stop/{scan}", ""),
        ("/deleteNote", ""),
        ("/setText", "operationId: setTextUsingGET"),
        ("/chat.delete", ""),
        ("/#Action=DropQueue", "description: '<p>Deletes the queue.</p>'"),
        ("/stopjobs", "summary: JOBS - Stop all jobs"),
        ("/meetings/{id}/start", "summary: Start a meeting"),
        ("/crm/contactsSync", "summary: Force a sync"),
        ("/gateway/reload/group", ""),
        ("/people/{id}/activate", "operationId: get_person_activate"),
        ("/machine", chooser),
        ("/share", "summary: Create a link"),
        ("/addhook", "summary: Links a callback, operationId: addhook"),
    ] {
        assert!(!is_sent(acting), "{acting:?}");
    }
    for reading in [
        ("/importErrors", "summary: Lists the errors"),
        ("/upload-tokens", "operationId: listTokens"),
        ("/block/{id}", "summary: One block of the chain"),
        ("/studies/{id}/media", "summary: Create a ZIP file, operationId: getMedia"),
        ("/charts", "summary: Generate a chart"),
        ("/trips/{id}/cancel_fees", ""),
        ("/reindex/status", ""),
        ("/search", "summary: Send words to find articles"),
        ("/events", &format!("summary: List events, {chooser}")),
    ] {
        assert!(is_sent(reading), "{reading:?}");
    }
}

#[test]
fn a_verb_or_a_namespace_is_no_record() {
    let api = defined(
        "POST /circuits/circuits -> Thing\nDELETE /circuits/circuits/{id}\nPOST /circuits/ends End -> Thing\n\
         DELETE /circuits/ends/{id}\nPUT /circuits/ends End\nPOST /player/pause -> Thing",
        "Thing: { properties: { id: { type: integer } } }\n\
         End: { required: [circuit], properties: { circuit: { type: integer } } }",
    );
    assert!(plan(&api, "PUT /circuits/ends").contains("any or all"));
    assert!(plan(&api, "POST /player/pause").contains("any or all"));
}

#[test]
fn an_action_on_our_record_that_reaches_past_it_is_not_sent() {
    let api = defined(
        "POST /backups -> Thing\nDELETE /backups/{id}\nPOST /backups/{id}/restore\n\
         POST /cards -> Thing\nDELETE /cards/{id}\nPOST /cards/{id}/make-default\nPOST /cards/{id}/restore\n\
         POST /cards/{id}/snapshots -> Thing\nPOST /cards/{id}/snapshots/{snapshot_id}/restore",
        "Thing: { properties: { id: { type: integer } } }",
    );
    assert!(plan(&api, "POST /backups/{id}/restore").contains("more than the record"));
    assert!(plan(&api, "POST /cards/{id}/make-default").contains("more than the record"));
    assert!(plan(&api, "POST /cards/{id}/restore").starts_with("changes card"));
    assert!(plan(&api, "POST /cards/{id}/snapshots/{snapshot_id}/restore").starts_with("changes snapshot"));
}

#[test]
fn a_parameter_that_is_called_after_another_kind_never_gets_the_records_own_id() {
    let api = defined(
        "POST /users -> Thing\nDELETE /users/{id}\nPOST /bans Ban -> Ban\nDELETE /bans/{user_id}\n\
         POST /mutes Ban -> Thing\nDELETE /mutes/{user_id}\nPOST /notes -> Thing\nDELETE /notes/{user_id}\n\
         GET /projects/{id}\nPOST /scans -> Thing\nDELETE /scans/{scan_id}\nPUT /scans/{project_id}\n\
         POST /people -> Thing\nDELETE /people/{party_id}\nGET /jobs/{id}\nPOST /jobs/batch -> Thing\n\
         DELETE /jobs/batch/{job_id}",
        "Thing: { properties: { id: { type: integer } } }\n\
         Ban: { required: [user_id], properties: { id: { type: integer }, user_id: { type: integer } } }",
    );
    assert_eq!(plan(&api, "DELETE /bans/{user_id}"), "changes ban, ban.user_id");
    assert_eq!(plan(&api, "DELETE /mutes/{user_id}"), "changes mute, mute.Sent(Field([\"user_id\"]))");
    assert_eq!(plan(&api, "DELETE /notes/{user_id}"), "changes user, user.id");
    assert!(plan(&api, "PUT /scans/{project_id}").starts_with("Unsafe"));
    assert_eq!(plan(&api, "DELETE /people/{party_id}"), "changes person, person.id");
    assert_eq!(plan(&api, "DELETE /jobs/batch/{job_id}"), "changes batch, batch.id");
}

#[test]
fn a_filter_that_is_saved_is_a_record() {
    let api = api("openapi: 3.1.0
paths:
  /filter: { post: { summary: Create a filter } }
  /filter/{id}: { delete: {} }");
    assert_eq!(plan(&api, "POST /filter"), "creates filter");
}

#[test]
fn a_conversion_of_a_named_record_and_a_change_of_password_are_not_sent() {
    let api = defined(
        "POST /quotes/convert Number\nPOST /leads/convert Lead\nPOST /units/convert Amount\n\
         POST /password_change Amount -> Lead\nPOST /sync Amount -> Lead",
        "Number: { type: integer }\nLead: { properties: { id: {}, leadId: {}, note: {} } }\n\
         Amount: { properties: { value: {} } }",
    );
    assert_eq!(plan(&api, "POST /units/convert"), "Reads");
    for operation in ["POST /quotes/convert", "POST /leads/convert", "POST /password_change", "POST /sync"] {
        assert!(plan(&api, operation).starts_with("Unsafe"), "{operation}");
    }
}

#[test]
fn a_required_object_that_only_points_to_a_record_gets_its_id() {
    let api = defined(
        "POST /owners -> Named\nDELETE /owners/{id}\nPOST /pets Pet -> Named\nDELETE /pets/{id}",
        "Named: { properties: { id: { type: integer }, url: { type: string } } }\n\
         Pet: { required: [owner, collar], properties: { owner: &named { $ref: '#/components/schemas/Named' }, collar: *named } }",
    );
    let graph = Graph::of(&api);
    let create = api.operations.iter().find(|own| own.to_string() == "POST /pets").unwrap();
    assert_eq!(plan(&api, "POST /pets"), "creates pet, owner.id, Unknown");
    assert_eq!(Vec::from_iter(graph[create.id].needs.iter().map(|need| need.required)), [true, false]);
}

#[test]
fn the_text_of_a_note_names_no_other_note() {
    let api = defined(
        "POST /notes -> Named\nDELETE /notes/{id}\nPOST /sites -> Named\nDELETE /sites/{id}\n\
         POST /sites/{id}/notes Text -> Named",
        "Named: { properties: { id: { type: string }, note: { type: string } } }\n\
         Text: { required: [note], properties: { note: { type: string } } }",
    );
    assert_eq!(plan(&api, "POST /sites/{id}/notes"), "creates note, site.id");
}

#[test]
fn a_list_does_not_wait_for_a_put_that_names_its_record_in_the_body() {
    let api = defined(
        "GET /pets\nPOST /pets -> Pet\nPUT /pets Pet\nDELETE /pets/{id}",
        "Pet: { properties: { id: { type: integer }, age: { type: integer } } }",
    );
    assert_eq!(plan(&api, "PUT /pets"), "changes pet, pet.id");
    assert!(Graph::of(&api).plans.iter().all(|plan| plan.after.is_none()));
}
