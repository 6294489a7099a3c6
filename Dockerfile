FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --ignore-scripts --pack-destination /tmp

FROM node:24-bookworm-slim
# Git is for workspaces that are checkouts, and for `dept add`.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
RUN --mount=from=build,source=/tmp,target=/packed npm install --global /packed/dept-agents-*.tgz && npm cache clean --force
RUN mkdir -p /project/.dept && chown -R node:node /project
USER node
WORKDIR /project
EXPOSE 7420
ENTRYPOINT ["dept"]
CMD ["serve", "--host", "0.0.0.0"]
