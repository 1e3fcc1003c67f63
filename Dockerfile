ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /pfc
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${BASE} AS base
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git git-lfs tini \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --home-dir /data --create-home pfc
COPY --from=build /pfc/package.json /opt/pfc/
COPY --from=build /pfc/node_modules /opt/pfc/node_modules
COPY --from=build /pfc/dist /opt/pfc/dist
RUN ln -s /opt/pfc/dist/pfc.js /usr/local/bin/pfc
ENV PFC_HOME=/data/state
# The container keeps lanes from the host's files, also where it blocks the namespaces that the sandbox needs.
ENV PFC_ALLOW_UNCONFINED=1
WORKDIR /data
VOLUME /data
EXPOSE 7450
HEALTHCHECK --start-period=5m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7450/healthz"]
ENTRYPOINT ["tini", "--", "pfc"]
CMD ["--help"]

# For a server or worker that takes turns: docker build --target agents .
FROM base AS agents
RUN npm install --global @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 && npm cache clean --force
USER 10001

FROM base AS pfc
USER 10001
