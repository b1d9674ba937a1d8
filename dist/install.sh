#!/bin/sh
# Verifies a Clankie bundle, and only then unpacks it and has its own `clankie` install it.
set -eu

usage() {
    cat <<'TEXT'
Usage: sh install.sh ARCHIVE [--prefix DIR] [--signers FILE] [--force]

  ARCHIVE         a clankie-bundle-*.tar.gz, with ARCHIVE.sig beside it
  --prefix DIR    where to install (default: ~/.local)
  --signers FILE  an OpenSSH allowed_signers file, which updates are checked against too
                  (default: the one already installed, else the one beside this script)
  --force         allow an older version than the installed one
TEXT
}

fail() {
    printf 'error: %s\n  fix: %s\n' "$1" "$2" >&2
    exit 1
}

misused() {
    printf 'error: %s\n\n' "$1" >&2
    usage >&2
    exit 2
}

archive='' prefix='' signers='' force=''
while [ $# -gt 0 ]; do
    case $1 in
    --prefix=* | --signers=*)
        option=$1
        shift
        set -- "${option%%=*}" "${option#*=}" "$@"
        continue
        ;;
    --prefix | --signers)
        [ -n "${2-}" ] || misused "$1 needs a value"
        if [ "$1" = --prefix ]; then prefix=$2; else signers=$2; fi
        shift
        ;;
    --force) force=--force ;;
    -h | --help)
        usage
        exit 0
        ;;
    -*) misused "unknown option $1" ;;
    *)
        [ -z "$archive" ] || misused "give one archive, not both $archive and $1"
        archive=$1
        ;;
    esac
    shift
done
[ -n "$archive" ] || misused "no archive was given"

# No shell expands the tilde of --prefix=~/DIR.
case $prefix in
'') prefix=$HOME/.local ;;
\~ | \~/*) prefix=$HOME${prefix#?} ;;
esac
if [ -z "$signers" ]; then
    signers=$prefix/lib/clankie/allowed_signers
    [ -f "$signers" ] || signers=$(dirname -- "$0")/allowed_signers
fi

[ -f "$archive" ] || fail "there is no archive at $archive" "give the path of a downloaded clankie-bundle-*.tar.gz"
[ -f "$archive.sig" ] || fail "there is no signature at $archive.sig" "put the release's .sig file beside the archive"
[ -f "$signers" ] || fail "there is no list of signers at $signers" "give the release's allowed_signers with --signers"
command -v ssh-keygen >/dev/null || fail "ssh-keygen is not installed" "install OpenSSH 8.2 or newer"

work=$(mktemp -d "${TMPDIR:-/tmp}/clankie-install.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# A private copy, so that what is unpacked is what was verified.
bundle=$work/bundle.tar.gz
cat <"$archive" >"$bundle"
cat <"$archive.sig" >"$bundle.sig"

ssh-keygen -Y find-principals -f "$signers" -s "$bundle.sig" >"$work/principals" 2>/dev/null ||
    fail "$archive.sig is not the signature of anyone in $signers" \
        "download the archive and its .sig again; to trust a new key, give its allowed_signers with --signers"
verified=''
while [ -z "$verified" ] && IFS= read -r principal; do
    verified=$(ssh-keygen -Y verify -n clankie-release -f "$signers" -I "$principal" \
        -s "$bundle.sig" <"$bundle" 2>/dev/null) || verified=''
done <"$work/principals"
[ -n "$verified" ] || fail "$archive does not match its signature" "download the archive and its .sig again"

mkdir "$work/files"
tar -xzf - -C "$work/files" --strip-components=1 <"$bundle"
[ -f "$work/files/manifest.json" ] || fail "$archive is not a Clankie bundle" "give a clankie-bundle-*.tar.gz"

target=$(sed -n 's/.*"target": *"\([^"]*\)".*/\1/p' "$work/files/manifest.json")
machine="$(uname -s) $(uname -m)"
case "$machine $target" in
'Linux x86_64 x86_64-'*-linux-* | 'Linux aarch64 aarch64-'*-linux-*) ;;
'Darwin x86_64 x86_64-apple-darwin' | 'Darwin arm64 aarch64-apple-darwin') ;;
*) fail "this bundle is for $target, and this machine is $machine" "download the archive for this platform" ;;
esac

cause=$("$work/files/clankie" --version 2>&1) ||
    fail "the bundle's clankie does not run here: $cause" \
        "if programs may not run from ${TMPDIR:-/tmp}, set TMPDIR to another folder; otherwise build from source"

printf '%s\n' "$verified" >&2
"$work/files/clankie" install "$bundle" --prefix="$prefix" --signers="$signers" ${force:+"$force"}
