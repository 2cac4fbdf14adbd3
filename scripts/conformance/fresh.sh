#!/usr/bin/env bash
# Has Spark write a conformance set of tables with random histories, and checks a mount of it.
#
#   scripts/conformance/fresh.sh DIR SEED TABLES
#
# A set that is already in DIR is checked as it is. Writing takes about 7 s a table.
set -euo pipefail
(($# == 3)) || { echo "usage: $0 DIR SEED TABLES" >&2 && exit 2; }
set_dir=$(realpath -m "$1") seed=$2 tables=$3
cd "$(dirname "$0")/../.."

export AWS_EC2_METADATA_DISABLED=true AWS_REGION=us-east-1 SPARK_LOCAL_IP=127.0.0.1
export PYSPARK_PYTHON=$PWD/.tools/venv/bin/python

scripts/tools.sh fuse python spark
CGO_ENABLED=0 go build -o bin/icebergfs ./cmd/icebergfs
CGO_ENABLED=0 go build -tags allslots -o bin/icebergfs-allslots ./cmd/icebergfs
work=$(mktemp -d)
mkdir "$work/mount"
trap 'bin/icebergfs unmount "$work/mount" 2>/dev/null || true; rm -rf --one-file-system "$work"' EXIT

if [[ ! -d $set_dir/expected ]]; then
	iceberg=$(echo "$PWD"/.tools/jars/iceberg-spark-runtime-*.jar)
	spark=$(echo .tools/venv/lib/python3*/site-packages/pyspark/jars)
	javac -proc:none -cp "$iceberg:$spark/*" -d "$work/classes" scripts/conformance/generator/Edits.java
	mapfile -t names < <(seq -f 'random_%g' 0 $((tables - 1)))
	CONFORMANCE_WAREHOUSE=$work/warehouse "$PYSPARK_PYTHON" scripts/conformance/generator/make.py \
		"$set_dir" "$seed" "$tables" "$iceberg:$work/classes" "${names[@]}"
fi

# check CHECKS BINARY
check() {
	"$2" mount "$set_dir/warehouse" "$work/mount" --cache "$work/cache"
	"$PYSPARK_PYTHON" scripts/conformance/check.py "$set_dir" "$work/mount" --checks "$1"
	[[ $1 != *parts* ]] || "$PYSPARK_PYTHON" scripts/conformance/changes.py "$set_dir" "$work/mount" --pairs 12
	[[ $1 != *parts* ]] || "$PYSPARK_PYTHON" scripts/conformance/history.py "$set_dir" "$work/mount"
	if grep -E '"(sizes_corrected|slots_overflowed)": *[1-9]' "$work/mount/.icebergfs/stats.json"; then exit 1; fi
	bin/icebergfs unmount "$work/mount"
}

check listing,files,rows,parts bin/icebergfs
check files bin/icebergfs-allslots
