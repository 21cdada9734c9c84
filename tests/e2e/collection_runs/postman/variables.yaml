name: Variables
variable:
  - { key: who, value: collection }
  - { key: own, value: kept }
  - { key: limit, value: 5, type: number }
  - { key: address, value: "{{base}}/nested" }
  - { key: hidden, value: x, disabled: true }
item:
  - name: Starting values
    request: "{{address}}?who={{who}}&planet={{planet}}&given={{given}}&limit={{limit}}"
    test: |
      const same = (name, actual, expected) => pm.test(name, () => pm.expect(actual).to.eql(expected));
      same("each scope", [pm.variables, pm.environment, pm.collectionVariables, pm.globals].map((scope) => scope.get("who")), ["environment", "environment", "collection", "global"]);
      same("types", [pm.environment.get("count"), pm.collectionVariables.get("limit")], [3, 5]);
      same("switched off", [pm.collectionVariables.has("hidden"), pm.variables.get("hidden")], [false, undefined]);
      same("get does not fill", pm.variables.get("address"), "{{base}}/nested");
      same("replaceIn", pm.variables.replaceIn("{{own}} {{nothing}} {{address}}"), `kept {{nothing}} ${pm.environment.get("base")}/nested`);
      same("replaceIn on a map", pm.variables.replaceIn({ a: ["{{own}}"] }), { a: ["kept"] });
      same("dynamic", /^[0-9a-f-]{36} \d{10} \d+ \S+@\S+$/.test(pm.variables.replaceIn("{{$guid}} {{$timestamp}} {{$randomInt}} {{$randomEmail}}")), true);
      same("toObject", pm.globals.toObject(), { who: "global", planet: "Mars" });
      same("values", pm.globals.values.map(({ key }) => key), ["who", "planet"]);
      same("name", pm.environment.name, "Local");
      same("braces in code", "{{own}}".length, 7);
      same("info", [pm.info.eventName, pm.info.iteration, pm.info.iterationCount, pm.info.requestName], ["test", 0, 1, "Starting values"]);
  - name: Setting
    prerequest: |
      pm.variables.set("who", "local");
      pm.environment.set("number", 1.5);
      pm.environment.set("yes", true);
      pm.environment.set("nil", null);
      pm.environment.set("list", [1, "a"]);
      pm.environment.set("map", { a: 1 });
      pm.environment.set("json", JSON.stringify({ a: [1] }));
      pm.collectionVariables.set("own", "{{planet}}!");
      pm.globals.set("g", "new");
    request:
      method: POST
      url: "{{base}}/set?who={{who}}"
      body: { mode: raw, raw: "{{number}} {{yes}} {{nil}} {{json}} {{own}} {{g}}" }
    test: |
      pm.test("types last", () => pm.expect(["number", "yes", "nil", "list", "map"].map((name) => pm.environment.get(name))).to.eql([1.5, true, null, [1, "a"], { a: 1 }]));
      pm.test("the environment keeps its own", () => pm.expect(pm.environment.get("who")).to.equal("environment"));
  - name: Unsetting
    prerequest: |
      pm.test("a local value lasts", () => pm.expect(pm.variables.get("who")).to.equal("local"));
      pm.variables.unset("who");
      pm.environment.unset("who");
      pm.globals.clear();
    request: "{{base}}/unset?who={{who}}&g={{g}}"
    test: pm.test("gone", () => pm.expect([pm.environment.has("who"), pm.globals.toObject()]).to.eql([false, {}]));
  - name: Legacy
    prerequest: |
      postman.setEnvironmentVariable("n", 5);
      postman.setGlobalVariable("flag", true);
      postman.clearEnvironmentVariable("number");
    request: { method: POST, url: "{{base}}/legacy?n={{n}}&f={{flag}}", header: [{ key: X-Mine, value: "{{n}}" }], body: { mode: urlencoded, urlencoded: [{ key: a, value: b }] } }
    test: |
      tests["setters store text"] = postman.getEnvironmentVariable("n") === "5" && environment.n === "5" && globals.flag === "true";
      tests["cleared"] = !("number" in environment);
      tests["code"] = responseCode.code === 200 && responseCode.name === "OK";
      tests["body"] = JSON.parse(responseBody).method === "POST";
      tests["time"] = responseTime >= 0;
      tests["header"] = postman.getResponseHeader("Content-Type") === "application/json";
      tests["headers"] = responseHeaders["content-type"] === "application/json" && responseHeaders.hasOwnProperty("content-type");
      tests["request"] = request.method === "POST" && request.name === "Legacy" && request.url.endsWith("/legacy?n=5&f=true");
      tests["request headers"] = request.headers["x-mine"] === "5";
      tests["request data"] = request.data.a === "b";
      tests["iteration"] = iteration === 0;
  - name: Shares a helper
    prerequest: |
      utils = { twice: (n) => n * 2 };
      pm.globals.set("code", "({ thrice: (n) => n * 3 })");
      var mine = 1;
    request: "{{base}}/helpers"
  - name: Uses the helper
    request: "{{base}}/helpers"
    test: |
      pm.test("a global lasts", () => pm.expect(utils.twice(2)).to.equal(4));
      pm.test("eval", () => pm.expect(eval(pm.globals.get("code")).thrice(2)).to.equal(6));
      pm.test("a var does not", () => pm.expect(typeof mine).to.equal("undefined"));
  - name: Lists
    prerequest: |
      pm.environment.set("ids", [1]);
      pm.environment.get("ids").push("b");
      pm.environment.set("hash", CryptoJS.MD5("a"));
      pm.environment.set("hash", pm.environment.get("hash").toString());
    request:
      method: POST
      url: "{{base}}/lists/{{hash}}?ids={{ids}} "
      header: [{ key: X-Ids, value: "{{ids}}" }]
      body: { mode: raw, raw: "[{{ids}}]" }
    test: |
      pm.test("joined", () => pm.expect(pm.response.json().url).to.match(/661\?ids=1,b%20$/));
      pm.test("made up", () => pm.expect(pm.variables.replaceIn("{{$randomBankAccountIban}}{{$randomAvatarImage}}")).to.not.include("{{"));
  - name: Redeclares
    prerequest: |
      pm.variables.set("field", 'a(b: "c")\nd');
      postman.setNextRequest(undefined);
    request:
      method: POST
      url: "{{base}}/graphql?key=old&a=1"
      auth: { type: apikey, apikey: { key: key, value: new, in: query } }
      header: [{ key: X-User, value: 'SHOP\{{n}}' }]
      body: { mode: graphql, graphql: { query: "{ {{field}} }" } }
    test: |
      "use strict";
      var responseBody = JSON.parse(responseBody);
      seen = responseBody;
      pm.test("the key", () => pm.expect(seen.url).to.equal("/graphql?a=1&key=new"));
      pm.test("the backslash", () => pm.expect(seen.headers["x-user"]).to.equal("SHOP\\5"));
      pm.test("the query", () => pm.expect(JSON.parse(seen.body).query).to.equal('{ a(b: "c")\nd }'));
  - name: Follows
    request: "{{base}}/follows"
