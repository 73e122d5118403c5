#!/usr/bin/env bash
# An alarm on the real clock. `read -t` is its timer, which needs bash 4 or newer.

timeout=()
echo @ready
while true; do
  read -r "${timeout[@]}" event
  status=$?
  if ((status > 128)); then
    echo ring
    timeout=()
  elif ((status > 0)); then
    exit
  elif [ "$event" = set ]; then
    timeout=(-t 0.3)
  else
    timeout=()
  fi
done
