version: 4
name: Large files
description: Lists the files in a directory that are over a size, largest first.
inputs:
  dir: { type: string, required: true, description: An absolute path. }
  mb: { type: integer, minimum: 0, default: 100 }
schedule:
  - { cron: "0 8 * * mon", inputs: { dir: /var/log } }
timeout: 10m
run: |
  input() { python3 -c 'import json, os, sys; print(json.loads(os.environ["AKM_TASK_INPUTS"])[sys.argv[1]])' "$1"; }
  cd "$(input dir)"
  find . -type f -size +$(($(input mb) * 2048)) -exec du -k {} + | sort -rn
