# shellcheck shell=bash
# It must suit the machine's Rust, so the toolchain's own copy comes first.
if rust-analyzer --version >/dev/null 2>&1 && [[ $(command -v rust-analyzer) != "${tools:?}"/* ]]; then
  expose "$(rustup which rust-analyzer 2>/dev/null || command -v rust-analyzer)"
elif grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release; then
  from_debian rust-web-analyzer
  wrap_debian usr/bin/rust-analyzer bin/rust-analyzer
  expose bin/rust-analyzer
else
  need rustup
  rustup component add rust-analyzer
  expose "$(rustup which rust-analyzer)"
fi
