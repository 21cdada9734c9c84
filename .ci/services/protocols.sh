# Starts GraphQL Yoga, ws, Socket.IO, grpcio, Mosquitto and two MCP servers on loopback for
# the protocol tests, and stops them when the shell that sourced this file ends.
start_protocol_servers() {
  if ! [ -x /usr/sbin/mosquitto ] || ! command -v npm >/dev/null || ! python3 -c 'import ensurepip' 2>/dev/null; then
    local packages=(mosquitto python3-venv)
    command -v npm >/dev/null || packages+=(npm)
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
  fi
  local folder port=${PROTOCOL_PORTS_FROM:-24510} started=() offset
  folder=$(mktemp -d)
  cp -r tests/interop/. "$folder"
  pushd "$folder" >/dev/null
  npm install --silent --no-audit --no-fund --ignore-scripts
  python3 -m venv python
  python/bin/pip install -q grpcio==1.86.1 grpcio-reflection==1.86.1 grpcio-tools==1.86.1 mcp==2.4.1
  openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost \
    -keyout key.pem -out cert.pem 2>/dev/null
  mosquitto_passwd -b -c passwords ada open-sesame
  printf '%s\n' "user $(id -un)" "per_listener_settings true" "set_tcp_nodelay true" \
    "listener $((port + 3)) 127.0.0.1" "allow_anonymous true" \
    "listener $((port + 4)) 127.0.0.1" "password_file passwords" "certfile cert.pem" "keyfile key.pem" >mosquitto.conf

  local everything=$folder/node_modules/@modelcontextprotocol/server-everything/dist/index.js
  node servers.js "$port" >node.log 2>&1 &
  started+=($!)
  python/bin/python counter.py $((port + 1)) $((port + 2)) >grpc.log 2>&1 &
  started+=($!)
  python/bin/python adder.py $((port + 7)) >adder.log 2>&1 &
  started+=($!)
  /usr/sbin/mosquitto -c mosquitto.conf >mosquitto.log 2>&1 &
  started+=($!)
  # One of its tools gives its environment away.
  env -i PATH="$PATH" PORT=$((port + 5)) node --import ./loopback.js "$everything" streamableHttp >mcp.log 2>&1 &
  started+=($!)
  env -i PATH="$PATH" PORT=$((port + 6)) node --import ./loopback.js "$everything" sse >sse.log 2>&1 &
  started+=($!)
  (
    tail --pid=$$ -f /dev/null
    kill "${started[@]}" || true
    rm -rf "$folder"
  ) >/dev/null 2>&1 &
  for offset in 0 1 2 3 4 5 6 7; do
    timeout 30 bash -c "until : </dev/tcp/127.0.0.1/$((port + offset)); do sleep 0.2; done" 2>/dev/null || { tail ./*.log; return 1; }
  done

  cat >outside.json <<JSON
{ "id": "outside", "name": "outside", "variables": {
  "node": "127.0.0.1:$port", "grpc": "127.0.0.1:$((port + 1))", "grpcTls": "localhost:$((port + 2))",
  "mqtt": "127.0.0.1:$((port + 3))", "mqttTls": "localhost:$((port + 4))", "mcp": "127.0.0.1:$((port + 5))",
  "mcpSse": "127.0.0.1:$((port + 6))", "mcpPython": "127.0.0.1:$((port + 7))", "certificate": "$folder/cert.pem", "everything": "$everything" } }
JSON
  export TESTPION_TEST_PROTOCOLS=$folder/outside.json
  popd >/dev/null
}
start_protocol_servers
