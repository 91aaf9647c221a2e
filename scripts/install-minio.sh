#!/usr/bin/env bash
# Installs the S3 server that the archive's tests run, as FOLDER/bin/minio. It needs micromamba.
set -euo pipefail

micromamba create --quiet --yes --prefix "${1:?Name a folder.}" --override-channels --channel conda-forge \
  minio-server=2025.01.20.14.49.07
