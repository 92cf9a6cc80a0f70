# shellcheck shell=bash
# Installs each folder's locked packages, unless they are there already.
install_packages() {
    for folder in "$@"; do
        if ! cmp -s "$folder/package-lock.json" "$folder/node_modules/.installed-lock"; then
            (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null)
            cp "$folder/package-lock.json" "$folder/node_modules/.installed-lock"
        fi
    done
}
