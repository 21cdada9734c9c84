// `tp.request`, and the reading of what a script passes to `tp.sendRequest`.
(function (host, { part }) {
  const { PropertyList, spelt } = part("list");

  const text = (value) => (value === undefined || value === null ? "" : String(value));
  const enabled = (list) => list.filter((item) => !item.disabled);
  const pairs = (list) =>
    list.map(({ key, value, disabled }) => ({ key: text(key), value: text(value), disabled: Boolean(disabled) }));

  // A file that a script gives as base64. A body is text on its way to the request.
  function fromBase64(content) {
    try {
      return decodeURIComponent(escape(atob(content)));
    } catch {
      throw new TypeError("A script can give a file's content only as the base64 of UTF-8 text");
    }
  }

  function parseQuery(query) {
    return query.split("&").map((pair) => {
      const cut = pair.indexOf("=");
      return cut < 0 ? { key: pair, value: null } : { key: pair.slice(0, cut), value: pair.slice(cut + 1) };
    });
  }

  function joinQuery(list) {
    const escape = (part) => text(part).replaceAll("&", "%26").replaceAll("#", "%23");
    return enabled(list)
      .map(({ key, value }) => (value === null || value === undefined ? escape(key) : `${escape(key)}=${escape(value)}`))
      .join("&");
  }

  function beforeHost({ protocol, auth }) {
    const password = auth?.password === undefined ? "" : `:${auth.password}`;
    return (protocol ? `${protocol}://` : "") + (auth?.user === undefined ? "" : `${auth.user}${password}@`);
  }

  class Url {
    static isUrl = (value) => value instanceof Url;
    static parse = (source) => new Url(source).toJSON();

    // Members of the query that stand in the URL's text; the others are the request's `params`.
    #written = new Set();
    #hasParams;

    constructor(source, params = [], variables = []) {
      this.update(source);
      this.query.populate(params);
      this.#hasParams = enabled(params).length > 0;
      this.variables = new PropertyList(variables);
    }
    update(source) {
      const given = typeof source === "object" && source !== null && !(source instanceof Url);
      const whole = given ? (source.raw ?? Url.prototype.base.call(source)) : text(source);
      const [, protocol, authority, path, query, hash] =
        /^(?:([^:/?#]+):\/\/)?([^/?#]*)(?:\/([^?#]*))?(?:\?([^#]*))?(?:#(.*))?$/s.exec(whole);
      const [, user, password, name, port] = /^(?:([^:]*)(?::(.*))?@)?(.*?)(?::(\d+|\{\{[^}]*\}\}))?$/s.exec(authority);
      this.auth = user === undefined ? undefined : { user, password };
      Object.assign(this, { protocol, host: name.split(/\.(?![^{]*\}\})/), port, path: path?.split("/"), hash });
      this.query = new PropertyList((given && source.query) || (query === undefined ? [] : parseQuery(query)));
      this.#written = new Set(this.query.members);
    }
    base() {
      const path = this.path === undefined ? "" : `/${[this.path].flat().join("/").replace(/^\//, "")}`;
      const name = [this.host].flat().join(".");
      return `${beforeHost(this)}${name}${this.port ? `:${this.port}` : ""}${path}`;
    }
    getHost() {
      return [this.host].flat().join(".");
    }
    getOAuth1BaseUrl() {
      return `${this.protocol ?? "http"}://${this.getRemote().toLowerCase().replace(/:(80|443)$/, "")}${this.getPath()}`;
    }
    getRaw() {
      return this.toString();
    }
    getRemote() {
      return this.getHost() + (this.port ? `:${this.port}` : "");
    }
    getPath(unresolved) {
      const filled = (segment) => (!unresolved && segment[0] === ":" && this.variables.get(segment.slice(1))) || segment;
      return `/${[this.path ?? []].flat().map(text).map(filled).join("/")}`;
    }
    getQueryString() {
      return joinQuery(this.query);
    }
    getPathWithQuery() {
      return this.getPath() + (this.getQueryString() && `?${this.getQueryString()}`);
    }
    addQueryParams(params) {
      this.query.populate(typeof params === "string" ? parseQuery(params) : [params].flat());
    }
    removeQueryParams(params) {
      [params].flat().forEach((param) => this.query.remove(param));
    }
    toString() {
      const origin = beforeHost(this) + this.getRemote();
      const query = this.getQueryString() && `?${this.getQueryString()}`;
      return origin + (this.path ? this.getPath() : "") + query + (this.hash ? `#${this.hash}` : "");
    }
    toJSON() {
      const { auth, protocol, host, port, path, hash } = this;
      return { auth, protocol, host, port, path, query: this.query.toJSON(), hash, variable: this.variables.toJSON() };
    }
    describe() {
      // Postman takes an added value as URL text, in which `%20` is a space.
      const asText = host.info().postman && !this.#hasParams;
      const written = (item) => !item.disabled && (asText || this.#written.has(item));
      const query = joinQuery(this.query.filter(written));
      return {
        url: this.base() + (query && `?${query}`) + (this.hash ? `#${this.hash}` : ""),
        params: pairs(this.query.filter((item) => !written(item))),
        pathVariables: pairs(this.variables),
      };
    }
  }

  // A GraphQL body reaches scripts as the JSON text that is sent. Its variables are text too, since
  // they may hold a placeholder outside quotes.
  const JSON_TEXT = /"(?:[^"\\]|\\.)*"/.source;
  const GRAPHQL = `^\\{"query":(${JSON_TEXT})(?:,"operationName":(${JSON_TEXT}|null))?(?:,"variables":(.*))?\\}$`;

  function readGraphql(raw) {
    const [, query, name, variables = ""] = new RegExp(GRAPHQL, "s").exec(raw) ?? [];
    return query && { query: JSON.parse(query), operationName: name && JSON.parse(name), variables };
  }

  function writeGraphql({ query, operationName, variables }) {
    const written = typeof variables === "string" ? variables.trim() : JSON.stringify(variables);
    return JSON.stringify({ query: text(query), operationName }).slice(0, -1) + (written ? `,"variables":${written}}` : "}");
  }

  class Body {
    #graphql;
    // As it was read from `raw`, to tell whether the script has changed it.
    #graphqlRead;

    constructor(source) {
      this.update(source);
    }
    update(source) {
      for (const key of Object.keys(this)) delete this[key];
      this.#graphql = this.#graphqlRead = undefined;
      if (source === undefined || source === null) return;
      // Anything that does not name a mode is itself the content.
      if (typeof source !== "object" || !source.mode) source = { mode: "raw", raw: source };
      Object.assign(this, source);
      if (this.urlencoded) {
        this.urlencoded = new PropertyList(typeof this.urlencoded === "string" ? parseQuery(this.urlencoded) : this.urlencoded);
      }
      if (this.language && this.language !== "text") this.options ??= { raw: { language: this.language } };
      if (this.src) this.file = { src: this.src };
      if (this.formdata) this.formdata = new PropertyList(this.formdata);
    }
    get graphql() {
      if (!this.#graphql && (this.#graphql = readGraphql(this.raw))) this.#graphqlRead = writeGraphql(this.#graphql);
      return this.#graphql;
    }
    set graphql(content) {
      this.#graphql = content;
    }
    toJSON() {
      const { language, src, ...shown } = this;
      return this.mode === "graphql" ? { ...shown, graphql: this.graphql } : shown;
    }
    isEmpty() {
      const content = this[this.mode];
      return content instanceof PropertyList ? content.count() === 0 : !content;
    }
    toString() {
      return this.mode === "urlencoded" ? joinQuery(this.urlencoded) : text(this.describe()?.raw);
    }
    describe() {
      const mode = this.mode ?? (this.raw === undefined ? undefined : "raw");
      if (this.disabled || mode === undefined) return undefined;
      if (mode === "urlencoded") return { mode, urlencoded: pairs(new PropertyList(this.urlencoded)) };
      if (mode === "file" && !this.file?.src && this.file?.content) return { mode: "raw", raw: fromBase64(this.file.content), language: "text" };
      if (mode === "file") return { mode, src: text(this.file?.src) };
      if (mode === "formdata") {
        const fields = new PropertyList(this.formdata).members;
        const parts = (pair, index) => {
          const { src, type, contentType, fileName } = fields[index];
          if (type === "file" && !src && pair.value) return { ...pair, value: fromBase64(pair.value), contentType, fileName: fileName ?? "" };
          return [src].flat().map((src) => ({ ...pair, src, contentType, fileName }));
        };
        return { mode, formdata: pairs(fields).flatMap(parts) };
      }
      if (mode === "graphql" || (this.#graphql && writeGraphql(this.#graphql) !== this.#graphqlRead)) {
        return { mode: "raw", raw: writeGraphql(this.graphql ?? {}), language: "json" };
      }
      const content = this.raw;
      const structured = typeof content === "object" && content !== null;
      const language = structured ? "json" : (this.options?.raw?.language ?? this.language ?? "text");
      return { mode: "raw", raw: structured ? JSON.stringify(content) : text(content), language };
    }
  }

  class Auth {
    constructor(source) {
      this.use(source.type, source[source.type]);
    }
    use(type, parameters) {
      this.type = type;
      this[type] = new PropertyList(parameters ?? this[type]);
    }
    update(parameters, type = this.type) {
      this[type] ??= new PropertyList();
      new PropertyList(parameters).each((parameter) => this[type].upsert(parameter));
    }
    parameters() {
      return this[this.type];
    }
    current() {
      return this.parameters().toObject();
    }
    toJSON() {
      return this.type === "noauth" ? { type: this.type } : { type: this.type, [this.type]: this[this.type] };
    }
  }

  class Request {
    #url;
    #body;

    static isRequest = (value) => value instanceof Request;

    constructor(source) {
      if (typeof source === "string") source = { url: source };
      this.method = source.method ?? "GET";
      this.#url = new Url(source.url, source.params, source.pathVariables ?? source.url?.variable);
      this.headers = new PropertyList(source.header ?? source.headers, true);
      this.body = source.body;
      this.auth = source.auth?.type ? new Auth(source.auth) : undefined;
    }
    get url() {
      return this.#url;
    }
    set url(source) {
      this.#url = new Url(source, [], this.#url.variables);
    }
    get body() {
      return this.#body;
    }
    set body(source) {
      this.#body = new Body(source instanceof Body ? source.describe() : source);
    }
    get to() {
      return new (part("expect").Expectation)(this);
    }
    authorizeUsing(type, parameters) {
      if (typeof type !== "string") this.auth = type ? new Auth(type) : undefined;
      else if (this.auth instanceof Auth) this.auth.use(type, parameters);
      else this.auth = new Auth({ type, [type]: parameters });
    }
    forEachHeader(visit) {
      this.headers.each(visit);
    }
    addHeader(header) {
      this.headers.add(header);
    }
    upsertHeader(header) {
      this.headers.upsert(header);
    }
    removeHeader(name) {
      this.headers.remove(name);
    }
    getHeaders(options = {}) {
      return this.headers.toObject(options.enabled, !options.ignoreCase);
    }
    addQueryParams(params) {
      this.#url.addQueryParams(params);
    }
    removeQueryParams(params) {
      this.#url.removeQueryParams(params);
    }
    update(changes) {
      if (changes.header) this.headers.repopulate(changes.header);
      for (const key of ["method", "url", "body"]) if (key in changes) this[key] = changes[key];
    }
    clone() {
      return new Request(describe(this));
    }
    size() {
      const [body, header] = [unescape(encodeURIComponent(String(this.#body).toWellFormed())).length, this.headers.contentSize()];
      return { body, header, total: body + header };
    }
    toObjectResolved(_, variables) {
      return part("sdk").Property.replaceSubstitutionsIn(JSON.parse(JSON.stringify(this)), variables);
    }
    toJSON() {
      const body = this.#body.describe() && this.#body.toJSON();
      return { method: this.method, url: this.#url.toJSON(), header: this.headers.toJSON(), body };
    }
  }

  // The plain form that the host reads.
  function describe(source) {
    if (typeof source === "string" || source instanceof Url) source = { url: source };
    if (!source) throw new TypeError("A request needs a URL");
    const request = source instanceof Request ? source : new Request(source);
    return {
      method: text(request.method).toUpperCase(),
      ...request.url.describe(),
      headers: pairs(request.headers.filter((header) => !(header.system && header.key === "Host"))),
      body: request.body.describe(),
      auth: request.auth,
    };
  }

  function current() {
    const source = host.request();
    if (!source) return undefined;
    const { requestId, requestName, requestDescription, eventName, postman } = host.info();
    if (eventName === "test") spelt(source.headers);
    const request = new Request(source);
    if (postman && eventName === "test" && !request.headers.has("host")) {
      request.headers.add({ key: "Host", value: request.url.getRemote(), system: true });
    }
    return Object.assign(request, { id: requestId, name: requestName, description: requestDescription });
  }

  return { Request, Url, Body, Auth, parseQuery, joinQuery, current, describe };
});
