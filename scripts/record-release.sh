#!/usr/bin/env bash
# Records what a release offers, for the tests in internal/testing/release to hold later sources to.
# It adds a folder, with only the facts that no earlier release has.
#
#   scripts/record-release.sh COMMIT
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

tests=internal/testing/release
commit=$(git rev-parse --verify --short=7 "${1:?name the commit of the release}^{commit}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source" "$work/$commit"
git archive "$commit" | tar -x -C "$work/source"

scripts/tools.sh fuse minio
rm -rf "${tests:?}/testdata/$commit"
go test -tags integration -count 1 "./$tests" -source "$work/source" -record "$work/$commit"
mv "$work/$commit" $tests/testdata
git status --short $tests/testdata
