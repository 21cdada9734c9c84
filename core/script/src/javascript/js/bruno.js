// `require("bruno")`: Bruno's script API over `tp`, with its assertions and post-response variables.
(function (host, { part, library, current }) {
  const isObject = (value) => typeof value === "object" && value !== null;
  const parsed = (text) => {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  };

  function makeBru(tp) {
    const filled = (value) => (typeof value === "string" ? tp.variables.replaceIn(value) : value);
    const bru = {
      interpolate: tp.variables.replaceIn,
      getEnvName: () => tp.environment.name,
      getCollectionName: () => tp.execution.location[0],
      getFolderVar: (name) => filled(tp.variables.get(name)),
      getRequestVar: (name) => filled(tp.variables.get(name)),
      getProcessEnv(name) {
        const value = filled(tp.variables.get(`process.env.${name}`));
        return value?.startsWith("{{") ? undefined : value;
      },
      setNextRequest: tp.execution.setNextRequest,
      sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
      isSafeMode: () => true,
      sendRequest: (options, callback) => sendRequest(tp, options, callback),
      runRequest: (path) => tp.execution.runRequest(String(path).replace(/\.(bru|ya?ml)$/, "")).then(asAxios),
      get cookies() {
        const jar = tp.cookies.jar();
        const named = (found) => found && { key: found.key, value: found.value };
        const methods = {
          setCookie: jar.set,
          setCookies: (url, cookies) => Promise.all(cookies.map((cookie) => jar.set(url, cookie))),
          hasCookie: async (url, name) => (await jar.getAll(url)).has(name),
          getCookie: async (url, name) => named((await jar.getAll(url)).one(name)) ?? null,
          getCookies: async (url) => (await jar.getAll(url)).map(named),
          deleteCookie: jar.unset,
          deleteCookies: jar.clear,
        };
        return Object.assign(Object.create(null), {
          get: (name) => tp.cookies.get(name),
          has: (name) => tp.cookies.has(name),
          toObject: () => tp.cookies.toObject(),
          jar: () => methods,
        });
      },
      runner: {
        setNextRequest: tp.execution.setNextRequest,
        skipRequest: tp.execution.skipRequest,
        stopExecution: () => tp.execution.setNextRequest(null),
        iterationData: {
          get: (name) => (name === undefined ? tp.iterationData.toObject() : tp.iterationData.get(name)),
          has: tp.iterationData.has,
        },
        iterationIndex: tp.info.iteration,
        totalIterations: tp.info.iterationCount,
      },
      utils: { minifyJson: (json) => JSON.stringify(typeof json === "string" ? JSON.parse(json) : json) },
    };
    const scopes = {
      "": part("imported").runtimeScope(tp),
      Env: tp.environment,
      GlobalEnv: tp.globals,
      Collection: tp.collectionVariables,
    };
    for (const [kind, scope] of Object.entries(scopes)) {
      bru[`get${kind}Var`] = (name) => filled(scope.get(name));
      bru[`set${kind}Var`] = (name, value) => scope.set(name, value);
      bru[`has${kind}Var`] = scope.has;
      bru[`delete${kind}Var`] = scope.unset;
      bru[`getAll${kind}Vars`] = scope.toObject;
      bru[`deleteAll${kind}Vars`] = scope.clear;
    }
    return bru;
  }

  function asAxios(sent) {
    return { status: sent.code, statusText: sent.status, headers: sent.headers.toObject(), data: parsed(sent.text()) };
  }

  function makeAxios(tp) {
    const axios = (options) => sendRequest(tp, options);
    for (const method of ["get", "delete", "head", "options"]) axios[method] = (url, rest) => axios({ ...rest, url, method });
    for (const method of ["post", "put", "patch"]) axios[method] = (url, data, rest) => axios({ ...rest, url, method, data });
    return Object.assign(axios, { request: axios });
  }

  // Postman's list of headers, with Bruno's ways of adding to it and its `this` for callbacks.
  function headerList(headers) {
    const plain = ({ key, value, disabled }) => (disabled ? { key, value, disabled } : { key, value });
    const all = () => headers.map(plain);
    const one = (name) => headers.one(name) && plain(headers.one(name));
    const upsert = (header, value) => {
      const [added] = new (part("list").PropertyList)([value === undefined ? header : { key: header, value }]).members;
      headers.upsert({ disabled: false, ...added });
    };
    const members = (source) => new (part("list").PropertyList)(source?.toJSON?.() ?? source);
    const list = {
      all,
      toJSON: all,
      one,
      get: (name) => one(name)?.value,
      has: (name, value) => headers.has(name, value),
      count: () => headers.count(),
      indexOf(header) {
        const index = headers.indexOf(header);
        return isObject(header) && "value" in header && !headers.has(header.key, header.value) ? -1 : index;
      },
      each: (visit, context) => all().forEach(visit, context),
      reduce: (combine, ...rest) => all().reduce(combine.bind(rest[1]), ...rest.slice(0, 1)),
      toObject: (enabledOnly, caseSensitive = true) => headers.toObject(enabledOnly, caseSensitive),
      toString: () => String(headers).replaceAll("\r\n", "\n"),
      add: upsert,
      upsert,
      remove: (which, context) => headers.remove(typeof which === "function" ? which.bind(context) : which),
      clear: () => headers.clear(),
      populate: (source) => members(source).each((header) => headers.has(header.key) || upsert(header)),
      repopulate: (source) => headers.repopulate(members(source)),
      assimilate(source, prunes) {
        const added = members(source);
        if (prunes) headers.clear();
        added.each((header) => upsert(header));
      },
    };
    for (const name of ["map", "filter", "find"]) list[name] = (visit, context) => all()[name](visit, context);
    return list;
  }

  // The options and the answer have axios's shape, and a status that is no success is an error.
  function sendRequest(tp, options, callback) {
    const { url, method, headers = {}, data, params } = typeof options === "string" ? { url: options } : options;
    const request = new (part("request").Request)({ url, method, header: headers, params });
    const isForm = /urlencoded/.test(request.headers.get("content-type") ?? "");
    if (data !== undefined) {
      request.body = isForm && isObject(data) ? { mode: "urlencoded", urlencoded: data } : { mode: "raw", raw: data };
    }
    const answer = tp.sendRequest(request).then((sent) => {
      const response = asAxios(sent);
      const { status } = response;
      if (status < 300) return response;
      throw Object.assign(new Error(`Request failed with status code ${status}`), { status, response });
    });
    return callback ? answer.then((response) => callback(null, response), (error) => callback(error, null)) : answer;
  }

  function makeReq(tp) {
    const request = () => tp.request;
    const encoded = ({ key, value }) => `${encodeURIComponent(key)}=${encodeURIComponent(value ?? "")}`;
    const req = {
      getUrl: () => String(request().url),
      setUrl: (url) => void (request().url = url),
      getHost: () => request().url.getRemote(),
      getPath: () => request().url.getPath(),
      getQueryString: () => request().url.getQueryString(),
      getPathParams: () => request().url.variables.map(({ key, value }) => ({ name: key, value, type: "path" })),
      getMethod: () => request().method,
      setMethod: (method) => void (request().method = method),
      getName: () => request().name,
      getHeader: (name) => request().getHeaders({ enabled: true, ignoreCase: true })[name.toLowerCase()],
      getHeaders: () => request().getHeaders({ enabled: true }),
      setHeader: (key, value) => request().headers.upsert({ key, value, disabled: false }),
      setHeaders: (headers) => request().headers.repopulate(headers),
      deleteHeader: (name) => request().headers.remove(name),
      deleteHeaders: (names) => names.forEach(req.deleteHeader),
      getBody({ raw = false } = {}) {
        const { body } = request();
        if (body.urlencoded && tp.response) return body.urlencoded.filter((field) => !field.disabled).map(encoded).join("&");
        const fields = body.urlencoded ?? body.formdata;
        if (fields) return fields.filter((field) => !field.disabled).map(({ key, value }) => ({ name: key, value }));
        return raw ? body.raw : parsed(body.raw);
      },
      setBody(data) {
        const { body } = request();
        if ((body.mode === "urlencoded" || /urlencoded/.test(req.getHeader("content-type"))) && isObject(data)) {
          const pairs = Array.isArray(data) ? data.map(({ name, value }) => [name, value]) : Object.entries(data);
          const fields = pairs.flatMap(([key, values]) => [values].flat().map((value) => ({ key, value: String(value ?? "") })));
          request().body = { mode: "urlencoded", urlencoded: fields };
        } else {
          request().body = { mode: "raw", raw: data, language: body.language };
        }
      },
      getExecutionMode: () => "cli",
      get headerList() {
        return headerList(request().headers);
      },
    };
    for (const name of ["Url", "Method", "Headers", "Body", "Name"]) {
      Object.defineProperty(req, name.toLowerCase(), { get: () => req[`get${name}`]() });
    }
    return req;
  }

  // Lists are flattened on the way, and one with nothing in it is undefined.
  function flattened(value) {
    if (!Array.isArray(value)) return value;
    const items = value.flat(Infinity).filter((item) => item !== undefined && item !== null);
    return items.length > 0 ? items : undefined;
  }

  function field(value, name, atAnyDepth) {
    if (!isObject(value)) return undefined;
    if (Array.isArray(value)) return flattened(value.map((item) => field(item, name, atAnyDepth)));
    if (!atAnyDepth) return flattened(value[name]);
    const others = Object.keys(value).filter((key) => key !== name);
    return flattened([value[name], others.map((key) => field(value[key], name, true))]);
  }

  // `res("items[?].name", filter)`: a filter is a function, or the fields that an item must have.
  function query(body, path, filters) {
    let value = body;
    for (const [, dots, name, index, filtered] of path.matchAll(/(\.\.)?([^.[\]\s]+)|\[(\d+)\]|(\[\?\])/g)) {
      if (value === undefined || value === null) break;
      if (filtered) {
        const filter = filters.shift();
        const test = isObject(filter) ? (item) => Object.keys(filter).every((key) => item[key] === filter[key]) : filter;
        const apply = (item, outcome = test(item)) => (outcome === true ? item : outcome === false ? undefined : outcome);
        value = flattened(Array.isArray(value) ? value.map((item) => apply(item)) : apply(value));
      } else {
        value = /^\d+$/.test(index ?? name) ? flattened(value[index ?? name]) : field(value, name, Boolean(dots));
      }
    }
    return value;
  }

  function makeRes(tp) {
    const { response } = tp;
    if (!response) return undefined;
    const state = (current().bruno ??= { body: parsed(response.text()) });
    const res = (path, ...filters) => query(state.body, path, filters);
    const values = {
      Status: () => response.code,
      StatusText: () => response.status,
      Headers: () => response.headers.toObject(),
      Body: () => state.body,
      ResponseTime: () => Math.max(response.responseTime, 1),
      Url: () => String(tp.request.url),
    };
    for (const [name, get] of Object.entries(values)) {
      res[`get${name}`] = get;
      Object.defineProperty(res, name[0].toLowerCase() + name.slice(1), { get });
    }
    res.getHeader = (name) => response.headers.toObject()[name.toLowerCase()];
    Object.defineProperty(res, "headerList", { get: () => headerList(response.headers) });
    res.getSize = () => response.size();
    res.setBody = (body) => void (state.body = body);
    return res;
  }

  // What the right side of an assertion stands for. A variable's value is data, never code.
  function operand(tp, evaluate, written) {
    const unescaped = written.replace(/\\[ntr\\]/g, (escape) => JSON.parse(`"${escape}"`));
    const computed = unescaped.replace(/\$\{([^{}]+)\}/g, (_, code) => evaluate(code));
    return part("imported").literal(tp.variables.replaceIn(computed));
  }

  const operators = {
    __proto__: null,
    eq: (it, one) => it.to.equal(one()),
    neq: (it, one) => it.to.not.equal(one()),
    gt: (it, one) => it.to.be.above(one()),
    gte: (it, one) => it.to.be.at.least(one()),
    lt: (it, one) => it.to.be.below(one()),
    lte: (it, one) => it.to.be.at.most(one()),
    in: (it, _, many) => it.to.be.oneOf(many()),
    notIn: (it, _, many) => it.to.not.be.oneOf(many()),
    between: (it, _, many) => it.to.be.within(...many()),
    contains: (it, one) => it.to.include(one()),
    notContains: (it, one) => it.to.not.include(one()),
    length: (it, one) => it.to.have.lengthOf(one()),
    matches: (it, _, __, pattern) => it.to.exist.and.match(pattern()),
    notMatches: (it, _, __, pattern) => it.to.not.match(pattern()),
    startsWith: (it, one) => it.to.satisfy((text) => text.startsWith(one()), `it should start with ${one()}`),
    endsWith: (it, one) => it.to.satisfy((text) => text.endsWith(one()), `it should end with ${one()}`),
    isEmpty: (it) => it.to.be.empty,
    isNotEmpty: (it) => it.to.not.be.empty,
    isNull: (it) => it.to.be.null,
    isUndefined: (it) => it.to.be.undefined,
    isDefined: (it) => it.to.not.be.undefined,
    isTruthy: (it) => it.to.be.true,
    isFalsy: (it) => it.to.be.false,
    isJson: (it) => it.to.satisfy(isObject, "it should be JSON"),
    isNumber: (it) => it.to.be.a("number"),
    isString: (it) => it.to.be.a("string"),
    isBoolean: (it) => it.to.be.a("boolean"),
    isArray: (it) => it.to.be.an("array"),
  };

  function api() {
    const tp = current().api;
    const own = { bru: makeBru(tp), req: makeReq(tp), res: makeRes(tp) };
    const evaluate = (code) => part("imported").evaluate(tp, code, own);

    function assertion(expression, rule) {
      const [, word, rest] = /^(\S*)\s*(.*)$/s.exec(rule.trim());
      const [operator, written] = word in operators ? [word, rest] : ["eq", rule];
      const one = () => operand(tp, evaluate, written);
      const many = () => written.replace(/^\[(.*)\]$/s, "$1").split(",").map((item) => operand(tp, evaluate, item));
      const pattern = () => new RegExp(tp.variables.replaceIn(written.replace(/^\/(.*)\/$/s, "$1")));
      tp.test(`${expression}: ${rule}`, () => void operators[operator](tp.expect(evaluate(expression)), one, many, pattern));
    }

    // Bruno only warns when this fails, and the variable must not keep an older value.
    function capture(name, expression) {
      try {
        own.bru.setVar(name, evaluate(expression));
      } catch (error) {
        own.bru.deleteVar(name);
        console.warn(`${name} is not set: ${error.message}`);
      }
    }

    return {
      ...own,
      test: tp.test,
      assertion,
      capture,
      get axios() {
        return makeAxios(tp);
      },
      get assert() {
        return library("chai").assert;
      },
    };
  }

  return { api };
});
