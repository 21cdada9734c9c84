//! Where the assistant's actions stand in the other areas' toolbars and menus.

use egui::Ui;
use serde_json::json;
use testpion_format::result::TestResult;
use testpion_ops::ItemRef;
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::problems::{Problem, Source};

use super::Ask;
use crate::commands::collections::Target;
use crate::views::{ai_button, ai_menu_item};
use crate::{Shell, Subject};

/// A toolbar with less room than this keeps only its first ✦ button; the menu has them all.
const ROOM_FOR_ANOTHER: f32 = 170.0;

fn about(task: Task, item: ItemRef) -> Ask {
    TaskInput::new(task).about(item).into()
}

fn of_result(task: Task, run_id: &str, result: &TestResult) -> Ask {
    about(task, ItemRef::result(run_id, result.key()))
}

fn of_response(task: Task, collection: &str, request: &str, history_id: Option<&str>) -> Ask {
    let item =
        history_id.map_or_else(|| ItemRef::request(collection, request), |id| ItemRef::Sent(id.to_owned()));
    about(task, item).on_request(Target::new(collection, Some(request)))
}

fn of_problem(problem: &Problem) -> Ask {
    let context = json!({"problems": [problem]});
    match (problem.source, problem.run_id.as_ref().zip(problem.test.as_ref())) {
        (Source::Monitor, _) => TaskInput {
            item: problem.run_id.as_ref().map(ItemRef::run),
            ..TaskInput::new(Task::ExplainMonitor)
        }
        .with_context(context)
        .into(),
        (_, Some((run, test))) => about(Task::ExplainTestFailure, ItemRef::result(run, test)),
        _ => {
            let file = problem
                .location
                .as_ref()
                .map(|location| &location.file)
                .filter(|file| file.starts_with("tests/"));
            TaskInput { item: file.map(ItemRef::test_file), ..TaskInput::new(Task::ExplainError) }
                .with_context(context)
                .into()
        }
    }
}

/// `place` is the collection or folder that gets the request.
fn describe_request(place: Option<ItemRef>) -> Ask {
    Ask::from(TaskInput { item: place, ..TaskInput::new(Task::GenerateRequest) })
        .described("Register a cat named Miso for owner 7")
}

fn write_test() -> Ask {
    Ask::from(TaskInput::new(Task::GenerateTest)).described("GET /health answers 200 within a second")
}

/// For the palette.
pub fn anywhere() -> [(&'static str, Ask); 3] {
    [
        ("Describe a request…", describe_request(None)),
        ("Write a test with AI…", write_test()),
        ("What to fix first…", TaskInput::new(Task::TriageAttention).into()),
    ]
}

pub fn toolbar(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    match subject {
        Subject::Response { collection, request, history_id, result } => {
            let ask = |task| move || of_response(task, collection, request, history_id.as_deref());
            if result.response().is_none() || result.status.is_failure() {
                ai_button(
                    ui,
                    shell,
                    "Explain with AI",
                    ask(if result.error.is_some() { Task::ExplainError } else { Task::ExplainTestFailure }),
                );
            } else {
                ai_button(ui, shell, "Suggest assertions", ask(Task::GenerateAssertions));
            }
        }
        Subject::Request { collection, .. } => {
            ai_button(ui, shell, "Describe a request", || {
                describe_request(Some(ItemRef::Collection(collection.clone())))
            });
        }
        Subject::Result { run_id, result } if result.status.is_failure() => {
            ai_button(ui, shell, "Explain with AI", || of_result(Task::ExplainTestFailure, run_id, result));
        }
        Subject::TestHistory { key, flaky: false, .. } => {
            ai_button(ui, shell, "Explain history", || {
                about(Task::ExplainTestHistory, ItemRef::TestCase(key.clone()))
            });
        }
        Subject::Attention => {
            drop(ai_button(ui, shell, "What to fix first", || TaskInput::new(Task::TriageAttention)))
        }
        Subject::Error(error) if ui.available_width() > 3.0 * ROOM_FOR_ANOTHER => {
            ai_button(ui, shell, "Explain with AI", || {
                TaskInput::new(Task::ExplainError).with_context(json!({"error": error}))
            });
        }
        _ => {}
    }
}

const ABOUT_A_RESPONSE: [(&str, Task); 4] = [
    ("Explain the response…", Task::ExplainResponse),
    ("Explain the timing…", Task::ExplainTiming),
    ("Suggest assertions…", Task::GenerateAssertions),
    ("Generate tests…", Task::GeneratePmTests),
];

pub fn menu(ui: &mut Ui, subject: &Subject, shell: &mut Shell) {
    match subject {
        Subject::Response { collection, request, history_id, result } if result.response().is_some() => {
            for (label, task) in ABOUT_A_RESPONSE {
                ai_menu_item(ui, shell, label, || {
                    of_response(task, collection, request, history_id.as_deref())
                });
            }
        }
        Subject::Result { run_id, result } => {
            if result.status.is_failure() {
                ai_menu_item(ui, shell, "Explain the failure…", || {
                    of_result(Task::ExplainTestFailure, run_id, result)
                });
            }
            if result.response().is_some() {
                for (label, task) in ABOUT_A_RESPONSE {
                    ai_menu_item(ui, shell, label, || of_result(task, run_id, result));
                }
            }
        }
        Subject::Step { path, id } => {
            ai_menu_item(ui, shell, "Suggest assertions…", || {
                about(Task::GenerateAssertions, ItemRef::step(path, id))
            });
        }
        Subject::Run { id, .. } => {
            ai_menu_item(ui, shell, "Analyze with AI…", || about(Task::Analyze, ItemRef::run(id)))
        }
        Subject::Problem(problem) if problem.source != Source::FlakyTest => {
            ai_menu_item(ui, shell, "Explain with AI…", || of_problem(problem))
        }
        Subject::NewTest { .. } => ai_menu_item(ui, shell, "Write a test with AI…", write_test),
        Subject::NewCollection => ai_menu_item(ui, shell, "Describe a request…", || describe_request(None)),
        Subject::Collection { id } => ai_menu_item(ui, shell, "Describe a request…", || {
            describe_request(Some(ItemRef::Collection(id.clone())))
        }),
        Subject::Folder { collection, id } => {
            ai_menu_item(ui, shell, "Describe a request…", || {
                describe_request(Some(ItemRef::folder(collection, id)))
            });
        }
        Subject::Spec { path } => {
            ai_menu_item(ui, shell, "Tests for coverage gaps…", || {
                about(Task::SuggestCoverageTests, ItemRef::Spec(path.clone()))
            });
            ai_menu_item(ui, shell, "Find and fix problems with AI…", || {
                about(Task::FixOpenapiLint, ItemRef::Spec(path.clone()))
            });
        }
        _ => {}
    }
}
