#!/usr/bin/env bash
# Builds a tarball for each target, and for Linux a .deb too. Needs Go, git and dpkg-deb.
#
#   scripts/package.sh [OS/ARCH...]     such as linux/arm64 or darwin/arm64; by default, this machine
#
# The packages go to $DIST, by default dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0

dist=${DIST:-dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The version is a tag such as v1.2.0, or else the last tag, the commit's time and its hash.
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH
if ! version=$(git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null); then
	version=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || echo v0.0.0)
	version+=+git$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h)
fi
[[ -z $(git status --porcelain) ]] || version+=.dirty

# build OS ARCH FILE
build() {
	GOOS=$1 GOARCH=$2 go build -ldflags "-s -w -X main.release=$version" -o "$3" ./cmd/icebergfs
}

# shared PREFIX installs what is the same for every target.
shared() {
	local share=$1/share
	mkdir -p "$share"/{man/man1,man/man8,doc/icebergfs,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
	gzip -9n <scripts/packaging/icebergfs.1 >"$share/man/man1/icebergfs.1.gz"
	ln -s ../man1/icebergfs.1.gz "$share/man/man8/mount.icebergfs.8.gz"
	"$work/icebergfs" completion bash >"$share/bash-completion/completions/icebergfs"
	"$work/icebergfs" completion zsh >"$share/zsh/vendor-completions/_icebergfs"
	"$work/icebergfs" completion fish >"$share/fish/vendor_completions.d/icebergfs.fish"
	git ls-files -z README.md CONTRIBUTING.md 'LICENSE*' docs | xargs -0 -r cp --parents -t "$share/doc/icebergfs"
}

# deb ARCH PREFIX
deb() {
	local root=$work/deb-$1 file=$dist/icebergfs_${version#v}_$1.deb
	mkdir -p "$root/DEBIAN" "$root/etc/icebergfs"
	cp -a "$2" "$root/usr"
	cat scripts/packaging/control - >"$root/DEBIAN/control" <<-END
		Version: ${version#v}
		Architecture: $1
		Installed-Size: $(du -sk "$root/usr" | cut -f1)
	END
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$file" >/dev/null
	echo "$file"
}

# package OS ARCH
package() {
	local name=icebergfs_${version#v}_$1_$2
	local prefix=$work/$name
	shared "$prefix"
	build "$1" "$2" "$prefix/bin/icebergfs"
	if [[ $1 == linux ]]; then
		mkdir "$prefix/sbin"
		ln -s ../bin/icebergfs "$prefix/sbin/mount.icebergfs"
		install -D -m 644 -t "$prefix/lib/systemd/system" scripts/packaging/icebergfs@.service
		deb "$2" "$prefix"
	fi
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$dist/$name.tar.gz" "$name"
	echo "$dist/$name.tar.gz"
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
(($#)) || set -- "$host"
for target in "$@"; do
	if [[ ! $target =~ ^(linux|darwin)/(amd64|arm64)$ ]]; then
		echo "package.sh: '$target' is not linux or darwin, a slash, and amd64 or arm64" >&2
		exit 2
	fi
done
mkdir -p "$dist"
build "${host%/*}" "${host#*/}" "$work/icebergfs" # it writes the completions
for target in "$@"; do
	package "${target%/*}" "${target#*/}"
done
