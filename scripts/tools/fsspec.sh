# shellcheck shell=bash disable=SC2154 # tools.sh sets the variables
# .tools/fsspec: the Python package s3fs, through which Dask reads S3. A test puts it first
# on its path, since it pins a botocore of its own and so cannot be part of .tools/venv.
fsspec_packages=(s3fs==2026.9.0 aiobotocore==3.11.0 aiohttp==3.14.5 botocore==1.44.23)

install_fsspec() {
	"$tools/venv/bin/pip" install -q --disable-pip-version-check --no-warn-conflicts --upgrade --target "$tools/fsspec" "${fsspec_packages[@]}"
}

once fsspec fsspec "${fsspec_packages[*]}"
