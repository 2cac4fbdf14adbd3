#!/usr/bin/env bash
# install_image.sh CHECKOUT VERSION RPM IMAGE unpacks the rpm and the image, and runs their files.
#
# Root runs it in mount and pid namespaces of its own, where it also runs the pods of docs/reference/containers.md in the image.
set -euo pipefail
checkout=$1 version=$2 rpm=$3 image=$4
trap 'echo "install_image.sh: line $LINENO failed" >&2' ERR
work=$(mktemp -d)
trap 'cd / && { umount -l "$work" 2>/dev/null || true; } && rm -rf "$work"' EXIT
((EUID != 0)) || mount -t tmpfs -o dev tmpfs "$work"
cd "$work"
mkdir rpm image root

bsdtar -xf "$rpm" -C rpm
[[ $(rpm/usr/bin/icebergfs --version) == "icebergfs v$version "* && -x rpm/usr/sbin/mount.icebergfs ]]
[[ $(rpm --dbpath "$work/rpm" -qp --qf '%{VERSION} [%{REQUIRES} ]' "$rpm") == "$version fuse3 "* ]]

# blob FILE QUERY prints the path of the blob that a file names, if it has that digest.
blob() {
	local digest
	digest=$(jq -r "$2.digest" "$1")
	sha256sum --check --quiet <<<"${digest#*:}  image/blobs/${digest/://}" && echo "image/blobs/${digest/://}"
}
tar -xf "$image" -C image
manifest=$(blob image/index.json .manifests[0])
config=$(blob "$manifest" .config)
tar -xpzf "$(blob "$manifest" .layers[0])" -C root
user=$(jq -r .config.User "$config") entrypoint=$(jq -r '.config.Entrypoint[0]' "$config")
[[ $user == [1-9]* && $("root$entrypoint" --version) == "icebergfs v$version "* ]]
(($(grep -c 'BEGIN CERTIFICATE' root/etc/ssl/certs/ca-certificates.crt) > 100))
((EUID == 0)) || exit 0

# pod N PATH prints the words at a path in the sidecar of the Nth manifest, with a warehouse in place of the catalog.
pod() {
	"$checkout/.tools/venv/bin/python" - "$checkout/docs/reference/containers.md" "$@" <<-'END' | sed 's|^prod:$|/warehouse|'
		import functools, re, sys, yaml
		text = re.findall(r"```yaml\n(.*?)```", open(sys.argv[1]).read(), re.DOTALL)[int(sys.argv[2])]
		print(*functools.reduce(dict.get, sys.argv[3:], yaml.safe_load(text)["spec"]["initContainers"][0]), sep="\n")
	END
}

# eventually COMMAND...
eventually() {
	for _ in {1..600}; do
		"$@" &>/dev/null && return
		sleep 0.1
	done
	"$@"
}

mkdir -p root/{dev,proc,lake,warehouse/shop}
mount --bind root root
cp -a /dev/{fuse,null} root/dev
mount -t proc proc root/proc
cp -r "$checkout/testdata/spark/warehouse/db/equality_deletes" root/warehouse/shop/orders
chroot=$(command -v chroot)

mapfile -t args < <(pod 0 args)
env -i ICEBERGFS_ACCESS_KEY_ID=job ICEBERGFS_SECRET_ACCESS_KEY=a-long-random-text \
	"$chroot" --userspec="$user" root "$entrypoint" "${args[@]}" --listen 127.0.0.1:0 >settings &
eventually grep -q Serving settings
[[ $(curl -sS --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 --user job:a-long-random-text \
	"$(sed -n 's/^Serving .* at //p' settings)/iceberg/shop/orders/export.jsonl" | wc -l) == 504 ]]

mapfile -t args < <(pod 1 args)
mapfile -t probe < <(pod 1 startupProbe exec command)
if env -i PATH=/usr/bin "$chroot" root "${probe[@]}" &>/dev/null; then false; fi
env -i "$chroot" root "$entrypoint" "${args[@]}" &
eventually env -i PATH=/usr/bin "$chroot" root "${probe[@]}"
chmod 755 .
[[ $(timeout 60 setpriv --reuid 65534 --regid 65534 --clear-groups cat root/lake/shop/orders/count.txt) == 504 ]]
