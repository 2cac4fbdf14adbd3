#!/usr/bin/env bash
# Builds the packages of each target, all with one version, into $DIST or else dist/. It needs Go, git and Python.
#
#   scripts/package.sh [OS/ARCH...]     such as linux/arm64 or windows/amd64; "all"; by default, this machine
#
#   a wheel                  for every target
#   a tarball                for Linux and macOS
#   a .deb, an rpm, an image for Linux, each if its tool is installed: dpkg-deb, rpmbuild, umoci
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0

dist=${DIST:-dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH
version=$(python3 scripts/python/version.py)

# build OS ARCH builds a binary once, and prints its path.
build() {
	local binary=$work/icebergfs-$1-$2
	[[ -f $binary ]] || GOOS=$1 GOARCH=$2 go build -ldflags "-s -w -X main.release=v$version" -o "$binary" ./cmd/icebergfs || return
	echo "$binary"
}

# has TOOL FORMAT
has() {
	command -v "$1" >/dev/null || { echo "package.sh: no $2 is made, since $1 is not installed" >&2 && return 1; }
}

# shared PREFIX installs what is the same for every target.
shared() {
	local share=$1/share
	mkdir -p "$share"/{man/man1,man/man8,doc/icebergfs,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
	gzip -9n <scripts/packaging/icebergfs.1 >"$share/man/man1/icebergfs.1.gz"
	ln -s ../man1/icebergfs.1.gz "$share/man/man8/mount.icebergfs.8.gz"
	"$native" completion bash >"$share/bash-completion/completions/icebergfs"
	"$native" completion zsh >"$share/zsh/vendor-completions/_icebergfs"
	"$native" completion fish >"$share/fish/vendor_completions.d/icebergfs.fish"
	git ls-files -z README.md CONTRIBUTING.md 'LICENSE*' docs | xargs -0 -r cp --parents -t "$share/doc/icebergfs"
}

# archive FILE TAR_ARGUMENT...
archive() {
	tar --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -caf "$@"
	echo "$1"
}

# wheel OS ARCH BINARY
wheel() {
	local made=$work/wheel-$1-$2 file
	GOOS=$1 GOARCH=$2 ICEBERGFS_BINARY=$3 python3 -m pip wheel -q --disable-pip-version-check --no-deps -w "$made" . >&2
	file=$(ls "$made")
	mv "$made/$file" "$dist"
	echo "$dist/$file"
}

# deb ARCH PREFIX
deb() {
	local root=$work/deb-$1 file=$dist/icebergfs_${version}_$1.deb
	mkdir -p "$root/DEBIAN" "$root/etc/icebergfs"
	cp -a "$2" "$root/usr"
	cat scripts/packaging/control - >"$root/DEBIAN/control" <<-END
		Version: $version
		Architecture: $1
		Installed-Size: $(du -sk "$root/usr" | cut -f1)
	END
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$file" >/dev/null
	echo "$file"
}

# rpm ARCH PREFIX
rpm() {
	local machine=x86_64 name
	[[ $1 == amd64 ]] || machine=aarch64
	name=icebergfs-$version-1.$machine.rpm
	rpmbuild --quiet -bb --target "$machine-linux" -D "_topdir $work/rpm-$1" -D "_rpmdir $(realpath "$dist")" -D "_rpmfilename $name" \
		-D "built_version ${version//-/\~}" -D "built_prefix $2" scripts/packaging/icebergfs.spec >/dev/null
	echo "$dist/$name"
}

# image ARCH BINARY makes an OCI archive, with no distribution in it.
image() {
	local root=$work/root-$1 layout=$work/image-$1 user=65532 created
	created=$(TZ=UTC git log -1 --date=format-local:%FT%TZ --format=%cd)
	install -D "$2" "$root/usr/bin/icebergfs"
	install -D -m 644 -t "$root/usr/share/doc/icebergfs" LICENSE
	install -d -m 1777 "$root/tmp"
	install -d "$root/etc/ssl/certs" "$root/home/icebergfs"
	# Only Mozilla's roots: this machine's own bundle may trust others too.
	cat /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
	printf '%s\n' root:x:0:0::/:/sbin/nologin "icebergfs:x:$user:$user::/home/icebergfs:/sbin/nologin" >"$root/etc/passwd"
	printf '%s\n' root:x:0: "icebergfs:x:$user:" >"$root/etc/group"
	umoci init --layout "$layout"
	umoci new --image "$layout:latest"
	archive "$root.tar" -C "$root" etc home tmp usr >/dev/null
	umoci raw add-layer --image "$layout:latest" --history.created "$created" "$root.tar"
	umoci config --image "$layout:latest" --no-history --created "$created" --os linux --architecture "$1" \
		--config.user "$user:$user" --config.entrypoint /usr/bin/icebergfs --config.cmd --help --config.env PATH=/usr/bin \
		--config.label "org.opencontainers.image.version=$version"
	umoci gc --layout "$layout"
	archive "$dist/icebergfs_${version}_linux_$1.oci.tar" -C "$layout" oci-layout index.json blobs
}

# package OS ARCH
package() {
	local name=icebergfs_${version}_$1_$2 binary
	local prefix=$work/$name
	binary=$(build "$1" "$2")
	wheel "$1" "$2" "$binary"
	[[ $1 != windows ]] || return 0
	shared "$prefix"
	install -D "$binary" "$prefix/bin/icebergfs"
	if [[ $1 == linux ]]; then
		mkdir "$prefix/sbin"
		ln -s ../bin/icebergfs "$prefix/sbin/mount.icebergfs"
		install -D -m 644 -t "$prefix/lib/systemd/system" scripts/packaging/*.service
		if has dpkg-deb .deb; then deb "$2" "$prefix"; fi
		if has rpmbuild rpm; then rpm "$2" "$prefix"; fi
		if has umoci image; then image "$2" "$binary"; fi
	fi
	archive "$dist/$name.tar.gz" -C "$work" "$name"
}

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
(($#)) || set -- "$host"
[[ $* != all ]] || set -- {linux,darwin}/{amd64,arm64} windows/amd64
for target in "$@"; do
	if [[ ! $target =~ ^(linux|darwin|windows)/(amd64|arm64)$ ]]; then
		echo "package.sh: '$target' is not linux, darwin or windows, a slash, and amd64 or arm64" >&2
		exit 2
	fi
done
mkdir -p "$dist"
native=$(build "${host%/*}" "${host#*/}") # it writes the completions
for target in "$@"; do
	package "${target%/*}" "${target#*/}"
done
