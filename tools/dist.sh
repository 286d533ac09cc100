#!/bin/sh
# Usage: dist.sh <directory> <version> <os/arch>...
# Writes an archive with a static binary for each platform, and their checksums.
set -eu
mkdir -p "$1"
dist=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/completions"
go build -trimpath -o "$stage/akm" ./cmd/akm
"$stage/akm" completion bash >"$stage/completions/akm.bash"
"$stage/akm" completion zsh >"$stage/completions/_akm"
"$stage/akm" completion fish >"$stage/completions/akm.fish"

for platform; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name="akm_${version}_${GOOS}_$GOARCH"
	mkdir -p "$stage/$name/examples"
	go build -trimpath -ldflags "-s -w -X akm/cmd/akm/internal/cli.version=$version" -o "$stage/$name/akm" ./cmd/akm
	cp -R LICENSE README.md docs "$stage/completions" "$stage/$name"
	cp -R examples/workflows examples/tasks "$stage/$name/examples"
	# The binary holds these modules' code, and their licences ask to go with it.
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/akm | sort -u |
		while read -r module dir; do
			printf '\n==== %s ====\n\n' "$module"
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
		done >"$stage/$name/THIRD-PARTY-LICENSES"
	tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
done

cd "$dist"
shasum -a 256 "akm_${version}_"*.tar.gz | tee "akm_${version}_checksums.txt"
