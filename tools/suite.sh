#!/usr/bin/env bash
# Trains each reachability example of finite horizon with a budget of 30 s, and prints a Markdown row of its errors
# against its closed form or, if it has none, the grid solver. Arguments replace the list of files.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

number() { grep -o "\"$1\": *[^,}]*" "$2" | head -1 | sed 's/.*: *//'; }

[ $# -gt 0 ] || set -- $(grep -L 'minimize(\|horizon = inf' examples/*.star examples/maps/*.star)
for problem; do
  bin/hjlearn train "$problem" --budget 30s -o "$work/model" --json >"$work/run" 2>/dev/null
  if ! bin/hjlearn score "$work/model" exact --json >"$work/score" 2>/dev/null; then
    bin/hjlearn solve "$problem" -o "$work/grid" >/dev/null 2>&1
    bin/hjlearn score "$work/model" "$work/grid" --json >"$work/score" 2>/dev/null
  fi
  awk -v name="$(basename "$problem" .star)" -v mse="$(number mse "$work/score")" -v poor="$(number poor "$work/run")" \
    -v wrong="$(number wrong_sign "$work/score")" -v hopeful="$(number wrongly_safe "$work/score")" \
    'BEGIN { printf "| `%s` | %.2g | %.3f %% | %.3f %% | %s |\n", name, sqrt(mse), 100 * wrong, 100 * hopeful, poor == "true" ? "poor" : "" }'
done
