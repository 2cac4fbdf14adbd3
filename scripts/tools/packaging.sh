# shellcheck shell=bash disable=SC2154 # tools.sh sets the variables
# The system's rpmbuild and umoci; and in .tools/wheels what pip needs to build and install our wheel with no network.
need rpmbuild rpm
need umoci umoci
[[ -d /usr/share/ca-certificates/mozilla ]] || apt_install ca-certificates

install_wheels() {
	rm -rf "$tools/wheels"
	python3 -m pip download -q --disable-pip-version-check -d "$tools/wheels" -c <(cat "$lists"/python*.txt) hatchling fsspec
}

once wheels wheels "$(cat "$lists"/python{,-wheel}.txt)"
