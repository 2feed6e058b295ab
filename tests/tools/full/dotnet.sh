# shellcheck shell=bash
have_conda || fail "micromamba, mamba or conda is needed to install the .NET SDK"
from_conda dotnet-sdk=10.0.100
expose env/lib/dotnet/dotnet
