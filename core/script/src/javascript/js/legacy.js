// Postman's older script API. Each member makes the global of its name.
(function (host, { library, current }) {
  const api = () => current().api;

  // These setters store text, but for 0 and null, and keep the `environment` or `globals` snapshot in step.
  function scope(name) {
    const snapshot = () => current().globals[name] ?? {};
    return [
      (key) => api()[name].get(key),
      (key, value) => {
        const stored = value || value === false ? String(value) : value;
        api()[name].set(key, stored);
        snapshot()[key] = stored;
      },
      (key) => {
        api()[name].unset(key);
        delete snapshot()[key];
      },
      () => {
        api()[name].clear();
        delete current().globals[name];
      },
    ];
  }

  function postman() {
    const [getEnvironmentVariable, setEnvironmentVariable, clearEnvironmentVariable, clearEnvironmentVariables] =
      scope("environment");
    const [getGlobalVariable, setGlobalVariable, clearGlobalVariable, clearGlobalVariables] = scope("globals");
    return {
      getEnvironmentVariable, setEnvironmentVariable, clearEnvironmentVariable, clearEnvironmentVariables,
      getGlobalVariable, setGlobalVariable, clearGlobalVariable, clearGlobalVariables,
      setNextRequest: api().execution.setNextRequest,
      getResponseHeader: (name) => api().response?.headers.get(name),
      getResponseCookie: (name) => api().cookies.find(({ key }) => key.toLowerCase() === String(name).toLowerCase()),
    };
  }

  function request() {
    const sent = api().request;
    if (!sent) return undefined;
    const { id, name, description, method, url, headers, body } = sent;
    const fields = body.urlencoded ?? body.formdata;
    const data = fields?.toObject(true) ?? body.raw ?? {};
    return { id, name, description, method, url: String(url), headers: headers.toObject(true), data };
  }

  // A look-up ignores letter case, since ours may not be the server's.
  function responseHeaders() {
    const list = api().response?.headers;
    const headers = list && Object.fromEntries(list.all().map(({ key, value }) => [key, value]));
    const spelt = (key) => (typeof key === "string" && list.one(key)?.key) || key;
    const trap = (name) => [name, (target, key) => Reflect[name](target, spelt(key))];
    return headers && new Proxy(headers, Object.fromEntries(["get", "has", "getOwnPropertyDescriptor"].map(trap)));
  }

  function xml2Json(xml) {
    let json = {};
    const options = { explicitArray: false, async: false, trim: true, mergeAttrs: false };
    library("xml2js").parseString(xml, options, (_, parsed) => (json = parsed));
    return json;
  }

  return {
    postman,
    request,
    xml2Json: () => xml2Json,
    responseCode() {
      const { response } = api();
      return response && { code: response.code, name: response.status, detail: response.status };
    },
    responseHeaders,
    responseCookies: () => api().cookies.all(),
  };
});
