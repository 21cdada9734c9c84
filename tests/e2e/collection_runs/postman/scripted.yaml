name: Scripted
variable: [{ key: name, value: Rex }]
item:
  - name: Headers
    prerequest: |
      pm.request.headers.add({ key: "X-Added", value: "{{name}}" });
      pm.request.headers.add("X-Line: text");
      pm.request.headers.upsert({ key: "X-Old", value: 2 });
      pm.request.headers.remove("X-Gone");
      pm.request.addHeader({ key: "X-Method", value: pm.request.method });
    request: { url: "{{base}}/headers", header: [{ key: X-Old, value: "1" }, { key: X-Gone, value: x }] }
    test: pm.test("as sent", () => pm.expect(pm.request.headers.get("x-added")).to.equal("Rex"));
  - name: Query
    prerequest: |
      const { url } = pm.request;
      pm.test("before filling", () => pm.expect([url.toString(), url.getPath(), url.query.get("a")]).to.eql(["{{base}}/pets/7?a={{name}}&b=2", "/pets/7", "{{name}}"]));
      url.query.add({ key: "c", value: "x y&z" });
      url.query.remove("b");
      url.addQueryParams("d=4");
      url.query.insert({ key: "first", value: "1" }, "a");
      url.path.push("visits");
      pm.request.headers.add({ key: "X-Query", value: url.query.toString().replace(/c=.*/, "") });
      pm.request.forEachHeader(({ key }) => pm.variables.set("last", key));
      pm.test("lists as text", () => pm.expect([pm.request.headers.toString(), pm.variables.get("last")]).to.eql(["X-Query: first=1&a={{name}}&\r\n", "X-Query"]));
    request:
      url: { host: ["{{base}}"], path: [pets, ":id"], query: [{ key: a, value: "{{name}}" }, { key: b, value: "2" }], variable: [{ key: id, value: "7" }] }
    test: |
      const { url } = pm.request;
      pm.test("after filling", () => pm.expect([url.getPath(), url.query.get("a"), url.getHost(), url.protocol]).to.eql(["/pets/7/visits", "Rex", "127.0.0.1", "http"]));
  - name: Address and method
    prerequest: |
      pm.request.url = pm.environment.get("base") + "/moved?x=1";
      pm.request.method = "PATCH";
    request: "{{base}}/original"
  - name: JSON body
    prerequest: |
      const body = JSON.parse(pm.request.body.raw);
      pm.request.body.raw = JSON.stringify({ ...body, added: true });
    request: { method: POST, url: "{{base}}/body", body: { mode: raw, raw: "{\"name\": \"{{name}}\"}", options: { raw: { language: json } } } }
    test: 'pm.test("as sent", () => pm.expect(JSON.parse(pm.request.body.raw)).to.eql({ name: "Rex", added: true }));'
  - name: Replaced body
    prerequest: 'pm.request.body.update({ mode: "urlencoded", urlencoded: [{ key: "a", value: "1" }] });'
    request: { method: POST, url: "{{base}}/body", body: { mode: raw, raw: old } }
  - name: Form
    prerequest: 'pm.request.body.urlencoded.add({ key: "b", value: "{{name}}" });'
    request: { method: POST, url: "{{base}}/body", body: { mode: urlencoded, urlencoded: [{ key: a, value: "1" }] } }
    test: 'pm.test("as sent", () => pm.expect([pm.request.body.mode, pm.request.body.urlencoded.toObject()]).to.eql(["urlencoded", { a: "1", b: "Rex" }]));'
  - name: Signed
    prerequest: |
      const text = pm.request.method + pm.request.url.getPathWithQuery() + pm.variables.replaceIn(pm.request.body.toString());
      pm.request.headers.add({ key: "X-Signature", value: CryptoJS.HmacSHA256(text, "key").toString(CryptoJS.enc.Base64) });
    request: { method: POST, url: "{{base}}/signed?a=1", body: { mode: raw, raw: "hello {{name}}" } }
  - name: Token first
    prerequest: |
      pm.sendRequest(pm.environment.get("base") + "/login", (error, response) => {
        pm.test("answered", () => [pm.expect(error).to.be.null, pm.expect(response).to.have.status(200)]);
        pm.environment.set("token", response.json().token);
      });
    request: { url: "{{base}}/private", auth: { type: bearer, bearer: [{ key: token, value: "{{token}}" }] } }
  - name: Sends each kind of body
    request: "{{base}}/first"
    test: |
      const url = pm.environment.get("base") + "/sent";
      const requests = [
        { url, method: "POST", header: { "Content-Type": "application/json" }, body: { mode: "raw", raw: JSON.stringify({ a: 1 }) } },
        { url, method: "POST", header: "X-One: 1", body: { mode: "urlencoded", urlencoded: [{ key: "a", value: "1" }, { key: "b", value: "2", disabled: true }] } },
        { url, method: "POST", header: [{ key: "X-Two", value: "2" }], body: { mode: "formdata", formdata: [{ key: "a", value: "1" }] } },
        { url, method: "POST", body: "only text" },
        { url, method: "GET", body: { mode: "raw", raw: "left over" } },
        { url, auth: { type: "basic", basic: [{ key: "username", value: "u" }, { key: "password", value: "p" }] } },
      ];
      (function next() {
        if (requests.length) pm.sendRequest(requests.shift(), (_, response) => next(pm.test("sent", () => pm.expect(response).to.have.status(200))));
      })();
  - name: Waits
    prerequest: setTimeout(() => pm.variables.set("late", "set"), 20);
    request: "{{base}}/waited?{{late}}"
  - name: Cookie jar
    prerequest: |
      const jar = pm.cookies.jar(), url = pm.environment.get("base");
      jar.clear(url, () => jar.set(url, "made", "here", () => {}));
    request: "{{base}}/jar"
