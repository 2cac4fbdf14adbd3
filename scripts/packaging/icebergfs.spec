# scripts/package.sh has built all the files already, and defines where they are and their version.
Name: icebergfs
Version: %{built_version}
Release: 1
Summary: Mount Apache Iceberg tables as directories
License: Apache-2.0
Requires: fuse3
Recommends: ca-certificates
AutoReqProv: no

%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _buildhost localhost
%global _binary_payload w6.gzdio

%description
icebergfs shows Iceberg tables as read-only directories of plain Parquet or
CSV files, or as an S3 bucket, so that any program can read them. Tables may
be on local disk, in S3, Google Cloud Storage, Azure or HDFS, or in a catalog.

%install
mkdir -p %{buildroot}/etc/icebergfs
cp -a '%{built_prefix}' %{buildroot}/usr
mv %{buildroot}/usr/share/zsh/vendor-completions %{buildroot}/usr/share/zsh/site-functions

%files
%dir /etc/icebergfs
/usr/bin/icebergfs
/usr/sbin/mount.icebergfs
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/icebergfs
/usr/share/fish/vendor_completions.d/icebergfs.fish
/usr/share/zsh/site-functions/_icebergfs
%doc /usr/share/man/man*/*
%doc /usr/share/doc/icebergfs
