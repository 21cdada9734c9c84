// `require("postman-collection")`: the classes behind `pm`, under the names of Postman's SDK.
(function (host, { part, isScope }) {
  const { Request, Url, Body, Auth, parseQuery, joinQuery } = part("request");
  const { Header, Member, PropertyList } = part("list");
  const { Response } = part("response");
  const MOST_ROUNDS = 19;

  // Earlier sets of variables outrank later ones.
  function replaceSubstitutions(text, ...sets) {
    const values = Object.assign({}, ...sets.flat().reverse().map((set) => set?.toObject?.() ?? set));
    const fill = (whole, name) => values[name] ?? (name.startsWith("$") ? host.replaceIn("data", whole) : whole);
    for (let round = 0; round < MOST_ROUNDS && typeof text === "string"; round++) {
      const filled = text.replace(/\{\{([^{}]+)\}\}/g, fill);
      if (filled === text) break;
      text = filled;
    }
    return text;
  }

  function replaceSubstitutionsIn(value, sets) {
    const fill = (_, part) => replaceSubstitutions(part, sets);
    return value === undefined ? value : JSON.parse(JSON.stringify(value), fill);
  }

  // A scope of the script's own, which no request reads.
  class VariableScope {
    static isVariableScope = (value) => value instanceof VariableScope || isScope(value);

    constructor(source) {
      this.name = source?.name;
      this.values = new PropertyList(Array.isArray(source) ? source : source?.values);
    }
    get(key) {
      return this.toObject()[key];
    }
    has(key) {
      return Object.hasOwn(this.toObject(), key);
    }
    set(key, value) {
      this.values.upsert({ key, value, disabled: undefined });
    }
    unset(key) {
      this.values.remove(key);
    }
    clear() {
      this.values.clear();
    }
    toObject() {
      return Object.fromEntries(this.values.filter((item) => !item.disabled).map(({ key, value }) => [key, value]));
    }
    replaceIn(template) {
      return replaceSubstitutionsIn(template, this);
    }
    toJSON() {
      return { name: this.name, values: this.values.toJSON() };
    }
  }

  // The variables of one of the run's scopes as a list, through which they can be added and removed.
  function listOf(scope) {
    const list = new PropertyList(scope.toJSON().values);
    for (const method of ["add", "upsert", "remove", "clear"]) {
      function value(...given) {
        const before = new Map(list.map(({ key, value }) => [key, value]));
        PropertyList.prototype[method].apply(list, given);
        for (const key of before.keys()) if (!list.has(key)) scope.unset(key);
        for (const { key, value } of list) if (before.get(key) !== value) scope.set(key, value);
      }
      Object.defineProperty(list, method, { value });
    }
    return list;
  }

  const isList = (value) => value instanceof PropertyList;
  function List(_owner, source) {
    return new PropertyList(source);
  }
  function HeaderList(_owner, source) {
    return new PropertyList(source, true);
  }
  function Cookie(source) {
    return new Member(typeof source === "string" ? part("cookies").parse(source) : { key: source?.name, ...source });
  }
  class QueryParam extends Member {
    static parse = parseQuery;
    static unparse = (params) => joinQuery(new PropertyList(params));
  }

  const sdk = {
    Request, Url, Response, Header, QueryParam, VariableScope,
    RequestBody: Body, RequestAuth: Auth, FormParam: Member, Variable: Member,
    Cookie: Object.assign(Cookie, { parse: (text) => part("cookies").parse(text) }),
    PropertyList: function (_kind, owner, source) {
      return List(owner, source);
    },
    HeaderList: Object.assign(HeaderList, { isHeaderList: isList }),
    CookieList: Object.assign(List, { isCookieList: isList }),
    VariableList: List,
    Property: { replaceSubstitutions, replaceSubstitutionsIn },
  };
  for (const name of "Collection Item ItemGroup Event Script Certificate ProxyConfig UrlMatchPattern".split(" ")) {
    sdk[name] = function () {
      throw new Error(`${name} of postman-collection is not supported`);
    };
  }
  return { sdk, listOf, Property: sdk.Property };
});
