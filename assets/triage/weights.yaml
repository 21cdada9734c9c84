# How much each fact speaks for a kind of cause, or against it. About 10 decides alone.
#
# The fact that gives the winning kind most supplies the `title` and the `advice`. Neither quotes the run, so
# both may be sent at any privacy level. A cause is settled only when a fact marked `settles` speaks for it.
# Groups whose leading fact is `shared` are one cause, whatever their endpoints.

kinds:
  api-regression:
    title: The API no longer answers what the test expects
    advice: The test looks right. Report this to the API's owners, or update the test if the change is intended.
    shownBy: a passing run of the same test, or the API's definition
  stale-test:
    title: The test is out of date
    advice: Update the test to what the API does now.
    shownBy: the API's definition or release notes
  auth:
    title: The API refuses the credentials
    advice: Renew the token or secret, and check that it belongs to this environment and has the rights it needs.
    shownBy: the same request with fresh credentials
  environment:
    title: The service or its surroundings are not in order
    advice: Check the service's health and this environment's settings, then run again.
    shownBy: whether a step that passed before fails now too
  test-data:
    title: The data that the test relies on has changed
    advice: Restore the records, or let the test create what it needs.
    shownBy: whether somebody changed the records since the last pass
  flaky:
    title: The test passes and fails without a change
    advice: Ask "Why is this flaky?" for the pattern and a fix.
    shownBy: whether it passes when it is run again
  timing:
    title: The result is read before it is ready
    advice: Let the step wait for the result.
    shownBy: whether it passes after a wait

