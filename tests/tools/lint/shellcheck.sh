# shellcheck shell=bash
if have_conda; then
  from_conda shellcheck=0.11.0
  expose env/bin/shellcheck
elif have apt-get; then
  from_debian shellcheck
  wrap_debian usr/bin/shellcheck bin/shellcheck
  expose bin/shellcheck
else
  need shellcheck
fi
