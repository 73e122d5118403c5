#!/usr/bin/env bash
# Tests five conforming systems 40 times each, side by side, beside four busy loops.
# Counts the verdicts, and shows every run that did not pass.
set -u
tcsp=${TCSP:-$(realpath "$(dirname "$0")/../target/release/tcsp")}
cd "$(dirname "$0")/../examples" || exit
results=$(mktemp -d)
loops=() testers=()
trap 'kill "${loops[@]}"; rm -r "$results"' EXIT

for _ in 1 2 3 4; do
  while :; do :; done &
  loops+=($!)
done

repeat() {
  for seed in $(seq 40); do
    "$tcsp" test --steps 40 --seed "$seed" --save "$results/$2.trace" "$@" >"$results/$2-$seed.txt" 2>&1
  done &
  testers+=($!)
}
repeat servers/redis.tcsp Expiry --adapter servers/redis.toml
repeat servers/redis.tcsp Lookup --adapter servers/redis.toml --ignore expired
repeat servers/nginx.tcsp KeepAlive --adapter servers/nginx-keepalive.toml
repeat servers/nginx.tcsp Limit --adapter servers/nginx-limit.toml
repeat adapters/alarm.tcsp Alarm -- adapters/alarm.py
wait "${testers[@]}"

grep -Lx pass "$results"/*.txt | xargs -r tail -v -n 30
head -qn 1 "$results"/*.txt | cut -d: -f1 | sort | uniq -c