facts:
  # No answer
  unreachable: { for: { environment: 11 }, settles: true, shared: true, title: The server cannot be reached, advice: "Start the server, or check the environment's address, proxy and certificates." }
  connection-broke: { for: { environment: 5, flaky: 4 }, shared: true, title: The connection broke before the answer was whole }
  timed-out: { for: { timing: 7, environment: 2 }, title: The answer took longer than the test allows, advice: Find out why the API is slower. Raise the limit only if that speed is acceptable. }
  guarded: { for: { environment: 20 }, settles: true, shared: true, title: The production guard stopped the request, advice: "Choose another environment, allow the run in production, or mark a request that changes nothing as safe." }
  untrusted: { for: { environment: 20 }, settles: true, shared: true, title: An MCP server's command is not allowed yet, advice: "Read the command in the step's error, and allow it if you trust it." }
  variable-unset: { for: { environment: 8 }, settles: true, shared: true, title: A variable has no value, advice: "Set the variable in the environment, or choose the environment that has it." }
  variable-misspelt: { for: { stale-test: 10 }, title: The test names a variable that nothing sets, advice: Correct the variable's name. }
  variable-set-later: { for: { stale-test: 8, flaky: 2 }, title: The step runs before the one that sets its variable, advice: Let it wait for that step. }
  value-not-extracted: { for: { api-regression: 1 }, title: An earlier response no longer has a value that this step needs, advice: "Look at the step that extracts the value. If the API moved it on purpose, update that step." }
  test-broken: { for: { stale-test: 11 }, settles: true, title: The test cannot run as it is written, advice: Correct the test at the place that the error names. }

  # What the API said
  said-blocked: { for: { environment: 12 }, settles: true, shared: true, title: A firewall or proxy turns the requests away, advice: "Have this computer's address allowed, or run from a network that is." }
  said-rate-limit: { for: { environment: 11 }, settles: true, shared: true, title: The API limits the rate of requests, advice: "Run with fewer workers, or raise this environment's quota." }
  said-schema-behind: { for: { environment: 8, api-regression: 1 }, shared: true, title: The database does not have the schema that the code expects, advice: Run the migrations in this environment. }
  said-exhausted: { for: { environment: 11 }, settles: true, shared: true, title: "The server has run out of disk, memory or connections", advice: "Free the resource, then run again." }
  said-contention: { for: { flaky: 8, timing: 1 }, title: The request collided with another one at the same moment, advice: "Try it again after such an answer, or keep tests from sharing the record." }
  said-dependency-down: { for: { environment: 11 }, settles: true, shared: true, title: Something that the API depends on is down, advice: "Bring back the service that the answer names, then run again." }
  said-misconfigured: { for: { environment: 10 }, shared: true, title: The service is not set up for this environment, advice: Correct the setting that the answer names. }
  said-crash: { for: { api-regression: 10 }, settles: true, title: The API crashes on this request, advice: The test looks right. Report this to the API's owners. }
  said-billing: { for: { environment: 9, auth: 2 }, shared: true, title: The account's plan does not allow the request, advice: Renew or change this environment's plan. }
  said-retired: { for: { stale-test: 11 }, settles: true, title: The API has retired what the test uses, advice: Update the test to what the answer names in its place. }
  said-bad-credential: { for: { auth: 10 }, settles: true, shared: true, title: The API refuses the credentials }
  said-no-permission: { for: { auth: 9 }, settles: true, shared: true, title: The credentials lack a right that the request needs, advice: "Give the test's account the scope or role, or use one that has it." }
  said-not-ready: { for: { timing: 10 }, settles: true, title: The result is read before it is ready }
  said-unavailable: { for: { environment: 10 }, settles: true, shared: true, title: The service is unavailable, advice: "The service or something in front of it is down. Check its health, then run again." }
  said-exists: { for: { test-data: 9 }, title: The test's data already exists, advice: "Delete what an earlier run left behind, or make the value unique." }
  said-date-passed: { for: { stale-test: 8, test-data: 2 }, title: A date that the test sends has passed, advice: Compute the date instead of writing it down. }
  said-no-route: { for: { api-regression: 3, stale-test: 1, environment: 1 }, title: The API no longer has this route }
  said-wrong-state: { for: { test-data: 8 }, title: A record is not in the state that the test needs, advice: "Reset the record, or let the test create its own." }
  said-absent: { for: { test-data: 1 } }
  said-timed-out: { for: { environment: 4, timing: 4 }, title: The server gave up waiting }
  said-unknown-field: { for: { stale-test: 3, api-regression: 2 }, title: The API does not know a field that the test sends, advice: Compare the request with what the API takes now. }
  said-required: { for: { stale-test: 1 } }
  said-invalid: { for: { api-regression: 1.5, stale-test: 1 } }
  said-internal: { for: { api-regression: 4 }, shared: true, title: The API fails with a server error, advice: The test looks right. Report this to the API's owners. }

  # Its status and headers
  status-unauthorized: { for: { auth: 8 }, settles: true, shared: true, title: The API refuses the credentials }
  status-forbidden: { for: { auth: 6 }, shared: true, title: The API refuses the credentials }
  status-conflict: { for: { test-data: 5 }, title: The request conflicts with data that is there, advice: "Delete what an earlier run left behind, or let the test create its own." }
  status-gone: { for: { stale-test: 8 }, title: The API has retired what the test uses }
  status-too-many: { for: { environment: 8 }, shared: true, title: The API limits the rate of requests, advice: "Run with fewer workers, or raise this environment's quota." }
  status-too-early: { for: { timing: 8 }, title: The result is read before it is ready }
  status-server-error: { for: { api-regression: 4 }, shared: true, title: The API fails with a server error, advice: The test looks right. Report this to the API's owners. }
  status-gateway: { for: { environment: 8 }, settles: true, shared: true, title: The service is unavailable, advice: "The service or something in front of it is down. Check its health, then run again." }
  status-refused: { for: { test-data: 1, stale-test: 1 } }
  retry-after: { for: { timing: 4, environment: 1, flaky: 1, api-regression: -2 } }
  quota-empty: { for: { environment: 10 }, settles: true, shared: true, title: The API limits the rate of requests, advice: "Run with fewer workers, or raise this environment's quota." }
  proxy-answered: { for: { environment: 5 }, shared: true, title: Something other than the API answered, advice: "Check the base URL, and whether a proxy stands in the way." }
  sign-in-page: { for: { auth: 8, environment: 2 }, shared: true, title: The requests end at a sign-in page, advice: "Renew the session, or let the tests past the sign-in that stands before the API." }
  rights-changed: { for: { auth: 10, test-data: -3 }, shared: true, title: The credentials have lost a right, advice: Give the test's account its scope or role back. }
  login-refused: { for: { auth: 7 }, shared: true, title: The login is refused }
  credential-empty: { for: { auth: 3 } }

  # What a refusal is about
  fixture-missing: { for: { test-data: 7 }, title: A record that the test relies on does not exist, advice: "Restore the record, or let the test create it." }
  write-not-seen: { for: { api-regression: 3, timing: 3.5, flaky: 1 }, title: What an earlier step wrote cannot be found }
  deleted-earlier: { for: { stale-test: 6, test-data: 2 }, title: The test reads a record that it has deleted, advice: Put the steps in another order. }
  route-missing: { for: { api-regression: 2, stale-test: 1 }, title: The API no longer has this route }
  demands-unsent: { for: { stale-test: 6 }, title: The API asks for a field that the test does not send, advice: "Add the field. If nobody announced it, tell the API's owners that it breaks clients." }
  demands-sent: { for: { api-regression: 6 }, title: The API misses a field that the request has }
  own-value-refused: { for: { api-regression: 4, test-data: -4 } }

  # Announcements
  deprecated: { for: { stale-test: 10 }, title: The API changed as it had announced, advice: Update the test to the API's new version. }
  new-version: { for: { stale-test: 10 }, title: The API has a new version, advice: "Update the test to it, or ask for the old version in the request." }
  new-build: { for: { api-regression: 1 } }

  # The answer's content
  answer-changed: { for: { api-regression: 4 } }
  never-passed: { for: { api-regression: 1, stale-test: 1 } }
  too-slow: { for: { timing: 8 }, title: The answer took longer than the test allows, advice: Find out why the API is slower. Raise the limit only if that speed is acceptable. }
  more-work: { for: { api-regression: 10 }, title: The API does far more work for the same answer }
  unfinished: { for: { timing: 10 }, title: The result is read before it is ready }
  wait-ran-out: { for: { timing: 8, api-regression: 1 }, title: The result was not ready in time, advice: "Check that the work finishes at all, then allow the wait more time." }
  accepted-for-later: { for: { timing: 7 }, title: The result is read before it is ready }
  cached-answer: { for: { environment: 3, timing: 3 }, title: A cache answered with an old copy }
  accepts-bad-request: { for: { api-regression: 7 }, settles: true, title: The API accepts a request that it must refuse, advice: The test looks right. Report this to the API's owners. }
  write-lost: { for: { api-regression: 5, timing: 1 }, title: The API does not give back what the test sent }
  tie-broken: { for: { api-regression: 5 }, title: Two answers of the API disagree }
  echoes-request: { for: { stale-test: 7 }, title: The check expects another value than the test sends, advice: Make the check follow the request. }
  mangled-value: { for: { api-regression: 5 }, settles: true, title: The API garbles a value }
  leak: { for: { api-regression: 5 }, title: The answer shows what it must not }
  breaks-schema: { for: { api-regression: 3 }, title: The response breaks its contract }
  only-additions: { for: { stale-test: 9 }, title: The check allows no new fields, advice: "Accept the new field, or let the check allow additions." }
  path-misspelt: { for: { stale-test: 7 }, title: The check's path is misspelt, advice: Correct the path. }
  pins-generated: { for: { stale-test: 11 }, settles: true, title: The check pins a value that the server makes up, advice: Check the value's type or format instead. }
  value-varies: { for: { stale-test: 9, flaky: 1 }, title: The check pins a value that the server makes up, advice: Check the value's type or format instead. }
  certificate-ending: { for: { environment: 10 }, shared: true, title: The server's certificate is about to expire, advice: Renew the certificate. }
  record-modified: { for: { test-data: 8 }, title: Somebody changed a record that the test relies on }
  counter-moved: { for: { test-data: 6 }, title: The check pins a count that follows the data, advice: "Check for a minimum, or count only the records that the test creates." }
  list-grew: { for: { test-data: 10 }, title: The check pins a count that follows the data, advice: "Check for a minimum, or count only the records that the test creates." }
  list-changed: { for: { test-data: 7, api-regression: 1 }, title: The list has other records than the test expects, advice: Check only the records that the test creates. }
  list-shrank: { for: { test-data: 6.5, api-regression: 0.5 }, title: The list has lost records, advice: "Restore them. If nobody deleted them, the API drops them." }
  list-reordered: { for: { flaky: 4.5, stale-test: 2 }, title: The check relies on an order that the API does not keep, advice: "Ask for an order, or look for the row anywhere in the list." }
  rows-repeated: { for: { api-regression: 7 }, settles: true, title: The list has the same row more than once }
  rows-foreign: { for: { api-regression: 7 }, settles: true, title: The list has rows that do not belong in it }
  query-ignored: { for: { api-regression: 7 }, settles: true, title: "The API ignores the request's filter, limit or order" }
  count-disagrees: { for: { api-regression: 5 }, title: The list and its count disagree }

  # The test
  test-unchanged: { for: { stale-test: -0.5 } }
  check-edited: { for: { stale-test: 10 }, settles: true, title: The test changed since it last passed, advice: The API answers as it did before. Review the latest edit of the test. }
  request-edited: { for: { stale-test: 14 }, title: The test changed since it last passed, advice: Review the latest edit of the request. }
  earlier-step-edited: { for: { stale-test: 10 }, title: An earlier step changed since the test last passed, advice: "Review that edit, and make this step follow it." }
  address-changed: { for: { environment: 9 }, shared: true, title: The tests go to another address than when they passed, advice: Check the environment's base URL. }
  variable-changed: { for: { environment: 5, test-data: 2 }, title: A variable has another value than when the test passed, advice: Check the variable in the environment. }
  row-changed: { for: { test-data: 8 }, title: The test's input data is not what it was, advice: Check the dataset row that the request uses. }

  # The rest of the run
  host-fails-everywhere: { for: { environment: 7 }, shared: true, title: Every request to this server fails in the same way, advice: "Check the base URL and the service's health, then run again." }
  credential-fails-everywhere: { for: { auth: 3 } }
  credential-works-elsewhere: { for: { api-regression: 2, auth: -1 } }
  host-works-elsewhere: { for: { environment: -0.5 } }
  health-fails: { for: { environment: 7 }, shared: true, title: The service reports that it is not healthy }
  outage-elsewhere: { for: { environment: 7 }, shared: true }
  data-missing-elsewhere: { for: { test-data: 3 } }

  # History
  came-and-went: { for: { flaky: 16, environment: -5, timing: -3, api-regression: -2, test-data: -2 } }
  rounds-differ: { for: { flaky: 10 } }
  lasting: { for: { flaky: -3, timing: -1 } }

  # The contract
  contract-broken: { for: { api-regression: 9, stale-test: -2 }, settles: true, title: The response breaks the API's definition, advice: The definition is on the test's side. Report this to the API's owners. }
  valid-request-refused: { for: { api-regression: 4.5, stale-test: -1 }, title: The API refuses a request that its definition allows, advice: "If the answer names a rule that is meant, the definition lacks it and the test must follow it. Otherwise report this to the API's owners." }
  contract-against-test: { for: { stale-test: 10, api-regression: -2 }, title: The test expects what the API's definition does not promise, advice: Update the test to the definition. }
  contract-deprecates: { for: { stale-test: 9 }, title: The API changed as its definition announced, advice: Update the test to the definition. }

  # Experiments
  passes-again: { for: { flaky: 7, timing: 6, api-regression: -7, stale-test: -6, test-data: -3, auth: -3, environment: -3 }, title: The failure went away by itself }
  passes-later: { for: { timing: 9, flaky: 5, api-regression: -7, stale-test: -6, test-data: -3, auth: -3, environment: -3 } }
  fails-again: { for: { flaky: -3 } }
  passes-with-new-value: { for: { test-data: 10 }, title: The test's data already exists, advice: "Delete what an earlier run left behind, or make the value unique." }
  passes-after-wait: { for: { timing: 12, api-regression: -6 }, settles: true, title: The result is read before it is ready }
  fails-after-wait: { for: { timing: -2.5, flaky: -1 } }
  passes-alone: { for: { test-data: 9, flaky: 3, api-regression: -6 }, title: Another file's tests disturb this one, advice: Give each file its own records. }
  old-test-passes: { for: { stale-test: 12 }, settles: true, title: The test changed since it last passed, advice: Its earlier form still passes. Review the latest edit. }
  old-test-fails: { for: { stale-test: -2, api-regression: 4 } }
  control-passes: { for: { environment: -0.25 } }
  control-fails: { for: { environment: 5, auth: 2 } }
  delete-does-nothing: { for: { api-regression: 16 }, settles: true, title: The clean-up is answered with success and deletes nothing, advice: The test looks right. Report this to the API's owners. }

  # A rule of triage.yaml names its own kind.
  own-rule: { for: {}, settles: true, shared: true }
