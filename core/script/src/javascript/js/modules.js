// What `require` gives for names that are not a bundled library.
(function (host, { library, part, current }) {

  function getRandomValues(array) {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(host.randomBytes(bytes.length));
    return array;
  }

  function inherits(child, parent) {
    Object.setPrototypeOf(child.prototype, parent.prototype);
  }

  const inspect = (value) => library("chai").util.inspect(value, false, 5);

  function format(template, ...values) {
    const show = { s: String, d: Number, i: parseInt, f: parseFloat, j: JSON.stringify, o: inspect, O: inspect };
    const filled = String(template).replace(/%([sdifjoO%])/g, (mark, kind) =>
      kind === "%" ? "%" : values.length > 0 ? show[kind](values.shift()) : mark,
    );
    return [filled, ...values.map((value) => (typeof value === "string" ? value : inspect(value)))].join(" ");
  }

  const promisify = (call) => (...values) =>
    new Promise((resolve, reject) => call(...values, (error, result) => (error ? reject(error) : resolve(result))));

  // The classes behind `pm.request`, under the names of Postman's SDK.
  function sdk() {
    const { Request, Url, Body, Auth, parseQuery } = part("request");
    const { PropertyList } = part("list");
    function member(source) {
      return new PropertyList([source]).idx(0);
    }
    function replaceSubstitutions(text, scopes) {
      const values = Object.assign({}, ...[scopes].flat().reverse());
      return String(text).replace(/\{\{([^{}]+)\}\}/g, (whole, name) => values[name] ?? whole);
    }
    const isList = (value) => value instanceof PropertyList;
    function List(_, source) {
      return new PropertyList(source);
    }
    function HeaderList(_, source) {
      return new PropertyList(source, true);
    }
    return {
      Request, Url, RequestBody: Body, RequestAuth: Auth,
      Header: Object.assign(member.bind(), { parse: (lines) => new PropertyList(lines).all() }),
      QueryParam: Object.assign(member.bind(), { parse: parseQuery }),
      FormParam: member, Variable: member, Cookie: member,
      PropertyList: function (_kind, owner, source) {
        return List(owner, source);
      },
      HeaderList: Object.assign(HeaderList, { isHeaderList: isList }),
      CookieList: Object.assign(List, { isCookieList: isList }),
      Response: { isResponse: (value) => value instanceof part("response").Response },
      Property: { replaceSubstitutions },
    };
  }

  // `require` keeps what it gives from one script to the next, but these are about the running one.
  const perScript = (name, make) => new Proxy({}, { get: (_, key) => (current()[`module ${name}`] ??= make())[key] });

  const modules = {
    __proto__: null,
    atob: () => atob,
    btoa: () => btoa,
    assert: () => library("chai").assert,
    crypto: () => ({ getRandomValues, randomUUID: () => host.uuid() }),
    uuid: () => Object.assign(() => host.uuid(), { v4: () => host.uuid() }),
    timers: () => ({ setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, clearImmediate }),
    "csv-parse/lib/sync": () => library("csv-parse"),
    // The bundled parsers extend these, but parse text in one piece without them.
    stream: () => ({ Stream: function () {}, Transform: function () {} }),
    util: () => ({ inherits, inspect, format, promisify, isDeepStrictEqual: (a, b) => library("chai").util.eql(a, b) }),
    "postman-collection": sdk,
    bruno: () => perScript("bruno", part("bruno").api),
    insomnia: () => perScript("insomnia", part("imported").insomnia),
    "http-client": () => perScript("http-client", part("imported").httpClient),
  };

  return { builtIn: (name) => modules[name]?.() };
});
