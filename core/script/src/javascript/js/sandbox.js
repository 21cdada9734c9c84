// The globals of a script. Evaluates to a function that installs them and returns the handles
// that the engine drives a script with. `lockDown` is given when the context will be shared.
(function (host, lockDown) {
  const { defineProperty } = Object;
  const { ownKeys } = Reflect;
  const [ALL, GLOBAL, COLLECTION, ENVIRONMENT, DATA] = ["", "global", "collection", "environment", "data"];

  // Everything that belongs to the running script; `finish` drops it.
  let run;
  let harden = () => {};
  const lasting = Object.create(null);
  const { atob: decode, btoa: encode } = globalThis;
  const isPostman = () => (run.isPostman ??= host.info().postman);
  const isScope = (value) => [api.variables, api.environment, api.globals, api.collectionVariables, api.iterationData].includes(value);

  // One of the sandbox's own modules, loaded at first use.
  function part(name) {
    if (!(name in lasting)) {
      const tools = { part, library, instantiate, harden, isPostman, isScope, decode, encode, current: () => run };
      const loaded = host.compile(`./${name}`)(host, tools);
      harden(loaded);
      lasting[name] = loaded;
    }
    return lasting[name];
  }

  // What the scripts of a collection share lasts for only one script in a shared context.
  const memory = () => (lockDown ? (run.memory ??= Object.create(null)) : lasting);

  // In a shared context, a script gets either a frozen library or an instance of its own.
  function library(name) {
    // The words that a collection adds to chai are for `pm.expect`.
    if (name === "chai" && !lockDown) return part("assertions").chai();
    return (memory()[`library ${name}`] ??=
      (lockDown && part("shared").get(name, run.codes)) ?? instantiate(name, library) ?? part("modules").builtIn(name));
  }

  // A new instance of a bundled library, if there is one of that name.
  function instantiate(name, require) {
    const factory = name.startsWith(".") ? undefined : (lasting[`factory ${name}`] ??= host.compile(name));
    if (!factory) return undefined;
    const module = { exports: {} };
    // lodash reads these two globals as it loads, which would load it again.
    const global = Object.create(globalThis, { _: {}, Buffer: {} });
    factory.call(module.exports, module, module.exports, require, global);
    if (name === "chai") part("messages").keepValuesWhole(module.exports);
    if (name === "crypto-js") hashTextNatively(module.exports);
    if (name === "crypto-js") deriveKeysAsPostman(module.exports);
    return name === "ajv" ? part("ajv").withCache(module.exports) : module.exports;
  }

  // Signing a request is what most scripts want of CryptoJS, which takes a millisecond for it.
  function hashTextNatively(CryptoJS) {
    const isText = (value) => typeof value === "string" && value.isWellFormed();
    for (const [name, algorithm, count] of [["MD5", "md5", 1], ["SHA256", "sha256", 1], ["HmacSHA256", "hmacSha256", 2]]) {
      const own = CryptoJS[name];
      CryptoJS[name] = (...values) =>
        values.length === count && values.every(isText)
          ? CryptoJS.enc.Hex.parse(host.digest(algorithm, values[0], values[1] ?? ""))
          : own(...values);
    }
  }

  // Postman has CryptoJS 3, whose defaults give another key.
  function deriveKeysAsPostman(CryptoJS) {
    const own = CryptoJS.PBKDF2;
    CryptoJS.PBKDF2 = (password, salt, options) =>
      own(password, salt, isPostman() ? { hasher: CryptoJS.algo.SHA1, iterations: 1, ...options } : options);
  }

  // In Postman, a variable that was set to `undefined` hides older values. A local one stays so, and is
  // empty in a request. One of another scope is `null` once the script has ended.
  const blanks = () => (memory().blanks ??= new Set());
  const nulls = () => (run.nulls ??= new Set());

  // In Postman a script gets back the very object that it stored or read, with its methods. What it
  // does to one that it stored counts when it ends. `json` tells whether the variable still is that object.
  function hold(key, value, storedIn) {
    if (typeof value !== "object" || value === null || !isPostman()) return void run.held?.delete(key);
    (run.held ??= new Map()).set(key, { value, storedIn, json: JSON.stringify(value) });
  }

  function storeHeld() {
    for (const [key, { value, storedIn, json }] of run.held ?? []) {
      if (storedIn !== undefined && JSON.stringify(host.getVariable(storedIn, key)) === json) host.setVariable(storedIn, key, value);
    }
  }

  function getVariable(scope, key) {
    const value = host.getVariable(scope, key);
    const held = run.held?.get(key);
    if (held && held.json === JSON.stringify(value)) return held.value;
    if (!held && typeof value === "object") hold(key, value);
    return (value === "" && blanks().has(key)) || (value === null && nulls().has(key)) ? undefined : value;
  }

  function setVariable(scope, key, value) {
    if (value === "") blanks().delete(key);
    if (value === null) nulls().delete(key);
    if (value === undefined && isPostman()) {
      (scope === ALL ? blanks() : nulls()).add(key);
      value = scope === ALL ? "" : null;
    }
    host.setVariable(scope, key, value);
    hold(key, value, scope);
  }

  const casts = { __proto__: null, string: String, number: Number, boolean: Boolean };

  function scope(name) {
    return {
      get: (key) => getVariable(name, String(key)),
      has: (key) => host.getVariable(name, String(key)) !== undefined,
      set: (key, value, type) => setVariable(name, String(key), typeof type === "string" && type in casts ? casts[type](value) : value),
      unset: (key) => host.setVariable(name, String(key), undefined),
      clear: () => host.clearVariables(name),
      toObject: () => host.variables(name),
      toJSON: () => ({ values: Object.entries(host.variables(name)).map(([key, value]) => ({ type: "any", value, key })) }),
      replaceIn: (template) => replaceIn(name, template),
      get values() {
        return part("sdk").listOf(this);
      },
    };
  }

  function replaceIn(name, template) {
    if (typeof template === "string") return host.replaceIn(name, template);
    if (Array.isArray(template)) return template.map((item) => replaceIn(name, item));
    if (template === null || typeof template !== "object") return template;
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, replaceIn(name, item)]));
  }

  // Postman ignores what a test gives back, and skips one that has no function. In a test file
  // either would pass for nothing, so there a `false` fails.
  function test(name, body) {
    if (typeof body !== "function" && arguments.length > 1 && !isPostman()) {
      const given = body;
      body = given instanceof Promise ? () => given : () => Boolean(given);
    }
    const index = host.beginTest(String(name), typeof body !== "function");
    run.tests = (run.tests ?? 0) + 1;
    if (typeof body !== "function") return run.api;
    const fail = (error) => {
      run.hasFailed = true;
      host.failTest(index, error);
    };
    const end = (result) => (result === false && !isPostman() ? fail("the test came out false") : host.passTest(index));
    try {
      if (body.length > 0) {
        const result = body((error) => (error ? fail(error) : host.passTest(index)));
        if (result instanceof Promise) result.catch(fail);
      } else {
        const result = body();
        if (result instanceof Promise) result.then(end, fail);
        else end(result);
      }
    } catch (error) {
      fail(error);
    }
    return run.api;
  }
  test.skip = (name) => test(name);
  test.index = () => run.tests ?? 0;

  const expect = (value, message) => {
    run.unasserted++;
    return new (part("expect").Expectation)(value, message, true);
  };
  expect.fail = (...reasons) => part("assertions").expect.fail(...reasons);

  function timer(repeats) {
    return (callback, delay, ...rest) => {
      if (typeof callback !== "function") throw new TypeError("A timer needs a function to call");
      const id = host.addTimer(Number(delay) || 0, repeats);
      (run.waiting ??= new Map()).set(id, () => callback(...rest));
      return id;
    };
  }
  const setTimeout = timer(false);
  const clearTimer = (id) => host.clearTimer(Number(id) || 0);

  function sendRequest(request, callback) {
    const described = part("request").describe(request);
    const id = host.send(described);
    const waiting = (run.waiting ??= new Map());
    const history = {
      get cookies() {
        return part("cookies").at(described.url);
      },
    };
    // Postman hands over an empty response with the error.
    const orEmpty = (response) => response ?? (isPostman() ? new (part("response").Response)() : undefined);
    if (typeof callback === "function") return void waiting.set(id, (error, response) => callback(error, orEmpty(response), history));
    return new Promise((resolve, reject) => {
      waiting.set(id, (error, response) => (error ? reject(error) : resolve(response)));
    });
  }

  function runRequest(name) {
    return new Promise((resolve, reject) => {
      (run.waiting ??= new Map()).set(host.runSaved(name), (error, response) => (error ? reject(error) : resolve(response)));
    });
  }

  function show(value) {
    if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
    try {
      return JSON.stringify(value);
    } catch {
      return String(value);
    }
  }
  const console = { clear() {} };
  for (const level of ["log", "info", "warn", "error", "debug"]) {
    console[level] = (...values) => host.log(level, values.map(show).join(" "));
  }
  console.table = console.dir = console.trace = console.log;

  const setNextRequest = (name) => {
    if (name !== undefined) host.setNextRequest(name === null ? null : String(name));
  };
  const environment = scope(ENVIRONMENT);
  defineProperty(environment, "name", { get: () => host.info().environmentName, enumerable: true });

  const api = {
    test,
    expect,
    sendRequest,
    variables: scope(ALL),
    environment,
    globals: scope(GLOBAL),
    collectionVariables: scope(COLLECTION),
    iterationData: scope(DATA),
    get data() {
      return host.variables(DATA);
    },
    get info() {
      return (run.info ??= host.info());
    },
    get request() {
      return (run.request ??= part("request").current());
    },
    get response() {
      return (run.response ??= part("response").current());
    },
    get cookies() {
      return (run.cookies ??= part("cookies").current());
    },
    execution: {
      setNextRequest,
      runRequest,
      skipRequest: () => host.skipRequest(),
      get location() {
        const { location } = host.info();
        return Object.assign(location, { current: location.at(-1) });
      },
    },
    visualizer: {
      set: (template, data) => host.visualize(String(template), data),
      clear: () => host.visualize(null, undefined),
    },
    crypto: {
      sha256: (text) => host.digest("sha256", String(text), ""),
      md5: (text) => host.digest("md5", String(text), ""),
      hmacSha256: (key, text) => host.digest("hmacSha256", String(text), String(key)),
      base64: (text) => host.digest("base64", String(text), ""),
    },
    uuid: () => host.uuid(),
    require,
  };

  function require(name) {
    name = String(name);
    const found = library(name.replace(/^npm:(.+?)(@[^/]*)?$/, "$1"));
    if (found !== undefined) return found;
    const packages = (run.packages ??= new Map());
    if (!packages.has(name)) {
      const module = { exports: {} };
      const factory = host.loadPackage(name);
      packages.set(name, module);
      // The package may change a library, so the choice between frozen and own is made again.
      run.codes.push(factory);
      if (lockDown) part("shared").forget(run);
      factory.call(module.exports, module, module.exports, require, globalThis);
    }
    return packages.get(name).exports;
  }

  const constant = (value) => {
    constants.push(value);
    return () => value;
  };
  const constants = [api];
  const legacy = (name) => () => part("legacy")[name]();
  const globals = {
    tp: () => run.api,
    pm: () => run.api,
    aps: () => run.api,
    console: constant(console),
    expect: constant(expect),
    require: constant(require),
    setTimeout: constant(setTimeout),
    setInterval: constant(timer(true)),
    setImmediate: constant((callback, ...rest) => setTimeout(callback, 0, ...rest)),
    clearTimeout: constant(clearTimer),
    clearInterval: constant(clearTimer),
    clearImmediate: constant(clearTimer),
    atob: () => library("atob"),
    btoa: () => library("btoa"),
    _: () => library(isPostman() ? "lodash3" : "lodash"),
    CryptoJS: () => library("crypto-js"),
    moment: () => library("moment"),
    tv4: () => library("tv4"),
    cheerio: () => library("cheerio"),
    Buffer: () => library("buffer").Buffer,
    crypto: () => library("crypto"),
    tests: () => ({}),
    data: () => host.variables(DATA),
    environment: () => host.variables(ENVIRONMENT),
    globals: () => host.variables(GLOBAL),
    iteration: () => host.info().iteration,
    responseBody: () => run.api.response?.text(),
    responseTime: () => run.api.response?.responseTime,
    responseCode: legacy("responseCode"),
    responseHeaders: legacy("responseHeaders"),
    responseCookies: legacy("responseCookies"),
    request: legacy("request"),
    postman: legacy("postman"),
    xml2Json: legacy("xml2Json"),
  };
  // A script may assign to these names, for as long as it runs.
  for (const [name, make] of Object.entries(globals)) {
    defineProperty(globalThis, name, {
      get: () => (name in run.globals ? run.globals[name] : (run.globals[name] = make())),
      set: (value) => void (run.globals[name] = value),
      configurable: false,
    });
  }
  defineProperty(globalThis, "__value", { value: host.placeholder });
  defineProperty(globalThis, "__text", { value: host.placeholderText });

  // Postman's older snippets say `responseBody.has("text")`.
  for (const { prototype } of [String, Array]) {
    defineProperty(prototype, "has", { value: prototype.includes, writable: true, configurable: true });
  }

  for (const [{ prototype }, name, ours] of [
    [String, "localeCompare", "localeCompare"],
    [Number, "toLocaleString", "numberToLocaleString"],
    [Date, "toLocaleString", "toLocaleString"],
    [Date, "toLocaleDateString", "toLocaleDateString"],
    [Date, "toLocaleTimeString", "toLocaleTimeString"],
  ]) {
    function value(...given) {
      return part("locale")[ours].apply(this, given);
    }
    defineProperty(prototype, name, { value, writable: true, configurable: true });
  }

  // QuickJS has no `RegExp.$1`. Providing it slows every pattern, so only a script that names it gets it.
  function keepLastMatch() {
    const { exec } = RegExp.prototype;
    let last = [];
    RegExp.prototype.exec = function (text) {
      const found = exec.call(this, text);
      if (found) last = found;
      return found;
    };
    for (let group = 1; group <= 9; group++) defineProperty(RegExp, `$${group}`, { get: () => last[group] ?? "" });
  }

  Error.stackTraceLimit = 40;
  if (lockDown) (harden = lockDown())(...constants);
  const pristine = new Set(ownKeys(globalThis));
  const globalPrototype = Object.getPrototypeOf(globalThis);

  return {
    start(script) {
      run = { __proto__: null, api: Object.create(api), globals: Object.create(null), codes: [script], unasserted: 0 };
      if (!lockDown && !lasting.sugar && isPostman()) part("sugar");
      if (!lockDown && !("$1" in RegExp) && String(script).includes("RegExp.$")) keepLastMatch();
      return script.call(globalThis);
    },
    wake(id, failure, code, response) {
      const error = failure === undefined ? null : Object.assign(new Error(failure), code && { code });
      run.waiting.get(id)(error, response === undefined ? undefined : part("response").at(response));
    },
    finish() {
      storeHeld();
      for (const [name, passed] of Object.entries(run.globals.tests ?? 0)) {
        const index = host.beginTest(name, false);
        if (passed) host.passTest(index);
        else host.failTest(index, `expected ${show(passed)} to be truthy`);
      }
      if (run.request) host.setRequest(part("request").describe(run.request));
      // A test that failed may have thrown between an `expect` and its assertion.
      if (run.unasserted > 0 && !run.hasFailed && !isPostman()) {
        throw new Error("An expect(…) has no assertion, so it checks nothing: add one, such as .to.be.true or .to.equal(…)");
      }
    },
    // Whether the context is as it was before the script.
    reset() {
      run = undefined;
      if (!lockDown) return true;
      const keys = ownKeys(globalThis);
      return (
        (keys.length === pristine.size ||
          keys.every((key) => pristine.has(key) || Reflect.deleteProperty(globalThis, key))) &&
        Object.isExtensible(globalThis) &&
        Object.getPrototypeOf(globalThis) === globalPrototype
      );
    },
  };
});
