// `require("insomnia")` and `require("http-client")`, and what the scripts of imported requests share.
(function (host, { library, current }) {

  // Such a variable outranks the environment during a run, and lasts from one Send to the next.
  function runtimeScope(tp) {
    const both = (method) => (...values) => {
      tp.collectionVariables[method](...values);
      tp.variables[method](...values);
    };
    const { get, has, toObject, clear } = tp.variables;
    return { get, has, toObject, clear, set: both("set"), unset: both("unset") };
  }

  // An expression of the user's own, which reads variables by their bare names.
  function evaluate(tp, code, names) {
    const scope = { ...tp.variables.toObject(), ...names };
    return new Function("scope", `with (scope) return (${code}\n);`)(scope);
  }

  function literal(written) {
    const text = written.trim();
    const words = { __proto__: null, true: true, false: false, null: null, undefined };
    if (text in words) return words[text];
    if (/^(".*"|'.*')$/s.test(text)) return text.slice(1, -1);
    return text !== "" && Math.abs(text) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;
  }

  function insomnia() {
    const tp = current().api;
    return { insomnia: Object.create(tp, { baseEnvironment: { value: tp.collectionVariables } }) };
  }

  function bodyOf(response) {
    try {
      return response.json();
    } catch {
      return response.text();
    }
  }

  // The response as JetBrains' client and httpYac show it.
  function httpResponse(response) {
    const headers = response.headers.toObject();
    const valuesOf = (name) => [headers[name.toLowerCase()] ?? []].flat();
    const methods = { valuesOf, valueOf: (name) => valuesOf(name)[0] ?? null };
    const { contentType: mimeType, charset } = response.contentInfo();
    const body = bodyOf(response);
    return {
      status: response.code,
      statusCode: response.code,
      statusMessage: response.status,
      headers: Object.assign(Object.create(methods), headers),
      contentType: { mimeType, charset },
      body,
      parsedBody: body,
    };
  }

  const text = (value) => (typeof value === "object" && value !== null ? JSON.stringify(value) : String(value));
  // httpYac's `??` lines compare as text, unless both sides are numbers.
  const predicates = {
    __proto__: null,
    "==": (value, wanted) => text(value) === wanted,
    "!=": (value, wanted) => text(value) !== wanted,
    ">": (value, wanted) => Number(value) > Number(wanted),
    ">=": (value, wanted) => Number(value) >= Number(wanted),
    "<": (value, wanted) => Number(value) < Number(wanted),
    "<=": (value, wanted) => Number(value) <= Number(wanted),
    equals: (value, wanted) => text(value) === wanted,
    startswith: (value, wanted) => text(value).startsWith(wanted),
    endswith: (value, wanted) => text(value).endsWith(wanted),
    includes: (value, wanted) => value !== undefined && text(value).includes(wanted),
    contains: (value, wanted) => value !== undefined && text(value).includes(wanted),
    matches: (value, wanted) => value !== undefined && new RegExp(wanted).test(text(value)),
    exists: (value) => Boolean(value),
    istrue: (value) => Boolean(value),
    isfalse: (value) => !value,
    isnumber: (value) => typeof value === "number",
    isboolean: (value) => typeof value === "boolean",
    isstring: (value) => typeof value === "string",
    isarray: (value) => Array.isArray(value),
  };

  function httpClient() {
    const tp = current().api;
    const runtime = runtimeScope(tp);
    const response = tp.response && httpResponse(tp.response);
    const global = { get: (name) => runtime.get(name) ?? null, set: runtime.set, clear: runtime.unset };
    const assert = (holds, message) => library("chai").assert(holds, message ?? "the assertion does not hold");
    const stored = (scope) => new Proxy({}, { get: (_, name) => scope.get(name), set: (_, name, value) => (scope.set(name, value), true) });

    function assertion(line) {
      const words = line.trim().split(/\s+/);
      const at = words.findIndex((word) => word.toLowerCase() in predicates);
      const [kind, ...rest] = words.slice(0, at);
      const path = rest.join(" ");
      const read = {
        status: () => response.status,
        duration: () => tp.response.responseTime,
        header: () => response.headers[path.toLowerCase()],
        body: () => (path ? evaluate(tp, `body${path.startsWith("[") ? "" : "."}${path}`, { body: response.body }) : tp.response.text()),
        js: () => evaluate(tp, path, { response }),
      };
      tp.test(line, () => {
        if (at < 1 || !Object.hasOwn(read, kind)) throw new Error("this assertion is not supported");
        const value = read[kind]();
        assert(predicates[words[at].toLowerCase()](value, tp.variables.replaceIn(words.slice(at + 1).join(" "))), `got ${text(value)}`);
      });
    }

    return {
      client: { test: tp.test, assert, log: console.log, global },
      request: { variables: tp.variables, environment: tp.environment, method: tp.request?.method },
      response,
      exports: stored(runtime),
      $global: stored(runtime),
      test: tp.test,
      assertion,
    };
  }

  return { runtimeScope, evaluate, literal, insomnia, httpClient };
});
