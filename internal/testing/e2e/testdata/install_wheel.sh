#!/usr/bin/env bash
# install_wheel.sh CHECKOUT VERSION WHEEL_OR_GIT_URL installs the Python package into a new environment, and tests it there.
set -euo pipefail
tools=$1/.tools tests=$1/scripts/python/tests version=$2 package=$3
trap 'echo "install_wheel.sh: line $LINENO failed" >&2' ERR
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$tools/venv/bin/python" -m venv --without-pip env
"$tools/venv/bin/pip" --python env/bin/python install -q --no-compile --disable-pip-version-check "$package"
if [[ $package == *.whl ]]; then
	only=()
	[[ $("$tools/venv/bin/uvx" -q --offline --no-cache --no-index --find-links "$tools/wheels" --python env/bin/python \
		--from "$package" icebergfs --version) == "icebergfs v$version "* ]]
else
	only=(-k "sparks_rows and equality_deletes")
	version=${version%?dirty} # a clone has only what is committed
fi
[[ $(env/bin/icebergfs --version) == "icebergfs v$version "* ]]

# So far it has only fsspec, and its binary is not on the PATH.
env/bin/python - "$1/testdata/spark/warehouse/db/sales" "$version" <<'END'
import importlib.metadata, sys, icebergfs
assert icebergfs.__file__.startswith(sys.prefix) and importlib.metadata.version("icebergfs") == sys.argv[2]
assert icebergfs.connect(sys.argv[1]).fs.cat("count.txt") == b"500\n"
END

# The readers are lent, since to install them again would take a minute.
site=(env/lib/python3*/site-packages)
echo "$tools"/venv/lib/python3*/site-packages >"${site[0]}/readers.pth"
timeout 600 env/bin/python -m pytest -q -p no:cacheprovider --basetemp tmp "${only[@]}" "$tests"
