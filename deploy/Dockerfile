# From the repository's root: docker build -f deploy/Dockerfile -t threadhost .
FROM node:22-bookworm AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --ignore-scripts --pack-destination /tmp
WORKDIR /app
RUN npm init --yes && npm install /tmp/threadhost-*.tgz

FROM node:22-bookworm-slim
# Coding agents use git for diffs and worktrees.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git \
  && rm -rf /var/lib/apt/lists/* && install -d -o node -g node -m 700 /data /data/home
WORKDIR /app
COPY --from=build /app .
USER node
# Coding agents keep their memory of a session in the home folder, so it has to outlive the container.
ENV THREADHOST_HOST=0.0.0.0 THREADHOST_DATA_DIR=/data HOME=/data/home
VOLUME /data
EXPOSE 4000
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:4000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["/app/node_modules/.bin/threadhost"]
