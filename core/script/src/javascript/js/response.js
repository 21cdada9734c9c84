// `tp.response`, and what `tp.sendRequest` answers with.
(function (host, { part, library }) {

  class Response {
    #index;
    #headers;
    #text;

    constructor(index, [code, status, responseTime, responseSize]) {
      this.#index = index;
      this.code = code;
      this.status = status;
      this.responseTime = responseTime;
      this.responseSize = responseSize;
    }
    get [Symbol.for("response")]() {
      return true;
    }
    get to() {
      return new (part("expect").Expectation)(this);
    }
    get headers() {
      return (this.#headers ??= new (part("list").PropertyList)(host.responseHeaders(this.#index), true));
    }
    get cookies() {
      return part("cookies").setBy(this);
    }
    get body() {
      return this.text();
    }
    get stream() {
      return library("buffer").Buffer.from(host.responseBase64(this.#index), "base64");
    }
    header(name) {
      return this.headers.get(name);
    }
    reason() {
      return this.status;
    }
    text() {
      return (this.#text ??= host.responseText(this.#index));
    }
    json(reviver) {
      try {
        return JSON.parse(this.text(), reviver);
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        // A part of the body could hold half a secret, which masking would miss.
        const text = this.text();
        const whole = text.length <= 200 ? JSON.stringify(text) : `${text.length} characters of ${this.contentInfo().contentType || "text"}`;
        throw new SyntaxError(`The response body is not JSON: it is ${text === "" ? "empty" : whole}`);
      }
    }
    contentInfo() {
      const [contentType, ...parameters] = (this.header("content-type") ?? "").split(";");
      const [, charset = "utf8"] = /charset="?([\w-]+)/i.exec(parameters) ?? [];
      const [, fileName = "response"] = /filename="?([^";]+)/i.exec(this.header("content-disposition")) ?? [];
      return { contentType: contentType.trim(), charset, fileName };
    }
    size() {
      const header = this.headers.reduce((sum, { key, value }) => sum + key.length + value.length + 4, 0);
      return { body: this.responseSize, header, total: this.responseSize + header };
    }
    toJSON() {
      const { code, status, responseTime, responseSize } = this;
      return { code, status, header: this.headers.toJSON(), body: this.text(), responseTime, responseSize };
    }
  }

  function at(index) {
    const summary = host.response(index);
    return summary && new Response(index, summary);
  }

  return { Response, at, current: () => at(0) };
});
