# The image of one cell. hookproof builds it on first use; see docs/containers.md.
ARG BASE=python:3.13-slim
FROM ${BASE}
USER 0
COPY provide.sh /hookproof/provide.sh

# What hooks expect of a developer's machine. Only those that the base lacks need a network.
ARG USUAL_TOOLS="bash git jq node npm perl ps"
RUN sh /hookproof/provide.sh python3 ${USUAL_TOOLS} \
    && if [ -n "${USUAL_TOOLS}" ] && [ ! -e /usr/bin/python3 ]; then ln -s "$(command -v python3)" /usr/bin; fi \
    && echo 'hookproof:x:4242:4242::/tmp:/bin/sh' >> /etc/passwd \
    && printf 'hookproof:x:4242:\nothers:x:4343:hookproof\n' >> /etc/group \
    # Managed policy. Cases share a container, so each process finds its own case's, or none.
    && rm -rf /etc/claude-code && ln -s /proc/self/cwd/../../outside/session/managed /etc/claude-code \
    # The root is read-only, so without these every hook would compile what it imports. An image may hold
    # files that do not compile, and is none the worse for it.
    && for flag in -I -IO; do \
        python3 ${flag} -m compileall -qq -j0 -x '/(test|tests|idlelib|turtledemo|site-packages)/' \
            "$(python3 -Ic 'import os; print(os.path.dirname(os.__file__))')" || true; \
    done

# BusyBox brings its tools. An image whose own shell is the one asked for stays as it is.
ARG SH=dash
RUN if [ -n "${SH}" ] && ! [ /bin/sh -ef "$(command -v "${SH}")" ]; then \
        sh /hookproof/provide.sh "${SH}" && ln -sf "$(command -v "${SH}")" /bin/sh \
        && if [ "${SH}" = busybox ]; then mkdir /hookproof/tools && busybox --install -s /hookproof/tools; fi; \
    fi
ENV PATH=/hookproof/tools:${PATH}
USER 4242:4242
