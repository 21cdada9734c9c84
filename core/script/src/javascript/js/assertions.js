// chai, with the assertions on requests and responses and the Jest spellings.
(function (host, { library, part, isPostman }) {
  const module = { exports: {} };
  host.compile("chai")(module, module.exports, library, globalThis);
  part("messages").keepValuesWhole(module.exports);
  const { Assertion, AssertionError, config, expect, util } = module.exports;
  const { flag } = util;
  const subject = (assertion) => flag(assertion, "object");
  const isResponse = (value) => value?.[Symbol.for("response")] === true;

  // chai catches a misspelt word with a proxy around every link of a chain. One proxy behind the
  // prototype does the same, and costs nothing for the words that exist.
  config.useProxy = false;
  const probes = new Set(config.proxyExcludedKeys);
  const misspelt = {
    get(target, word, receiver) {
      if (word === "__flags") return undefined;
      if (typeof word !== "string" || word in target || probes.has(word)) return Reflect.get(target, word, receiver);
      throw new Error(`Invalid Chai property: ${word}`);
    },
  };
  for (const word of "to be been is and has have with that which at of same but does still also".split(" ")) {
    Object.defineProperty(Assertion.prototype, word, {
      get() {
        return this;
      },
      configurable: true,
    });
  }

  function response(assertion) {
    const value = subject(assertion);
    if (!isResponse(value)) throw new AssertionError(`expected ${util.inspect(value)} to be a response`);
    return value;
  }

  function check(assertion, holds, what, actual, expected) {
    if (holds === !flag(assertion, "negate")) return;
    const got = actual === undefined ? "" : ` but got ${util.inspect(actual)}`;
    assertion.assert(holds, `expected ${what("to")}${got}`, `expected ${what("to not")}`, expected, actual);
  }

  function checkCode(assertion, wanted, holds) {
    const { code } = response(assertion);
    check(assertion, holds(code), (to) => `response ${to} have status code ${wanted}`, code, wanted);
  }

  function hasCode(assertion, wanted, holds) {
    if (response(assertion).code === undefined) throw new AssertionError("expected a response, but none came");
    checkCode(assertion, wanted, holds);
  }

  const classes = { info: [1], success: [2], redirection: [3], clientError: [4], serverError: [5], error: [4, 5] };
  for (const [name, digits] of Object.entries(classes)) {
    const wanted = digits.map((digit) => `${digit}XX`).join(" or ");
    Assertion.addProperty(name, function () {
      hasCode(this, wanted, (code) => digits.includes(Math.floor(code / 100)));
    });
  }
  const codes = {
    accepted: 202, withoutContent: 204, badRequest: 400, unauthorized: 401, unauthorised: 401,
    forbidden: 403, notFound: 404, notAcceptable: 406, rateLimited: 429,
  };
  for (const [name, wanted] of Object.entries(codes)) {
    Assertion.addProperty(name, function () {
      hasCode(this, wanted, (code) => code === wanted);
    });
  }
  Assertion.overwriteProperty("ok", (truthy) => function () {
    // Scripts write `expect(response).to.not.be.ok` to say that none came, so this needs no code.
    if (isResponse(subject(this))) checkCode(this, 200, (code) => code === 200);
    else truthy.call(this);
  });

  const isRequest = (value) => value instanceof part("request").Request;
  const kinds = {
    postmanRequest: ["request", isRequest],
    postmanResponse: ["response", isResponse],
    postmanRequestOrResponse: ["request or a response", (value) => isRequest(value) || isResponse(value)],
  };
  for (const [name, [kind, holds]] of Object.entries(kinds)) {
    Assertion.addProperty(name, function () {
      check(this, holds(subject(this)), (to) => `the value ${to} be a ${kind}`);
    });
  }

  function parsed(value) {
    try {
      return { json: value.json() };
    } catch {
      return undefined;
    }
  }
  Assertion.addProperty("json", function () {
    check(this, parsed(response(this)) !== undefined, (to) => `response body ${to} be valid JSON`);
  });
  function hasContent(assertion) {
    check(assertion, Boolean(response(assertion).text()), (to) => `response ${to} have content in its body`);
  }
  Assertion.addProperty("withBody", function () {
    hasContent(this);
  });

  function at(json, path) {
    if (path === "") return undefined;
    const found = util.getPathInfo(json, String(path).replace(/\[["']([^"']*)["']\]/g, (_, key) => `.${key.replaceAll(".", "\\.")}`).replace(/^\./, ""));
    return found.exists ? found : undefined;
  }

  // Postman validates with Ajv, which takes options and some patterns and dates that our quicker validator refuses.
  function schemaFaults(schema, data, options) {
    function ajvAccepts() {
      try {
        return isPostman() && new (library("ajv"))({ logger: false, ...options }).validate(schema, data) === true;
      } catch {
        return false;
      }
    }
    try {
      const faults = host.schemaFaults(schema, data);
      return faults && ajvAccepts() ? "" : faults;
    } catch (error) {
      if (ajvAccepts()) return "";
      throw error;
    }
  }

  function named(kind, list) {
    return function (name, value) {
      const members = list(subject(this));
      if (arguments.length < 2 || !members.has(name)) {
        return check(this, members.has(name), (to) => `${isResponse(subject(this)) ? "response" : "request"} ${to} have ${kind} with key '${name}'`);
      }
      const what = (to) => `the ${kind} '${name}' ${to} be ${util.inspect(value)}`;
      check(this, members.get(name) === value, what, members.get(name), value);
    };
  }

  for (const name of ["responseTime", "responseSize"]) {
    function equals(...expected) {
      if (expected.length > 0) this.equal(expected[0]);
    }
    Assertion.addChainableMethod(name, equals, function () {
      flag(this, "object", response(this)[name]);
    });
  }

  const methods = {
    status(wanted) {
      if (typeof wanted === "number") return hasCode(this, wanted, (code) => code === wanted);
      const { code, status } = response(this);
      // The usual words hold too, whatever the server wrote.
      check(this, status === wanted || host.reason(Number(code) || 0) === wanted, (to) => `response ${to} have status reason '${wanted}'`, status, wanted);
    },
    statusCode(wanted) {
      hasCode(this, wanted, (code) => code === wanted);
    },
    statusCodeClass(digit) {
      hasCode(this, `${digit}XX`, (code) => Math.floor(code / 100) === digit);
    },
    statusReason(wanted) {
      methods.status.call(this, String(wanted));
    },
    header: named("header", (value) => value.headers),
    cookie: named("cookie", (value) => value.cookies),
    body(wanted) {
      if (arguments.length === 0) return hasContent(this);
      const text = response(this).text();
      if (wanted instanceof RegExp) return check(this, wanted.test(text), (to) => `response body ${to} match ${wanted}`);
      if (typeof wanted === "object") return methods.jsonBody.call(this, wanted);
      check(this, text === wanted, (to) => `response body ${to} equal ${util.inspect(wanted)}`, text, wanted);
    },
    jsonBody(path, wanted) {
      const body = parsed(response(this));
      if (!body || arguments.length === 0) return check(this, Boolean(body), (to) => `response body ${to} be valid JSON`);
      if (typeof path === "object") {
        const what = (to) => `response body ${to} equal ${util.inspect(path)}`;
        return check(this, util.eql(body.json, path), what, body.json, path);
      }
      const found = at(body.json, path);
      if (!found || arguments.length === 1) return check(this, Boolean(found), (to) => `response body ${to} have '${path}'`);
      const what = (to) => `'${path}' of the response body ${to} be ${util.inspect(wanted)}`;
      check(this, util.eql(found.value, wanted), what, found.value, wanted);
    },
    jsonSchema(schema, options) {
      const value = subject(this);
      // Scripts compare these messages, so they are worded as Postman's.
      const faults = schemaFaults(schema, isResponse(value) ? value.json() : value, options);
      check(this, faults === "", (to) => `data ${to} satisfy schema${faults && ` but found following errors: \n${faults}`}`);
    },
  };

  const jest = {
    toBe: "equal", toEqual: "eql", toStrictEqual: "eql", toContain: "include", toHaveLength: "lengthOf",
    toBeGreaterThan: "above", toBeGreaterThanOrEqual: "least", toBeLessThan: "below",
    toBeLessThanOrEqual: "most", toBeInstanceOf: "instanceOf", toThrow: "throw",
    toBeTruthy: (it) => it.ok,
    toBeFalsy: (it) => check(it, !subject(it), (to) => `${util.inspect(subject(it))} ${to} be falsy`),
    toBeNull: (it) => it.null,
    toBeNaN: (it) => it.NaN,
    toBeUndefined: (it) => it.undefined,
    toBeDefined: (it) => check(it, subject(it) !== undefined, (to) => `${util.inspect(subject(it))} ${to} be defined`),
    toBeCloseTo: (it, value, digits = 2) => it.closeTo(value, 10 ** -digits / 2),
    toContainEqual: (it, value) => it.deep.include(value),
    toHaveProperty: (it, ...rest) => it.deep.nested.property(...rest),
    toMatch: (it, pattern) => (typeof pattern === "string" ? it.string(pattern) : it.match(pattern)),
    toMatchObject: (it, wanted) =>
      check(it, covers(subject(it), wanted), (to) => `the value ${to} match ${util.inspect(wanted)}`, subject(it), wanted),
  };
  function covers(actual, wanted) {
    if (typeof wanted !== "object" || wanted === null) return Object.is(actual, wanted);
    if (typeof actual !== "object" || actual === null) return false;
    if (Array.isArray(wanted) && actual.length !== wanted.length) return false;
    return Object.keys(wanted).every((key) => covers(actual[key], wanted[key]));
  }
  // A field that is missing must not pass for one that lacks a part.
  const searches = new Set(["toContain", "toContainEqual", "toMatch", "toMatchObject"]);
  function refuseMissing(assertion) {
    if (subject(assertion) == null) throw new AssertionError(`expected a value to search, but got ${subject(assertion)}`);
  }
  // chai would match the pattern against the word "undefined", and so does Postman.
  for (const name of ["match", "matches"]) {
    Assertion.overwriteMethod(name, (own) => function (...rest) {
      if (!isPostman()) refuseMissing(this);
      return own.apply(this, rest);
    });
  }
  for (const [name, meaning] of Object.entries(jest)) {
    methods[name] = function (...rest) {
      if (searches.has(name)) refuseMissing(this);
      if (typeof meaning === "string") this[meaning](...rest);
      else meaning(this, ...rest);
    };
  }
  for (const [name, method] of Object.entries(methods)) Assertion.addMethod(name, method);

  Object.setPrototypeOf(Assertion.prototype, new Proxy({}, misspelt));
  // A function, so that a shared context does not freeze the whole library.
  return { Assertion, AssertionError, expect, eql: util.eql, chai: () => module.exports };
});
