#!/bin/sh
# provide.sh COMMAND...: install those that the image lacks, with the image's own package manager.
missing=
packages=
for tool; do
    command -v "$tool" > /dev/null && continue
    missing="$missing $tool"
    case $tool in
    node) tool=nodejs ;;
    ps) tool=procps ;;
    esac
    packages="$packages $tool"
done
[ -n "$missing" ] || exit 0

# shellcheck disable=SC2086
if command -v apt-get > /dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $packages &&
        rm -rf /var/lib/apt/lists/* && exit 0
elif command -v apk > /dev/null; then
    apk add --quiet --no-cache $packages && exit 0
fi
echo "the image lacks$missing, which neither apt-get nor apk could install there" >&2
exit 1
