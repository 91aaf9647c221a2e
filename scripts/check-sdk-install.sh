#!/usr/bin/env bash
# Packs the SDK alone and installs it outside the checkout. There it compiles the README's example against the
# package's types, and runs it on the system's Node against a real Oracle.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
command=$checkout/dist/apps/cli/src/main.js
scratch=$(mktemp -d)
server=

clean_up() {
  if [[ -n $server ]] && kill "$server" 2>/dev/null; then wait "$server" || true; fi
  rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
  echo "$1" >&2
  exit 1
}

chmod go+x "$scratch"
(cd "$checkout" && npm pack ./libs/sdk --silent --pack-destination "$scratch" >/dev/null)
mkdir "$scratch/project"
cd "$scratch/project"
echo '{"private": true, "type": "module"}' >package.json
# With --engine-strict, a package that does not support this Node is an error instead of a warning.
npm install --engine-strict --no-audit --no-fund "$scratch"/*.tgz
installed=$(npm ls --all --parseable | sed -n 's|.*/node_modules/||p' | sort | xargs)
[[ $installed == '@noble/curves @noble/hashes canonicalize eventsource-parser jose trust-oracle-sdk zod' ]] || fail "It installed: $installed"

npm install --no-audit --no-fund --save-dev @types/node@20
sed -n '/^## Use it from code/,$p' "$checkout/README.md" | sed '1,/^```js$/d; /^```$/,$d' >example.ts
cat >typed.ts <<'END'
import type { Oracle } from 'trust-oracle-sdk';
// @ts-expect-error A scope is a list.
export const open = (oracle: Oracle) => oracle.open({ instruction: 'Read the table', scope: 'READ:crm' });
END
"$checkout/node_modules/.bin/tsc" --strict --target es2022 --module nodenext --types node example.ts typed.ts

unset DATABASE_URL REDIS_URL HOST ORACLE_MASTER_KEY ORACLE_ROLE ORACLE_PUBLIC_URL
admin_key=$(node -p 'crypto.randomUUID()')
touch serve.log
PORT=0 ORACLE_DATA_DIR=$scratch/data ORACLE_MODEL=off ORACLE_ADMIN_KEY=$admin_key node "$command" serve >>serve.log 2>&1 &
server=$!
for _ in {1..240}; do
  grep -q 'is listening on' serve.log && break
  kill -0 "$server" 2>/dev/null || break
  sleep 0.5
done
ORACLE_URL=$(sed -n 's/.*is listening on //p' serve.log)
[[ -n $ORACLE_URL ]] || fail "The Oracle did not start: $(<serve.log)"
export ORACLE_URL
key=$(ORACLE_API_KEY=$admin_key node "$command" principal add user://example.com/me --grant READ:crm |
  sed -n 's/.*ORACLE_API_KEY=//p')

printed=$(ORACLE_API_KEY=$key node example.js)
[[ $printed == $'reading\n[ \'READ:crm:revenue\' ]\ntrue' ]] || fail "The example printed: $printed"
echo "The SDK works alone on Node $(node --version), with $installed."
