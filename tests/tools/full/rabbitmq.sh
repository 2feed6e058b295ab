# shellcheck shell=bash
# Leaves the broker and Erlang in env/.
have_conda || fail "micromamba, mamba or conda is needed to install RabbitMQ"
from_conda rabbitmq-server=4.2.5
