#!/usr/bin/env bash
# Shows pix on real Pi sessions in a throwaway home. The model is scripted: no account, no network.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/sandbox.sh
source "$ROOT/scripts/lib/sandbox.sh"

show() {
  local word line='$'
  for word; do
    [[ $word == *[[:space:]]* ]] && word="'$word'"
    line+=" $word"
  done
  printf '\n%s\n' "$line"
  inside "$@"
}

# model_will SCRIPT: what the scripted model does with the next request.
model_will() {
  local heard
  heard=$(wc -l <"$SANDBOX/model.port")
  node -p '"next " + JSON.stringify(process.argv[1])' "$1" >&9
  until_true model_has_heard "$heard"
}
model_has_heard() { (($(wc -l <"$SANDBOX/model.port") > $1)); }

open_sandbox
cd "$SANDBOX"
show pix install

printf '\n# A backlog. One task waits for another, one meets a rate limit, and one breaks the check.\n'
new_repository shop
cat >TODO.md <<'LIST'
- [ ] Add the orders table
  label: db
- [ ] Add the orders endpoint
  label: api
  after: db
- [ ] Rename the settings
  label: rename
LIST
cat >"$SANDBOX/.pi/agent/replies.json" <<'REPLIES'
{
  "Add the orders table": ["@fail 429 4 slow down", "@header retry-after 2"],
  "Your work was cut off": ["@tool bash {\"command\": \"echo 'CREATE TABLE orders' > orders.sql\"}"],
  "Add the orders endpoint": ["@tool bash {\"command\": \"echo 'GET /orders' > orders.http\"}"],
  "Rename the settings": ["@tool bash {\"command\": \"touch broken\"}"]
}
REPLIES
show cat TODO.md
show pix backlog TODO.md --check "test ! -e broken" --merge --jobs 2 --budget 5 --wait || true
show pix report
show git log --oneline --first-parent
cd "$SANDBOX"

printf '\n# Starting two ordinary Pi sessions, api and web, in a private tmux.\n'
start_pi api
start_pi web
show pix sessions

printf '\n# From the shell. The model runs a tool first, and --wait prints its final answer.\n'
echo "PORT=8080" >api/.env
model_will '@tool bash {"command": "cat .env"}'
model_will '@say The API listens on port 8080.'
show pix run send_to_session.lua api "Which port do you listen on?" --wait

printf '\n# From one session to another, with the send_to_session tool.\n'
model_will '@tool send_to_session {"sessionName": "api", "message": "Where is the login route?", "wait_until": "turn_end"}'
model_will '@say It is POST /v1/login.'
model_will '@say api says that login is POST /v1/login, so I will call that.'
show pix send web "Ask api where to log in." --wait

printf '\n# From Lua.\n'
show pix eval 'for _, s in ipairs(pix.sessions.list()) do print(s.name, pix.call("last", { target = s }).text) end'

printf "\n# Meanwhile, on web's screen:\n"
inside tmux capture-pane -p -t web | cat -s
