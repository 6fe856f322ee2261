# Adds the Node.js and npm of an official node image to an official python one. Debian's own are older.
ARG BASE=python:3.13-slim
ARG NODE=node:22-slim
FROM ${NODE} AS node
FROM ${BASE}
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN for tool in npm npx; do ln -sf "../lib/node_modules/npm/bin/${tool}-cli.js" "/usr/local/bin/${tool}"; done \
    && npm --version
