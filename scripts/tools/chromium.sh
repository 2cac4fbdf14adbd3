# shellcheck shell=bash disable=SC2154 # tools.sh sets the variables
# .tools/chromium: Debian's Chromium and its WebDriver, which drive the pages of `icebergfs browse`.

{ has chromium && has chromedriver; } || apt_install chromium chromium-driver >&2
mkdir -p "$tools/chromium/bin"
ln -sfn "$(command -v chromium)" "$(command -v chromedriver)" "$tools/chromium/bin/"
